"""What each part of the recipe is worth: `python -m experiments.selfplay.ablation FOLDER`.

It trains 5-player BANG! without each part in turn. Runs that the folder already holds are not repeated.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from experiments.evaluation.comparisons import compare
from experiments.evaluation.summary import print_table
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train

STEPS, SEEDS, GAMES, DEALS = 3_200_000, (0, 1, 2), 2500, 200
VARIANTS: dict[str, dict[str, Any]] = {
    "all": {},
    "no-imitation": {"imitation_steps": 0},
    "no-critic": {"hidden_critic": False},
    "no-role-head": {"role_weight": 0},
    "no-mix": {"opponents": "self", "final_entropy": 0.003, "averaging": 0.03},
}


def points_over_heuristic(game: str, agent: Path | str, games: int, seed: int, role: str | None = None) -> float:
    """Points of win rate at its 5-player table: in one role, or on average over the roles."""
    rows = compare(game, agent, "heuristic", players=5, games=games, seed=seed, role=role, average=role is None)
    return 100 * float(rows["difference"][-1])


def gain(policy: Path, games: int) -> float:
    return points_over_heuristic("bang", policy, games, DEALS)


def gain_rows(heading: str, gains: Mapping[str, Sequence[float]]) -> tuple[list[str], list[list[str]]]:
    """Headings and rows: each way's gains by seed, and how far it is ahead of the first way."""
    (first, usual), rows = next(iter(gains.items())), []
    for name, own in gains.items():
        low, high = stats.ttest_ind(own, usual).confidence_interval()
        change = f"{np.mean(own) - np.mean(usual):+.1f} ({low:+.1f} to {high:+.1f})"
        rows.append([name, ", ".join(f"{each:+.1f}" for each in own), "" if name == first else change])
    return [heading, "gain of each seed", f"minus {first}, with its 95% interval"], rows


def main(folder: Path, steps: int = STEPS, games: int = GAMES) -> None:
    gains = {}
    for name, changes in VARIANTS.items():
        runs = [
            Settings("bang", {"players": 5}, steps=steps, seed=seed, evaluation_games=0, **changes) for seed in SEEDS
        ]
        gains[name] = [gain(train(run, folder / name / f"seed-{run.seed}", resume=True), games) for run in runs]
    title = f"Points over the heuristic after {steps:,} steps, on {games:,} deals a role"
    print_table(title, *gain_rows("recipe", gains), 1, folder / "table.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
