"""What traces, action constraints, positions and slow models cost: `python -m tools.questions [--out FILE]`."""

import math
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import typer
from numpy.typing import NDArray

import agents
from experiments.datasets.tracing import trace
from experiments.evaluation.matches import match
from tools.tables import Table, report

_ROUNDS = 5
_SECONDS_PER_MODEL_CALL = 0.05
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024  # the unit of `ru_maxrss`


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _time_ratio(work: Callable[[], object], baseline: Callable[[], object]) -> float:
    """The median of interleaved runs, after one of each that compiles."""
    work()
    baseline()
    return statistics.median(_seconds(work) / _seconds(baseline) for _ in range(_ROUNDS))


def cost_of_a_trace(game: str, agent: str, games: int, beliefs: str | None = None) -> str:
    traced = partial(trace, game, table=agent, games=games, beliefs=beliefs)
    plain = partial(match, game, table=agent, games=games)
    return f"{_time_ratio(traced, plain):.2f} times as long"


def peak_memory_of_a_trace(games: int) -> str:
    # A spawned process would report its parent's peak, so this one is forked from a small server.
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        peak_bytes = pool.apply(_trace_and_measure, (games,))
    return f"{peak_bytes / 1e6:,.0f} MB"


def _trace_and_measure(games: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        trace("bang", games=games, beliefs="heuristic", out=folder)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES


def spares_the_sheriff(turns: agents.Turns) -> NDArray[np.bool_]:
    """The constraint that is timed: no BANG! at the Sheriff."""
    sheriffs_place = turns.features["role"][:, :, 0].argmax(axis=1)
    return np.asarray((turns.actions.card != "bang") | (turns.actions.place != sheriffs_place[:, None]))


def cost_of_a_constraint(agent: str, games: int) -> str:
    """The constraint also makes the games longer, which is no loss of speed, so the cost is given both ways."""
    constrained = partial(match, "bang", table=agents.restrict(agent, spares_the_sheriff), games=games)
    free = partial(match, "bang", table=agent, games=games)
    time_ratio = _time_ratio(constrained, free)
    length_ratio = int(constrained()["decisions"].sum()) / int(free()["decisions"].sum())
    return f"{time_ratio / length_ratio:.2f} times as long a decision, and {time_ratio:.2f} a game"


def cost_of_a_position(games: int) -> str:
    duel = {"sheriff": 1, "renegade": 1}
    players = [{"role": "sheriff", "hand": ["bang", "beer"]}, {"role": "renegade"}]
    position = {"options": {"role_counts": duel}, "players": players}
    from_position = partial(match, "bang", games=games, positions=position)
    dealt = partial(match, "bang", games=games, role_counts=duel)
    return f"{_time_ratio(from_position, dealt):.2f} times as long"


class _IdleBot:
    """It never attacks, so that the game lasts, and it notes when it was asked."""

    def __init__(self) -> None:
        self.asked_at: list[float] = []

    def act(self, turn: agents.Turn) -> str:
        self.asked_at.append(time.perf_counter())
        for move in turn.legal_moves:
            if move.verb in ("end", "pass"):
                return move
        return turn.legal_moves[0]


def cost_of_a_decision_early_and_late(turns: int) -> str:
    """In the first and the last twentieth of one long game."""
    bot = _IdleBot()
    match("bang", table=bot, games=1, max_turns=turns, simplified=True)
    microseconds = 1e6 * np.diff(bot.asked_at)[500:]  # the first decisions warm the caches
    early, *_, late = np.array_split(microseconds, 20)
    return f"{early.mean():.0f} and {late.mean():.0f} \N{MICRO SIGN}s"


class _SlowModel:
    """A fake language model that sleeps before it answers. After `max_calls` calls it has an outage."""

    def __init__(self, max_calls: float = math.inf) -> None:
        self.prompts: list[str] = []  # a list and not a count, because appending is safe across threads
        self._max_calls = max_calls

    def __call__(self, prompt: str) -> str:
        if len(self.prompts) >= self._max_calls:
            raise ConnectionError
        self.prompts.append(prompt)
        time.sleep(_SECONDS_PER_MODEL_CALL)
        return "Move: 2"


def _play_with(model: _SlowModel, games: int, concurrency: int, out: Path | None = None) -> pl.DataFrame:
    agent = agents.TextAgent(model, name="sleeper")
    return match("million", seats={0: agent}, games=games, concurrency=concurrency, out=out)


def _calls_per_second(games: int, concurrency: int) -> float:
    model = _SlowModel()
    seconds = _seconds(partial(_play_with, model, games, concurrency))
    return len(model.prompts) / seconds


def gain_from_concurrency() -> str:
    _play_with(_SlowModel(), games=1, concurrency=1)  # compiles
    serial = _calls_per_second(games=8, concurrency=1)
    concurrent = _calls_per_second(games=64, concurrency=32)
    return f"{serial:.0f} and {concurrent:.0f}: {concurrent / serial:.0f} times"


def cost_of_resuming(games: int) -> str:
    """The calls that a match needs after an outage at three quarters, as a share of an unbroken match's calls."""
    unbroken_model = _SlowModel()
    unbroken_rows = _play_with(unbroken_model, games, concurrency=8)
    all_calls = len(unbroken_model.prompts)

    resumed_model = _SlowModel()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "rows.parquet")
        with suppress(ConnectionError):
            _play_with(_SlowModel(max_calls=0.75 * all_calls), games, concurrency=8, out=out)
        resumed_rows = _play_with(resumed_model, games, concurrency=8, out=out)
    verdict = "the same" if resumed_rows.equals(unbroken_rows) else "DIFFERENT"
    return f"{len(resumed_model.prompts) / all_calls:.0%} of the calls, {verdict} rows"


def main(out: Path | None = None) -> None:
    """Measure each cost. With --out, store the table in that JSON file."""
    costs = {}
    for game in ("bang", "million"):
        costs[f"a trace of heuristic in {game}, against the match"] = cost_of_a_trace(game, "heuristic", 8000)
        with_beliefs = cost_of_a_trace(game, "expert", 1000, beliefs="expert")
        costs[f"a trace of expert in {game}, with its beliefs, against the match"] = with_beliefs
    for games in (10_000, 100_000):
        costs[f"peak memory of a trace of {games:,} games with out="] = peak_memory_of_a_trace(games)
    for agent in ("expert", "pretrained"):
        costs[f"{agent} with an action constraint in every seat"] = cost_of_a_constraint(agent, games=2000)
    costs["duels from a position, against dealt ones"] = cost_of_a_position(games=40_000)
    costs["a Python bot's decision, early and late in 20,000 turns"] = cost_of_a_decision_early_and_late(20_000)
    costs["calls a second at concurrency 1 and 32"] = gain_from_concurrency()
    costs["resuming after an outage at 3/4 of 64 games"] = cost_of_resuming(games=64)

    rows = [[what, cost] for what, cost in costs.items()]
    report("Costs", Table(["what", "found"], rows), out, text_columns=2)


if __name__ == "__main__":
    typer.run(main)
