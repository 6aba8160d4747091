"""The arena, where any mix of agents plays many games.

`Tables` plays the compiled agents inside the engine. The arena steps in wherever the engine stops: to apply action
constraints, to ask a Python bot about one game, or to ask a vectorised agent about all the games that wait for it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.state import NO_SEAT
from tabletop.inputs.users_code import note_where
from tabletop.jit.structs import Structs, mirror
from tabletop.play.asking import Decisions, Listener, SeatedPythonAgent, VectorisedAgent, seated
from tabletop.play.bot_games import BotGames
from tabletop.play.concurrency import GameThreads
from tabletop.play.constraints import Flags, SeatedConstraints
from tabletop.play.engine_loop import Control
from tabletop.play.lineup import ActionConstraint, Lineup, MixedAgent, PythonAgent
from tabletop.play.remarks import Remark
from tabletop.play.tables import NO_AGENT, Tables, control_of


class Arena:
    """Tables at which a lineup plays. No agent is asked about a forced move.

    To make some seats' moves yourself, put `tables.caller` in `tables.seating` after the deal. `play` then stops at
    each of their choices, until `tables.actions` holds it. To seat other agents anew, use `tables.seat`.

    Args:
        lineup: The agents, and who sits where.
        size: The number of tables.
        keeps_moves: Keep each game's moves and remarks.
        keeps_prompts: Keep the prompts in those remarks too.
        keeps_events: Keep all of each game's events, even if no Python bot needs them.
        callers_constraints: Action constraints on the seats that the caller plays.
        threads: Lets many games wait for their Python bots at once.
        series_length: As for `Tables`. Such games are played with `play_in_series`.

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
        callers_constraints: Sequence[ActionConstraint] = (),
        threads: GameThreads | None = None,
        series_length: int = 1,
    ) -> None:
        self.tables = Tables(lineup, size, keeps_moves, bool(callers_constraints), series_length)
        self.bot_games = BotGames(self.tables, keeps_prompts, threads)
        self.constraints_lifted = np.zeros_like(self.tables.seating)
        self.on_game_over: Callable[[int], None] | None = None
        self.describe_games: Callable[[Ints], str] | None = None
        self._threads = threads

        # These three are keyed by the agent's index, as `tables.seating` holds it.
        self._bots: dict[int, SeatedPythonAgent] = {}
        self._vectorised: dict[int, VectorisedAgent] = {}  # BatchAgents, searches, and ArrayAgents without `fuse`
        self._constraints: dict[int, SeatedConstraints] = {}
        for index, agent in enumerate(self.tables.cast.agents):
            if isinstance(agent, PythonAgent):
                self._bots[index] = SeatedPythonAgent(agent, series_length)
            elif control_of(agent) == Control.OUTSIDE and not isinstance(agent, MixedAgent):
                self._vectorised[index] = seated(agent, lineup, size, reseeds=True, series_length=series_length)
            if agent.constraints:
                self._constraints[index] = SeatedConstraints(
                    agent.constraints, agent.name, lineup.rules, size, series_length
                )
        if callers_constraints:
            callers = SeatedConstraints(callers_constraints, "the learner", lineup.rules, size)
            self._constraints[self.tables.caller] = callers
        # Bots and people read a game's whole history, so both need `bot_games`.
        self._archives_events = keeps_events or bool(self._bots)
        self._listeners = {
            index: agent
            for index, agent in self._vectorised.items()
            if isinstance(agent, Listener) and agent.hears_endings
        }

    @property
    def needs_python(self) -> bool:
        """Whether any agent plays outside the engine, or has an action constraint."""
        return bool(self._bots or self._vectorised or self._constraints)

    def remarks(self, row: int) -> list[Remark]:
        """The words and the calls of models that came with a game's moves."""
        return self.bot_games.talk(row).remarks if self._archives_events else []

    def deal(self, rows: Ints, seeds: Ints, positions: Structs | None = None) -> None:
        """Start a new game at each of these tables: from a fresh deal, or from its state in `positions`."""
        self.tables.deal(rows, seeds, positions)
        for bot in self._bots.values():
            bot.forget_games(rows)
        for agent in self._vectorised.values():
            agent.forget_games(rows)
        for constraints in self._constraints.values():
            constraints.start_games(rows, seeds)
            self.constraints_lifted[rows] = 0
        if self._archives_events:
            self.bot_games.start_games(rows)

    def play(self, rows: Ints) -> None:
        """Play these games until each is over or waits for the caller."""
        while len(rows):
            rows = self.advance(rows)

    def advance(self, rows: Ints) -> Ints:
        """One round of `play`, which asks each vectorised agent once. Give the games that need another round.

        Agents are told of a game's end in the round in which it is found over, so pass no such game in again.

        Python bots take a game as far as they can. So if no vectorised agent plays, they see whole games, in order.
        """
        self._run_engine(rows)
        if self._archives_events:
            self._advance_bot_games(rows[self._needs_bot_loop(rows)])
        self._ask_vectorised_agents(rows)
        if self._listeners:
            self._tell_batched_agents_of_endings(rows)
        return self._games_that_can_continue(rows)

    def play_few_at_a_time(self, rows: Ints) -> None:
        """Like `play`, but with few games in progress at once, so that slow games end, and are saved, one by one."""
        if not self._vectorised:  # then `play` itself takes one game to its end before the next
            self.play(rows)
            return
        # Spare games keep the threads busy while others wait for a vectorised agent.
        most_in_play = self._threads.count * 3 // 2 if self._threads else 1
        in_play = rows[:0]
        unstarted = rows
        while len(in_play) or len(unstarted):
            if not self.bot_games.may_be_slow():  # the bots have proved quick, so all the rest can play together
                self.play(np.concatenate([in_play, unstarted]))
                return
            free_places = most_in_play - len(in_play)
            in_play = np.concatenate([in_play, unstarted[:free_places]])
            unstarted = unstarted[free_places:]
            self._play_up_to_bots(in_play)  # so that `advance` can ask all their bots at once, on the threads
            in_play = self.advance(in_play)

    def play_in_series(self, rows: Ints) -> None:
        """Play the tables of some whole series, with each series' games one after another."""
        by_series = rows.reshape(-1, self.tables.series_length)
        at_once = max(len(by_series), 1)
        if self._bots:  # slow series should end one by one, so that they can be saved
            at_once = self._threads.count if self._threads else 1
        for start in range(0, len(by_series), at_once):
            for same_game_of_each_series in by_series[start : start + at_once].T:
                self.play(np.ascontiguousarray(same_game_of_each_series))

    def choose(self, row: int) -> int:
        """The action that the mover's agent chooses in one game, which is left where it is.

        With `apply` and `tell_endings`, this plays the game that `play` would, but a move at a time.
        """
        tables = self.tables
        only_row = np.array([row], np.int64)
        state = mirror(tables.states, row)
        index = tables.seating.item(row, state.mover)
        if index in self._constraints:
            self._apply_constraints(only_row)
        if state.legal_count == 1:
            return int(state.legal[0])
        agent = tables.cast.agents[index]
        if isinstance(agent, PythonAgent):
            return self.bot_games.ask(self._bots[index], row, state.mover)
        assert not isinstance(agent, MixedAgent)  # one of its members has the seat
        # An agent that would play inside the engine remembers nothing, so it can be seated anew each time.
        player = self._vectorised.get(index) or seated(agent, tables.lineup, len(tables), reseeds=True)
        return int(player.actions(self._decisions(only_row))[0])

    def apply(self, row: int, action: int) -> None:
        """Make one legal action in one game, and no forced move after it. The arena must keep events."""
        self.tables.actions[row] = action
        self.tables.pause_at_event[row] = 0
        self.run_briefly(row)

    def run_briefly(self, row: int) -> None:
        """Let the engine play one game until Python must decide, or its events must be copied out, which is soon."""
        self.tables.run_one(row)
        self.bot_games.archive_events(row)

    def tell_endings(self, row: int) -> None:
        """Tell the agents of a game that `apply` has ended how it went."""
        self._finish_bot_game(row)
        self._tell_batched_agents_of_endings(np.array([row], np.int64))

    def _play_up_to_bots(self, rows: Ints) -> None:
        """Play until each game waits for a bot or is over. Otherwise threads would idle while games wait for others."""
        while len(rows):
            self._run_engine(rows)
            rows = rows[~self._needs_bot_loop(rows)]  # `advance` will deal with those, finished games included
            self._ask_vectorised_agents(rows)
            rows = self._games_that_can_continue(rows)

    def _run_engine(self, rows: Ints) -> None:
        self.tables.run(rows)
        if self._constraints:
            self._apply_constraints(rows)

    def _apply_constraints(self, rows: Ints) -> None:
        tables = self.tables
        rows = rows[self._has_choice(rows) & ~tables.constraints_applied[rows]]
        agents_to_move = tables.agents_to_move(rows)
        for index, constraints in self._constraints.items():
            own_rows = rows[agents_to_move == index]
            if not len(own_rows):
                continue
            tables.constraints_applied[own_rows] = True
            with self._naming_games_in_errors(own_rows):
                lifted = constraints.apply(tables.states, own_rows, tables.seeds)
            self.constraints_lifted[lifted, tables.movers(lifted)] += 1

    def _ask_vectorised_agents(self, rows: Ints) -> None:
        """Put their choices in these games into `tables.actions`."""
        if not self._vectorised:
            return
        tables = self.tables
        rows = rows[self._has_choice(rows)]
        agents_to_move = tables.agents_to_move(rows)
        for index, agent in self._vectorised.items():
            own_rows = rows[agents_to_move == index]
            if not len(own_rows):
                continue
            with self._naming_games_in_errors(own_rows):
                tables.actions[own_rows] = agent.actions(self._decisions(own_rows))

    def _decisions(self, rows: Ints) -> Decisions:
        tables = self.tables
        return Decisions(tables.states, tables.seeds, tables.streams, rows, tables.movers(rows), tables.member_seeds)

    def _tell_batched_agents_of_endings(self, rows: Ints) -> None:
        tables = self.tables
        finished = rows[tables.movers(rows) == NO_SEAT]
        for index, agent in self._listeners.items():
            games, seats = np.nonzero(tables.seating[finished] == index)
            if len(games):
                with self._naming_games_in_errors(finished):
                    agent.tell_endings(tables.states, tables.seeds, finished[games], np.ascontiguousarray(seats))

    def _games_that_can_continue(self, rows: Ints) -> Ints:
        """Those that are not over, and do not wait for a choice of the caller's."""
        agents_to_move = self.tables.agents_to_move(rows)
        waits_for_caller = agents_to_move == self.tables.caller
        if self._constraints:  # one may have left a single move, which the engine makes even for the caller
            waits_for_caller &= self._has_choice(rows)
        continuing: Ints = rows[(agents_to_move != NO_AGENT) & ~waits_for_caller]
        return continuing

    def _has_choice(self, rows: Ints) -> Flags:
        has_choice: Flags = self.tables.states["legal_count"][rows] > 1
        return has_choice

    def _needs_bot_loop(self, rows: Ints) -> Flags:
        """Which of these games `_advance_bot_game` has work in: events to archive, a bot's turn, or the game's end."""
        tables = self.tables
        agents_to_move = tables.agents_to_move(rows)
        needs_it: Flags = tables.states["log"]["count"][rows] >= tables.pause_at_event[rows]
        for index in (*self._bots, NO_AGENT):  # NO_AGENT: the game is over
            needs_it |= agents_to_move == index
        return needs_it

    def _advance_bot_games(self, rows: Ints) -> None:
        if self._threads:
            self._threads.play_each(self._advance_bot_game, rows.tolist())
        else:
            for row in rows.tolist():
                self._advance_bot_game(row)

    def _advance_bot_game(self, row: int) -> None:
        """Play one game for as long as bots and the engine can."""
        tables = self.tables
        only_row = np.array([row], np.int64)
        state = mirror(tables.states, row)  # a live view: it follows the game
        with self._naming_games_in_errors(only_row):
            while state.mover != NO_SEAT:
                # Find why the engine has stopped, and clear that away.
                agent = tables.seating.item(row, state.mover)
                if state.log.count >= tables.pause_at_event.item(row):
                    self.bot_games.archive_events(row)
                elif state.legal_count == 1:
                    pass  # a constraint has left one move, which the engine makes
                elif agent in self._constraints and not tables.constraints_applied[row]:
                    self._apply_constraints(only_row)
                elif agent in self._bots:
                    tables.actions[row] = self.bot_games.ask(self._bots[agent], row, state.mover)
                else:
                    return  # the game is not over: it waits for the caller, or for an agent that is no bot
                tables.run_one(row)
        self._finish_bot_game(row)

    def _finish_bot_game(self, row: int) -> None:
        only_row = np.array([row])
        with self._naming_games_in_errors(only_row):
            for seat, agent in enumerate(self.tables.seating[row].tolist()):
                if agent in self._bots:
                    self.bot_games.tell_ending(self._bots[agent], row, seat)
        is_last_of_series = (row + 1) % self.tables.series_length == 0
        if is_last_of_series:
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
