"""How does the Renegade survive, and does surviving longer help him win?"""
