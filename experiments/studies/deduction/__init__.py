"""How quickly can hidden roles be inferred?"""
