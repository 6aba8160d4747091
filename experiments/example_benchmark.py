"""Benchmark a list of agents as the Renegade, each against the same baseline on the same deals. Copy and change it.

python -m experiments.example_benchmark [AGENT ...]
"""

import sys

import polars as pl

import experiments

AGENTS = ["heuristic:balancer", "heuristic:loyalist", "heuristic:raider", "heuristic:lurker", "random"]


def main(agents: list[str], games: int = 10_000) -> None:
    results = pl.concat(
        experiments.compare("bang", agent, "heuristic", role="renegade", players=5, games=games, seed=1)
        for agent in agents
    )
    # Each interval is for one comparison. If you pick the best of many, measure it again on another seed.
    columns = ["first", "first_rate", "difference", "low", "high", "games", "truncation_rate"]
    with pl.Config(tbl_rows=-1, fmt_str_lengths=80, float_precision=3):
        print(results.sort("difference", descending=True).select(columns))


if __name__ == "__main__":
    main(sys.argv[1:] or AGENTS)
