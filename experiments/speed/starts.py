"""The time from starting Python to the first result. A cold start compiles the kernels, and a warm one loads them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from experiments.speed.rows import Subject

CACHE_VARIABLE = "RENEGADE_CACHE_DIR"

_FIRST_STEP = """
import {package}
env = {package}.env(**{options})
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
_SMALL_MATCH = """
import experiments
experiments.match({game!r}, games=10, **{options})
"""


def start_programs(subject: Subject) -> dict[str, str]:
    """The source of each timed program: an environment's first step, and a small match between heuristics."""
    return {
        "env": _FIRST_STEP.format(package=subject.package, options=subject.options),
        "match": _SMALL_MATCH.format(game=subject.game, options=subject.options),
    }


def seconds_to_run(program: str, environment: Mapping[str, str], folder: Path | None = None) -> float:
    """Time a program in a new interpreter.

    Args:
        program: Python source.
        environment: All the environment variables of the new process.
        folder: Its working directory, if that is not the current one.
    """
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def start_times(subject: Subject) -> dict[str, float]:
    """The seconds that each program takes with an empty cache, and then with the cache that it has filled."""
    seconds = {}
    for name, program in start_programs(subject).items():
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {CACHE_VARIABLE: cache}
            seconds[f"cold start, {name}"] = seconds_to_run(program, environment)
            seconds[f"warm start, {name}"] = seconds_to_run(program, environment)
    return seconds
