"""`collect`: a match is played, or records are read, and the games are played again to observe each decision."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from agents.caveats import warn_of_flaw, warn_outside_training
from agents.games import rules_of
from agents.held_out import warn_of_test_pool
from agents.insight import true_roles
from agents.lineups import make_lineup
from agents.names import make_agent, stored_spec
from experiments.datasets.episodes import Episodes
from experiments.datasets.records import GameOrRecords, RecordedGame, Records, game_named, refuse_match_arguments
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import DEFAULT_CONTEXT, play_chunks, rows_from
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json, Ruleset
from tabletop.envs.seat_games import NOTHING_TO_DO
from tabletop.inputs.checks import flag, unknown
from tabletop.jit.structs import Structs
from tabletop.play.places import NO_PLACE, DrawnSeats, PlaceChoice, as_drawn, assign_seats, place_named, read_place
from tabletop.play.replaying import FinishedGames, Replay, decisions_of, starts_of
from tabletop.play.standalone import StandaloneAgent
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.rewards import RewardChoice, Shaping

_GAMES_AT_ONCE = 256

_Arrays = dict[str, Any]
"""The arrays of `Episodes` that have a row for each decision, by name."""


def collect(
    game: GameOrRecords,
    *,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    encoder: EncoderChoice = "flat",
    role: PlaceChoice | None = None,
    agent: str | None = None,
    teacher: Any = None,
    oracle: bool = False,
    reward: RewardChoice = None,
    dtype: DTypeLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Episodes:
    """Return each seat's episode in the games that `match` plays with these arguments, or in recorded games.

    Forced moves have no row. A seat that never had a choice has one row, for the deal, so that it counts.

    Args:
        game: A game's name, or games that have already been played: the path of a record or of a folder of records, or
            a list of such paths. An unfinished game has no result, and is left out with a warning.
        encoder: How the observations are made.
        role: Keep only the episodes of this role, side or seat.
        agent: Keep only the episodes of the agent with this name, as rows and records give it: "human" for people.
            In a match that may be a mixture or one of its members.
        teacher: An agent, whose action at each decision goes into `teacher_actions`. It makes no move.
        oracle: Also give the oracle's observations.
        reward: A shaping reward, which is added to the game's own reward.
        dtype: "uint8" for compact observations, which are whole numbers. Multiply them by `scale` to get the usual
            floats.

    The other arguments are those of `match`.

    Example:
        >>> episodes = experiments.collect("bang", table="expert", role="sheriff", games=200)
        >>> episodes.observations.shape, episodes.actions.shape
    """
    pool = Workers(workers, ray)
    name = game_named(game)
    source: Plan | Records
    if name is None:
        refuse_match_arguments(table, seats, games, seed, None, options)
        source = Records(game)
    else:
        source = Plan(rules_of(name, **options), table, seats, games, seed)

    rules = source.rules
    if not isinstance(agent, str | None):
        raise ValueError(f"agent must be an agent's name, as rows and records give it, not {agent!r}.")
    wanted = _Wanted(None if role is None else place_named(rules, role), agent, teacher)
    writer = _Writer(rules, encoder, flag("oracle", oracle), reward, dtype)
    settings: Json = {
        "encoder": writer.encoder.name,
        "role": wanted.place,
        "teacher": None if teacher is None else make_agent(teacher, rules).name,
        "role_names": rules.all_role_names,
    }
    if agent is not None:
        settings["agent"] = agent

    if isinstance(source, Records):
        return _collect_records(source, wanted, writer, settings, progress)
    warn_of_test_pool([table, *(seats or {}).values(), teacher], rules)
    warn_outside_training(source.outside_training())
    warn_of_flaw(rules)
    parts = _play_all(source, wanted, writer, pool, progress)
    return Episodes(**writer.write_all(parts), settings=source.settings() | settings | _fallbacks_in(parts))


class _Wanted(NamedTuple):
    """Which episodes to keep, and whom to ask about their decisions."""

    place: str | int | None
    agent: str | None
    teacher: Any


class _Part(NamedTuple):
    """Some games, and which of their decisions get a row."""

    games: FinishedGames
    decisions: Structs  # those with a choice, of the seats that are kept, in order of game and step
    lengths: Ints  # by game and seat: the number of rows in its episode, or 0 if it is not kept
    teacher_actions: Ints | None  # by decision
    fallbacks: int  # of the players and the teacher

    @property
    def row_count(self) -> int:
        return int(self.lengths.sum())


def _fallbacks_in(parts: list[_Part]) -> Json:
    """A setting that counts the random moves, with a warning, if there are any."""
    fallbacks = sum(part.fallbacks for part in parts)
    if not fallbacks:
        return {}
    warnings.warn(f"{fallbacks:,} moves of these games' players or teacher were random fallbacks.", stacklevel=3)
    return {"fallbacks": fallbacks}


def _play_all(plan: Plan, wanted: _Wanted, writer: "_Writer", pool: Workers, progress: bool) -> list[_Part]:
    _check_plays(wanted.agent, {agent.name for agent in [*plan.lineup.agents, *plan.lineup.single_agents()]})
    all_games = range(plan.games)
    jobs = ((plan, all_games[first : first + _GAMES_AT_ONCE], wanted) for first in all_games[::_GAMES_AT_ONCE])
    parts: list[_Part] = []
    with progress_bar("Playing", plan.games, progress) as advance:
        for part in pool.map(_play, jobs):
            if not parts:  # if the rows will not fit in memory, fail before the other games are played
                writer.allocate(part.row_count * plan.games // len(part.games))
            parts.append(part)
            advance(len(part.games))
    return parts


def _play(plan: Plan, games: range, wanted: _Wanted) -> _Part:
    """This runs on a worker."""
    (chunk,) = play_chunks(plan, games, DEFAULT_CONTEXT, keeps_moves=True)
    finished = chunk.finished_games(plan)
    is_kept = _kept_seats(finished, wanted.place, chunk.arena.tables.drawn_seats)
    if wanted.agent is not None:
        has_the_name = pl.selectors.by_name("agent", "member", require_all=False) == wanted.agent
        is_agents = rows_from(plan, [chunk]).select(pl.any_horizontal(has_the_name))
        is_kept &= is_agents.to_numpy().reshape(is_kept.shape)
    return _select(finished, is_kept, wanted.teacher, fallbacks=int(chunk.arena.bot_games.fallbacks.sum()))


def _collect_records(records: Records, wanted: _Wanted, writer: "_Writer", settings: Json, progress: bool) -> Episodes:
    parts: list[_Part] = []
    files: list[int] = []  # by finished game, as is the next
    games_in_file: list[int] = []
    names: set[str] = set()
    unfinished = 0
    with progress_bar("Reading", None, progress) as advance:
        for chunk in records.chunks(_GAMES_AT_ONCE):
            finished = [game for game in chunk if game.record.outcome is not None]
            unfinished += len(chunk) - len(finished)
            if finished:
                parts.append(_select_recorded(finished, wanted))
            for game in finished:
                files.append(game.file)
                games_in_file.append(game.game_in_file)
                names.update(game.record.agents)
            advance(len(chunk))

    if not parts:
        raise ValueError("No game in these records is finished, so there is no episode to collect.")
    if unfinished:
        games_are = "game is" if unfinished == 1 else "games are"
        warnings.warn(f"{unfinished:,} unfinished {games_are} left out.", stacklevel=3)
    _check_plays(wanted.agent, names)
    known_agents = [name for name in sorted(names) if stored_spec(name, records.rules) is not None]
    warn_of_test_pool([*known_agents, wanted.teacher], records.rules)

    rows_by_game = np.concatenate([part.lengths.sum(1) for part in parts])
    return Episodes(
        **writer.write_all(parts),
        files=np.array(files, np.int64).repeat(rows_by_game),
        games_in_file=np.array(games_in_file, np.int64).repeat(rows_by_game),
        settings=records.settings(len(files)) | {"files": records.file_names} | settings | _fallbacks_in(parts),
    )


def _select_recorded(recorded: list[RecordedGame], wanted: _Wanted) -> _Part:
    games = FinishedGames.from_records([game.record for game in recorded])
    is_kept = _kept_seats(games, wanted.place, lambda row: recorded[row].record.drawn_seats)
    if wanted.agent is not None:
        is_kept &= np.array([game.record.agents for game in recorded]) == wanted.agent
    fallbacks = sum(len(game.record.fallbacks) for game in recorded)
    return _select(games, is_kept, wanted.teacher, fallbacks)


def _check_plays(agent: str | None, names: set[str]) -> None:
    if agent is not None and agent not in names:
        raise unknown("agent in these games:", agent, sorted(names))


def _select(games: FinishedGames, is_kept: NDArray[np.bool_], teacher: Any, fallbacks: int) -> _Part:
    decisions = decisions_of(games)
    gets_a_row = (decisions["choices"] > 1) & is_kept[decisions["row"], decisions["seat"]]
    decisions = decisions.take(np.flatnonzero(gets_a_row))
    choice_counts = np.bincount(_episode_of(decisions, games.rules), minlength=is_kept.size).reshape(is_kept.shape)
    lengths = np.where(is_kept, np.maximum(choice_counts, 1), 0)
    if teacher is None:
        return _Part(games, decisions, lengths, None, fallbacks)
    agent = StandaloneAgent(make_lineup(games.rules, teacher), len(games))
    teacher_actions = _ask_teacher(agent, games, decisions)
    return _Part(games, decisions, lengths, teacher_actions, fallbacks + agent.fallbacks)


def _kept_seats(
    games: FinishedGames, place_name: str | int | None, drawn_seats_of: Callable[[int], DrawnSeats]
) -> NDArray[np.bool_]:
    """By game and seat, whether its episode is kept."""
    rules = games.rules
    if place_name is None:
        return np.ones((len(games), rules.players), np.bool_)
    place = read_place(rules, place_name)
    roles = rules.roles(games.openings)
    is_kept: NDArray[np.bool_] = assign_seats([place], roles, games.seeds) != NO_PLACE
    if place.is_drawn:
        for row in range(len(games)):
            drawn = as_drawn(rules, place, drawn_seats_of(row))
            if drawn != place:
                is_kept[row] = drawn.candidates(roles[row : row + 1])
    return is_kept


def _episode_of(decisions: Structs, rules: Ruleset) -> Ints:
    """The index of each decision's game and seat in a flattened array by game and seat."""
    episodes: Ints = decisions["row"].astype(np.int64) * rules.players + decisions["seat"]
    return episodes


def _ask_teacher(agent: StandaloneAgent, games: FinishedGames, decisions: Structs) -> Ints:
    replay = Replay(games)
    actions = np.zeros(len(decisions), np.int64)
    for indices, rows in replay.visit(decisions["row"], decisions["step"]):
        actions[indices] = agent.actions(replay.states, rows, games.seeds, 0, replay.game)
    return actions


class _Writer:
    """Writes each decision straight into its row, so that the observations are never held twice.

    Here a `row` is a game of a replay, and a `slot` is a row of the episodes' arrays.
    """

    def __init__(
        self, rules: Ruleset, encoder: EncoderChoice, oracle: bool, reward: RewardChoice, dtype: DTypeLike | None
    ) -> None:
        self._rules = rules
        self._shaping = Shaping(rules, reward)
        self.encoder = make_encoder(rules, encoder, dtype)
        self._oracle = make_encoder(rules, "oracle", dtype) if oracle else None
        self.allocate(0)  # a user's faulty encoder fails before any game is played

    def allocate(self, count: int) -> _Arrays:
        try:
            observations, masks = self.encoder.buffers(count)
            arrays: _Arrays = {"observations": observations, "masks": masks, "rewards": np.zeros(count, np.float32)}
            for name in ("actions", "games", "seats", "steps"):
                arrays[name] = np.zeros(count, np.int64)
            arrays["roles"] = np.zeros((count, self._rules.players), np.int8)
            if self._oracle:
                arrays["oracle"], _ = self._oracle.buffers(count)
        except MemoryError as error:
            raise ValueError(f"About {count:,} rows do not fit in memory: collect fewer games. {error}") from None
        return arrays

    def write_all(self, parts: list[_Part]) -> _Arrays:
        """Give every array of the episodes."""
        lengths = np.concatenate([part.lengths.flatten() for part in parts])
        count = int(lengths.sum())
        arrays = self.allocate(count)
        if parts[0].teacher_actions is not None:
            arrays["teacher_actions"] = np.full(count, NOTHING_TO_DO, np.int64)

        first = 0
        for part in parts:
            end = first + part.row_count
            self._write(part, {name: array[first:end] for name, array in arrays.items()})
            first = end

        arrays["starts"] = starts_of(lengths)[lengths > 0]
        if self.encoder.scale is not None:
            arrays["scale"] = self.encoder.scale.copy()
        return arrays

    def _write(self, part: _Part, arrays: _Arrays) -> None:
        """Fill arrays that have just the slots of this part."""
        games = part.games
        decisions = part.decisions
        starts = starts_of(part.lengths.flatten()).reshape(part.lengths.shape)
        next_slots = starts.copy()
        slots = np.zeros(len(decisions), np.int64)
        tallies = np.zeros(part.row_count if self._shaping else 0, self._rules.tallies_type.DTYPE)

        replay = Replay(games)
        movers = decisions["seat"].astype(np.int64)
        for indices, rows in replay.visit(decisions["row"], decisions["step"]):
            seats = movers[indices]
            own_slots = next_slots[rows, seats]
            slots[indices] = own_slots
            next_slots[rows, seats] += 1
            self._observe(replay.states, rows, seats, own_slots, arrays)
            if self._shaping:
                tallies[own_slots] = self._rules.tallies(replay.states)[rows, seats]
        arrays["steps"][slots] = decisions["step"]
        arrays["actions"][slots] = decisions["action"]
        if part.teacher_actions is not None:
            arrays["teacher_actions"][slots] = part.teacher_actions

        # A seat that never had a choice observes the deal, because the end shows secrets.
        rows, seats = np.nonzero(next_slots < starts + part.lengths)
        self._observe(games.openings, rows.copy(), seats.copy(), starts[rows, seats], arrays)
        arrays["masks"][starts[rows, seats]] = np.arange(len(self._rules.actions)) == NOTHING_TO_DO

        seat_of_episode = np.tile(np.arange(self._rules.players), len(games))
        arrays["games"][:] = games.numbers.repeat(part.lengths.sum(1))
        arrays["seats"][:] = seat_of_episode.repeat(part.lengths.flatten())
        self._pay(part, starts, replay.finish(), tallies, arrays["rewards"])

    def _observe(self, states: Structs, rows: Ints, seats: Ints, slots: Ints, arrays: _Arrays) -> None:
        observations, masks = self.encoder.many(states, rows, seats)
        arrays["observations"][slots] = observations
        arrays["masks"][slots] = masks
        arrays["roles"][slots] = true_roles(self._rules, states, rows)
        if self._oracle:
            oracle_observations, _ = self._oracle.many(states, rows, seats)
            arrays["oracle"][slots] = oracle_observations

    def _pay(self, part: _Part, starts: Ints, finals: Structs, tallies: Structs, rewards: NDArray[np.float32]) -> None:
        """Put the game's reward in each episode's last slot, and add the shaping from each slot to the next."""
        is_kept = part.lengths > 0
        first_slots = starts[is_kept]
        last_slots = first_slots + part.lengths[is_kept] - 1
        rewards[last_slots] = finals["returns"][:, : self._rules.players][is_kept]
        if self._shaping:
            tallies_after = np.roll(tallies, -1)
            tallies_after[last_slots] = self._rules.tallies(finals)[is_kept]
            tallies[first_slots] = self._rules.tallies(part.games.openings)[is_kept]  # it is paid from the deal on
            rewards += self._shaping.bonus(tallies, tallies_after)
