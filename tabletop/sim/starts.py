"""The positions from which a match or a batch starts. Game `k` takes position `k` modulo their number."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.positions import position_data
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import known_keys
from tabletop.inputs.limits import brief_errors
from tabletop.jit.structs import Structs
from tabletop.sim.game import Game

GameNumbers = TypeVar("GameNumbers", int, Ints)
_Dealer: TypeAlias = Callable[[Ints], Structs]  # gives one position's state for each of many seeds
_NOT_NEEDED: Json = {}


class Positions:
    """The checked starting positions of a match or a batch.

    Args:
        ruleset: The class of the game's rules.
        given: A position, the path of one, or several of either.
        options: The match's options. A position's own options take precedence.

    Attributes:
        rules: The rules that all the positions share, without the options that say who sits where.
        data: Each position as plain data.

    Raises:
        ValueError: If a position is invalid, or the positions disagree with each other or with `players`.
    """

    def __init__(self, ruleset: type[Ruleset], given: object, options: Mapping[str, object]) -> None:
        if isinstance(given, Iterable) and not isinstance(given, Mapping | str | os.PathLike):
            positions = list(given)
            error_prefixes = [f"Position {index}: " for index in range(len(positions))]
        else:
            positions = [given]
            error_prefixes = [""]
        options = known_keys("option", options, ruleset().options)
        if not positions:
            raise ValueError("positions is empty: give at least one.")
        _refuse_seating_options(ruleset, options)

        self._dealers: dict[int, _Dealer] = {}
        first_options: Json = {}
        for index, position in enumerate(positions):
            with brief_errors(error_prefixes[index]):
                if isinstance(position, Game):
                    raise ValueError(
                        "A Game is not a position. Use its snapshot(), taken at a point of the game where a position "
                        "can start."
                    )
                rules, dealer = ruleset.position_dealer(position, options)
            self._dealers[index] = dealer
            options_without_seating = rules.options | dict.fromkeys(ruleset.seating_options)
            if index == 0:
                first_options = options_without_seating
            _check_same_options(first_options, options_without_seating, index)

        self.rules = ruleset(**first_options)
        self.data = [position_data(position) for position in positions]
        if "players" in options and options["players"] != self.rules.players:
            raise ValueError(f"players is {options['players']!r}, and the positions have {self.rules.players}.")
        for name, value in options.items():
            if _is_overridden(self.rules, name, value):
                warnings.warn(
                    f"{name}={value!r} has no effect, because the positions set it to {self.rules.options[name]!r}. "
                    "Change it in their options.",
                    stacklevel=5,
                )

    def __getstate__(self) -> dict[str, object]:
        """Dealers are closures, which cannot be pickled, so a worker makes its own."""
        return {"rules": self.rules, "data": self.data, "_dealers": {}}

    def only_for(self, games: range) -> Self:
        """A copy that can start these games alone, with empty entries for the other positions."""
        needed = {self.indices(game) for game in games}
        subset = copy.copy(self)
        subset.data = [_NOT_NEEDED] * len(self.data)
        for index in needed:
            subset.data[index] = self.data[index]
        subset._dealers = self._dealers
        return subset

    def indices(self, games: GameNumbers) -> GameNumbers:
        """The index of the position of one game, or of each of an array of games."""
        return games % len(self.data)

    def states(self, games: Ints, seeds: Ints) -> Structs:
        """The state from which the engine's `deal` starts each game.

        Args:
            games: The games' numbers in the match.
            seeds: Their seeds, which fill in whatever a position leaves open.
        """
        states = np.zeros(len(games), self.rules.state_type.DTYPE)
        indices = self.indices(games)
        for index in np.unique(indices).tolist():
            rows = np.flatnonzero(indices == index)
            deal = self._dealer(index)
            _as_bytes(states)[rows] = _as_bytes(deal(seeds[rows]))
        return states

    def _dealer(self, index: int) -> _Dealer:
        if index not in self._dealers:
            _, dealer = self.rules.position_dealer(self.data[index], self.rules.options)
            self._dealers[index] = dealer
        return self._dealers[index]


def _as_bytes(states: Structs) -> NDArray[np.uint8]:
    """A view with a row of bytes for each state. NumPy copies structs field by field, which is much slower."""
    return states.view(np.uint8).reshape(len(states), -1)


def _refuse_seating_options(ruleset: type[Ruleset], options: Mapping[str, object]) -> None:
    for name in ruleset.seating_options:
        if options.get(name) is not None:
            raise ValueError(
                f"Positions already say who sits where, so the option {name} cannot be combined with them."
            )


def _check_same_options(first_options: Json, options: Json, index: int) -> None:
    for name, value in options.items():
        if value != first_options[name]:
            requirement = "have one size" if name == "players" else "have the same options"
            raise ValueError(
                f"The positions must {requirement}: {name} is {first_options[name]!r} in position 0, "
                f"and {value!r} in position {index}."
            )


def _is_overridden(rules: Ruleset, name: str, value: object) -> bool:
    """Whether the positions' rules differ from a match's option. The ruleset judges, since spellings may differ."""
    if name in rules.seating_options:
        return False
    try:
        with_option = type(rules)(**rules.options | {name: value})
    except ValueError:
        return True
    return with_option.options != rules.options
