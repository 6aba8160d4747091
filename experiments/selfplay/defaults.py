"""The defaults that depend on the game and on other settings."""

from agents.games import heuristics_of
from experiments.selfplay.opponents import EXPLOITER, PAST, SELF
from experiments.training.settings import TrainingSettings
from tabletop.core.ruleset import Json, Ruleset

IMITATION_RATE = 0.012
WARM_START_IMITATION_RATE = 0.001  # the usual rate would erase what the starting policy knows

DEFAULTS_WITHOUT_LEAGUE: Json = {
    "opponents": {"heuristic": 0.85, SELF: 0.08, PAST: 0.07},
    "mixing": 0.0,
    "final_entropy": 0.0,
    "averaging": 0.0,
    "anchor": 0.0,
}
"""The defaults of a run that names its opponents, or that trains one role, on which a league would spend few steps."""

_LEAGUE_CHANGES_BY_GAME = {"million": {"averaging": 0.25}}

# A strong pull towards the prior damps the cycles in which the learner and the exploiters chase each other.
_ROBUST: Json = {
    "opponents": {EXPLOITER: 1.0},
    "entropy": 0.2,
    "final_entropy": 0.06,
    "exploiter_rate": 0.0015,
    "averaging": 0.15,
}
# An exploiter turns talk and deals against a policy that uses them. Most legal moves are proposals, so an ordinary
# entropy bonus would make the policy propose at random.
_QUIET_PRIOR = {
    "offer": 0.0002,
    "demand": 0.0002,
    "promise": 0.0002,
    "claim": 0.003,
    "leave": 0.002,
    "accept": 0.002,
    "ask_roles": 0.02,
}
_ROBUST_CHANGES_BY_GAME = {"million": {"action_prior": _QUIET_PRIOR}}


def basic_defaults(is_warm_start: bool) -> Json:
    """The defaults of any run, unless those of the league or the objective "robust" replace them."""
    return DEFAULTS_WITHOUT_LEAGUE | {
        "entropy": TrainingSettings.entropy,
        "action_prior": {},
        "exploiter_rate": 0.0,
        "imitation_rate": WARM_START_IMITATION_RATE if is_warm_start else IMITATION_RATE,
    }


def league_defaults(rules: Ruleset) -> Json:
    """The defaults of a run that names no opponents and no role."""
    opponents = {SELF: 0.5, PAST: 0.1, EXPLOITER: 0.08, "heuristic": 0.17, "random": 0.03}
    styles = heuristics_of(rules).styles
    for style in styles:
        opponents[f"heuristic:{style}"] = round(0.12 / len(styles), 3)
    defaults = {"opponents": opponents, "mixing": 0.5, "final_entropy": 0.003, "averaging": 0.03}
    return defaults | _LEAGUE_CHANGES_BY_GAME.get(rules.name, {})


def robust_defaults(rules: Ruleset) -> Json:
    """The defaults of a run with the objective "robust"."""
    return _ROBUST | _ROBUST_CHANGES_BY_GAME.get(rules.name, {})
