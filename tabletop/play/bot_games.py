"""What games need once a Python bot or a person plays in them: all their events, their talk and counts of calls."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.events import ARCHIVE_AFTER
from tabletop.core.rng import uniform
from tabletop.play.asking import SeatedPythonAgent
from tabletop.play.concurrency import GameThreads
from tabletop.play.endings import GameEnd
from tabletop.play.remarks import Call, with_talk
from tabletop.play.tables import Tables
from tabletop.play.talk import Talk
from tabletop.play.turn import Turn, one_way_seed
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

_SLOW_CALL = 0.01  # seconds


@dataclass
class _BotGame:
    talk: Talk
    live: Game  # on the table's own state, with the events that have left its ring
    rngs: dict[int, np.random.Generator] = field(default_factory=dict)  # `turn.rng`, by seat


class BotGames:
    """The Python side of the games at some tables.

    A state holds only its latest events, and a bot may read them all. So each game pauses before it would overwrite
    any, until `archive_events` has copied them out.

    Attributes:
        calls: By table and seat, how often a bot has been asked in the present game.
        fallbacks: How many of those calls it answered with a `Fallback`.
        stored_calls: If set, models are not asked, and these earlier calls answer for them in order.
    """

    def __init__(self, tables: Tables, keeps_prompts: bool, threads: GameThreads | None) -> None:
        self._tables = tables
        self._keeps_prompts = keeps_prompts
        self._threads = threads
        self._games: dict[int, _BotGame] = {}
        self._endings: dict[tuple[int, int], list[GameEnd]] = {}  # of the earlier games, by series and seat
        self.calls = np.zeros_like(tables.seating)
        self.fallbacks = np.zeros_like(tables.seating)
        self.stored_calls: Iterator[Call] | None = None
        self._total_calls = 0
        self._total_seconds = 0.0
        self._has_called_a_model = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickled `Game` has a copy of its state, so tie each to its table again."""
        self.__dict__.update(state)
        for row, game in self._games.items():
            game.live = game.live.with_states(self._tables.states[row : row + 1])

    def start_games(self, rows: Ints) -> None:
        self._tables.pause_at_event[rows] = ARCHIVE_AFTER
        self.calls[rows] = 0
        self.fallbacks[rows] = 0
        for row in rows.tolist():
            talk = Talk(self._tables.move_log.is_kept, self._keeps_prompts)
            self._games[row] = _BotGame(talk, Game(self._tables.rules, self._tables.states[row : row + 1]))

    def archive_events(self, row: int) -> None:
        """Copy a paused game's events out of its state, so that it can play on."""
        self._tables.pause_at_event[row] = self._live_game(row).archive_due_at

    def game(self, row: int, encoder: EncoderChoice = "flat") -> Game:
        """A copy of the game at a table, with all its events."""
        return self._live_game(row).with_encoder(encoder)

    def _live_game(self, row: int) -> Game:
        game = self._games[row].live
        game.catch_up()
        return game

    def talk(self, row: int) -> Talk:
        return self._games[row].talk

    def ask(self, bot: SeatedPythonAgent, row: int, seat: int) -> int:
        """Give a bot its turn at a table, and return its action."""
        game = self._live_game(row)
        agent = bot.agent
        if agent.encoder != "flat":
            game = game.with_encoder(agent.encoder)
        talk = self._games[row].talk
        earlier_games = self._endings.get((row // self._tables.series_length, seat), ())
        turn = Turn(game, self._rng(row, seat, agent.is_built_in), talk.speeches, earlier_games)

        turn.stored_calls = self.stored_calls
        seed = self._tables.seeds.item(row)
        member_seed = self._tables.member_seeds.item(row)
        started = time.perf_counter()
        answer = bot.ask(game, turn, row, seed, member_seed, self._threads)
        self._total_seconds += time.perf_counter() - started
        self._total_calls += 1
        self._has_called_a_model |= bool(turn.calls)

        self.calls[row, seat] += 1
        if answer.is_fallback:
            self.fallbacks[row, seat] += 1
        talk.add(turn, self._tables.move_counts.item(row), answer.is_fallback)
        return answer.action

    def tell_ending(self, bot: SeatedPythonAgent, row: int, seat: int) -> None:
        """Tell a bot how the game at a table has ended, and keep that for the rest of its series."""
        series, game_in_series = divmod(row, self._tables.series_length)
        is_last_of_series = game_in_series == self._tables.series_length - 1
        if bot.agent.hears_endings or not is_last_of_series:
            end = self._ending(row, seat, game_in_series)
            self._endings.setdefault((series, seat), []).append(end)
            if bot.agent.hears_endings:
                bot.tell(end, row, int(self._tables.seeds[row]))
        if is_last_of_series:
            self._endings.pop((series, seat), None)

    def _ending(self, row: int, seat: int, game_in_series: int) -> GameEnd:
        game = self.game(row)
        assert game.outcome is not None
        role_names = game.rules.all_role_names
        (roles,) = game.rules.current_roles(game.states).tolist()
        return GameEnd(
            seat=seat,
            reward=game.returns[seat],
            won=seat in game.winners,
            outcome=game.outcome,
            winners=game.winners,
            roles=[None if role < 0 else role_names[role] for role in roles],
            view=game.view(seat),
            events=with_talk(game.events(seat), 0, self.talk(row).speeches),
            game_in_series=game_in_series,
        )

    def may_be_slow(self) -> bool:
        """Whether the bots have been slow or have called a model. Before their first call, they may be."""
        return self._has_called_a_model or self._total_seconds >= _SLOW_CALL * self._total_calls

    def _rng(self, row: int, seat: int, is_built_in: bool) -> np.random.Generator:
        rngs = self._games[row].rngs
        if seat not in rngs:
            if is_built_in or self._tables.lineup.legacy_bot_rng:
                seed = int(uniform(self._tables.streams[row, seat]) * 2**53)
            else:  # a user's bot could work out the deal from the seat's own stream
                seed = one_way_seed(int(self._tables.seeds[row]), seat)
            rngs[seat] = np.random.default_rng(seed)
        return rngs[seat]
