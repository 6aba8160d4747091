"""The BANG! heuristic. It gives every legal action a score and takes the best.

weights   the named weights, and the styles
beliefs   who holds which role
stance    whom the mover wants to hurt or help
worth     what a card is worth to hold, and what it is worth to take
attacks   the scores of shots, Duels and cards that hit everyone
scores    the score of any action
readings  its beliefs, for search and for studies

Throughout, `me` is the mover's seat. Its moves are frozen: a better player needs a new name.
"""

from agents.heuristics.bang.scores import choose
from agents.heuristics.bang.weights import STYLES, Scratch, Weights
from tabletop.play.lineup import Heuristics

HEURISTICS = Heuristics(choose, Weights, Scratch, STYLES)
