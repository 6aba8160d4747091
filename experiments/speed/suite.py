"""Which loops are measured against which, and the report."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from agents.games import rules_of
from experiments.evaluation.summary import print_table
from experiments.speed import loops, peers
from experiments.speed.loops import Burst
from experiments.speed.selfplay import selfplay_loop
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import whole_number
from tabletop.registry import spec_of
from tabletop.sim.game import Game

SUBJECTS: dict[str, tuple[str, Json]] = {
    "BANG!": ("bang", {"players": 5}),
    "Walking Dead": ("bang", {"players": 5, "edition": "walking_dead", "expansion": True, "walkers": True}),
    "Millions": ("million", {"players": 5}),
}
HOLDEM, EIGHTS_CPP = "texas_holdem_v4, AEC", "crazy_eights, C++"
EIGHTS_ARRAYS, EIGHTS_LISTS = "crazy_eights, Python, arrays", "crazy_eights, Python, lists"
PAIRS = [
    ("AEC loop", HOLDEM),
    ("batch", EIGHTS_ARRAYS),
    ("batch", EIGHTS_LISTS),
    ("compact batch", EIGHTS_ARRAYS),
    ("playouts", EIGHTS_CPP),
    ("heuristic match", EIGHTS_CPP),
    ("pretrained match", EIGHTS_CPP),
    ("vec_env", HOLDEM),
    ("self-play", HOLDEM),
]
TWO_THREADS, TWO_WORKERS = "playouts, two threads", "self-play, two workers"
ON_TWO_CORES = {TWO_THREADS: "playouts", TWO_WORKERS: "self-play"}
COSTS = ("clone", "resample", "bot reading its moves", "bot reading its view")
OWN_MODEL = ("act(turn)", "batched", "policy file")
_PACKAGES = ("numba", "numpy", "pettingzoo", "open-spiel")
_PEER = "peer"
_TITLES = {
    "rates": "Decisions a second. The peers are other games.",
    "models": "Games a second with one linear model in every seat",
    "costs": "Costs",
}


def _loops_of(rules: Ruleset) -> dict[str, Burst]:
    env = spec_of(rules).env(**rules.options)
    bursts = {
        "AEC loop": loops.aec_loop(env),
        "batch": loops.batch_loop(rules),
        "compact batch": loops.batch_loop(rules, "uint8"),
        "playouts": loops.playout_loop(rules),
        TWO_THREADS: loops.playout_loop(rules, threads=2),
        "heuristic match": loops.match_loop(rules),
        "pretrained match": loops.match_loop(rules, "pretrained", 256),
        "clone": loops.copy_loop(rules, Game.clone),
        "resample": loops.copy_loop(rules, lambda game: game.resample(0, 1)),
        "bot reading its moves": loops.bot_loop(rules, loops.MovesBot),
        "bot reading its view": loops.bot_loop(rules, loops.ViewBot),
        **loops.linear_model_loops(rules),
    }
    if find_spec("sb3_contrib") is None:
        print("vec_env and self-play are left out: they need the 'train' extra.", file=sys.stderr)
        return bursts
    training = {"self-play": selfplay_loop(rules), TWO_WORKERS: selfplay_loop(rules, workers=2)}
    return bursts | {"vec_env": loops.vec_env_loop(rules)} | training


def rate_of(burst: Burst, seconds: float, one_core: bool = True) -> float:
    """Decisions a second. On one core, processor time counts if it is the longer, so that no helper thread is free."""
    decisions, elapsed = 0, 0.0
    while elapsed < seconds:
        wall, processor = time.perf_counter(), time.process_time()
        count = burst()
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        elapsed += max(wall, processor) if one_core else wall
        decisions += count() if callable(count) else count
    return decisions / elapsed


def start_times(rules: Ruleset) -> Json:
    """Seconds from starting Python to the first step of the env, and to the end of a small heuristic match."""
    programs = {
        "env": f"import {rules.name}_env as game; env = game.env(**{rules.options}); env.reset(seed=0); "
        "env.step(env.last()[0]['action_mask'].argmax())",
        "match": f"import experiments; experiments.match({rules.name!r}, games=10, **{rules.options})",
    }
    times = {}
    for name, program in programs.items():
        with tempfile.TemporaryDirectory() as empty:
            for cache in ("cold", "warm"):
                began, environment = time.perf_counter(), os.environ | {"RENEGADE_CACHE_DIR": empty}
                subprocess.run([sys.executable, "-c", program], env=environment, check=True, capture_output=True)
                times[f"{cache} start, {name}"] = time.perf_counter() - began
    return times


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.processor()
    )
    return f"{name}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def run_suite(rounds: int = 21, seconds: float = 0.2, starts: bool = True) -> Json:
    whole_number("rounds", rounds, 1, 1000)
    if not 0 < seconds <= 3600:
        raise ValueError(f"seconds must be above 0 and at most 3600, not {seconds}.")
    subjects = {name: rules_of(game, **options) for name, (game, options) in SUBJECTS.items()}
    bursts = {
        _PEER: {
            HOLDEM: peers.holdem_aec(),
            EIGHTS_ARRAYS: peers.crazy_eights_python(arrays=True),
            EIGHTS_LISTS: peers.crazy_eights_python(arrays=False),
            EIGHTS_CPP: peers.crazy_eights_cpp(),
        },
        **{name: _loops_of(rules) for name, rules in subjects.items()},
    }
    runs: dict[tuple[str, str], list[float]] = {(who, path): [] for who in bursts for path in bursts[who]}
    for who, path in runs:
        bursts[who][path]()  # compiles, and warms caches
    with progress_bar("Measuring", rounds * len(runs)) as advance:
        for _ in range(rounds):
            for (who, path), rates in runs.items():
                rates.append(rate_of(bursts[who][path], seconds, one_core=path not in ON_TWO_CORES))
                advance(1)
    figures: Json = {"hardware": _hardware(), "versions": {name: version(name) for name in _PACKAGES}}
    figures |= {"rounds": rounds, "seconds": seconds}
    figures["rates"] = {who: {path: statistics.median(runs[who, path]) for path in bursts[who]} for who in bursts}
    figures["runs"] = {who: {path: runs[who, path] for path in bursts[who]} for who in bursts}
    figures["bytes"] = {name: rules.state_type.DTYPE.itemsize for name, rules in subjects.items()}
    if starts:
        with progress_bar("Timing starts", len(subjects)) as advance:
            figures["starts"] = {}
            for name, rules in subjects.items():
                figures["starts"][name] = start_times(rules)
                advance(1)
    return figures


def print_results(figures: Json) -> None:
    versions = ", ".join(f"{name} {number}" for name, number in figures["versions"].items())
    print(f"{figures['hardware']}; {versions}")
    print(f"Medians of {figures['rounds']} interleaved runs of {figures['seconds']} s\n")
    for name, (headings, rows) in result_tables(figures).items():
        print_table(_TITLES[name], headings, rows, 2 if name == "rates" else 1)


def result_tables(figures: Json) -> dict[str, tuple[list[str], list[list[str]]]]:
    """The headings and rows of each."""
    rates, names = figures["rates"], list(SUBJECTS)

    def against(name: str, path: str, other: float) -> str:
        return f"{rates[name][path]:,.0f} ({rates[name][path] / other:.1f}x)"

    rows = [
        [path, peer, f"{rates[_PEER][peer]:,.0f}", *(against(name, path, rates[_PEER][peer]) for name in names)]
        for path, peer in PAIRS
        if path in rates[names[0]]
    ]
    rows += [
        [path, "one core", "", *(against(name, path, rates[name][alone]) for name in names)]
        for path, alone in ON_TWO_CORES.items()
        if path in rates[names[0]]
    ]
    tables = {"rates": (["path", "peer", "peer's rate", *names], rows)}

    rows = [[path, *(against(name, path, rates[name][OWN_MODEL[0]]) for name in names)] for path in OWN_MODEL]
    tables["models"] = ["as", *names], rows

    rows = [[f"{cost}, µs", *(f"{1e6 / rates[name][cost]:.1f}" for name in names)] for cost in COSTS]
    rows.append(["bytes a game", *(f"{figures['bytes'][name]:,}" for name in names)])
    for start in figures.get("starts", {}).get(names[0], ()):
        rows.append([f"{start}, s", *(f"{figures['starts'][name][start]:.1f}" for name in names)])
    return tables | {"costs": (["", *names], rows)}
