"""The arena, where any mix of agents plays many games.

`Tables` plays the compiled agents inside the engine. The arena steps in wherever the engine stops: to apply action
constraints, to ask a Python bot about one game, or to ask a batched agent about all the games that wait for it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.state import NO_SEAT
from tabletop.inputs.users_code import note_where
from tabletop.jit.structs import Structs, mirror
from tabletop.play.asking import Decisions, SeatedAgent, SeatedBatchBot, SeatedBot, seated
from tabletop.play.bot_games import BotGames
from tabletop.play.concurrency import GameThreads
from tabletop.play.constraints import Flags, SeatedConstraints
from tabletop.play.engine_loop import Control
from tabletop.play.lineup import ActionConstraint, Lineup, PythonAgent
from tabletop.play.remarks import Remark
from tabletop.play.tables import Tables, control_of
from tabletop.play.turn import one_way_seed


class Arena:
    """Tables at which a lineup plays. No agent is asked about a forced move.

    To make some seats' moves yourself, put `tables.learner` in `tables.seating` after the deal. `play` then stops at
    each of their choices, until `tables.actions` holds it.

    Args:
        lineup: The agents, and who sits where.
        size: The number of tables.
        keeps_moves: Keep each game's moves and remarks.
        keeps_prompts: Keep the prompts in those remarks too.
        keeps_events: Keep all of each game's events, even if no Python bot needs them.
        learners_constraints: Action constraints on the learner's seats.
        threads: Lets many games wait for their Python bots at once.

    Attributes:
        constraints_lifted: By table and seat, at how many decisions a constraint left no move and was lifted.
        on_game_over: If set, it is told each table whose game has ended, in an arena with Python bots.
        describe_games: If set, it names the games at some tables, for a note on the exception of a user's code.

    Example:
        arena = Arena(lineup, 100)
        rows = np.arange(100)
        arena.deal(rows, seeds=rows)
        arena.play(rows)
        returns = arena.tables.states["returns"]
    """

    def __init__(
        self,
        lineup: Lineup,
        size: int,
        *,
        keeps_moves: bool = False,
        keeps_prompts: bool = False,
        keeps_events: bool = False,
        learners_constraints: Sequence[ActionConstraint] = (),
        threads: GameThreads | None = None,
    ) -> None:
        self.tables = Tables(lineup, size, keeps_moves, bool(learners_constraints))
        self.bot_games = BotGames(self.tables, keeps_prompts, threads)
        self.constraints_lifted = np.zeros_like(self.tables.seating)
        self.on_game_over: Callable[[int], None] | None = None
        self.describe_games: Callable[[Ints], str] | None = None
        self._threads = threads

        # These three are keyed by the agent's index, as `tables.seating` holds it.
        self._bots: dict[int, SeatedBot] = {}
        self._batched: dict[int, SeatedAgent] = {}
        self._constraints: dict[int, SeatedConstraints] = {}
        for index, agent in enumerate(lineup.agents):
            if isinstance(agent, PythonAgent):
                self._bots[index] = SeatedBot(agent)
            elif control_of(agent) == Control.PYTHON:
                self._batched[index] = seated(agent, lineup, size)
            if agent.constraints:
                self._constraints[index] = SeatedConstraints(agent.constraints, agent.name, lineup.rules, size)
        if learners_constraints:
            learners = SeatedConstraints(learners_constraints, "the learner", lineup.rules, size)
            self._constraints[self.tables.learner] = learners
        self._is_bot = np.isin(np.arange(self.tables.learner + 1), list(self._bots))
        self._has_bot_games = keeps_events or bool(self._bots)

    @property
    def needs_python(self) -> bool:
        """Whether any agent plays outside the engine, or has an action constraint."""
        return bool(self._bots or self._batched or self._constraints)

    def remarks(self, row: int) -> list[Remark]:
        """The words and the calls of models that came with a game's moves."""
        return self.bot_games.talk(row).remarks if self._has_bot_games else []

    def deal(self, rows: Ints, seeds: Ints, positions: Structs | None = None) -> None:
        """Start a new game at each of these tables: from a fresh deal, or from its state in `positions`."""
        self.tables.deal(rows, seeds, positions)
        for bot in self._bots.values():
            bot.forget_games(rows)
        for agent in self._batched.values():
            agent.forget_games(rows)
        for constraints in self._constraints.values():
            constraints.start_games(rows, seeds)
            self.constraints_lifted[rows] = 0
        if self._has_bot_games:
            self.bot_games.start_games(rows)

    def play(self, rows: Ints) -> None:
        """Play these games until each is over or waits for the learner."""
        while len(rows):
            rows = self.advance(rows)

    def advance(self, rows: Ints) -> Ints:
        """One round of `play`, which asks each batched agent once. Give the games that need another round.

        Python bots take a game as far as they can. So if no batched agent plays, they see whole games, in order.
        """
        self._run_engine(rows)
        if self._has_bot_games:
            self._play_bots(rows[self._waits_for_bots(rows)])
        return self._ask_batched_agents(rows)

    def play_a_few_at_a_time(self, rows: Ints) -> None:
        """Like `play`, but slow bots' games end one after another, so that each can be saved.

        Beside a batched agent, `play` takes all games forward together, and none would end until nearly all did.
        """
        # Spare games keep the threads busy while others wait for a batched agent.
        most_in_play = self._threads.count * 3 // 2 if self._threads else 1
        in_play = rows[:0]
        unstarted = rows
        while self._batched and self.bot_games.may_be_slow() and (len(in_play) or len(unstarted)):
            free_places = most_in_play - len(in_play)
            in_play = np.concatenate([in_play, unstarted[:free_places]])
            unstarted = unstarted[free_places:]
            self._play_up_to_bots(in_play)
            in_play = self.advance(in_play)
        self.play(np.concatenate([in_play, unstarted]))

    def _play_up_to_bots(self, rows: Ints) -> None:
        """Bring each game to its next bot, so that all the bots can then be asked at once."""
        while len(rows):
            self._run_engine(rows)
            rows = self._ask_batched_agents(rows[~self._waits_for_bots(rows)])

    def _run_engine(self, rows: Ints) -> None:
        self.tables.run(rows)
        if self._constraints:
            self._apply_constraints(rows)

    def _apply_constraints(self, rows: Ints) -> None:
        tables = self.tables
        has_choice = tables.states["legal_count"][rows] > 1
        rows = rows[has_choice & ~tables.is_constrained[rows]]
        agents_to_move = tables.seating[rows, tables.movers(rows)]
        for index, constraints in self._constraints.items():
            own_rows = rows[agents_to_move == index]
            if not len(own_rows):
                continue
            tables.is_constrained[own_rows] = True
            with self._naming_games_in_errors(own_rows):
                lifted = constraints.apply(tables.states, own_rows, tables.seeds)
            self.constraints_lifted[lifted, tables.movers(lifted)] += 1

    def _ask_batched_agents(self, rows: Ints) -> Ints:
        """Put their choices into `tables.actions`, and give the games that can play on without the learner."""
        tables = self.tables
        seats = tables.movers(rows)
        agents_to_move = tables.seating[rows, seats]
        is_agents_turn = (seats != NO_SEAT) & (agents_to_move != tables.learner)
        can_play_on = is_agents_turn
        needs_answer = is_agents_turn
        if self._constraints:  # where they have left one move, the engine makes it, even for the learner
            is_forced = tables.states["legal_count"][rows] == 1
            can_play_on = is_agents_turn | is_forced
            needs_answer = is_agents_turn & ~is_forced

        for index, agent in self._batched.items():
            is_own = needs_answer & (agents_to_move == index)
            if is_own.any():
                self._ask_batched_agent(agent, rows[is_own], seats[is_own])
        playing: Ints = rows[can_play_on]
        return playing

    def _ask_batched_agent(self, agent: SeatedAgent, rows: Ints, seats: Ints) -> None:
        tables = self.tables
        if isinstance(agent, SeatedBatchBot):
            is_new = agent.is_new[rows, seats]
            self._hide_deal_from_streams(rows[is_new], seats[is_new])
        with self._naming_games_in_errors(rows):
            tables.actions[rows] = agent.actions(Decisions(tables.states, tables.seeds, tables.streams, rows, seats))

    def _hide_deal_from_streams(self, rows: Ints, seats: Ints) -> None:
        """A user's agent is given draws from these streams, and must not be able to work out the deal from them."""
        if len(rows):
            seeds = self.tables.seeds[rows].tolist()
            self.tables.streams["counter"][rows, seats] = list(map(one_way_seed, seeds, seats.tolist()))

    def _waits_for_bots(self, rows: Ints) -> Flags:
        """Which of these games `_play_with_bots` has work in: a bot's turn, events to archive, or the game's end."""
        tables = self.tables
        seats = tables.movers(rows)
        is_paused = tables.states["log"]["count"][rows] >= tables.pause_at[rows]
        is_bots_turn = self._is_bot[tables.seating[rows, seats]]
        waits: Flags = is_paused | is_bots_turn | (seats == NO_SEAT)
        return waits

    def _play_bots(self, rows: Ints) -> None:
        if self._threads:
            self._threads.play_each(self._play_with_bots, rows.tolist())
        else:
            for row in rows.tolist():
                self._play_with_bots(row)

    def _play_with_bots(self, row: int) -> None:
        """Play one game until it is over, or waits for the learner or a batched agent."""
        tables = self.tables
        only_row = np.array([row], np.int64)
        state = mirror(tables.states, row)  # a live view: it follows the game
        with self._naming_games_in_errors(only_row):
            while state.mover != NO_SEAT:
                agent = tables.seating[row, state.mover]
                if state.log.count >= tables.pause_at[row]:
                    self.bot_games.archive_events(row)
                elif agent in self._constraints and not tables.is_constrained[row]:
                    self._apply_constraints(only_row)
                elif agent not in self._bots:
                    return
                elif state.legal_count > 1:
                    tables.actions[row] = self.bot_games.ask(self._bots[agent], row, state.mover)
                tables.run(only_row)

        for bot in self._bots.values():
            bot.forget_games(only_row)  # a bot may hold much memory
        if self.on_game_over:
            self.on_game_over(row)

    @contextmanager
    def _naming_games_in_errors(self, rows: Ints) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.describe_games:
                note_where(error, self.describe_games(rows))
            raise
