"""One side of `against`: a script that reads the names of rows, and prints each one's rate.

It runs on any commit since version 0.1.0, so it uses that version's names alone.
"""

import runpy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from agents.games import rules_of
from experiments.speed import loops, suite

SECONDS = 0.3
STARTS = {
    "warm start, env": "import bang_env; e = bang_env.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())",
    "warm start, match": "import experiments; experiments.match('bang', games=10)",
}


def start(program: str) -> Callable[[], int]:
    return lambda: subprocess.run([sys.executable, "-c", program], check=True).returncode + 1


def main() -> None:
    bursts: dict[str, loops.Burst] = {name: start(program) for name, program in STARTS.items()}
    selfplay_loop = runpy.run_path(str(Path(__file__).with_name("selfplay.py")))["selfplay_loop"]  # ours, on each side
    for subject, (game, options) in suite.SUBJECTS.items():
        rules = rules_of(game, **options)
        own = suite._loops_of(rules)
        own |= {"pretrained match": loops.match_loop(rules, "pretrained", 256), "self-play": selfplay_loop(rules)}
        bursts |= {f"{subject}: {row}": burst for row, burst in own.items()}
    print("\t".join(bursts), flush=True)
    for line in sys.stdin:
        row = line.strip()
        print(suite.rate_of(bursts[row], SECONDS, one_core=", two " not in row), flush=True)


if __name__ == "__main__":
    main()
