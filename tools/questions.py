"""What large traces, long games and slow models cost: `python -m tools.questions [--out FILE]`."""

import math
import multiprocessing
import resource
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

import agents
from experiments.datasets.tracing import trace
from experiments.evaluation.matches import match
from tools.tables import Table, report

_SECONDS_PER_MODEL_CALL = 0.05
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024  # the unit of `ru_maxrss`


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_memory_of_a_trace(games: int) -> str:
    # A spawned process would report its parent's peak, so this one is forked from a small server.
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        peak_bytes = pool.apply(_trace_and_measure, (games,))
    return f"{peak_bytes / 1e6:,.0f} MB"


def _trace_and_measure(games: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        trace("bang", games=games, beliefs="heuristic", out=folder)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES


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
    for games in (10_000, 100_000):
        costs[f"peak memory of a trace of {games:,} games with out="] = peak_memory_of_a_trace(games)
    costs["a Python bot's decision, early and late in 20,000 turns"] = cost_of_a_decision_early_and_late(20_000)
    costs["calls a second at concurrency 1 and 32"] = gain_from_concurrency()
    costs["resuming after an outage at 3/4 of 64 games"] = cost_of_resuming(games=64)

    rows = [[what, cost] for what, cost in costs.items()]
    report("Costs", Table(["what", "found"], rows), out, text_columns=2)


if __name__ == "__main__":
    typer.run(main)
