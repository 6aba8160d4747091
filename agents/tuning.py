"""A game's compiled heuristics: the built-in styles, and styles with changed weights."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from agents.games import heuristics_of
from agents.specs import AgentRecipe, AgentSpec, Origin
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import known_keys, unknown
from tabletop.play.lineup import CompiledAgent


def built_in(rules: Ruleset) -> dict[str, Mapping[str, float]]:
    """Each heuristic's name, with the weights in which it differs from the plain one."""
    styles = {f"heuristic:{name}": weights for name, weights in heuristics_of(rules).styles.items()}
    return {"heuristic": {}, **styles}


@dataclass(frozen=True)
class Tuned(AgentRecipe):
    """A style with some of its weights changed."""

    name: str
    style: str
    weights: Mapping[str, float]

    def __hash__(self) -> int:  # so that it can be a key of `opponents`
        return hash((self.name, self.style))

    def spec(self, rules: Ruleset) -> AgentSpec:
        return AgentSpec(self.name, partial(self.build, rules), Origin.SETTINGS)

    def build(self, rules: Ruleset) -> CompiledAgent:
        styles = built_in(rules)
        style = styles.get(self.style, styles.get(f"heuristic:{self.style}"))
        if style is None:
            raise unknown("style", self.style, [name.removeprefix("heuristic:") for name in styles])

        weights_type = heuristics_of(rules).weights_type
        changes = known_keys("weight", self.weights, weights_type.FIELDS)
        for key, value in changes.items():
            if not isinstance(value, numbers.Real) or not math.isfinite(value):
                raise ValueError(f"The weight {key} must be a finite number, not {value!r}.")
        return CompiledAgent(self.name, weights_type.array(**{**style, **changes}))


def heuristic(style: str = "heuristic", *, name: str | None = None, **weights: float) -> Tuned:
    """A built-in style with some of its weights changed. It still runs compiled.

    Args:
        style: The style to start from, with or without `heuristic:` before it.
        name: Its name in results. By default that lists the changes.
        **weights: New values for any of the game's heuristic weights.
    """
    changes = ", ".join(f"{key}={value}" for key, value in weights.items())
    return Tuned(name or f"{style}({changes})", style, weights)
