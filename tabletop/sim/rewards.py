"""Reward shaping: a bonus on top of the game's own reward, computed from a seat's tallies before and after."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import look_up
from tabletop.inputs.users_code import users_code
from tabletop.jit.structs import Structs

RewardChoice: TypeAlias = str | Callable[[Json, Json], float] | None


class Shaping:
    def __init__(self, rules: Ruleset, choice: RewardChoice) -> None:
        self._rules = rules
        self._function = choice if callable(choice) else None
        named = choice is not None and not callable(choice)
        self._weights = look_up("reward", choice, {"win": {}, **rules.shapings}) if named else {}

    def __bool__(self) -> bool:
        """Whether there is any bonus to compute."""
        return self._function is not None or bool(self._weights)

    def bonus(self, before: Structs, after: Structs) -> NDArray[np.float64]:
        """The bonus for each of two rows of tallies."""
        if (function := self._function) is not None:
            named = self._rules.named_tallies
            pairs = [(named(old), named(new)) for old, new in zip(before, after, strict=True)]
            return np.array(users_code("The reward function", lambda: [function(*pair) for pair in pairs]), float)
        bonus = np.zeros(len(before))
        for tally, weight in self._weights.items():
            bonus += weight * (after[tally] - before[tally])
        return bonus
