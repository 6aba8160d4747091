"""How often does each role win, and how do the options change the balance?"""
