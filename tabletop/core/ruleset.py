"""What a game gives `tabletop`: its kernels, its names, and its state as plain data, text and a picture."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, get_type_hints

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Engine, Ints
from tabletop.core.fingerprints import encoding_fingerprint, rules_fingerprint
from tabletop.core.layout import Layout, Pieces
from tabletop.core.moves import Action, Move
from tabletop.core.state import MAX_SEATS
from tabletop.jit.structs import Struct, Structs, from_bytes

if TYPE_CHECKING:  # kernels that import this module are not compiled again when the pictures change
    from tabletop.core.board import Board

Json = dict[str, Any]


class Ratio(NamedTuple):
    """A figure for the report of a match: the sum of one tally over the sum of another."""

    measure: str  # "survival rate"
    role: str
    numerator: str
    denominator: str
    is_share: bool  # whether it lies between 0 and 1


class Release(NamedTuple):
    """How to know the first release's rules, which its files name by a hash of their source."""

    source_hash: str
    main_options: Sequence[str]
    fingerprints: str  # one for each choice of those options and for each table size, with the rest at their defaults


class Ruleset(ABC):
    """One game under one set of options. It never changes, and any number of games share it."""

    name: ClassVar[str]  # "bang"
    env_id: ClassVar[str]  # "bang_v1"
    release: ClassVar[Release | None] = None  # for an id that the first release had
    engine: ClassVar[Engine]
    state_type: ClassVar[type[Struct]]
    pieces_type: ClassVar[type[Pieces]]
    tallies_type: ClassVar[type[Struct]]
    outcomes: ClassVar[Sequence[str]]  # by number; the first is unused
    shapings: ClassVar[Mapping[str, Mapping[str, float]]]  # for each named reward: tally -> what a rise of 1 pays
    options_type: ClassVar[type] = object  # a dataclass whose fields are `Annotated` with a line of help
    later_options: ClassVar[Sequence[str]] = ()  # that the first release lacked
    seating_options: ClassVar[Sequence[str]] = ()  # that a position sets by its players, and whose default is none

    players: int
    options: Json
    """Every option, checked, as JSON can hold it. Passing them to the constructor gives the same rules."""
    actions: Sequence[Action]
    dimensions: Mapping[str, int]
    """The sizes of the dimensions that the observation's pieces name."""
    role_names: Sequence[str] = ()
    """The roles that a seat keeps for a whole game, by number. Agents can be seated by these."""
    tally_labels: Mapping[str, Sequence[str]] = {}
    """For each tally that is a code, its names by number."""
    ratios: Sequence[Ratio] = ()

    @abstractmethod
    def __init__(self, **options: Any) -> None:
        """Check the options, and set the attributes above."""

    @cached_property
    def blank(self) -> Structs:
        """One state that holds the options and is ready for the engine's `deal`."""
        return self.make_blank()

    @abstractmethod
    def make_blank(self) -> Structs: ...

    @classmethod
    @abstractmethod
    def read_position(cls, given: object, defaults: Mapping[str, Any], seed: int) -> tuple[Self, Structs]:
        """The rules of a position, and a state for `deal` to go on from. Its options go on top of `defaults`."""

    @classmethod
    def position_dealer(cls, given: object, defaults: Mapping[str, Any]) -> tuple[Self, Callable[[Ints], Structs]]:
        """`read_position` with a function that gives its state for each of many seeds. A game may do that faster."""

        def blanks(seeds: Ints) -> Structs:
            states = [cls.read_position(given, defaults, seed)[1].tobytes() for seed in seeds.tolist()]
            return from_bytes(b"".join(states), cls.state_type.DTYPE)

        return cls.read_position(given, defaults, 0)[0], blanks

    @abstractmethod
    def view(self, state: Any, seat: int) -> Json:
        """What `seat` knows."""

    @abstractmethod
    def snapshot(self, state: Any) -> Json:
        """Everything, in the form of a position."""

    @abstractmethod
    def describe(self, kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
        """An event with names for its numbers."""

    @abstractmethod
    def render(self, state: Any, events: Sequence[Json]) -> str:
        """The whole table, hidden cards included, and the latest events, for a spectator."""

    @abstractmethod
    def scene(self, state: Any, events: Sequence[Json]) -> "Board":
        """The same table as a spectator's board, with these events as its history."""

    @abstractmethod
    def final_info(self, state: Any) -> Json:
        """What the last `info` holds besides the outcome and the winners."""

    @property
    def stored_options(self) -> Json:
        """Without the later options that are not set, so that files of the same rules are alike in every version."""
        return {name: value for name, value in self.options.items() if value or name not in self.later_options}

    @property
    def option_help(self) -> dict[str, str]:
        hints = get_type_hints(self.options_type, include_extras=True)
        return {name: getattr(hint, "__metadata__", [""])[0] for name, hint in hints.items()}

    @property
    def axis_names(self) -> Mapping[str, Sequence[str]]:
        """The names along those dimensions that are not just counted. Policies are mapped by them."""
        return {}

    @property
    def common_actions(self) -> Sequence[Action]:
        """The actions under the names that all the game's editions share."""
        return self.actions

    @cached_property
    def action_table(self) -> np.recarray[Any, Any]:
        """The actions' fields as read-only arrays. A missing name is "", and a missing number is -1."""
        nothing = Action("", "", "", -1, -1)
        rows = [
            tuple(blank if part is None else part for part, blank in zip(action, nothing, strict=True))
            for action in self.actions
        ]
        table: np.recarray[Any, Any] = np.rec.fromrecords(rows, formats=None, names=Action._fields)
        table.flags.writeable = False
        return table

    @property
    def rules_hash(self) -> str:
        """A fingerprint of behaviour under these options. A changed rule changes it, and a refactor does not."""
        return rules_fingerprint(self.engine, self.blank)

    def encoding_hash(self, encoder: str) -> str:
        """The same for what an encoder makes of those games."""
        return encoding_fingerprint(self.engine, self.blank, self.layout(encoder), len(self.actions))

    def plays_as(self, stored_hash: object) -> bool:
        """Whether these are the rules under which a file with this env id and these options was written."""
        if self.release is None or stored_hash != self.release.source_hash:
            return stored_hash == self.rules_hash
        probes = [{name: self.options[name] for name in names} for names in (self.release.main_options, ["players"])]
        return all(type(self)(**options).rules_hash in self.release.fingerprints for options in probes)

    @cached_property
    def public(self) -> Self:
        """These rules without any option that tells a secret."""
        return self

    def table_sizes(self) -> list[int]:
        """The numbers of players that the other options allow."""
        sizes = []
        for size in range(1, MAX_SEATS + 1):
            with contextlib.suppress(ValueError):
                sizes.append(type(self)(**self.options | {"players": size}).players)
        return sizes

    def role_number(self, name: object) -> int:
        """The number of a role that this table has."""
        raise ValueError(f"In {self.name} nobody keeps a role for a whole game: give a seat's number, not {name!r}.")

    def roles(self, states: Structs) -> NDArray[np.int8]:
        """The number of each seat's role in each game, or -1 where roles do not last."""
        return np.full((len(states), self.players), -1, np.int8)

    def most_seats_with(self, role: int) -> int:
        dealt: list[int] = self.roles(self.blank)[0].tolist()  # or -1 for each seat, where any may take any role
        return dealt.count(role) + dealt.count(-1)

    def layout(self, encoder: str = "flat") -> Layout:
        if encoder not in self._layouts:
            self._layouts[encoder] = Layout(self.pieces_type, self.dimensions, encoder)
        return self._layouts[encoder]

    def move(self, action: int, mover: int) -> Move:
        if (action, mover) not in self._moves:
            self._moves[action, mover] = Move.of(action, self.actions[action], mover, self.players)
        return self._moves[action, mover]

    def tallies(self, states: Structs) -> Structs:
        """Each seat's tallies in each game, indexed `[game, seat]`. A negative one has no value yet."""
        tallies = np.zeros((len(states), self.players), self.tallies_type.DTYPE)
        self.engine.tally_many(states, tallies)
        return tallies

    def named_tallies(self, tallies: Any) -> Json:
        """One seat's tallies as a dict, with names for codes and `None` for what has no value yet."""
        return {
            name: None if value < 0 else self.tally_labels[name][value] if name in self.tally_labels else value
            for name, value in zip(self.tallies_type.FIELDS, tallies.item(), strict=True)
        }

    @cached_property
    def _layouts(self) -> dict[str, Layout]:
        return {}

    @cached_property
    def _moves(self) -> dict[tuple[int, int], Move]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.options)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _rebuild(ruleset: type[Ruleset], options: Json) -> Ruleset:
    return ruleset(**options)


def game_of(env_id: str) -> str:
    """`bang` for `bang_v1`, and for `bang` itself."""
    return re.sub(r"_v\d+$", "", env_id)
