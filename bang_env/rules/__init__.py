"""The rules. Each module uses only those before it:

tasks     the stack of pending tasks, and the event log
piles     moving cards, and who knows where they are
seating   distance and reach
life      losing life, eliminations and victory
effects   what each card does, and the answers to it
turn      the phases of a turn, and the powers of the draw phase
legal     who is asked, and what they may do
flow      the deal, and running a game from one decision to the next
"""
