"""Millions of Dollars as `tabletop` sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from million_env import observation, position, view
from million_env.actions import NAMED_ACTIONS
from million_env.display import drawing, render
from million_env.options import Options, blank_state
from million_env.resample import redeal
from million_env.rules.flow import apply, deal
from million_env.state import Outcome, State
from million_env.tallies import SHAPINGS, Tallies, ratios, tally
from tabletop.core.board import Board
from tabletop.core.engine import Engine, Ints
from tabletop.core.ruleset import Json, Release, Ruleset
from tabletop.jit.structs import Structs, repeated


class Million(Ruleset):
    """The rules of `million_v0`. It takes the keywords of `million_env.options.Options`."""

    name = "million"
    env_id = "million_v0"
    release = Release(
        source_hash="a69426d0b35eb121",
        main_options=("official", "binding"),
        fingerprints=(
            "6a4ccf0ede85da58 de99cfc7d171007c 8b59fac371c0fb6d c3c60f5c5ef89829 "
            "d258e4a6d614c1ae 1cbb5a6776eba367 d851ac61704b4da7 36db741b451bfe00"
        ),
    )
    engine = Engine(deal, apply, observation.observe, redeal, tally)
    state_type = State
    pieces_type = observation.Spans
    tallies_type = Tallies
    outcomes = tuple(outcome.label for outcome in Outcome)
    shapings = SHAPINGS
    options_type = Options
    actions = NAMED_ACTIONS
    dimensions = observation.DIMENSIONS
    axis_names = observation.AXIS_NAMES

    def __init__(self, **options: Any) -> None:
        checked = Options.read(options)
        self._options = checked
        self.options = asdict(checked)
        self.players = checked.players
        self.ratios = ratios(checked.role_names)

    def make_blank(self) -> Structs:
        return blank_state(self._options)

    @classmethod
    def read_position(cls, given: object, defaults: Mapping[str, Any], seed: int) -> tuple[Self, Structs]:
        options, states = position.read_position(given, defaults)
        return cls(**asdict(options)), states

    @classmethod
    def position_dealer(cls, given: object, defaults: Mapping[str, Any]) -> tuple[Self, Callable[[Ints], Structs]]:
        rules, blank = cls.read_position(given, defaults, 0)  # the seed matters only to the deal
        return rules, lambda seeds: repeated(blank, len(seeds))

    def current_roles(self, states: Structs) -> NDArray[np.int8]:
        by_round = states["rounds"]["parts"]["role"]  # [game, round, seat]
        roles: NDArray[np.int8] = by_round[np.arange(len(states)), states["played"], : self.players]
        return roles

    def most_seats_with(self, role: int) -> int:
        return self.players if role < len(self._options.role_names) else 0

    def view(self, state: State, seat: int) -> Json:
        return view.view(self._options, state, seat)

    def snapshot(self, state: State) -> Json:
        return position.snapshot(self._options, state)

    def describe(self, kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
        return view.describe(kind, seat, target, subject, amount)

    def render(self, state: State, events: Sequence[Json]) -> str:
        return render.render(self._options, state, events)

    def scene(self, state: State, events: Sequence[Json]) -> Board:
        return drawing.scene(self._options, state, events)

    def final_info(self, state: State) -> Json:
        return view.final_info(self._options, state)
