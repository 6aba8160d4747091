"""The two measures of exploitability that a score may have."""

import dataclasses
import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from agents.names import agent_spec
from experiments.benchmark.scores import Score
from experiments.benchmark.suites import USUAL_SIZE, Suite
from experiments.frame_files import scan_frame
from experiments.selfplay import best_response, thorough
from experiments.selfplay.exploiting import TRIALS_FILE, exploit
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json
from tabletop.inputs.files import beside

_DEALS = 10  # that judge an attacker, for each deal of a scenario


class Attacks(NamedTuple):
    """Which of them to run."""

    single: bool = False
    thorough: bool = False


def with_attacks(
    scored: Score, attacks: Attacks, suite: Suite, agent: Any, file: Path | None, workers: int, progress: bool
) -> Score:
    """Add the attacks' gains, in points. Their runs are kept beside the score's file, where they can resume."""
    rules = suite.rules()
    spec = agent_spec(agent, rules)

    def gain(folder: Path, is_thorough: bool) -> tuple[pl.DataFrame, Json]:
        rows = exploit(
            suite.env_id,
            agent,
            folder,
            games=_DEALS * scored.results.shape[1],
            seed=suite.seed,
            settings={"workers": workers},
            average=True,
            thorough=is_thorough,
            resume_hint="the same command",
            progress=progress,
            players=USUAL_SIZE,
            **suite.options,
        )
        *by_role, mean = _in_points(rows, pl.first().alias("role"))
        del mean["role"]
        return rows, mean | {"players": USUAL_SIZE, "by_role": by_role}

    with tempfile.TemporaryDirectory() as scratch:
        runs = Path(scratch) if file is None or spec.is_object else beside(file.with_suffix(""), ".exploit")
        identity = digest(json.dumps([scored.agent, scored.agent_hash]).encode())
        if attacks.single:
            _, found = gain(runs / identity, is_thorough=False)
            found["steps"] = best_response.STEPS[rules.name]
            found["start"] = "imitation" if spec.policy is None else "own weights"
            scored = dataclasses.replace(scored, best_response=found)
        if attacks.thorough:
            folder = runs / f"{identity}-thorough"
            rows, found = gain(folder, is_thorough=True)
            found["version"] = thorough.VERSION
            found["steps"] = thorough.STEPS[rules.name]
            found["attacker"] = rows["attacker"][0]
            found["attackers"] = _in_points(scan_frame(folder / TRIALS_FILE).collect(), pl.col("attacker"))
            scored = dataclasses.replace(scored, exploitability=found)
    return scored


def _in_points(rows: pl.DataFrame, label: pl.Expr) -> list[Json]:
    gain = (pl.col("difference") * 100).alias("gain")
    return rows.select(label, gain, pl.col("low", "high") * 100, "games").to_dicts()
