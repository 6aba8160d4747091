"""Simple players of Millions of Dollars, generated at random, for an agent to train among.

scripts     what a player consists of: a short linear rule for each kind of move
generating  how those rules are drawn
cues        what a rule can look at, read from the seat's observation
choices     scoring the legal moves, and playing many games at once
"""
