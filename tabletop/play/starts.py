"""The positions from which a match's games start. Game `k` takes position `k` modulo their number."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.positions import position_data
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import known_keys
from tabletop.inputs.limits import brief_errors
from tabletop.jit.structs import Structs


class Positions:
    def __init__(self, ruleset: type[Ruleset], given: Any, options: Mapping[str, Any]) -> None:
        """`given` is a position, the path of one, or several. Their own options go on top of `options`."""
        is_one = isinstance(given, Mapping | str | os.PathLike) or not isinstance(given, Iterable)
        entries, options = [given] if is_one else list(given), known_keys("option", options, ruleset().options)
        if not entries:
            raise ValueError("positions is empty: give at least one.")
        for name in ruleset.seating_options:
            if options.get(name) is not None:
                raise ValueError(f"Positions say who sits where, so the option {name} cannot go with them.")
        self._dealers: dict[int, Callable[[Ints], Structs]] = {}
        unseated, shared = dict.fromkeys(ruleset.seating_options), list[Json]()
        for index, entry in enumerate(entries):
            with brief_errors("" if is_one else f"Position {index}: "):
                if hasattr(entry, "snapshot"):
                    raise ValueError("A Game is not a position. Its snapshot() is one, where a position can start.")
                rules, self._dealers[index] = ruleset.position_dealer(entry, options)
            shared.append(rules.options | unseated)
            for name, value in shared[index].items():
                if value != shared[0][name]:
                    what = "have one size" if name == "players" else "have the same options"
                    raise ValueError(
                        f"A match's positions must {what}: {name} is {shared[0][name]!r} in position 0, "
                        f"and {value!r} in position {index}."
                    )
        self.rules, self.data = ruleset(**shared[0]), [position_data(entry) for entry in entries]
        if options.get("players", self.rules.players) != self.rules.players:
            raise ValueError(f"players is {options['players']!r}, and the positions have {self.rules.players}.")
        theirs = self.rules.options
        for name, value in options.items():
            if name not in ruleset.seating_options and not _is_the_same(ruleset, theirs, name, value):
                warnings.warn(
                    f"{name}={value!r} has no effect, because the positions set it to {theirs[name]!r}. "
                    "Change it in their options.",
                    stacklevel=5,
                )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dealers": {}}

    def indices(self, games: Any) -> Any:
        return games % len(self.data)

    def states(self, games: Ints, seeds: Ints) -> Structs:
        """For the engine's `deal` to go on from."""
        states, indices = np.zeros(len(games), self.rules.state_type.DTYPE), self.indices(games)
        as_bytes = states.view(np.uint8).reshape(len(games), -1)  # structs would be copied field by field
        for index in np.unique(indices).tolist():
            if index not in self._dealers:
                self._dealers[index] = self.rules.position_dealer(self.data[index], self.rules.options)[1]
            rows = np.flatnonzero(indices == index)
            as_bytes[rows] = self._dealers[index](seeds[rows]).view(np.uint8).reshape(len(rows), -1)
        return states


def _is_the_same(ruleset: type[Ruleset], options: Json, name: str, value: Any) -> bool:
    try:
        return ruleset(**options | {name: value}).options == options
    except ValueError:
        return False
