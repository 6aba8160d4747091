"""What a game gives `tabletop`: its kernels, its names, and its state as plain data, text and a picture."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Engine, Ints
from tabletop.core.fingerprints import encoding_fingerprint, rules_fingerprint
from tabletop.core.layout import Layout, Pieces
from tabletop.core.moves import Action, Move
from tabletop.core.state import MAX_SEATS
from tabletop.jit.structs import Struct, Structs, from_bytes

if TYPE_CHECKING:  # so that an edit to the board does not recompile the kernels that import this module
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
    """How to recognise the first release's rules, which its files identify by a hash of their source code."""

    source_hash: str
    main_options: Sequence[str]
    fingerprints: str  # one for each choice of those options and for each table size, with the rest at their defaults


class Ruleset(ABC):
    """One game under one set of options. It never changes, and any number of games share it.

    A game subclasses this, sets the class attributes, and writes the abstract methods. The other methods have defaults
    that suit a small game. Users meet it as `game.rules`, `batch.rules` and `env.rules`.

    A method's `state` is one of the game's own structs, which it may be given through `mirror`.
    """

    name: ClassVar[str]
    """The game's name, such as "bang"."""
    env_id: ClassVar[str]
    """The name with its version, such as "bang_v1"."""
    release: ClassVar[Release | None] = None
    """Set only for an env id that the first release had."""
    engine: ClassVar[Engine]
    state_type: ClassVar[type[Struct]]
    pieces_type: ClassVar[type[Pieces]]
    tallies_type: ClassVar[type[Struct]]
    outcomes: ClassVar[Sequence[str]]
    """The names of the outcomes, by number. The first stands for a game in play."""
    return_range: ClassVar[tuple[float, float]] = (-1.0, 1.0)
    """The lowest and the highest return of a game."""
    losing_share: ClassVar[float] = 0.0
    """The largest win share with which a seat has not won. It is above 0 where a loser can keep part of a stake."""
    shapings: ClassVar[Mapping[str, Mapping[str, float]]] = {}
    """The named rewards. Each maps a tally to the bonus that is paid when the tally rises by 1."""
    options_type: ClassVar[type] = object
    """A dataclass of the options, whose fields are `Annotated` with a line of help."""
    later_options: ClassVar[Mapping[str, Any]] = {}
    """The defaults of the options that were added after the first release. Files store only other values."""
    seating_options: ClassVar[Sequence[str]] = ()
    """The options that a position sets through its list of players. Their default is `None`."""

    players: int
    options: Json
    """Every option, checked, as JSON can hold it. Passing them to the constructor gives the same rules."""
    actions: Sequence[Action]
    """What each integer of the action space stands for."""
    dimensions: Mapping[str, int] = {}
    """The sizes of the dimensions that the observation's pieces name."""
    role_names: Sequence[str] = ()
    """The roles that a seat keeps for a whole game, by number. Agents can be seated by these."""
    sides: Mapping[str, Sequence[int]] = {}
    """Each team's name, with the numbers of its roles. A side can be named wherever a role can."""
    tally_labels: Mapping[str, Sequence[str]] = {}
    """For each tally that is a code, its names by number."""
    ratios: Sequence[Ratio] = ()
    """Further figures for the report of a match."""

    @abstractmethod
    def __init__(self, **options: Any) -> None:
        """Check the options, and set the attributes above."""

    @cached_property
    def blank(self) -> Structs:
        """One state that holds the options and is ready for the engine's `deal`."""
        return self.make_blank()

    def make_blank(self) -> Structs:
        """Build the array of one state that `blank` caches. By default it holds only the size of the table."""
        return self.state_type.array(seats=self.players)

    @classmethod
    def read_position(cls, given: object, defaults: Mapping[str, Any], seed: int) -> tuple[Self, Structs]:
        """Check a position, and set up its state.

        Args:
            given: A mapping, or the path of a JSON file.
            defaults: Options that apply unless the position sets them.
            seed: Decides whatever the position leaves open.

        Returns:
            The position's rules, and an array of one state that is ready for the engine's `deal`.

        Raises:
            ValueError: If the position is malformed or impossible, or the game has no positions.
        """
        raise ValueError(f"{cls.env_id} cannot start from a position, because its Ruleset has no `read_position`.")

    @classmethod
    def position_dealer(cls, given: object, defaults: Mapping[str, Any]) -> tuple[Self, Callable[[Ints], Structs]]:
        """`read_position` for many seeds. A game may override it with something faster.

        Returns:
            The position's rules, and a function from an array of seeds to an array of states.
        """

        def blanks(seeds: Ints) -> Structs:
            data = []
            for seed in seeds.tolist():
                _, state = cls.read_position(given, defaults, seed)
                data.append(state.tobytes())
            return from_bytes(b"".join(data), cls.state_type.DTYPE)

        rules, _ = cls.read_position(given, defaults, 0)
        return rules, blanks

    @abstractmethod
    def view(self, state: Any, seat: int) -> Json:
        """What `seat` knows, as a dict that JSON can hold."""

    @abstractmethod
    def snapshot(self, state: Any) -> Json:
        """The whole state, hidden or not, in the form of a position if the game has those."""

    @abstractmethod
    def describe(self, kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
        """An event as a dict, with names in place of its codes."""

    def render(self, state: Any, events: Sequence[Json]) -> str:
        """The whole table, hidden cards included, and the latest events, for a spectator."""
        board = self.scene(state, events)
        players = [", ".join(panel.facts) for panel in board.panels]
        return board.screen("; ".join(board.facts), players, middle="")

    def scene(self, state: Any, events: Sequence[Json]) -> "Board":
        """The same table as a spectator's board, with these events as its history. By default it lists `snapshot`."""
        from tabletop.core.plain_wording import plain_scene  # that module imports this one

        return plain_scene(self, state, events)

    def final_info(self, state: Any) -> Json:
        """What the last `info` holds besides the outcome and the winners."""
        return {}

    def winners(self, state: Any) -> list[int]:
        """The seats that have won or share the win. It is empty until the end."""
        shares = state.win_shares
        return [seat for seat in range(self.players) if shares[seat] > self.losing_share]

    @property
    def stored_options(self) -> Json:
        """The options as files store them. Unset `later_options` are left out, so every version writes the same."""
        unset = [name for name, default in self.later_options.items() if self.options[name] == default]
        return {name: value for name, value in self.options.items() if name not in unset}

    @property
    def option_help(self) -> dict[str, str]:
        """A line of help for each option. It is empty for a field that is not `Annotated`."""
        hints = get_type_hints(self.options_type, include_extras=True)
        return {name: get_args(hint)[1] if get_origin(hint) is Annotated else "" for name, hint in hints.items()}

    @property
    def axis_names(self) -> Mapping[str, Sequence[str]]:
        """The names along each dimension that has them, such as card kinds. Policies are mapped by these names."""
        return {}

    @property
    def common_actions(self) -> Sequence[Action]:
        """The actions under the names that all the game's editions share."""
        return self.actions

    @cached_property
    def action_table(self) -> np.recarray[Any, Any]:
        """The actions' fields as read-only arrays. A missing name is "", and a missing number is -1."""
        rows = [_without_none(action) for action in self.actions]
        table: np.recarray[Any, Any] = np.rec.fromrecords(rows, formats=None, names=Action._fields)
        table.flags.writeable = False
        return table

    @property
    def rules_hash(self) -> str:
        """A fingerprint of behaviour under these options. A changed rule changes it, and a refactor does not."""
        return rules_fingerprint(self.engine, self.blank)

    def encoding_hash(self, encoder: str) -> str:
        """A fingerprint of the observations that an encoder gives in the same games."""
        return encoding_fingerprint(self.engine, self.blank, self.layout(encoder), len(self.actions))

    def plays_as(self, stored_hash: object) -> bool:
        """Whether a file with this env id, these options and this `rules_hash` was written under the same rules."""
        release = self.release
        if release is None or stored_hash != release.source_hash:
            return stored_hash == self.rules_hash
        # The first release stored no fingerprint, so compare with the ones that were taken of it afterwards.
        same_main_options = type(self)(**{name: self.options[name] for name in release.main_options})
        same_size = type(self)(players=self.options["players"])
        return same_main_options.rules_hash in release.fingerprints and same_size.rules_hash in release.fingerprints

    @cached_property
    def public(self) -> Self:
        """These rules without any option that would reveal a secret, such as fixed roles."""
        return self

    def table_sizes(self) -> list[int]:
        """The numbers of players that the other options allow."""
        sizes = []
        for size in range(1, MAX_SEATS + 1):
            with contextlib.suppress(ValueError):
                resized = type(self)(**self.options | {"players": size})
                sizes.append(resized.players)
        return sizes

    def role_number(self, name: object) -> int:
        """The number of a role, by its name.

        Raises:
            ValueError: If this table has no such role.
        """
        raise ValueError(f"In {self.name} nobody keeps a role for a whole game: give a seat's number, not {name!r}.")

    def roles(self, states: Structs) -> NDArray[np.int8]:
        """The number of each seat's role in each game, or -1 where roles do not last."""
        return np.full((len(states), self.players), -1, np.int8)

    def current_roles(self, states: Structs) -> NDArray[np.int8]:
        """Like `roles`, but including roles that last for only a part of a game. A seat that has none yet has -1."""
        return self.roles(states)

    @property
    def all_role_names(self) -> list[str]:
        """The names of the numbers that `current_roles` gives."""
        return list(self.role_names or self.axis_names.get("roles", ()))

    def most_seats_with(self, role: int) -> int:
        """The largest number of seats that can hold this role at once."""
        dealt: list[int] = self.roles(self.blank)[0].tolist()
        free_to_choose = dealt.count(-1)
        return dealt.count(role) + free_to_choose

    def layout(self, encoder: str = "flat") -> Layout:
        """Where each piece of a built-in encoder lies in its observations."""
        if encoder not in self._layouts:
            self._layouts[encoder] = Layout(self.pieces_type, self.dimensions, encoder)
        return self._layouts[encoder]

    def move(self, action: int, mover: int) -> Move:
        """The text of an action when `mover` makes it."""
        return self._moves_by_mover[mover][action]

    def moves_of(self, mover: int) -> Sequence[Move]:
        """`move` for one mover, indexed by action. It is quicker for many actions."""
        return self._moves_by_mover[mover]

    def tallies(self, states: Structs) -> Structs:
        """Each seat's tallies in each game, indexed `[game, seat]`. A negative one has no value yet."""
        tallies = np.zeros((len(states), self.players), self.tallies_type.DTYPE)
        self.engine.tally_many(states, tallies)
        return tallies

    def named_tallies(self, tallies: np.void) -> Json:
        """One seat's tallies as a dict, with names for codes and `None` for what has no value yet."""
        named: Json = {}
        for name, value in zip(self.tallies_type.FIELDS, tallies.item(), strict=True):
            if value < 0:
                named[name] = None
            elif name in self.tally_labels:
                named[name] = self.tally_labels[name][value]
            else:
                named[name] = value
        return named

    @cached_property
    def _layouts(self) -> dict[str, Layout]:
        return {}

    @cached_property
    def _moves_by_mover(self) -> list[list[Move]]:
        return _moves_by_mover(tuple(self.actions), self.players)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.options)

    def __deepcopy__(self, memo: object) -> Self:
        return self


@lru_cache(maxsize=64)
def _moves_by_mover(actions: tuple[Action, ...], players: int) -> list[list[Move]]:
    """Rulesets with the same actions share their moves, since making them all takes as long as a game."""
    return [
        [Move.of(number, action, mover, players) for number, action in enumerate(actions)] for mover in range(players)
    ]


def _rebuild(ruleset: type[Ruleset], options: Json) -> Ruleset:
    return ruleset(**options)


def _without_none(action: Action) -> tuple[str, str, str, int, int]:
    place = -1 if action.place is None else action.place
    amount = -1 if action.amount is None else action.amount
    return action.verb, action.card or "", action.role or "", place, amount


def game_of(env_id: str) -> str:
    """The game's name without its version: `bang` for `bang_v1`, and for `bang` itself."""
    return re.sub(r"_v\d+$", "", env_id)
