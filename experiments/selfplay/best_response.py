"""Best response: how much a learner can gain at a table of one frozen agent."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from agents.extras import require
from agents.games import game_to_resume, rules_of
from agents.names import agent_spec, make_agent
from agents.network.files import read_policy
from agents.network.hashes import has_hash
from agents.own_networks import own_network
from agents.restricting import restrict
from experiments.evaluation.comparisons import compare
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import PathLike
from experiments.frame_files import has_columns, write_frame
from experiments.selfplay.settings import MLP, Settings, without_aliases
from experiments.settings_files import announce_code, read_settings
from experiments.training.runs import RunFolder
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.outputs import Kind, check_kind

# The budgets and the recipe are part of the benchmark's suites, so they must not follow the trainer's defaults.
STEPS = {"bang": 5_000_000, "million": 1_500_000}
RECIPE: Json = {
    "encoder": "flat",
    "reward": "win",
    "allow": None,
    "imitation_steps": 600_000,
    "imitation_rate": 0.012,
    "hidden_critic": True,
    "role_weight": 0.5,
    "games_at_once": 512,
    "minibatch": 1024,
    "epochs": 1,
    "learning_rate": 3e-3,
    "entropy": 0.03,
    "gae_lambda": 0.7,
    "value_lambda": 0.9,
    "clip": 0.2,
    "value_weight": 1.0,
    "seat_width": 48,
    "width": 144,
    "sequence_length": 16,
    "checkpoints": 10,
    "evaluation_games": 0,
    "mixing": 0.0,
    "final_entropy": 0.0,
    "averaging": 0.0,
    "anchor": 0.0,
    "weight_decay": 0.0,
    "exploiter_rate": 0.0,
    "exploiter_alone": False,
}
# From an agent's own weights, gentle steps gain as much in BANG! and spoil less. Millions needs bold ones.
_FROM_OWN_WEIGHTS: dict[str, Json] = {"bang": {"learning_rate": 4e-4, "entropy": 0.01}}
_NETWORK = ("seat_width", "width")
_CLOCKS_SLACK = 2  # seconds
_GAINS = "gains.parquet"
_OF_GAINS = Kind("an exploiter's gains", lambda path: has_columns(path, "first_rate", "second_rate"))


def exploit(
    game: str,
    agent: Any,
    out: PathLike,
    *,
    role: str | int | None = None,
    steps: int | None = None,
    games: int = 10_000,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    average: bool = False,
    way_to_go_on: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Train against `agent`, and give `compare`'s rows for the learner minus the agent, at the agent's own table.

    steps: by default the benchmark's budget for the game.
    settings: changes to the benchmark's recipe. A start, a network or an encoder replaces a learned agent's own.

    The deals are not those of training. A run that was stopped in `out` goes on.
    """
    folder = RunFolder(Path(out))
    game = game_to_resume(game, folder.env_id())
    rules = rules_of(game, **options)
    plan = Plan(rules, agent, None, games, seed)  # a mistake is an error now, and not after the training
    check_kind(folder.path / _GAINS, _OF_GAINS)
    changes = without_aliases(settings or {})
    recipe = _as_begun(folder, agent, rules) if folder.checkpoint.exists() else _recipe(agent, rules, changes)
    own = {"game": game, "options": options | {"players": rules.players}, "opponents": agent, "role": role}
    chosen = Settings.read(recipe | {"seed": seed} | ({} if steps is None else {"steps": steps}) | changes | own)
    require("train", "Exploiting an agent")
    from experiments.selfplay.trainer import train
    from experiments.selfplay.transfer import with_architecture

    chosen = with_architecture(chosen)
    policy: Any = train(
        chosen,
        folder.path,
        resume=folder.checkpoint.exists(),
        progress=progress,
        way_to_go_on=way_to_go_on or f"the same command and --out {folder.path}",
        made_for=plan.settings()["agents_hash"],
    )
    if isinstance(chosen.network, str):
        policy = policy if chosen.network == MLP else f"{chosen.network}@{policy}"
    elif chosen.network is not None:
        policy = own_network(chosen.network, policy, encoder=chosen.encoder)
    if chosen.allow is not None:
        policy = restrict(policy, chosen.allow)
    more: Json = {"games": games, "seed": seed, "workers": chosen.workers or 1, "average": average, **options}
    rows = compare(game, policy, agent, role=role, table=agent, progress=progress, **more)
    rows = rows.with_columns(first=pl.lit("exploiter"))
    write_frame(folder.path / _GAINS, rows)
    return rows


def is_learned(agent: Any, rules: Ruleset) -> bool:
    """Whether it has weights that the trainer can take up."""
    return agent_spec(agent, rules).policy is not None


def _recipe(agent: Any, rules: Ruleset, changes: Json) -> Json:
    recipe = RECIPE | {"steps": STEPS.get(rules.name, STEPS["bang"])}
    if changes.keys() & {"start_from", "network", "encoder", *_NETWORK} or not is_learned(agent, rules):
        return recipe
    own = {"start_from": agent, "imitation_steps": 0} | _FROM_OWN_WEIGHTS.get(rules.name, {})
    if make_agent(agent, rules).name.startswith("oracle:"):
        own["encoder"] = "oracle"
    return {name: value for name, value in recipe.items() if name not in _NETWORK} | own


def _as_begun(folder: RunFolder, agent: Any, rules: Ruleset) -> Json:
    """A stored run keeps its recipe, as long as its opponent is the same."""
    spec = agent_spec(agent, rules)
    if spec.is_object:
        raise ValueError(
            f"{folder.path} holds a run already, and an agent that is an object may have changed since. "
            "Choose another folder."
        )
    notes = read_policy(folder.checkpoint, rules)[1]
    if "opponents_files" in notes and "made_for" not in notes and not (folder.path / _GAINS).exists():
        raise ValueError(f"{folder.path} holds a training run, and not an exploiter. Choose another folder.")
    then = json.loads(notes.get("opponents_files", "{}"))
    for file in spec.user_files:
        is_newer = file.stat().st_mtime > folder.checkpoint.stat().st_mtime + _CLOCKS_SLACK
        if not has_hash(file, then[str(file)]) if str(file) in then else is_newer:  # the first release kept no hash
            raise ValueError(f"{file} has changed since {folder.path} was trained against it. Choose another folder.")
    announce_code(folder.settings)
    return read_settings(folder.settings)
