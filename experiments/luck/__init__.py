"""Luck adjustment: subtracting from each result some control variates whose mean is zero, as AIVAT does in poker.

corrections   the estimator, which is the place to start reading
alternatives  the ways in which a stretch of a game might have gone instead
records       which agents of a recorded game can be asked again
values        the value network, which sees all secrets but the order of the deck
"""
