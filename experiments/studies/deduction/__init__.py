"""How fast do hidden roles become readable?"""
