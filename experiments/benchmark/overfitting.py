"""Does the score catch overfitting? `python -m experiments.benchmark.overfitting FOLDER`

It trains classic BANG! against the heuristic alone and against a mix, for equal time. Stored runs are not repeated.
"""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np
from scipy import stats

from agents.network.files import read_policy
from experiments.benchmark.scoring import score
from experiments.evaluation.comparisons import compare
from experiments.evaluation.summary import print_table
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train

SECONDS, SEEDS, GAMES, DEALS = 180, (0, 1, 2), 5000, 300
ARMS = {
    "heuristic": {"heuristic": 1.0},
    "mix": {"self": 0.5, "past": 0.25, "heuristic": 0.15, "heuristic:naive": 0.05, "heuristic:raider": 0.05},
}
_TRIAL_STEPS = 2_000_000


def _progress(settings: Settings, folder: Path) -> tuple[int, float]:
    """Train, and give the steps and the seconds that it took."""
    progress = json.loads(read_policy(train(settings, folder, resume=True), settings.rules())[1]["progress"])
    return progress["steps"], progress["seconds"]


def main(folder: Path, seconds: float = SECONDS, trial: int = _TRIAL_STEPS, games: int = GAMES) -> None:
    rows, figures = [], {}
    for arm, opponents in ARMS.items():
        usual = Settings("bang", table_sizes=(4, 5, 6, 7), opponents=opponents, steps=trial, evaluation_games=0)
        for name in ("warm-up", "trial"):  # the first may compile. The second tells how many steps fill the time.
            steps, took = _progress(usual, folder / arm / name)
        found = []
        for seed in SEEDS:
            run = folder / arm / f"seed-{seed}"
            spent = _progress(dataclasses.replace(usual, seed=seed, steps=round(steps / took * seconds)), run)
            gain = compare("bang", run, "heuristic", games=games, seed=DEALS, average=True)["difference"][-1]
            found.append([100 * gain, score("bang", run).score])
            rows.append(
                [arm, str(seed), f"{spent[0]:,}", f"{spent[1]:.0f}", f"{found[-1][0]:+.1f}", f"{found[-1][1]:.1f}"]
            )
        figures[arm] = np.array(found)
    gaps = figures["heuristic"].mean(0) - figures["mix"].mean(0)
    lows, highs = stats.ttest_ind(figures["heuristic"], figures["mix"]).confidence_interval()
    cells = [f"{gap:+.1f} ({low:+.1f} to {high:+.1f})" for gap, low, high in zip(gaps, lows, highs, strict=True)]
    headings = ["trained against", "seed", "steps", "seconds", "gain at the heuristic's table", "score"]
    print_table(
        "Points, with a 95% interval across seeds", headings, [*rows, ["heuristic minus mix", "", "", "", *cells]], 2
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
