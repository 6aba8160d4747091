"""A simple compiled player: the default opponent, and the teacher with which training starts."""

from kuhn_env.rules import BET, PASS, Card, State
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Struct
from tabletop.play.lineup import Heuristics


class Weights(Struct):
    """The player always bets or calls with the ace. These are its probabilities with other cards."""

    bluff: float = 0.2  # of betting with a lower card
    call: float = 0.5  # of calling with the king


@kernel
def choose(state: State, weights: Weights, scratch: Struct, rng: Rng) -> int:
    card = state.cards[state.mover]
    if card == Card.ACE:
        return BET
    if state.bettor == NO_SEAT:
        return BET if uniform(rng) < weights.bluff else PASS
    if card == Card.KING:
        return BET if uniform(rng) < weights.call else PASS
    return PASS


STYLES = {"tight": {"bluff": 0.0, "call": 0.0}, "loose": {"bluff": 0.6, "call": 1.0}}
HEURISTICS = Heuristics(choose, Weights, scratch_type=Weights, styles=STYLES)  # any struct serves as unused scratch
