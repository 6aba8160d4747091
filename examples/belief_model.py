"""Train a model of who holds which role in BANG!, score its calibration, and search with it. See docs/agents.md.

python examples/belief_model.py
"""

import numpy as np
import polars as pl
import torch
import typer
from torch import nn

import agents
import experiments

PLAYERS = 5
TABLE = "heuristic"  # the players whose roles the model learns to read
HIDDEN_ROLES = ["deputy", "outlaw", "renegade"]


class RoleModel:
    """Any object with a method `beliefs` can be given as `beliefs=`."""

    encoder = "memory"

    def __init__(self, inputs: int, roles: int) -> None:
        self.network = nn.Sequential(
            nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, PLAYERS * roles), nn.Unflatten(1, (PLAYERS, roles))
        )

    @torch.no_grad()
    def beliefs(self, turns: agents.Turns) -> torch.Tensor:
        """Probabilities `[row, place, role]`. Places count clockwise from the mover, who is at place 0."""
        return self.network(torch.from_numpy(turns.observations)).softmax(-1)


def train(games: int, epochs: int = 2) -> RoleModel:
    """Learn the true roles from what the mover saw."""
    data = experiments.collect("bang", players=PLAYERS, table=TABLE, games=games, encoder="memory", dtype="uint8")
    seat_at_place = (data.seats[:, None] + np.arange(PLAYERS)) % PLAYERS
    roles = torch.from_numpy(np.take_along_axis(data.roles, seat_at_place, axis=1)).long()

    torch.manual_seed(0)
    model = RoleModel(data.observations.shape[1], len(data.role_names))
    optimizer = torch.optim.AdamW(model.network.parameters(), lr=1e-3, weight_decay=0.1)
    for _ in range(epochs):
        for rows in torch.randperm(len(data)).split(512):
            logits = model.network(torch.from_numpy(data.observations[rows.numpy()] * data.scale))
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), roles[rows].flatten())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return model


def score(beliefs: RoleModel | str, games: int) -> str:
    """The Brier score and the expected calibration error about living players' hidden roles, in held-out games."""
    trace = experiments.trace("bang", players=PLAYERS, table=TABLE, games=games, seed=1, beliefs=beliefs)
    hidden = trace.beliefs.join(trace.decisions.select("game", "step", "lives"), on=["game", "step"]).filter(
        pl.col("lives").arr.get("target") > 0, pl.col("target_role") != "sheriff"
    )
    forecasts = hidden.unpivot(HIDDEN_ROLES, index=["game", "target_role"], variable_name="guess", value_name="prob")
    forecasts = forecasts.with_columns(error=pl.col("prob") - (pl.col("guess") == pl.col("target_role")))

    # Decisions of one game are not independent, so the interval is over games.
    by_game = forecasts.group_by("game").agg(brier=(pl.col("error") ** 2).mean() * len(HIDDEN_ROLES))
    briers = by_game["brier"].to_numpy()
    margin = 1.96 * briers.std(ddof=1) / np.sqrt(len(briers))
    by_tenth = forecasts.group_by((pl.col("prob") * 10).floor().clip(0, 9)).agg(pl.col("error").sum())
    calibration_error = by_tenth["error"].abs().sum() / len(forecasts)
    return f"Brier score {briers.mean():.3f} ± {margin:.3f}, calibration error {calibration_error:.3f}"


def main(training_games: int = 6000, scoring_games: int = 1000, deals: int = 500, budget: int = 1000) -> None:
    """Train the model, score it beside `expert`'s own beliefs, and compare the searches with each."""
    model = train(training_games)
    print(f"The model: {score(model, scoring_games)}")
    print(f"expert: {score('expert', scoring_games)}")

    with_model = agents.with_search("expert", beliefs=model, budget=budget)
    with_own = agents.with_search("expert", budget=budget)
    rows = experiments.compare(
        "bang", with_model, with_own, players=PLAYERS, table=TABLE, games=deals, seed=2, average=True
    )
    gain = rows.row(-1, named=True)  # the average over the roles
    print(f"Gain of search with the model: {gain['difference']:+.3f} ({gain['low']:+.3f} to {gain['high']:+.3f})")


if __name__ == "__main__":
    typer.run(main)
