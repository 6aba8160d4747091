"""BANG! as `tabletop` sees it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bang_env import house_rules, observation, position, view
from bang_env.actions import named_actions
from bang_env.characters import Role
from bang_env.display import drawing, render
from bang_env.options import Options, blank_state
from bang_env.resample import redeal
from bang_env.rules.flow import apply, deal
from bang_env.state import Outcome, State
from bang_env.tallies import SHAPINGS, Tallies, tally
from tabletop.core.board import Board
from tabletop.core.engine import Engine, Ints
from tabletop.core.moves import Action
from tabletop.core.ruleset import Json, Release, Ruleset
from tabletop.inputs.checks import plain
from tabletop.jit.structs import Structs


class Bang(Ruleset):
    """The rules of `bang_v1`. It takes the keywords of `bang_env.options.Options`."""

    name = "bang"
    env_id = "bang_v1"
    engine = Engine(deal, apply, observation.observe, redeal, tally)
    state_type = State
    pieces_type = observation.Spans
    tallies_type = Tallies
    outcomes = tuple(outcome.label for outcome in Outcome)
    shapings = SHAPINGS
    options_type = Options
    later_options = house_rules.DEFAULTS
    seating_options = ("roles", "characters")

    def __init__(self, **options: Any) -> None:
        checked = Options.read(options)
        self._options = checked
        self.options = checked.as_json()
        self.players = checked.players
        self.dimensions = observation.dimensions(len(checked.kind_names), len(checked.character_names), checked.walkers)
        self.role_names = checked.names.roles
        self.sides = {Outcome.LAW.label: (Role.SHERIFF, Role.DEPUTY), Outcome.OUTLAWS.label: (Role.OUTLAW,)}
        self.tally_labels = {
            "role": self.role_names,
            "classic_role": [role.label for role in Role],
            "character": checked.character_names,
            "killer_role": self.role_names,
        }

    @cached_property
    def actions(self) -> Sequence[Action]:  # type: ignore[override]
        return named_actions(self._options.kind_names)

    @cached_property
    def axis_names(self) -> Mapping[str, Sequence[str]]:
        return observation.axis_names(len(self._options.kind_names), len(self._options.character_names))

    @cached_property
    def common_actions(self) -> Sequence[Action]:
        return named_actions(self.axis_names["kinds"])

    def make_blank(self) -> Structs:
        return blank_state(self._options)

    @classmethod
    def read_position(cls, given: object, defaults: Mapping[str, Any], seed: int) -> tuple[Self, Structs]:
        options, states = position.read_position(given, seed, defaults)
        return cls(**options.as_json()), states

    @classmethod
    def position_dealer(cls, given: object, defaults: Mapping[str, Any]) -> tuple[Self, Callable[[Ints], Structs]]:
        options, blanks = position.prepare(given, defaults)
        return cls(**options.as_json()), blanks

    def view(self, state: State, seat: int) -> Json:
        return view.view(self._options, state, seat)

    def snapshot(self, state: State) -> Json:
        return position.snapshot(self._options, state)

    def describe(self, kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
        return view.describe(self._options, kind, seat, target, subject, amount)

    def render(self, state: State, events: Sequence[Json]) -> str:
        return render.render(self._options, state, events)

    def scene(self, state: State, events: Sequence[Json]) -> Board:
        return drawing.scene(self._options, state, events)

    def final_info(self, state: State) -> Json:
        return {"roles": [self.role_names[state.players[seat].role] for seat in range(self.players)]}

    @cached_property
    def public(self) -> Self:
        if self._options.roles is None:
            return self
        return type(self)(**self.options | {"roles": None})

    def role_number(self, name: object) -> int:
        """The number of a role. Its classic name works in every edition, so that one script covers them all."""
        classic = {role.label: int(role) for role in Role}
        word = plain(str(name))
        number = classic[word] if word in classic else self._options.role_number(name)
        if number not in self._options.roles_dealt:
            raise ValueError(f"A table of {self.players} players has no {self.role_names[number]}.")
        return number

    def roles(self, states: Structs) -> NDArray[np.int8]:
        return states["players"]["role"][:, : self.players]


class BangV0(Bang):
    """The rules of `bang_v0`, which stored games need.

    A move takes the first copy of a card in a hand, so the face that is shown leaks something about the other copies.
    """

    env_id = "bang_v0"
    release = Release(
        source_hash="3b6695565bd17476",
        main_options=("edition", "expansion", "walkers", "official"),
        fingerprints=(
            "68aa102682c34bec 7c4620fcd220535c 4bb1e4675e104394 cdb4970f88b6a005 b245979542238347 "
            "1f27a524471d3b85 45580c2f2eb49ffb ce06cbe43208f1c3 0db588e2f00509ee "
            "dcb4416a363e9cc4 9de01e2546382e09 2e29625b1aa5e306 397a3211095e22cb"
        ),
    )

    def make_blank(self) -> Structs:
        return _with_first_copies(super().make_blank())

    @classmethod
    def read_position(cls, given: object, defaults: Mapping[str, Any], seed: int) -> tuple[Self, Structs]:
        rules, states = super().read_position(given, defaults, seed)
        return rules, _with_first_copies(states)

    @classmethod
    def position_dealer(cls, given: object, defaults: Mapping[str, Any]) -> tuple[Self, Callable[[Ints], Structs]]:
        rules, blanks = super().position_dealer(given, defaults)
        return rules, lambda seeds: _with_first_copies(blanks(seeds))


def _with_first_copies(states: Structs) -> Structs:
    states["rulings"]["random_copy"] = False
    return states
