"""Benchmark a list of agents as the Renegade, each against the same baseline on the same deals. Copy and change it.

python -m experiments.example_benchmark [AGENT ...]
"""

import sys

import polars as pl

import experiments

AGENTS = ["heuristic:balancer", "heuristic:loyalist", "heuristic:raider", "heuristic:lurker", "random"]


def main(agents: list[str], games: int = 10_000) -> None:
    """Print each agent's gain in win rate over the heuristic, best first, with its 95% interval."""
    comparisons = []
    for agent in agents:
        comparison = experiments.compare("bang", agent, "heuristic", role="renegade", players=5, games=games, seed=1)
        comparisons.append(comparison)
    best_first = pl.concat(comparisons).sort("difference", descending=True)

    # Each interval is for one comparison. If you pick the best of many, measure it again on another seed.
    columns = ["first", "first_rate", "difference", "low", "high", "games", "truncation_rate"]
    with pl.Config(tbl_rows=-1, fmt_str_lengths=80, float_precision=3):  # show every row, and names in full
        print(best_first.select(columns))


if __name__ == "__main__":
    main(sys.argv[1:] or AGENTS)
