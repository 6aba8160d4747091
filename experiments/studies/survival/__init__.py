"""How does the Renegade survive, and does surviving win?"""
