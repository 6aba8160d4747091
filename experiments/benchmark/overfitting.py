"""Does the score catch overfitting? `python -m experiments.benchmark.overfitting FOLDER`

It trains classic BANG! against the heuristic alone and against a mix, for equal processor time. Stored runs are kept.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np
from scipy import stats

from experiments.benchmark.equal_time import trained_for
from experiments.benchmark.scoring import score
from experiments.evaluation.comparisons import compare
from experiments.evaluation.summary import print_table
from experiments.selfplay.settings import Settings
from tabletop.core.ruleset import Json

SECONDS, SEEDS, GAMES, DEALS = 480, (0, 1, 2), 5000, 300
_SHARED: Json = {"imitation_steps": 1_000_000, "minibatch": 2048, "evaluation_games": 0, "workers": 1}
ARMS = {
    "heuristic": {"heuristic": 1.0},
    "mix": {"self": 0.5, "past": 0.25, "heuristic": 0.15, "heuristic:naive": 0.05, "heuristic:raider": 0.05},
}


def main(folder: Path, seconds: float = SECONDS, games: int = GAMES) -> None:
    rows, figures = [], {}
    for arm, opponents in ARMS.items():
        usual = Settings("bang", table_sizes=(4, 5, 6, 7), opponents=opponents, **_SHARED)
        found = []
        for seed in SEEDS:
            run = folder / arm / f"seed-{seed}"
            spent = trained_for(seconds, dataclasses.replace(usual, seed=seed), run)
            gain = compare("bang", run, "heuristic", games=games, seed=DEALS, average=True)["difference"][-1]
            found.append([100 * gain, score("bang", run).score])
            costs = f"{spent.steps:,}", f"{spent.processor_seconds:.0f}"
            rows.append([arm, str(seed), *costs, f"{found[-1][0]:+.1f}", f"{found[-1][1]:.1f}"])
        figures[arm] = np.array(found)
    gaps = figures["heuristic"].mean(0) - figures["mix"].mean(0)
    lows, highs = stats.ttest_ind(figures["heuristic"], figures["mix"]).confidence_interval()
    cells = [f"{gap:+.1f} ({low:+.1f} to {high:+.1f})" for gap, low, high in zip(gaps, lows, highs, strict=True)]
    headings = ["trained against", "seed", "steps", "seconds", "gain at the heuristic's table", "score"]
    print_table(
        "Points, with a 95% interval across seeds",
        headings,
        [*rows, ["heuristic minus mix", "", "", "", *cells]],
        2,
        folder / "table.json",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
