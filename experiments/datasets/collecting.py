"""`collect`: a match is played first, and then played again from its moves, to observe each decision."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agents.games import rules_of
from agents.held_out import warn_of_test_pool
from agents.insight import true_roles
from agents.lineups import make_lineup, place_named
from agents.names import make_agent
from experiments.datasets.episodes import Episodes
from experiments.evaluation.plans import Plan
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.engine import Ints, deal_seeds
from tabletop.core.state import NO_SEAT
from tabletop.envs.seat_games import NOTHING_TO_DO
from tabletop.inputs.checks import flag
from tabletop.play.arena import Arena
from tabletop.play.standalone import StandaloneAgent
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.rewards import RewardChoice, Shaping

_GAMES_AT_ONCE = 256


def collect(
    game: str,
    *,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    encoder: EncoderChoice = "flat",
    role: str | int | None = None,
    teacher: Any = None,
    oracle: bool = False,
    reward: RewardChoice = None,
    dtype: DTypeLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Episodes:
    """Each seat's episode in the very games that `match` plays with these arguments.

    role: keep the episodes of this role or seat alone.
    teacher: an agent, whose action at each decision goes into `teacher_actions`. It makes no move.
    oracle: also give the oracle's observations.
    reward: a shaping on top of the game's own reward.
    dtype: "uint8" for compact observations, which are whole numbers; `scale` makes the usual floats of them.

    Forced moves have no row. A seat that never had a choice has one row, for the deal, so that it counts.
    """
    plan, pool = Plan(rules_of(game, **options), table, seats, games, seed), Workers(workers, ray)
    rules, place = plan.rules, None if role is None else place_named(plan.rules, role)
    writer = _Writer(plan, encoder, flag("oracle", oracle), reward, dtype)
    taught_by = None if teacher is None else make_agent(teacher, rules).name
    warn_of_test_pool([table, *(seats or {}).values(), teacher], rules)
    parts, numbers = list[_Played](), range(plan.games)
    jobs = ((plan, numbers[start : start + _GAMES_AT_ONCE], place, teacher) for start in numbers[::_GAMES_AT_ONCE])
    with progress_bar("Playing", plan.games, progress) as advance:
        for part in pool.map(_play, jobs):
            if not parts:
                writer.allocate(part.lengths.sum() * plan.games // len(part.games))  # too many games fail now
            parts.append(part)
            advance(len(part.games))
    lengths = np.concatenate([part.lengths.flatten() for part in parts])
    arrays, first = writer.allocate(int(lengths.sum())), 0
    for part in parts:
        writer.write(part, first, arrays)
        first += int(part.lengths.sum())
    if teacher is not None:
        arrays["teacher_actions"] = np.concatenate([part.taught for part in parts])
    settings = plan.settings() | {"encoder": writer.encoder.name, "role": place, "teacher": taught_by}
    settings["role_names"] = list(rules.role_names or rules.axis_names["roles"])
    if writer.encoder.scale is not None:
        arrays["scale"] = writer.encoder.scale.copy()
    return Episodes(**arrays, starts=(np.cumsum(lengths) - lengths)[lengths > 0], settings=settings)


class _Played(NamedTuple):
    games: range
    moves: NDArray[np.int16]  # [game, decision]
    lengths: Ints  # [game, seat]: an episode's rows, or 0 if it is not kept
    taught: Ints  # by row


def _play(plan: Plan, games: range, place: str | int | None, teacher: Any) -> _Played:
    rules, arena, rows = plan.rules, Arena(plan.lineup, len(games), keeps_moves=True), np.arange(len(games))
    arena.deal(rows, deal_seeds(plan.seed, rows + games.start))
    is_kept = np.broadcast_to(place is None or np.arange(rules.players) == place, arena.tables.seating.shape)
    if isinstance(place, str):
        is_kept = rules.roles(arena.tables.states) == rules.role_number(place)
    arena.play(rows)
    moves = np.zeros((len(games), arena.tables.decisions.max()), np.int16)
    for row in rows.tolist():
        moves[row, : arena.tables.decisions[row]] = arena.tables.move_log.actions(row)

    again = Arena(make_lineup(rules, "random" if teacher is None else teacher), len(games))
    adviser, owners, taught = StandaloneAgent(again.tables.lineup, len(games)), [], []
    for waiting, movers in _choices(again, plan, games, moves):
        kept = is_kept[waiting, movers]
        owners.append(waiting[kept] * rules.players + movers[kept])
        if teacher is not None and kept.any():
            taught.append(
                adviser.actions(again.tables.states, waiting[kept], again.tables.seeds, 0, again.bot_games.game)
            )
    choices = np.bincount(np.concatenate([np.zeros(0, np.int64), *owners]), minlength=is_kept.size)
    idle = np.flatnonzero(is_kept.flatten() & (choices == 0))
    order = np.argsort(np.concatenate([*owners, idle]), kind="stable")
    actions = np.concatenate([*taught, np.full(len(idle), NOTHING_TO_DO)])[order if teacher is not None else []]
    return _Played(games, moves, np.maximum(choices.reshape(is_kept.shape), is_kept), actions)


def _choices(arena: Arena, plan: Plan, games: range, moves: NDArray[np.int16]) -> Iterator[tuple[Ints, Ints]]:
    """Play the games again side by side, and stop at each real choice with its games and their movers."""
    rows = np.arange(len(games))
    arena.deal(rows, deal_seeds(plan.seed, rows + games.start))
    arena.tables.seating[:] = arena.tables.learner
    arena.play(rows)
    while len(rows := rows[arena.tables.states["mover"][rows] != NO_SEAT]):
        yield rows, arena.tables.states["mover"][rows].astype(np.int64)
        arena.tables.actions[rows] = moves[rows, arena.tables.decisions[rows]]
        arena.play(rows)


class _Writer:
    """Writes each decision straight into its row, so that the observations are never held twice."""

    def __init__(
        self, plan: Plan, encoder: EncoderChoice, oracle: bool, reward: RewardChoice, dtype: DTypeLike | None
    ) -> None:
        self._plan, self._shaping = plan, Shaping(plan.rules, reward)
        self.encoder = make_encoder(plan.rules, encoder, dtype)
        self._oracle = make_encoder(plan.rules, "oracle", dtype) if oracle else None
        self.allocate(0)

    def allocate(self, rows: int) -> dict[str, Any]:
        try:
            observations, masks = self.encoder.buffers(rows)
            arrays = {"observations": observations, "masks": masks, "rewards": np.zeros(rows, np.float32)}
            arrays |= {name: np.zeros(rows, np.int64) for name in ("actions", "games", "seats", "steps")}
            arrays["roles"] = np.zeros((rows, self._plan.rules.players), np.int8)
            return arrays | ({"oracle": self._oracle.buffers(rows)[0]} if self._oracle else {})
        except MemoryError as error:
            raise ValueError(f"About {rows:,} rows do not fit in memory: collect fewer games. {error}") from None

    def write(self, part: _Played, first: int, arrays: dict[str, Any]) -> None:
        rules, lengths = self._plan.rules, part.lengths
        arena = Arena(make_lineup(rules, "random"), len(part.games))
        ends = first + np.cumsum(lengths).reshape(lengths.shape)
        following, tallies = ends - lengths, np.zeros(lengths.sum() if self._shaping else 0, rules.tallies_type.DTYPE)
        for rows, seats in _choices(arena, self._plan, part.games, part.moves):
            rows, seats = rows[lengths[rows, seats] > 0], seats[lengths[rows, seats] > 0]
            at = following[rows, seats]
            self._observe(arena, part, rows, seats, at, arrays)
            arrays["actions"][at] = part.moves[rows, arena.tables.decisions[rows]]
            following[rows, seats] += 1
            if self._shaping:
                tallies[at - first] = rules.tallies(arena.tables.states)[rows, seats]
        is_kept = lengths > 0
        arrays["rewards"][ends[is_kept] - 1] = arena.tables.states["returns"][:, : rules.players][is_kept]
        last_tallies = rules.tallies(arena.tables.states)[is_kept]
        arena.deal(np.arange(len(lengths)), arena.tables.seeds.copy())
        rows, seats = np.divmod(np.flatnonzero(following < ends), rules.players)  # these never had a choice
        self._observe(arena, part, rows, seats, following[rows, seats], arrays)  # the deal: the end shows secrets
        arrays["masks"][following[rows, seats]] = np.arange(len(rules.actions)) == NOTHING_TO_DO
        if self._shaping:  # an episode is paid from the deal on
            after = np.roll(tallies, -1)
            after[ends[is_kept] - 1 - first] = last_tallies
            tallies[(ends - lengths)[is_kept] - first] = rules.tallies(arena.tables.states)[is_kept]
            arrays["rewards"][first : first + len(tallies)] += self._shaping.bonus(tallies, after)

    def _observe(self, arena: Arena, part: _Played, rows: Ints, seats: Ints, at: Ints, arrays: dict[str, Any]) -> None:
        arrays["observations"][at], arrays["masks"][at] = self.encoder.many(arena.tables.states, rows, seats)
        arrays["games"][at], arrays["seats"][at] = rows + part.games.start, seats
        arrays["steps"][at], arrays["roles"][at] = (
            arena.tables.decisions[rows],
            true_roles(arena.tables.rules, arena.tables.states, rows),
        )
        if self._oracle:
            arrays["oracle"][at] = self._oracle.many(arena.tables.states, rows, seats)[0]
