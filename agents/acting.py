"""Any agent's moves in your own loop: for one `Game`, or for a `Batch`."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from agents.games import heuristics_of
from agents.names import ORACLE_PREFIX, agent_spec, identity_of, make_agent
from tabletop.core.engine import Ints
from tabletop.core.moves import Move
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import valid_seed
from tabletop.play.asking import UNKNOWN_SEED, open_turns, open_worlds
from tabletop.play.lineup import Agent, BatchAgent, Lineup, SearchAgent
from tabletop.play.standalone import StandaloneAgent
from tabletop.play.turn import one_way_seed
from tabletop.play.turns import Turns
from tabletop.sim.batch import Batch
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game, game_at

_MOST_CACHED = 256  # agents: in all, and for one game or batch
_seated_at: WeakKeyDictionary[object, dict[int, StandaloneAgent]] = WeakKeyDictionary()


def choose(agent: Any, game: Game, seed: int | None = None) -> Move:
    """The move that an agent makes for a game's current seat. The game is not changed.

    Args:
        agent: Any agent. Its memory, and the member that a mixture has drawn, last as long as this `Game` object. Given
            a bot's `turn.world`, a mixture keeps its members for that bot's game, or series.
        game: A game that is not over.
        seed: The seed of the agent's random choices. The same seed can be used for a whole game, because each decision
            gets its own random numbers.

    Example:
        >>> while not game.is_over:
        ...     game.apply(agents.choose("heuristic", game))
    """
    seed = valid_seed(seed)
    if game.current_seat is None:
        raise ValueError("The game is over, so there is no move to choose.")
    standalone = _seated(agent, game, game.rules, size=1)
    if isinstance(standalone.agent, BatchAgent | SearchAgent) and len(game.legal_actions()) == 1:
        return game.legal_moves()[0]  # as in a match, a forced move is no step of its memory

    def copy_game(row: int, encoder: EncoderChoice) -> Game:
        return game.with_encoder(encoder)

    only_row = np.zeros(1, np.int64)
    member_seeds = np.full(1, _member_seed(game, seed))
    (action,) = standalone.actions(game.states, only_row, np.full(1, UNKNOWN_SEED), seed, copy_game, member_seeds)
    return game.rules.move(int(action), game.current_seat)


def _member_seed(game: Game, seed: int) -> int:
    if game in open_worlds:
        return open_worlds[game]
    # A `Game` does not keep the seed of its deal, but the state of its generator tells it from other games too.
    return one_way_seed(game.states["rng"]["counter"].item(), game.event_count, seed)


def act(agent: Any, batch: Batch | Turns, seed: int | None = 0, *, rows: ArrayLike | None = None) -> Ints:
    """Return an agent's action for the current player of each game, for `batch.step`. Forced moves skip the agent.

    Args:
        agent: Any agent. It observes through its own encoder, and not the batch's.
        batch: The games: a `Batch`, or the `turns` of your own `act_batch`, which hands them to this agent.
        seed: The seed of the agent's random choices. The same seed can be used in every call, because each decision
            gets its own random numbers.
        rows: The games to ask about, as indices or as a boolean for each game. By default it is all of them.

    Returns:
        An action for each of those games, in their order.

    Example:
        >>> rewards, done = batch.step(agents.act("expert", batch))

        >>> actions = batch.sample()
        >>> is_theirs = batch.seats != 0
        >>> actions[is_theirs] = agents.act("expert", batch, rows=is_theirs)
    """
    seed = valid_seed(seed)
    if isinstance(batch, Turns):
        return _act_on_turns(agent, batch, seed, rows)
    if not isinstance(batch, Batch):
        raise ValueError(
            f"act takes a Batch or a batched agent's turns, not a {type(batch).__name__}. "
            "For one Game, such as a bot's turn.world, use agents.choose."
        )
    asked = np.arange(batch.size) if rows is None else _checked_rows(rows, batch.size)
    standalone = _seated(agent, batch, batch.rules, batch.size)

    def copy_game(row: int, encoder: EncoderChoice) -> Game:
        return game_at(batch.rules, batch.states, row, encoder)

    actions: Ints = batch.states["legal"][:, 0].astype(np.int64)
    rows_with_choice = asked[batch.states["legal_count"][asked] > 1]
    if len(rows_with_choice):
        actions[rows_with_choice] = standalone.actions(batch.states, rows_with_choice, batch.seeds, seed, copy_game)
    return actions[asked]


def _act_on_turns(agent: Any, turns: Turns, seed: int, rows: ArrayLike | None) -> Ints:
    if turns not in open_turns:
        raise ValueError("These turns have expired. An agent can pass its turns to another only during its act_batch.")
    owner, rules, waiting, sees_everything, series_length = open_turns[turns]
    standalone = _seated(agent, owner, rules, len(waiting.states), series_length)
    if standalone.agent.name.startswith(ORACLE_PREFIX) and not sees_everything:
        raise ValueError(
            f"{standalone.agent.name} sees all hidden information, so only an agent that has the oracle encoder can "
            "pass it turns."
        )

    def copy_game(row: int, encoder: EncoderChoice) -> Game:
        return game_at(rules, waiting.states, row, encoder)

    asked = waiting.rows if rows is None else waiting.rows[_checked_rows(rows, len(turns))]
    if not len(asked):
        return np.zeros(0, np.int64)
    return standalone.actions(waiting.states, asked, waiting.seeds, seed, copy_game, waiting.member_seeds)


def _checked_rows(rows: ArrayLike, size: int) -> Ints:
    """The indices of the games that a user has chosen. Compiled code checks no bounds."""
    expected = "rows must be a list of games' indices, or a boolean for each game"
    try:
        given = np.asarray(rows)
    except ValueError:
        raise ValueError(f"{expected}, but has uneven lists.") from None
    if given.ndim != 1:
        raise ValueError(f"{expected}, but has shape {given.shape}.")
    if given.dtype == np.bool_:
        if len(given) != size:
            raise ValueError(f"rows has {len(given)} booleans, and the batch has {size} games.")
        return np.flatnonzero(given)
    if len(given) and given.dtype.kind not in "iu":
        raise ValueError(f"{expected}, but holds {given.dtype}.")
    outside = given[(given < 0) | (given >= size)]
    if len(outside):
        raise ValueError(f"rows has {outside[0]}, and the batch's games run from 0 to {size - 1}.")
    if len(np.unique(given)) < len(given):  # an agent with memory would take one decision for two
        raise ValueError("rows names a game twice.")
    return given.astype(np.int64)


def _seated(choice: Any, games: object, rules: Ruleset, size: int, series_length: int = 1) -> StandaloneAgent:
    """The agent with its memory of these games, which is kept from call to call."""
    agent = _cached_agent(choice, rules)
    recent = _seated_at.setdefault(games, {})  # the most recently used comes last
    standalone = recent.pop(id(agent), None)
    if standalone is None:
        standalone = StandaloneAgent(Lineup(rules, heuristics_of(rules), [agent]), size, series_length)
    recent[id(agent)] = standalone
    if len(recent) > _MOST_CACHED:
        least_recent = next(iter(recent))
        del recent[least_recent]
    return standalone


@dataclass(frozen=True)
class _Request:
    """An agent and its rules, as the key of a cache."""

    key: Hashable
    choice: Any = field(compare=False)
    rules: Ruleset = field(compare=False)


class _FileStamp(NamedTuple):
    inode: int
    size: int
    changed_at: int


def _cached_agent(choice: Any, rules: Ruleset) -> Agent:
    """It is built again only when one of its files has changed."""
    key = (identity_of(choice), rules.env_id, json.dumps(rules.options))
    request = _Request(key, choice, rules)
    stamps = tuple(_stamp(file) for file in _files(request))
    return _build(request, stamps)


@lru_cache(_MOST_CACHED)
def _files(request: _Request) -> tuple[Path, ...]:
    return agent_spec(request.choice, request.rules).files


@lru_cache(_MOST_CACHED)
def _build(request: _Request, stamps: tuple[_FileStamp | None, ...]) -> Agent:
    return make_agent(request.choice, request.rules)


def _stamp(file: Path) -> _FileStamp | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return _FileStamp(found.st_ino, found.st_size, found.st_ctime_ns)
