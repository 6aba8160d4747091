"""The ways to ask an agent for its actions, one for each kind of agent, and the checks on its answers."""

import reprlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, first_illegal, random_action
from tabletop.core.rng import Rng, uniform
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.arrays import as_array
from tabletop.inputs.users_code import users_code
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.concurrency import GameThreads, awaited
from tabletop.play.endings import GameEnd, game_ends
from tabletop.play.lineup import (
    ArrayAgent,
    BatchAgent,
    Bot,
    CompiledAgent,
    Fallback,
    Lineup,
    PopulationAgent,
    PopulationDraws,
    PythonAgent,
    SearchAgent,
    has_method,
)
from tabletop.play.mixing import population_draws
from tabletop.play.turn import Turn, one_way_seed
from tabletop.play.turns import Slots, Turns
from tabletop.sim.encoders import make_encoder
from tabletop.sim.game import Game, game_at

UNKNOWN_SEED = -1
_SEEDS_NAMED = 8  # in one error


class Decisions(NamedTuple):
    """The decisions that are waiting in some of many games."""

    states: Structs  # of all the games
    seeds: Ints  # of all the games; one may be UNKNOWN_SEED
    streams: Structs  # of all the games, by table and seat
    rows: Ints  # the games that are waiting
    seats: Ints  # their movers
    member_seeds: Ints  # of all the games; a mixture that is handed a decision draws its members from these


class OpenTurns(NamedTuple):
    """The games behind the `Turns` that a batched agent is deciding, so that it can hand them to another agent."""

    owner: object  # stays the same for as long as these tables do
    rules: Ruleset
    waiting: Decisions  # in the order of the turns
    sees_everything: bool
    series_length: int


open_turns: dict[Turns, OpenTurns] = {}
"""While `act_batch` runs, this maps its `Turns` to the true games, for `agents.act` to ask another agent about them.

`Turns` itself cannot hold the games, because a user's code would then see their secrets.
"""

open_worlds: dict[Game, int] = {}
"""While `act` runs, this maps `turn.world` to the seed from which a mixture draws its members in that game or series.

Each turn has a new world, so `agents.choose` could not tell otherwise that two turns belong to one game.
"""


class VectorisedAgent(Protocol):
    """An agent at some tables, which is asked about many games at once."""

    def forget_games(self, rows: Ints) -> None:
        """Drop what it remembers of the games at these tables."""

    def actions(self, waiting: Decisions) -> Ints:
        """A legal action for each waiting decision."""


@runtime_checkable
class Listener(Protocol):
    """A `VectorisedAgent` that may hold a user's object with `on_games_end`."""

    hears_endings: bool

    def tell_endings(self, states: Structs, seeds: Ints, rows: Ints, seats: Ints) -> None:
        """Tell that object how the games at these tables ended for these seats. Call it only if it `hears_endings`."""


def seated(
    agent: CompiledAgent | ArrayAgent | PopulationAgent | BatchAgent | SearchAgent,
    lineup: Lineup,
    size: int,
    reseeds: bool,
    series_length: int = 1,
) -> VectorisedAgent:
    """Seat an agent at `size` tables. `SeatedBatchAgent` explains `reseeds`, and `Tables` explains `series_length`."""
    if isinstance(agent, CompiledAgent):
        return SeatedCompiledAgent(agent, lineup)
    if isinstance(agent, ArrayAgent):
        return SeatedArrayAgent(agent, lineup.rules)
    if isinstance(agent, PopulationAgent):
        return SeatedPopulationAgent(agent, lineup.rules)
    if isinstance(agent, SearchAgent):
        return agent.search.seated(lineup.rules, size, series_length)
    return SeatedBatchAgent(agent, lineup.rules, size, reseeds, series_length)


class SeatedCompiledAgent:
    """A heuristic or the random agent, asked from Python. Only `StandaloneAgent` needs that."""

    def __init__(self, agent: CompiledAgent, lineup: Lineup) -> None:
        self._heuristics = lineup.heuristics
        no_weights = self._heuristics.weights_type.array(0)  # they tell the kernel to play at random
        self._weights = no_weights if agent.weights is None else agent.weights

    def forget_games(self, rows: Ints) -> None:
        """It remembers nothing."""

    def actions(self, waiting: Decisions) -> Ints:
        actions = np.empty_like(waiting.rows)
        scratch = self._heuristics.scratch_type.array()
        choose_many = _compile_choose_many(self._heuristics.choose)
        choose_many(waiting.states, waiting.rows, self._weights, scratch, waiting.streams, actions)
        return actions


class SeatedArrayAgent:
    """One of our own functions from observations and masks to actions."""

    def __init__(self, agent: ArrayAgent, rules: Ruleset) -> None:
        self._agent = agent
        self._rules = rules
        self._encoder = make_encoder(rules, agent.encoder)

    def forget_games(self, rows: Ints) -> None:
        """It remembers nothing."""

    def actions(self, waiting: Decisions) -> Ints:
        draws = draw_uniforms(waiting.streams, waiting.rows, waiting.seats)
        observations, masks = self._encoder.many(waiting.states, waiting.rows, waiting.seats)
        answer = self._agent.decide(observations, masks, draws)
        return _checked_actions(answer, self._agent.name, self._rules, waiting.states, waiting.rows)


class SeatedPopulationAgent:
    """A generated population. Each game draws its member as it would draw a mixture's."""

    def __init__(self, agent: PopulationAgent, rules: Ruleset) -> None:
        self._agent = agent
        self._rules = rules
        self._encoder = make_encoder(rules, agent.encoder, np.uint8)

    def forget_games(self, rows: Ints) -> None:
        """It remembers nothing."""

    def actions(self, waiting: Decisions) -> Ints:
        draws = PopulationDraws(
            seats=waiting.seats,
            of_game=population_draws(waiting.member_seeds[waiting.rows]),
            of_decision=draw_uniforms(waiting.streams, waiting.rows, waiting.seats),
        )
        observations, masks = self._encoder.many(waiting.states, waiting.rows, waiting.seats)
        answer = self._agent.decide(observations, masks, draws)
        return _checked_actions(answer, self._agent.name, self._rules, waiting.states, waiting.rows)


class SeatedBatchAgent:
    """A user's object with `act_batch`.

    A seat's stream is derived from the deal's seed, so a user's code could recover the deal from its draws. With
    `reseeds`, each stream is first seeded anew from a one-way hash. Pass False only if the caller has done that.
    """

    def __init__(self, agent: BatchAgent, rules: Ruleset, size: int, reseeds: bool, series_length: int) -> None:
        self._series_length = series_length
        self._agent = agent
        self._reseeds = reseeds
        self._rules = rules
        self._encoder = make_encoder(rules, agent.encoder)
        self._slots = Slots(agent.bot, np.arange(size) % series_length, rules.players)
        self.hears_endings = has_method(agent.bot, "on_games_end")
        self._is_new = np.ones((size, rules.players), np.bool_)  # by table and seat: not yet asked in this game

    def forget_games(self, rows: Ints) -> None:
        self._is_new[rows] = True

    def actions(self, waiting: Decisions) -> Ints:
        # It gets the decisions in the order of their slots. In the tables' order it could tell which share a game.
        slots = self._slots.numbers[waiting.rows, waiting.seats]
        order = slots.argsort()
        rows = waiting.rows[order]
        seats = waiting.seats[order]

        is_first = self._is_new[rows, seats]
        self._is_new[rows, seats] = False
        if self._reseeds and is_first.any():
            _reseed_from_hash(waiting, rows[is_first], seats[is_first])

        observations, masks = self._encoder.many(waiting.states, rows, seats)
        draws = draw_uniforms(waiting.streams, rows, seats)
        games_in_series = self._slots.games_in_series[rows]
        turns = Turns(self._encoder, observations, masks, seats, slots[order], is_first, draws, games_in_series)

        in_order = waiting._replace(rows=rows, seats=seats)
        sees_everything = self._encoder.name == "oracle"
        open_turns[turns] = OpenTurns(self, self._rules, in_order, sees_everything, self._series_length)
        try:
            answer = users_code(
                lambda: f"The agent {self._agent.name}{naming_games(waiting.seeds[rows])}",
                lambda: self._agent.bot.act_batch(turns),
            )
        finally:
            del open_turns[turns]
        actions = np.empty_like(rows)
        actions[order] = _checked_actions(answer, self._agent.name, self._rules, waiting.states, rows)
        return actions

    def tell_endings(self, states: Structs, seeds: Ints, rows: Ints, seats: Ints) -> None:
        """Call its `on_games_end` about these seats of finished games."""
        ends = game_ends(self._encoder, self._slots, states, rows, seats)
        bot: Any = self._agent.bot
        users_code(lambda: f"The agent {self._agent.name}{naming_games(seeds[rows])}", lambda: bot.on_games_end(ends))


class BotsAnswer(NamedTuple):
    action: int
    is_fallback: bool


class SeatedPythonAgent:
    """A Python bot with `act`. `agent.make` gives the bot of each seat of each game, or series, when it is needed."""

    def __init__(self, agent: PythonAgent, series_length: int = 1) -> None:
        self.agent = agent
        self._series_length = series_length
        self._bots: dict[int, dict[int, Bot]] = {}  # by series and seat

    def forget_games(self, rows: Ints) -> None:
        """Drop the bots of the series that these tables belong to."""
        if not self._bots:
            return
        for row in rows.tolist():
            self._bots.pop(row // self._series_length, None)

    def tell(self, end: GameEnd, row: int, seed: int) -> None:
        """Call `on_game_end` of the bot in that seat at table `row`, which `seed` dealt."""
        who = self._who(end.seat, seed)
        bot: Any = self._bot_at(row, end.seat, who)
        users_code(who, lambda: awaited(bot.on_game_end(end)))

    def ask(
        self, game: Game, turn: Turn, row: int, seed: int, member_seed: int, threads: GameThreads | None = None
    ) -> BotsAnswer:
        """Ask about the game at table `row`, which `seed` dealt. Other `threads` run while a user's bot decides.

        `open_worlds` explains `member_seed`.
        """
        who = partial(self._who, turn.seat, seed)
        bot = self._bot_at(row, turn.seat, who)
        world = turn.world
        open_worlds[world] = member_seed
        try:
            if threads is None or self.agent.is_built_in:
                choice = users_code(who, lambda: awaited(bot.act(turn)))
            else:
                with threads.unlocked():
                    choice = users_code(who, lambda: awaited(bot.act(turn)))
        finally:
            del open_worlds[world]
        try:
            action = game.legal_action(choice)
        except ValueError as error:
            raise ValueError(f"{who()} answered wrongly. {error}") from None
        return BotsAnswer(action, isinstance(choice, Fallback))

    def _who(self, seat: int, seed: int) -> str:
        which_game = "" if seed == UNKNOWN_SEED else f" of the game with seed {seed}"
        return f"The agent {self.agent.name}, in seat {seat}{which_game},"

    def _bot_at(self, row: int, seat: int, who: str | Callable[[], str]) -> Bot:
        bots = self._bots.setdefault(row // self._series_length, {})
        if seat not in bots:
            bots[seat] = users_code(who, self.agent.make)
        return bots[seat]


def draw_uniforms(streams: Structs, rows: Ints, seats: Ints) -> NDArray[np.float64]:
    """The next number in [0, 1) from the stream of each of these seats."""
    draws = np.empty(len(rows))
    _fill_draws(streams, rows, seats, draws)
    return draws


def naming_games(seeds: Ints) -> str:
    """A clause that says, after an agent's name in an error, which games it was asked about."""
    known = [str(seed) for seed in seeds.tolist() if seed != UNKNOWN_SEED]
    if not known:
        return ""
    if len(known) == 1:
        return f", in the game with seed {known[0]},"
    listing = ", ".join(known[:_SEEDS_NAMED])
    if len(known) > _SEEDS_NAMED:
        listing += f" and {len(known) - _SEEDS_NAMED:,} more"
    return f", asked about the games with seeds {listing},"


def _reseed_from_hash(waiting: Decisions, rows: Ints, seats: Ints) -> None:
    hashes = map(one_way_seed, waiting.seeds[rows].tolist(), seats.tolist())
    waiting.streams["counter"][rows, seats] = list(hashes)  # a stream's whole state is its counter


def _checked_actions(answer: object, name: str, rules: Ruleset, states: Structs, rows: Ints) -> Ints:
    who = f"The agent {name}"
    try:
        given = as_array(answer)
    except (ValueError, RuntimeError):
        raise ValueError(f"{who} must give one action for each row, and gave {reprlib.repr(answer)}.") from None
    if given.shape != rows.shape:
        found = "None" if answer is None else f"shape {given.shape}"
        raise ValueError(f"{who} must give one action for each row, in shape {rows.shape}, and gave {found}.")
    if given.dtype.kind not in "iu":
        has_nan = given.dtype.kind == "f" and np.isnan(given).any()
        raise ValueError(f"{who} must give integers as its actions, and gave {'NaN' if has_nan else given.dtype}.")

    actions = np.require(given, np.int64, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
    index = first_illegal(states, rows, actions)
    if index >= 0:
        refusal = game_at(rules, states, int(rows[index])).refusal(int(given[index]))
        raise ValueError(f"{who} chose an illegal action. {refusal}")
    return actions


@kernel
def _fill_draws(streams: Structs, rows: Ints, seats: Ints, draws: NDArray[np.float64]) -> None:
    for index in range(len(rows)):
        draws[index] = uniform(streams[rows[index], seats[index]])


@cache
def _compile_choose_many(choose: Callable[[Any, Any, Any, Rng], int]) -> Callable[..., None]:
    @kernel
    def choose_many(
        states: Structs, rows: Ints, weights: Structs, scratch: Structs, streams: Structs, actions: Ints
    ) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            rng = streams[rows[index], state.mover]
            if len(weights):
                actions[index] = choose(state, weights[0], scratch[0], rng)
            else:
                actions[index] = random_action(state, rng)

    return choose_many
