"""Games side by side, played by the agents that run inside the engine."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import numpy as np

from tabletop.core.engine import REFUSED, Ints
from tabletop.core.moves import Move
from tabletop.core.rng import Rng, seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import direct, kernel
from tabletop.jit.structs import Structs
from tabletop.play.engine_loop import NO_ACTION, AgentArrays, Control, EngineLoop, GameArrays, engine_loop, no_network
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent, Heuristics, Lineup, Networks
from tabletop.play.mixing import Cast
from tabletop.play.move_log import MoveLog
from tabletop.play.places import NO_ROLE, DrawnSeats, assign_seats

NO_AGENT = -1
NEVER = 2**62
_FIRST_SEAT_STREAM = 16


def control_of(agent: Agent) -> Control:
    if isinstance(agent, CompiledAgent):
        return Control.RANDOM if agent.weights is None else Control.HEURISTIC
    if isinstance(agent, ArrayAgent) and agent.fuse is not None:
        return Control.NETWORK
    return Control.OUTSIDE


class Tables:
    """A number of tables with one game at each. Every array has a row for each table, so `row` names a table.

    `run` makes forced moves and those of compiled agents. Where anybody else must choose, the game waits until
    `actions` holds the choice. An `Arena` adds the agents that choose in Python.

    Args:
        lineup: The agents, and who sits where.
        size: The number of tables.
        keeps_moves: Whether `move_log` is filled.
        caller_has_constraints: Whether a game waits for the caller's action constraints to be applied.
        series_length: The number of games in a series. They are at consecutive tables, and each seat keeps its agent.

    Attributes:
        cast: The lineup's agents, and then the members of its mixtures.
        caller: What `seating` holds for a seat that the caller plays: a learner in training, or a person in a
            `Session`. It is the index after the last of the cast.
        states: Each game's state.
        seeds: The seed that dealt each game.
        member_seeds: The seed from which mixtures draw their members in each game: that of its series' first.
        seating: By table and seat, the index in the cast of whoever plays it.
        actions: The action that each game will make next, or NO_ACTION.
        move_counts: How many moves each game has had, forced ones included.
        streams: By table and seat, the random stream of its agent.
        pause_at_event: A game pauses at this many events, so that Python can copy them out before they are overwritten.
        constraints_applied: Whether the mover's action constraints have been applied to the present decision.
    """

    def __init__(
        self,
        lineup: Lineup,
        size: int,
        keeps_moves: bool = False,
        caller_has_constraints: bool = False,
        series_length: int = 1,
    ) -> None:
        self.lineup = lineup
        self.rules = lineup.rules
        self.cast = Cast(lineup.agents)
        self.caller = len(self.cast.agents)
        self.series_length = series_length

        self.states = np.zeros(size, self.rules.state_type.DTYPE)
        self.seeds = np.zeros(size, np.int64)
        self.member_seeds = np.zeros(size, np.int64)
        self.seating = np.zeros((size, self.rules.players), np.int64)
        self.actions = np.full(size, NO_ACTION, np.int64)
        self.move_counts = np.zeros(size, np.int64)
        self.streams = np.zeros((size, self.rules.players), Rng.DTYPE)
        self.pause_at_event = np.full(size, NEVER, np.int64)
        self.constraints_applied = np.zeros(size, np.bool_)
        self.move_log = MoveLog(self.move_counts, keeps_moves)

        agents = self.cast.agents
        self.has_constraints = np.array([*(bool(agent.constraints) for agent in agents), caller_has_constraints])
        self._has_drawn_seats = any(place.is_drawn for place in lineup.by_place)
        self._one_row = np.zeros(1, np.int64)
        self._run_one_row: Callable[[], None] | None = None  # made on first use
        self._controls = np.array([*map(control_of, agents), Control.OUTSIDE], np.int64)
        self._weights = _heuristic_weights(lineup.heuristics, agents)
        self.load_networks()

    def __len__(self) -> int:
        return len(self.states)

    def deal(self, rows: Ints, seeds: Ints, positions: Structs | None = None) -> None:
        """Start a new game at each of these tables: from a fresh deal, or from its state in `positions`."""
        if positions is None:
            self.rules.engine.start_many(self.states, rows, self.rules.blank, seeds)
        else:
            self.rules.engine.start_each(self.states, rows, positions, seeds)
        self._seat_agents(rows, seeds)

    def copy_games(self, states: Structs, sources: Ints, seeds: Ints) -> None:
        """Put copies of `states[sources]` on the first tables. The seeds serve the agents' streams alone."""
        _copy_states(states, sources, self.states)
        self._seat_agents(np.arange(len(sources)), seeds)

    def seat(self, rows: Ints, seating: Ints) -> None:
        """Seat the lineup's agents, or the caller, in games that have just been dealt. Mixtures draw their members."""
        if self.cast.has_mixtures:
            seating = seating.copy()
            self.cast.draw_members(seating, self.member_seeds[rows])
        self.seating[rows] = seating

    def seat_caller(self, rows: Ints, seats: Ints) -> None:
        """Give the caller these seats, one for each entry of `rows`, in games that have just been dealt."""
        if self._has_drawn_seats:  # draw those again, so that the caller never displaces "outlaw:one"
            roles = self.rules.roles(self.states).copy()
            roles[rows, seats] = NO_ROLE
            self.seat(rows, self.lineup.seating(roles[rows], self.seeds[rows]))
        self.seating[rows, seats] = self.caller

    def seed_agents(self, rows: Ints, seeds: Ints) -> None:
        """Start the random streams of the agents that play inside the engine."""
        _seed_seats(self.streams, rows, seeds)

    def name_at(self, row: int, seat: int) -> str:
        """The name of whoever plays a seat. For a mixture, that is its member."""
        return self.cast.agents[int(self.seating[row, seat])].name

    def drawn_seats(self, row: int) -> DrawnSeats:
        """The seats that one game has drawn for the lineup's places such as "outlaw:one"."""
        if not self._has_drawn_seats:
            return {}
        game = slice(row, row + 1)
        roles = np.where(self.seating[game] == self.caller, NO_ROLE, self.rules.roles(self.states[game]))
        places = list(self.lineup.by_place)
        (holders,) = assign_seats(places, roles, self.seeds[game]).tolist()
        seat_of = {holder: seat for seat, holder in enumerate(holders)}
        return {str(place.name): seat_of.get(index) for index, place in enumerate(places) if place.is_drawn}

    def run(self, rows: Ints) -> None:
        """Play these games until each is over, is paused, or waits for a choice from Python."""
        self.loop(rows, self.game_arrays(), self._agent_arrays)
        while self.move_log.is_full(rows):
            self._grow_move_log()
            self.loop(rows, self.game_arrays(), self._agent_arrays)

    def run_one(self, row: int) -> None:
        """`run` for one game. It skips Numba's check of the arguments' types, which takes longer than a move."""
        if self._run_one_row is None:
            arguments = (self._one_row, self.game_arrays(), self._agent_arrays)
            self._run_one_row = partial(direct(self.loop, *arguments), *arguments)
        self._one_row[0] = row
        self._run_one_row()
        if self.move_log.is_kept and self.move_counts.item(row) == self.move_log.capacity:
            self._grow_move_log()
            self.run_one(row)

    def _grow_move_log(self) -> None:
        self.move_log.grow()
        self._run_one_row = None  # it holds the old array

    def replay(self, row: int, actions: Sequence[int]) -> None:
        """Make a whole game's stored actions at a table that has just been dealt. No agent is asked."""
        assert self.move_log.is_kept
        while self.move_log.capacity <= len(actions):
            self._grow_move_log()
        game = self.states[row : row + 1]
        mover = self.states["mover"][row]
        for step, action in enumerate(actions):
            self.move_log.entries[row, step] = mover, action
            mover, _ = self.rules.engine.step(game, action)
            if mover == REFUSED:
                break
        self.move_counts[row] = len(actions)
        if mover != NO_SEAT:  # an action was refused, or the game has not ended
            raise ValueError("A saved game did not replay identically, so the rules have changed since it was saved.")

    def movers(self, rows: Ints) -> Ints:
        """The seat that is to move in each of these games, or NO_SEAT in one that is over."""
        return self.states["mover"][rows].astype(np.int64)

    def agents_to_move(self, rows: Ints) -> Ints:
        """The entry of `seating` for the mover of each of these games, or NO_AGENT in one that is over."""
        seats = self.states["mover"][rows]
        return np.where(seats == NO_SEAT, NO_AGENT, self.seating[rows, seats])

    def unfinished(self, rows: Ints) -> Ints:
        """Those of these games that are not over."""
        playing: Ints = rows[self.states["mover"][rows] != NO_SEAT]
        return playing

    def moves(self, row: int) -> list[tuple[int, Move]]:
        """Each move of a game so far, with its seat."""
        seats, actions = self.move_log.of_table(row).T.tolist()
        return list(map(_seat_and_move, repeat(self.rules), seats, actions))

    def load_networks(self) -> None:
        """Copy the networks' weights into the engine. Call this again after they have changed."""
        self._networks = fused_networks(self.rules, self.cast.agents)
        think = no_network if self._networks is None else self._networks.think
        self.loop: EngineLoop = engine_loop(self.rules.engine.apply, self.lineup.heuristics.choose, think)
        self._agent_arrays = self.agent_arrays()
        self._run_one_row = None

    def game_arrays(self) -> GameArrays:
        """The games, for a kernel that calls `loop` itself."""
        return GameArrays(
            self.states,
            self.seating,
            self.actions,
            self.move_counts,
            self.streams,
            self.pause_at_event,
            self.constraints_applied,
            self.move_log.entries,
        )

    def agent_arrays(self) -> AgentArrays:
        """The agents, with fresh working memory, for one thread that calls `loop`."""
        return AgentArrays(
            controls=self._controls,
            weights=self._weights,
            has_constraints=self.has_constraints,
            scratch=self.lineup.heuristics.scratch_type.array(),
            networks=() if self._networks is None else self._networks.data(),
        )

    def _seat_agents(self, rows: Ints, seeds: Ints) -> None:
        self.seed_agents(rows, seeds)
        self.seeds[rows] = seeds
        self.member_seeds[rows] = self.seeds[rows - rows % self.series_length]
        self.seat(rows, self.lineup.seating(self.rules.roles(self.states)[rows], seeds))
        self.actions[rows] = NO_ACTION
        self.move_counts[rows] = 0
        self.constraints_applied[rows] = False

    def __getstate__(self) -> dict[str, Any]:
        """Compiled code and its aligned memory cannot be pickled, so they are made again on loading."""
        compiled = ("loop", "_run_one_row", "_networks", "_agent_arrays")
        return {name: value for name, value in self.__dict__.items() if name not in compiled}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self.load_networks()


@lru_cache(maxsize=2**13)  # the same few moves make up nearly all of a record
def _seat_and_move(rules: Ruleset, seat: int, action: int) -> tuple[int, Move]:
    return seat, rules.move(action, seat)


def _heuristic_weights(heuristics: Heuristics, agents: Sequence[Agent]) -> Structs:
    weights = heuristics.weights_type.array(len(agents))
    for index, agent in enumerate(agents):
        if isinstance(agent, CompiledAgent) and agent.weights is not None:
            weights[index] = agent.weights[0]
    return weights


def fused_networks(rules: Ruleset, agents: Sequence[Agent]) -> Networks | None:
    """All the networks that can play inside the engine, packed together."""
    networks = {
        index: agent for index, agent in enumerate(agents) if isinstance(agent, ArrayAgent) and agent.fuse is not None
    }
    if not networks:
        return None
    (fuse,) = {agent.fuse for agent in networks.values()}  # they must all be of one kind
    assert fuse is not None
    return fuse(rules, networks)


@kernel
def _seed_seats(streams: Structs, rows: Ints, seeds: Ints) -> None:
    """Each seat has a stream apart from the deal's, so that changing one agent changes nobody else's luck."""
    for index in range(len(rows)):
        for seat in range(streams.shape[1]):
            seed_stream(streams[rows[index], seat], seeds[index], _FIRST_SEAT_STREAM + seat)


@kernel
def _copy_states(states: Structs, sources: Ints, copies: Structs) -> None:
    for index in range(len(sources)):
        copies[index] = states[sources[index]]
