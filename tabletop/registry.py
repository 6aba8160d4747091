"""The games that are installed, ours and other people's.

A package registers each env id as an entry point in the group `renegade.games`, which leads to a `GameSpec`:

    [project.entry-points."renegade.games"]
    kuhn_v0 = "kuhn_env:KUHN"

A game is imported only when it is asked for, so a broken one does not stop the others.
"""

import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, Protocol

from tabletop.core.board import Wording
from tabletop.core.invariants import Invariants
from tabletop.core.narrator import Narrator
from tabletop.core.plain_wording import PlainWording
from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.envs.aec import TableEnv
from tabletop.inputs.checks import look_up
from tabletop.jit.structs import Struct
from tabletop.play.lineup import Heuristics, PopulationAgent

ENTRY_POINT_GROUP = "renegade.games"
_OUR_PACKAGE = "renegade-rl"
_RULESET_ATTRIBUTES = (
    "name", "env_id", "engine", "state_type", "pieces_type", "tallies_type", "outcomes", "players", "options", "actions"
)  # fmt: skip


class RoleReadings(NamedTuple):
    """Two kernels about roles, for search and for beliefs."""

    # read_roles(state, weights, scratch, probs) fills `probs[seat, role]` with the heuristic's beliefs as the mover.
    read_roles: Callable[..., None]
    # role_of(state, seat) gives the true role, or a negative number if the seat has none yet.
    role_of: Callable[[Any, int], int]


class TraceFacts(Protocol):
    """A module that says what a trace keeps of the state at each decision, such as `bang_env.facts`."""

    @property
    def Moment(self) -> type[Struct]:
        """The columns about the whole table."""

    @property
    def SeatFacts(self) -> type[Struct]:
        """The columns about one seat. A trace has them for the mover and for the target of the move."""

    @property
    def FOR_ALL_SEATS(self) -> Mapping[str, str]:
        """Columns that list one field of `SeatFacts` for every seat: the column's name, and the field's."""

    @property
    def EVENT_KEYS(self) -> Mapping[str, type]:
        """The details of an event that become columns, each with its type."""

    def note_moment(self, state: Any, moment: Any, /) -> None:
        """A kernel that fills a `Moment`."""

    def note_seat(self, state: Any, seat: int, facts: Any, /) -> None:
        """A kernel that fills a `SeatFacts`."""

    def labels(self, rules: Ruleset, /) -> Mapping[str, Sequence[str]]:
        """The names of the codes in each column that holds codes."""


class Chance(Protocol):
    """A module that draws a game's luck again, for luck adjustment, such as `bang_env.chance`."""

    @property
    def DECK_PIECES(self) -> Sequence[str]:
        """The pieces of the `oracle` encoder that show the order of the deck."""

    def reshuffle(self, state: Any, /) -> None:
        """A kernel that shuffles, by `state.rng`, the cards whose order is random and has affected nothing yet."""

    def keep_seating(self, opening: Any, blank: Any, /) -> None:
        """A kernel that makes a blank state deal who is who as in a game that has just begun."""


@dataclass(frozen=True, kw_only=True)
class GameSpec:
    """All that the library knows about one env id. A feature that needs an optional part refuses a game without it.

    Attributes:
        env: The game's AEC environment class, which names its `Ruleset`.
        heuristics: The compiled players, which are the default opponents and the teacher in imitation.
        readings: The functions that search and beliefs need.
        wording: The game in words, for terminal play, replays and language models. By default it lists the keys
            and values of the game's views and events.
        narrator: The game in the browser, for `serve` and replays. By default it draws on `wording`.
        facts: The columns of a trace.
        chance: What luck adjustment needs, beside a value network in `experiments/luck`.
        invariants: What must hold after every decision, for the soak test.
        random_options: Draws a valid set of options, for the soak test.
        pool_scripts: The benchmark's scripted opponents, by pool ("test" or "validation") and by name.
        exploit_settings: The self-play settings in which `exploit` differs, for this game, from its usual recipe.
        search_tuning: The fields of `agents.look_ahead.choices.Tuning` in which `NAME:search` differs for this game.
        scripted_population: Makes the agent `scripted:population`, given its name and the rules.
    """

    env: type[TableEnv]
    heuristics: Heuristics
    readings: RoleReadings | None = None
    wording: Wording = field(default_factory=PlainWording)
    narrator: type[Narrator] = Narrator
    facts: TraceFacts | None = None
    chance: Chance | None = None
    invariants: Invariants | None = None
    random_options: Callable[[random.Random], Json] | None = None
    pool_scripts: Mapping[str, Mapping[str, type]] = field(default_factory=dict)
    exploit_settings: Mapping[str, Any] = field(default_factory=dict)
    search_tuning: Mapping[str, float] = field(default_factory=dict)
    scripted_population: Callable[[str, Ruleset], PopulationAgent] | None = None

    @property
    def ruleset(self) -> type[Ruleset]:
        return self.env.ruleset

    def lacks(self, part: str, feature: str) -> ValueError:
        """The error for a feature that needs a part which this game does not have."""
        return ValueError(f"{feature} needs `{part}` in the GameSpec of {self.ruleset.env_id}, which has none.")


def env_ids() -> list[str]:
    """Every registered env id, with each game's oldest first."""
    return list(_entry_points())


def game_names() -> list[str]:
    """The name of each registered game, such as `bang`."""
    return list(dict.fromkeys(map(game_of, env_ids())))


def working_games() -> list[str]:
    """The name of each registered game that loads. This imports them all, and warns of each one that is broken."""
    names = []
    for name in game_names():
        try:
            game_spec(name)
        except ValueError as error:
            warnings.warn(str(error), stacklevel=2)
        else:
            names.append(name)
    return names


def game_choices() -> list[str]:
    """Every way to name a game: its bare name, and its env ids."""
    return list(_env_id_by_choice())


def env_id_of(game: str) -> str:
    """The env id that a name stands for. A game's bare name stands for its latest id."""
    if not env_ids():
        raise ValueError("No game is registered. In your clone of renegade-rl, run `pip install -e .` again.")
    choices = _env_id_by_choice()
    if isinstance(game, str) and game in choices:  # even a malformed id, so that loading it says what is wrong
        return choices[game]
    return look_up("game", game, choices)


def game_spec(game: str) -> GameSpec:
    """Import a registered game.

    Args:
        game: An env id, or a game's name for its latest id.

    Raises:
        ValueError: If no such game is registered, or its entry point is broken.
    """
    return _load(env_id_of(game))


def spec_of(rules: Ruleset) -> GameSpec:
    """The registered game that these are rules of."""
    if rules.env_id in _entry_points():  # this is called often, so it skips the search for a near spelling
        return _load(rules.env_id)
    return game_spec(rules.env_id)


@cache
def _entry_points() -> dict[str, EntryPoint]:
    # Sorting by length puts v10 after v9.
    found = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: (len(point.name), point.name))
    points: dict[str, EntryPoint] = {}
    for point in sorted(found, key=lambda point: game_of(point.name)):
        rival = points.get(point.name)
        points[point.name] = point if rival is None else _one_of_namesakes(rival, point)
    return points


def _one_of_namesakes(first: EntryPoint, second: EntryPoint) -> EntryPoint:
    """Choose between two entry points with one env id. No other package can replace a game of ours."""
    is_second_ours = second.dist is not None and second.dist.name == _OUR_PACKAGE
    kept, ignored = (second, first) if is_second_ours else (first, second)
    if ignored.value != kept.value:
        message = f"The game {ignored.value} is ignored, because {kept.value} has its env id, {kept.name}."
        warnings.warn(message, stacklevel=2)
    return kept


@cache
def _env_id_by_choice() -> dict[str, str]:
    choices = {}
    for env_id in env_ids():
        choices[game_of(env_id)] = env_id  # a later version replaces an earlier one
        choices[env_id] = env_id
    return choices


@cache
def _load(env_id: str) -> GameSpec:
    point = _entry_points()[env_id]
    source = f"The game {env_id}, which is registered as {point.value},"
    try:
        spec = point.load()
        rules = spec.ruleset() if isinstance(spec, GameSpec) else None
    except (Exception, SystemExit) as error:
        raise ValueError(f"{source} failed to load: {type(error).__name__}: {error}") from error
    if not isinstance(spec, GameSpec):
        raise ValueError(f"{source} must be a GameSpec, and is a {type(spec).__name__}.")
    missing = [name for name in _RULESET_ATTRIBUTES if not hasattr(rules, name)]
    if missing:
        raise ValueError(f"{source} has a Ruleset that does not set {', '.join(missing)}.")
    if spec.ruleset.env_id != env_id:
        raise ValueError(f"{source} has the env id {spec.ruleset.env_id}: give its entry point that name.")
    if spec.ruleset.name != game_of(env_id):
        raise ValueError(f"{source} must have the name {game_of(env_id)!r}, and has {spec.ruleset.name!r}.")
    return spec
