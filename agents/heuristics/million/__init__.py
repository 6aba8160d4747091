"""The Millions of Dollars heuristic. It weighs staying against leaving, and bargains over the difference.

weights     the named weights, and the styles
population  random styles, to train among
beliefs     who holds which role, and who will stay
forecast    what the heist is expected to pay each player, and what that is worth to the mover
deals       making and answering proposals
choices     the answer to each question
readings    its beliefs, for search and for studies

Its moves are frozen: a better player needs a new name.
"""

from agents.heuristics.million.choices import choose
from agents.heuristics.million.population import random_style
from agents.heuristics.million.weights import STYLES, Scratch, Weights
from tabletop.play.lineup import Heuristics

HEURISTICS = Heuristics(choose, Weights, Scratch, STYLES, random_style)
