"""Policy-space response oracles (PSRO; Lanctot and others, 2017) in Millions of Dollars.

python examples/psro.py --out runs/psro

The population starts with the heuristic alone. Each iteration trains a best response to the population's mixture, adds
it to the population, and looks for the mixture that is an equilibrium among the members. It needs the `train` extra.
"""

from pathlib import Path

import numpy as np
import polars as pl
import typer

import agents
import experiments

GAME = "million"
META_STEPS = 12
META_STEP_SIZE = 4.0
EXPLORATION = 0.1  # the part of the seats that is spread evenly, so that every member is measured


def mixture_of(population: list[str], shares: np.ndarray):
    """An agent that draws a member of the population for each of its seats."""
    return agents.mixture(dict(zip(population, shares, strict=True)), name="population")


def payoffs(population: list[str], shares: np.ndarray, games: int, seed: int) -> np.ndarray:
    """Each member's win rate when the other seats are drawn from the mixture."""
    rows = experiments.match(GAME, table=mixture_of(population, shares), games=games, seed=seed)
    win_rates = dict(experiments.win_rates(rows, by="member").select("member", "win_rate").rows())
    fair_share = rows["win_share"].mean()  # for a member that was never drawn
    return np.array([win_rates.get(member, fair_share) for member in population])


def solve_meta_game(population: list[str], games: int, rng: np.random.Generator) -> np.ndarray:
    """Approximate a symmetric equilibrium by multiplicative weights, the discrete form of replicator dynamics.

    With five seats a full table of payoffs grows too fast, so each step plays the current mixture and measures them.
    """
    uniform = np.full(len(population), 1 / len(population))
    weights = uniform
    history = []
    for _ in range(META_STEPS):
        shares = (1 - EXPLORATION) * weights + EXPLORATION * uniform
        weights = weights * np.exp(META_STEP_SIZE * payoffs(population, shares, games, new_seed(rng)))
        weights /= weights.sum()
        history.append(weights)
    return np.mean(history[META_STEPS // 2 :], axis=0)  # the steps may circle an equilibrium, so take their mean


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def psro(
    out: Path = Path("runs/psro"),
    iterations: int = 6,
    steps: int = 1_000_000,
    games: int = 1000,
    meta_games: int = 1000,
    seed: int = 0,
) -> pl.DataFrame:
    """Run PSRO, and print what each best response gains over the mixture that it was trained against.

    Each trains for `steps` decisions, and is measured on `games` new deals in each seat.
    """
    rng = np.random.default_rng(seed)
    population = ["heuristic"]
    results = []
    for iteration in range(1, iterations + 1):
        shares = solve_meta_game(population, meta_games, rng)
        crowd = mixture_of(population, shares)
        run = out / f"response-{iteration}"
        gain = experiments.exploit(GAME, crowd, run, steps=steps, games=games, seed=new_seed(rng), average=True)
        population.append(str(run))  # a run's folder names its policy

        difference, low, high = gain.select("difference", "low", "high").row(-1)  # the mean over the seats
        print(f"{iteration}: shares {shares.round(2)}, gain {difference:+.1%} ({low:+.1%} to {high:+.1%})")
        results.append({"iteration": iteration, "gain": difference, "low": low, "high": high})
    return pl.DataFrame(results)


if __name__ == "__main__":
    typer.run(psro)
