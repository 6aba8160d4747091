"""What traces, bans, positions and slow models cost: `python -m tools.questions [--out FILE]`"""

import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer

import agents
from experiments.datasets.tracing import trace
from experiments.evaluation.matches import match
from experiments.evaluation.summary import print_table

_ROUNDS = 5
_CALL = 0.05  # seconds
_DUEL = {"role_counts": {"sheriff": 1, "renegade": 1}}
_POSITION = {"options": _DUEL, "players": [{"role": "sheriff", "hand": ["bang", "beer"]}, {"role": "renegade"}]}


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _ratio(work: Callable[[], object], usual: Callable[[], object]) -> float:
    """Of their times: the median of interleaved runs, after one that compiles."""
    ratios = [_seconds(work) / _seconds(usual) for _ in range(1 + _ROUNDS)]
    return statistics.median(ratios[1:])


def times_as_long(work: Callable[[], object], usual: Callable[[], object]) -> str:
    return f"{_ratio(work, usual):.2f} times as long"


def spares_the_sheriff(turns: agents.Turns) -> Any:
    sheriff = turns.features["role"][:, :, 0].argmax(1)
    return (turns.actions.card != "bang") | (turns.actions.place != sheriff[:, None])


def cost_of_a_ban(name: str, games: int) -> str:
    """The ban also makes the games longer, which is no loss of speed."""
    bound, free = (
        partial(match, "bang", table=agent, games=games) for agent in (agents.restrict(name, spares_the_sheriff), name)
    )
    ratio, longer = _ratio(bound, free), int(bound()["decisions"].sum()) / int(free()["decisions"].sum())
    return f"{ratio / longer:.2f} times as long a decision, and {ratio:.2f} a game"


def _peak_of_a_trace(games: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        trace("bang", games=games, beliefs="heuristic", out=folder)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def peak_megabytes(games: int) -> str:
    """A spawned process would report its parent's peak, so this one is forked from a small server."""
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return f"{pool.apply(_peak_of_a_trace, (games,)):,} MB"


class _Idle:
    """It never attacks, and notes when it was asked."""

    def __init__(self) -> None:
        self.asked_at: list[float] = []

    def act(self, turn: agents.Turn) -> str:
        self.asked_at.append(time.perf_counter())
        return next((move for move in turn.legal_moves if move.verb in ("end", "pass")), turn.legal_moves[0])


def late_and_early() -> str:
    match("bang", table=(bot := _Idle()), games=1, max_turns=20_000, simplified=True)
    early, *_, late = (1e6 * each.mean() for each in np.array_split(np.diff(bot.asked_at)[500:], 20))
    return f"{early:.0f} and {late:.0f} \N{MICRO SIGN}s"


class _Sleeper:
    def __init__(self, budget: float = np.inf) -> None:
        self.calls, self._budget = list[float](), budget

    def __call__(self, prompt: str) -> str:
        if len(self.calls) >= self._budget:
            raise ConnectionError
        self.calls.append(time.perf_counter())
        time.sleep(_CALL)
        return "Move: 2"


def _asked(model: _Sleeper, games: int, **more: Any) -> Any:
    return match("million", seats={0: agents.TextAgent(model, name="sleeper")}, games=games, **more)


def calls_a_second(games: int, concurrency: int) -> float:
    seconds = _seconds(partial(_asked, model := _Sleeper(), games, concurrency=concurrency))
    return len(model.calls) / seconds


def after_an_outage() -> str:
    unbroken = _asked(whole := _Sleeper(), 64, concurrency=8)
    with tempfile.TemporaryDirectory() as folder:
        play = partial(_asked, games=64, concurrency=8, out=Path(folder, "rows.parquet"))
        try:
            play(_Sleeper(0.75 * len(whole.calls)))
        except ConnectionError:
            rows = play(rest := _Sleeper())
    verdict = "the same" if rows.equals(unbroken) else "OTHER"
    return f"{len(rest.calls) / len(whole.calls):.0%} of the calls, {verdict} rows"


def main(out: Path | None = None) -> None:
    rows = []
    for game in ("bang", "million"):
        for name, games, beliefs in (("heuristic", 8000, None), ("expert", 1000, "expert")):
            usual, traced = partial(match, game, table=name, games=games), partial(trace, game, table=name, games=games)
            what = f"a trace of {name} in {game}{', with its beliefs' * bool(beliefs)}, against the match"
            rows.append((what, times_as_long(partial(traced, beliefs=beliefs), usual)))
    rows += [
        (f"peak memory of a trace of {games:,} games with out=", peak_megabytes(games)) for games in (10_000, 100_000)
    ]
    rows += [(f"{name} with a ban in every seat", cost_of_a_ban(name, 2000)) for name in ("expert", "pretrained")]
    duels = partial(match, "bang", games=40_000)
    rows.append(
        (
            "duels from a position, against dealt ones",
            times_as_long(partial(duels, positions=_POSITION), partial(duels, **_DUEL)),
        )
    )
    rows.append(("a Python bot's decision, early and late in 20,000 turns", late_and_early()))
    calls_a_second(1, 1)
    one, many = calls_a_second(8, 1), calls_a_second(64, 32)
    rows.append(("calls a second at concurrency 1 and 32", f"{one:.0f} and {many:.0f}: {many / one:.0f} times"))
    rows.append(("going on after an outage at 3/4 of 64 games", after_an_outage()))
    print_table("Costs", ["what", "found"], rows, 2, out)


if __name__ == "__main__":
    typer.run(main)
