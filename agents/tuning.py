"""A game's compiled heuristics: the built-in styles, and styles with changed weights."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from random import Random

from agents.games import heuristics_of, rules_of
from agents.specs import AgentRecipe, AgentSpec, Origin
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import known_keys, unknown
from tabletop.play.lineup import CompiledAgent, MixedAgent

POPULATION = "heuristic:population"
_POPULATION_SIZE = 1000
_POPULATION_KEY = 0  # a user's mixture has a hash here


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
    """Make a heuristic agent from a built-in style, with some of its weights changed. It still runs as compiled code.

    Args:
        style: The style to start from, with or without `heuristic:` before it.
        name: Its name in results. By default the name lists the changes.
        **weights: New values for any of the game's heuristic weights.
    """
    changes = ", ".join(f"{key}={value}" for key, value in weights.items())
    return Tuned(name or f"{style}({changes})", style, weights)


def population_spec(rules: Ruleset) -> AgentSpec:
    """The agent `heuristic:population`. Each game draws one of many random styles, which takes all its seats there."""
    members = _random_styles(rules.env_id)
    probabilities = (1 / len(members),) * len(members)

    def build() -> MixedAgent:
        styles = [member.build() for member in members]
        return MixedAgent(POPULATION, styles, probabilities, is_per_seat=False, key=_POPULATION_KEY)

    return AgentSpec(POPULATION, build, Origin.DATA, members=members)


@cache
def _random_styles(env_id: str) -> tuple[AgentSpec, ...]:
    heuristics = heuristics_of(rules_of(env_id))
    assert heuristics.random_style is not None
    specs = []
    for number in range(_POPULATION_SIZE):
        name = f"style {number}"
        weights = heuristics.weights_type.array(**heuristics.random_style(Random(number)))
        specs.append(AgentSpec(name, partial(CompiledAgent, name, weights), Origin.DATA))
    return tuple(specs)


def has_population(rules: Ruleset) -> bool:
    return heuristics_of(rules).random_style is not None
