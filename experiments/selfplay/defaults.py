"""The defaults that depend on the game and on other settings."""

from agents.games import heuristics_of
from experiments.selfplay.opponents import EXPLOITER, PAST, SELF
from experiments.training.settings import TrainingSettings
from tabletop.core.ruleset import Json, Ruleset

_IMITATION_RATE = 0.012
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

ROBUST_DEFAULTS: Json = {
    # A game of self-play gives a decision from every seat, so its small share of the games is about half of the data.
    "opponents": {
        SELF: 0.17,
        "scripted:population": 0.55,
        "heuristic:population": 0.12,
        "expert": 0.07,
        "pretrained": 0.05,
        "random": 0.04,
    },
    "entropy": 0.15,
    "final_entropy": 0.03,
    "averaging": 0.1,
    # A copy that spoke by accident would be the second speaker beside a deviant, and so lift the others' guard.
    "action_prior": {
        "offer": 1e-6,
        "demand": 1e-6,
        "promise": 1e-6,
        "claim": 1e-5,
        "ask_roles": 1e-5,
        "leave": 0.01,
        "accept": 0.002,
    },
}
"""The defaults of a run with the objective "robust"."""


def basic_defaults(is_warm_start: bool) -> Json:
    """The defaults of any run, unless those of the league or the objective "robust" replace them."""
    return DEFAULTS_WITHOUT_LEAGUE | {
        "entropy": TrainingSettings.entropy,
        "action_prior": {},
        "imitation_rate": WARM_START_IMITATION_RATE if is_warm_start else _IMITATION_RATE,
    }


def league_defaults(rules: Ruleset) -> Json:
    """The defaults of a run that names no opponents and no role."""
    opponents = {SELF: 0.5, PAST: 0.1, EXPLOITER: 0.08, "heuristic": 0.17, "random": 0.03}
    styles = heuristics_of(rules).styles
    for style in styles:
        opponents[f"heuristic:{style}"] = round(0.12 / len(styles), 3)
    defaults = {"opponents": opponents, "mixing": 0.5, "final_entropy": 0.003, "averaging": 0.03}
    return defaults | _LEAGUE_CHANGES_BY_GAME.get(rules.name, {})
