"""The rules. Each module uses only those before it:

tasks         the stack of pending tasks, and the event log
piles         moving cards, and who knows where they are
ledger        who has harmed and helped whom
life          losing and gaining life
powers        the characters: a row for each, and what they do
seating       distance and reach
eliminations  eliminations and victory
effects       what each card does, and the answers to it
turn          the phases of a turn
legal         who is asked, and what they may do
flow          the deal, and running a game from one decision to the next
"""
