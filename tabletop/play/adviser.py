"""What an agent would do in games that others run."""

from collections.abc import Callable

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import Asker
from tabletop.play.bans import Bans
from tabletop.play.lineup import Lineup, PythonAgent
from tabletop.play.turn import Turn, one_way_seed
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

UNKNOWN_DEAL = -1
_NO_GAME = -2


@kernel
def _seed_movers(states: Structs, rows: Ints, keys: Ints, key: int, streams: Structs) -> None:
    """Every decision logs an event, so their count, which is public, tells a game's decisions apart."""
    for row in rows:
        seed_stream(streams[row, states[row].mover], keys[row] ^ key, states[row].log.count)


class Adviser:
    """The lineup's first agent. Its draws depend on the seed, the deal and the decision, and on nothing else."""

    def __init__(self, lineup: Lineup, size: int) -> None:
        self.agent = lineup.agents[0]
        self._asker = Asker(self.agent, lineup, size)
        self._bans = Bans(self.agent.bans, self.agent.name, lineup.rules, size) if self.agent.bans else None
        self._streams = np.zeros((size, lineup.rules.players), Rng.DTYPE)
        self._deals, self._keys = np.full(size, _NO_GAME, np.int64), np.zeros(size, np.int64)

    def actions(
        self, states: Structs, rows: Ints, deals: Ints, seed: int, game_at: Callable[[int, EncoderChoice], Game]
    ) -> Ints:
        """For the movers of these games. `deals` has each table's seed, and `game_at` copies a game for a bot."""
        if len(new := rows[deals[rows] != self._deals[rows]]):
            self._asker.forget(new)
            if self._bans:
                self._bans.forget(new, deals[new])
            self._deals[new], self._keys[new] = deals[new], [one_way_seed(deal) for deal in deals[new].tolist()]
        _seed_movers(states, rows, self._keys, key := one_way_seed(seed, 0, 0), self._streams)
        if self._bans is None:
            return self._ask(states, rows, deals, game_at)
        legal, counts = states["legal"][rows], states["legal_count"][rows]
        try:
            self._bans.narrow(states, rows, deals, key)
            actions: Ints = states["legal"][rows, 0].astype(np.int64)
            if (has_choice := states["legal_count"][rows] > 1).any():
                actions[has_choice] = self._ask(states, rows[has_choice], deals, game_at)
            return actions
        finally:  # the games are somebody else's
            states["legal"][rows], states["legal_count"][rows] = legal, counts

    def _ask(self, states: Structs, rows: Ints, deals: Ints, game_at: Callable[[int, EncoderChoice], Game]) -> Ints:
        seats = states["mover"][rows].astype(np.int64)
        if not isinstance(self.agent, PythonAgent):
            return self._asker.ask(states, rows, seats, self._streams, deals)
        actions = []
        for row, counter in zip(rows.tolist(), self._streams["counter"][rows, seats].tolist(), strict=True):
            game, deal = game_at(row, self.agent.encoder), None if deals[row] == UNKNOWN_DEAL else int(deals[row])
            actions.append(self._asker.ask_bot(game, Turn(game, np.random.default_rng(counter)), row, deal)[0])
        return np.array(actions, np.int64)
