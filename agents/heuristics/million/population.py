"""Random styles of the heuristic, far apart from each other, for an agent to train among.

A style depends on `Random.random` alone, whose numbers are the same in every version of Python.
"""

from random import Random

from agents.heuristics.million.weights import Weights

# These are positive, and are multiplied or divided by up to `_MAX_FACTOR`.
_SCALES = (
    "own_habit",
    "table_habit",
    "driver_odds",
    "symbol_odds",
    "assumed_truths",
    "assumed_lies",
    "rival_odds",
    "assumed_stays",
    "front_runner",
    "finish",
    "their_price",
    "their_range",
    "concession",
    "assumed_accepts",
    "assumed_rejects",
)
_MAX_FACTOR = 8.0

# These are probabilities. A third of the styles never do the thing, and a sixth always do.
_RATES = ("snitch_aim", "lie_rate", "snitch_lie_rate", "ask_rate", "content", "gullibility")

# These are uniform between two bounds.
_RANGES = {
    "envy": (0.0, 1.5),
    "threat_card": (0.0, 2.0),
    "wild_rate": (-0.3, 0.3),  # below zero, no choice is wild
    "mimicry": (-2.0, 3.0),
    "peek_doubt": (0.0, 0.6),
    "claim": (-1.0, 3.0),
    "leaving_price": (-3.0, 6.0),
    "paying_price": (-3.0, 3.0),
    "price_noise": (0.0, 3.0),
    "honour": (-3.0, 3.0),
    "nerve": (-1.0, 6.0),
}

# With little noise in the choice of a role, the players of one style all take the same one, and are easy prey.
_ROLE_NOISE = (3.0, 40.0)

# These are uniform too, in units of that noise.
_TASTES = {
    "habit": (-0.2, 1.0),
    "success": (-0.2, 1.5),
    "brute": (-0.2, 0.3),
    "driver": (-0.2, 0.2),
    "crook": (-0.2, 0.2),
    "snitch": (-0.3, 0.2),
    "mastermind": (-0.2, 0.2),
}


def random_style(rng: Random) -> dict[str, float]:
    """Draw the weights in which a style differs from the plain heuristic."""

    def between(low: float, high: float) -> float:
        return low + (high - low) * rng.random()

    style = {}
    for name in _SCALES:
        style[name] = Weights.DEFAULTS[name] * _MAX_FACTOR ** between(-1, 1)
    for name in _RATES:
        style[name] = min(max(between(-2 / 3, 4 / 3), 0.0), 1.0)
    for name, (low, high) in _RANGES.items():
        style[name] = between(low, high)
    least, most = _ROLE_NOISE
    style["role_noise"] = least * (most / least) ** rng.random()
    for name, (low, high) in _TASTES.items():
        style[name] = style["role_noise"] * between(low, high)
    return {name: round(value, 3) for name, value in style.items()}  # powers differ in the last bit between machines
