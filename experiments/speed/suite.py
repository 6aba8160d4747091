"""Running every measurement of `renegade bench`. Importing this needs the `bench` extra."""

import os
import platform
import statistics
import sys
import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from experiments.speed import batched_peers, loops, peers, rows
from experiments.speed.loops import Burst
from experiments.speed.starts import start_times
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import whole_number
from tabletop.registry import spec_of
from tabletop.sim.game import Game

Loops: TypeAlias = dict[str, Burst]  # by the name of the row
Runs: TypeAlias = dict[str, list[float]]  # by the name of the row, its rate in each round

_REPORTED_PACKAGES = ("numba", "numpy", "pettingzoo", "open-spiel")
_OPTIONAL_PACKAGES = ("pgx", "jax", "envpool")


def run_suite(rounds: int = 21, seconds: float = 0.2, starts: bool = True) -> Json:
    """Measure every loop of every game and peer.

    Args:
        rounds: How many times each loop is measured.
        seconds: The least length of one measurement.
        starts: Whether to time cold and warm starts too, which takes minutes.

    Returns:
        What `renegade bench --json` prints. `runs[subject][row]` has each round's rate, and `rates` their medians.
    """
    whole_number("rounds", rounds, 1, 1000)
    if not 0 < seconds <= 3600:
        raise ValueError(f"seconds must be above 0 and at most 3600, not {seconds}.")

    rules_by_subject = {name: subject.rules() for name, subject in rows.SUBJECTS.items()}
    loops_by_subject = {rows.PEER: _peer_loops()}
    for name, rules in rules_by_subject.items():
        loops_by_subject[name] = loops_of(rules)
    runs_by_subject = _measure_interleaved(loops_by_subject, rounds, seconds)

    figures: Json = {
        "hardware": _hardware(),
        "versions": {package: version(package) for package in _reported_packages()},
        "rounds": rounds,
        "seconds": seconds,
        "rates": {name: _medians(runs) for name, runs in runs_by_subject.items()},
        "runs": runs_by_subject,
        "bytes": {name: state_bytes(rules) for name, rules in rules_by_subject.items()},
    }
    if starts:
        figures["starts"] = _measure_starts()
    return figures


def loops_of(rules: Ruleset) -> Loops:
    """Set up every timed loop of one game."""
    env = spec_of(rules).env(**rules.options)
    return {
        "AEC loop": loops.aec_loop(env),
        "batch": loops.batch_loop(rules),
        "compact batch": loops.batch_loop(rules, "uint8"),
        "playouts": loops.playout_loop(rules),
        rows.TWO_THREADS: loops.playout_loop(rules, threads=2),
        "heuristic match": loops.match_loop(rules, "heuristic", games=2000),
        "pretrained match": loops.match_loop(rules, "pretrained", games=256),
        "expert match": loops.match_loop(rules, "expert", games=256),
        rows.SEARCH: loops.search_loop(rules, games=20),
        "clone": loops.copy_loop(rules, Game.clone),
        "resample": loops.copy_loop(rules, lambda game: game.resample(0, 1)),
        "bot reading its moves": loops.bot_loop(rules, reads_view=False),
        "bot reading its view": loops.bot_loop(rules, reads_view=True),
        **loops.linear_model_loops(rules),
        **_training_loops(rules),
    }


def _training_loops(rules: Ruleset) -> Loops:
    if find_spec("sb3_contrib") is None:
        print("vec_env and self-play are left out: they need the 'train' extra.", file=sys.stderr)
        return {}
    from experiments.speed.selfplay import selfplay_loop  # imports torch

    return {
        "vec_env": loops.vec_env_loop(rules),
        "self-play": selfplay_loop(rules),
        rows.TWO_WORKERS: selfplay_loop(rules, workers=2),
    }


def _peer_loops() -> Loops:
    return {
        rows.HOLDEM: peers.holdem_aec(),
        rows.EIGHTS_ARRAYS: peers.crazy_eights_python(arrays=True),
        rows.EIGHTS_LISTS: peers.crazy_eights_python(arrays=False),
        rows.EIGHTS_CPP: peers.crazy_eights_cpp(),
        **batched_peer_loops(),
    }


def batched_peer_loops() -> Loops:
    """The loops of those optional peers that are installed."""
    found: Loops = {}
    for package, set_up in batched_peers.LOOPS.items():
        if find_spec(package) is None:
            print(f"{package} is left out, as it is not installed. To add it: pip install {package}", file=sys.stderr)
            continue
        found |= {peer.row: set_up(peer) for peer in rows.BATCHED_PEERS if peer.package == package}
    return found


def _reported_packages() -> list[str]:
    return [*_REPORTED_PACKAGES, *(package for package in _OPTIONAL_PACKAGES if find_spec(package) is not None)]


def state_bytes(rules: Ruleset) -> int:
    """The size of one game's state."""
    return rules.state_type.DTYPE.itemsize


def rate_of(burst: Burst, seconds: float, one_core: bool = True) -> float:
    """Repeat a burst, and return what it counts per second.

    Args:
        burst: The work.
        seconds: The least time to repeat it for.
        one_core: Whether to charge CPU time where that exceeds wall-clock time, so that extra threads are not free.
    """
    total = 0
    elapsed = 0.0
    while elapsed < seconds:
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        count = burst()
        wall_seconds = time.perf_counter() - wall_start
        cpu_seconds = time.process_time() - cpu_start
        elapsed += max(wall_seconds, cpu_seconds) if one_core else wall_seconds
        total += count() if callable(count) else count
    return total / elapsed


def _measure_interleaved(loops_by_subject: dict[str, Loops], rounds: int, seconds: float) -> dict[str, Runs]:
    """Each round runs every loop once, so that a busy spell on the machine slows all of them alike."""
    schedule = [(name, row, burst) for name, own in loops_by_subject.items() for row, burst in own.items()]
    runs: dict[str, Runs] = {name: {} for name in loops_by_subject}
    for name, row, burst in schedule:
        burst()  # compiles, and warms the caches
        runs[name][row] = []

    with progress_bar("Measuring", rounds * len(schedule)) as advance:
        for _ in range(rounds):
            for name, row, burst in schedule:
                rate = rate_of(burst, seconds, one_core=row not in rows.ON_TWO_CORES)
                runs[name][row].append(rate)
                advance(1)
    return runs


def _medians(runs: Runs) -> dict[str, float]:
    return {row: statistics.median(rates) for row, rates in runs.items()}


def _measure_starts() -> dict[str, dict[str, float]]:
    seconds = {}
    with progress_bar("Timing starts", len(rows.SUBJECTS)) as advance:
        for name, subject in rows.SUBJECTS.items():
            seconds[name] = start_times(subject)
            advance(1)
    return seconds


def _hardware() -> str:
    return f"{_cpu_model()}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def _cpu_model() -> str:
    cpu_info = Path("/proc/cpuinfo")  # on Linux, `platform.processor` does not give the model
    if cpu_info.exists():
        for line in cpu_info.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
