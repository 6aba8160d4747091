"""Best response: how much a fresh learner can gain at a table of one frozen agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from agents.extras import require
from agents.games import continued, rules_of
from agents.names import is_in_memory
from agents.own_networks import own_network
from experiments.evaluation.comparisons import compare
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import PathLike
from experiments.selfplay.settings import Settings, without_aliases
from experiments.training.runs import RunFolder
from tabletop.inputs.files import replacing


def exploit(
    game: str,
    agent: Any,
    out: PathLike,
    *,
    role: str | int | None = None,
    steps: int = Settings.steps,
    games: int = 10_000,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Train against `agent`, and give `compare`'s rows for the learner minus the agent, at the agent's own table.

    The deals are not those of training. A run that was stopped in `out` goes on.
    """
    folder = RunFolder(Path(out))
    game = continued(game, folder.env_id())
    rules = rules_of(game, **options)
    Plan(rules, agent, None, games, seed)  # a mistake is an error now, and not after the training
    own = {"game": game, "options": options | {"players": rules.players}, "opponents": agent, "role": role}
    chosen = Settings.read(
        {"steps": steps, "seed": seed, "evaluation_games": 0} | without_aliases(settings or {}) | own
    )
    require("train", "Exploiting an agent")
    from experiments.selfplay.trainer import train

    if is_in_memory(agent) and folder.checkpoint.exists():
        raise ValueError(
            f"{out} holds a run already, and an agent that is an object may have changed since. Choose another folder."
        )
    policy: Any = train(chosen, folder.path, resume=True, progress=progress)
    if isinstance(chosen.network, str):
        policy = f"{chosen.network}@{policy}"
    elif chosen.network is not None:
        policy = own_network(chosen.network, policy, encoder=chosen.encoder)
    rows = compare(game, policy, agent, role=role, table=agent, games=games, seed=seed, progress=progress, **options)
    rows = rows.with_columns(first=pl.lit("exploiter"))
    with replacing(folder.path / "gains.parquet") as scratch:
        rows.write_parquet(scratch)
    return rows
