"""Who wins under strong play, and how much do characters, seats and options matter?"""
