"""Who wins under strong play, and what are characters, seats and options worth?"""
