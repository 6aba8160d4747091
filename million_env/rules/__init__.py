"""The rules. A step ends by asking a player or by calling the next step, so each module uses only those before it:

table     who is in, who knows what, moving money, and the event log
rounds    the loot deck, the start of a round, and the end of the game
split     sharing the loot, and paying promises
heist     the last call, the Snitch, and who survives
talk      the chair, the turns and the deals
planning  choosing roles
legal     what the mover may do
flow      the deal, and making an action
"""
