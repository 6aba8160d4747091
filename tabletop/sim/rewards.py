"""Reward shaping: a bonus on top of the game's own reward, computed from a seat's tallies before and after."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import look_up
from tabletop.inputs.users_code import users_code
from tabletop.jit.structs import Structs

RewardChoice: TypeAlias = str | Callable[[Json, Json], float] | None
"""What `reward=` accepts: `None` or "win" for no bonus, a game's named shaping, or a function of two tallies."""


class Shaping:
    """A user's choice of reward, checked. It is false when there is no bonus to compute.

    Args:
        rules: The game's rules.
        choice: `None`, "win", a name in `rules.shapings`, or a function `bonus(before, after)` of a seat's tallies.

    Raises:
        ValueError: If the name is unknown.
    """

    def __init__(self, rules: Ruleset, choice: RewardChoice) -> None:
        self._rules = rules
        self._function: Callable[[Json, Json], float] | None = None
        self._weights: Mapping[str, float] = {}
        if callable(choice):
            self._function = choice
        elif choice is not None:
            self._weights = look_up("reward", choice, {"win": {}, **rules.shapings})

    def __bool__(self) -> bool:
        return self._function is not None or bool(self._weights)

    def bonus(self, before: Structs, after: Structs) -> NDArray[np.float64]:
        """The bonus for each step from `before[i]` to `after[i]`, which are one seat's tallies."""
        function = self._function
        if function is not None:
            named = self._rules.named_tallies
            pairs = [(named(old), named(new)) for old, new in zip(before, after, strict=True)]
            bonuses = users_code("The reward function", lambda: [function(old, new) for old, new in pairs])
            return np.array(bonuses, float)
        bonus = np.zeros(len(before))
        for tally, weight in self._weights.items():
            bonus += weight * (after[tally] - before[tally])
        return bonus
