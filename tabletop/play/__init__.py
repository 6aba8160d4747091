"""Agents at the table, and records of their games.

lineup        the kinds of agent, and who sits where
tables        games side by side, and the compiled loop that plays them
arena         tables, together with the agents that decide in Python
session       one game that people play a move at a time
asking        the ways to ask an agent for its actions
bot_games     what a game needs once a Python bot plays in it
constraints   forbidding some of an agent's moves
move_log      the moves that have been made
people        what a record says of those who played in a browser
replaying     finished games, and the one loop that plays them again
talk          what bots say and which models they call
standalone    asking an agent about games that it does not play in
"""
