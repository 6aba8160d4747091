"""Any agent's moves in your own loop: for one `Game`, or for a `Batch`."""

import json
import os
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from agents.bots import Named
from agents.games import heuristics_of, rules_of
from agents.names import Tuned, files_of, make_agent
from tabletop.core.engine import Ints
from tabletop.core.moves import Move
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import valid_seed
from tabletop.play.adviser import UNKNOWN_DEAL, Adviser
from tabletop.play.lineup import Agent, BatchAgent, Lineup
from tabletop.sim.batch import Batch
from tabletop.sim.game import Game, game_at

_MOST_KEPT = 256  # agents: in all, and for one game or batch
_advisers: WeakKeyDictionary[Game | Batch, dict[int, Adviser]] = WeakKeyDictionary()


def choose(agent: Any, game: Game, seed: int | None = None) -> Move:
    """The move that any agent makes for a game's current seat. What it remembers lasts as long as this `Game` object.

    One seed can serve a whole game: each seat and decision gets draws of its own from it.
    """
    seat, rules, seed = game.current_seat, game.rules, valid_seed(seed)
    if seat is None:
        raise ValueError("The game is over, so there is no move to choose.")
    adviser = _adviser(agent, game, 1)
    if isinstance(adviser.agent, BatchAgent) and len(moves := game.legal_moves()) == 1:
        return moves[0]  # as in a match, a forced move is no step of its memory
    rows, deals = np.zeros(1, np.int64), np.full(1, UNKNOWN_DEAL)
    (action,) = adviser.actions(game.states, rows, deals, seed, lambda _, encoder: game.with_encoder(encoder))
    return rules.move(int(action), seat)


def act(agent: Any, batch: Batch, seed: int | None = 0) -> Ints:
    """Any agent's action for the mover of each game, to pass to `batch.step`. It is not asked about forced moves.

    The agent observes through its own encoder. One seed can serve every call: each decision gets draws of its own.
    """
    if not isinstance(batch, Batch):
        raise ValueError(f"act takes a Batch, not a {type(batch).__name__}. For one Game, use agents.choose.")
    adviser, states, seed = _adviser(agent, batch, batch.size), batch.states, valid_seed(seed)
    actions: Ints = states["legal"][:, 0].astype(np.int64)
    if len(rows := np.flatnonzero(states["legal_count"] > 1)):
        actions[rows] = adviser.actions(
            states, rows, batch.seeds, seed, lambda row, encoder: game_at(batch.rules, states, row, encoder)
        )
    return actions


def _adviser(choice: Any, place: Game | Batch, size: int) -> Adviser:
    agent, own = _agent(choice, place.rules), _advisers.setdefault(place, {})
    adviser = own.pop(id(agent), None)
    own[id(agent)] = adviser or Adviser(Lineup(place.rules, heuristics_of(place.rules), [agent], {}, {}), size)
    if len(own) > _MOST_KEPT:
        del own[next(iter(own))]
    return own[id(agent)]


class _Choice:
    """A way to name an agent, as a key. An object equals itself alone."""

    def __init__(self, choice: Any) -> None:
        self.choice = choice
        is_text = isinstance(choice, str | os.PathLike) and not isinstance(choice, Named)
        self._key: Hashable = (
            os.fspath(choice) if is_text else repr(choice) if isinstance(choice, Tuned) else id(choice)
        )

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Choice) and self._key == other._key


class _Stamp(NamedTuple):
    inode: int
    size: int
    changed: int


def _agent(choice: Any, rules: Ruleset) -> Agent:
    """It is built again only when one of its files has changed."""
    key = _Choice(choice), rules.env_id, json.dumps(rules.options)
    return _built(*key, tuple(map(_stamp, _files(*key))))


def _stamp(file: Path) -> _Stamp | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return _Stamp(found.st_ino, found.st_size, found.st_ctime_ns)


@lru_cache(_MOST_KEPT)
def _files(named: _Choice, env_id: str, options: str) -> list[Path]:
    rules = rules_of(env_id, **json.loads(options))
    if not (files := files_of(named.choice, rules)) and isinstance(named.choice, str | os.PathLike):
        make_agent(named.choice, rules)  # a file that is missing now raises, so that it is looked for again
    return files


@lru_cache(_MOST_KEPT)
def _built(named: _Choice, env_id: str, options: str, stamps: tuple[_Stamp | None, ...]) -> Agent:
    return make_agent(named.choice, rules_of(env_id, **json.loads(options)))
