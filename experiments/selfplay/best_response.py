"""Best response: how much a learner can gain at a table of one frozen agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from agents.caveats import OutsideTrainingWarning, ignoring
from agents.extras import require
from agents.games import game_to_resume, rules_of
from agents.names import ORACLE_PREFIX, agent_spec, make_agent
from agents.network.files import read_policy
from agents.network.hashes import has_hash
from agents.own_networks import own_network
from agents.restricting import restrict
from experiments.evaluation.comparisons import compare, pairings_of
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import PathLike
from experiments.frame_files import has_columns, have_same_rows, scan_frame, write_frame
from experiments.selfplay.settings import MLP, Settings, without_aliases
from experiments.selfplay.transfer import with_architecture
from experiments.settings_files import announce_code
from experiments.training.notes import RunNotes
from experiments.training.runs import RunFolder
from tabletop.core.ruleset import Json, Ruleset
from tabletop.envs.aec import FlawedVersionWarning
from tabletop.inputs.outputs import Kind, check_kind
from tabletop.play.places import PlaceChoice
from tabletop.registry import spec_of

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
    "seats": {},
    "mixing": 0.0,
    "final_entropy": 0.0,
    "averaging": 0.0,
    "anchor": 0.0,
    "weight_decay": 0.0,
    "exploiter_rate": 0.0,
    "exploiter_alone": False,
    "objective": "own",
    "greedy": False,
}
# From an agent's own weights, small steps gain as much in BANG! and undo less. Millions needs the large ones.
_WARM_START_CHANGES: dict[str, Json] = {"bang": {"learning_rate": 4e-4, "entropy": 0.01}}
_WIDTHS = ("seat_width", "width")
_SETTINGS_THAT_CHOOSE_A_START = ("start_from", "network", "encoder", *_WIDTHS)
_MTIME_TOLERANCE = 2  # seconds
_GAINS_FILE = "gains.parquet"
_GAINS_KIND = Kind(
    "an exploiter's gains",
    lambda path: has_columns(path, "first_rate", "second_rate"),
    lambda old, new: have_same_rows(scan_frame(old), scan_frame(new)),
)


def exploit(
    game: str,
    agent: Any,
    out: PathLike,
    *,
    role: PlaceChoice | None = None,
    steps: int | None = None,
    games: int = 10_000,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    average: bool = False,
    resume_hint: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Train a best response to a table of one agent, and measure how much more it wins there than the agent does.

    The gain is a lower bound on the agent's exploitability. A run that was stopped in `out` is resumed.

    Args:
        game: The game's name, or an environment id.
        agent: The frozen agent in every other seat.
        out: The run's folder. The result is stored there too, as `gains.parquet`.
        role: The learner's role, side or seat. By default it learns, and is measured in, each of them.
        steps: The number of decisions to train on. By default it is the recipe's budget for the game.
        games: The number of deals on which the gain is measured. They are not those of training.
        seed: The seed of the training and of those deals.
        settings: Changes to the recipe, which is the benchmark's with any `exploit_settings` of the game's spec. By
            default the learner starts from a learned agent's own weights; giving `start_from`, a network, an encoder
            or a width replaces that start.
        progress: Whether to show progress bars.
        average: Whether to add a row with the mean over roles, or in Millions over seats.
        resume_hint: What a stopped run tells the user to resume it with.
        **options: The game's own options, such as `players`.

    Returns:
        The rows of `compare`, with the learner as the first agent and `agent` as the second.

    Example:
        >>> experiments.exploit("bang", "pretrained", "runs/exploit", role="sheriff", players=5)
    """
    folder = RunFolder(Path(out))
    game = game_to_resume(game, folder.env_id())
    rules = rules_of(game, **options)
    # Mistakes in the measurement are reported now, and not after the training.
    plan = Plan(rules, agent, None, games, seed)
    check_kind(folder.path / _GAINS_FILE, _GAINS_KIND)

    changes = without_aliases(settings or {})
    resume = folder.checkpoint.exists()
    values = _stored_recipe(folder, agent, rules) if resume else _recipe(agent, rules, changes)
    values["seed"] = seed
    if steps is not None:
        values["steps"] = steps
    values |= changes
    values |= {"game": game, "options": options | {"players": rules.players}, "opponents": agent, "role": role}
    run_settings = with_architecture(Settings.read(values), folder.checkpoint)
    with_partners = Plan(rules, agent, run_settings.seats, games, seed)
    pairings_of(with_partners, agent, agent, role, average)  # raises now if a fixed partner has a measured role

    require("train", "Exploiting an agent")
    from experiments.selfplay.trainer import train  # imports torch

    policy = train(
        run_settings,
        folder.path,
        resume=resume,
        progress=progress,
        resume_hint=resume_hint or f"the same command and --out {folder.path}",
        made_for=plan.settings()["agents_hash"],
    )
    with ignoring(FlawedVersionWarning, OutsideTrainingWarning):  # the training has given them
        rows = compare(
            game,
            _trained_agent(policy, run_settings),
            agent,
            role=role,
            table=agent,
            seats=run_settings.seats,
            games=games,
            seed=seed,
            workers=run_settings.workers or 1,
            average=average,
            progress=progress,
            **options,
        )
    rows = rows.with_columns(first=pl.lit("exploiter"))
    write_frame(folder.path / _GAINS_FILE, rows, kind=_GAINS_KIND)
    return rows


def _recipe(agent: Any, rules: Ruleset, changes: Json) -> Json:
    """The settings of a new run, before the user's changes: the usual ones, with those of the game's spec."""
    games_own = without_aliases(spec_of(rules).exploit_settings)
    return _usual_recipe(agent, rules, games_own | changes) | games_own


def _usual_recipe(agent: Any, rules: Ruleset, changes: Json) -> Json:
    """The benchmark's recipe. It starts from a learned agent's own weights, unless the changes choose another start."""
    recipe = RECIPE | {"steps": STEPS.get(rules.name, STEPS["bang"])}
    has_chosen_start = any(name in changes for name in _SETTINGS_THAT_CHOOSE_A_START)
    if has_chosen_start or agent_spec(agent, rules).policy is None:
        return recipe

    # Start from the agent's own weights, which bring their widths.
    for name in _WIDTHS:
        del recipe[name]
    recipe |= {"start_from": agent, "imitation_steps": 0}
    recipe |= _WARM_START_CHANGES.get(rules.name, {})
    if make_agent(agent, rules).name.startswith(ORACLE_PREFIX):
        recipe["encoder"] = "oracle"
    return recipe


def _stored_recipe(folder: RunFolder, agent: Any, rules: Ruleset) -> Json:
    """The settings with which a stored run began. It is an error unless that is a best response to this agent."""
    spec = agent_spec(agent, rules)
    if spec.is_object:
        raise ValueError(
            f"{folder.path} holds a run already, and an agent that is an object may have changed since. "
            "Choose another folder."
        )
    notes = RunNotes.of_checkpoint(folder.checkpoint, read_policy(folder.checkpoint, rules))
    if notes.made_for is None and not (folder.path / _GAINS_FILE).exists():
        raise ValueError(f"{folder.path} holds a training run, and not an exploiter. Choose another folder.")
    for file in spec.user_files:
        if _has_changed(file, notes, folder.checkpoint):
            raise ValueError(f"{file} has changed since {folder.path} was trained against it. Choose another folder.")
    announce_code(folder.settings_files()[0])
    return folder.stored_settings()


def _has_changed(file: Path, notes: RunNotes, checkpoint: Path) -> bool:
    """Whether an opponent's file has changed: by its hash, or by its age if the run has no hash of it."""
    stored_hash = notes.files.get(str(file))
    if stored_hash is not None:
        return not has_hash(file, stored_hash)
    return file.stat().st_mtime > checkpoint.stat().st_mtime + _MTIME_TOLERANCE


def _trained_agent(policy: Path, settings: Settings) -> Any:
    """A run's policy as an agent that a match accepts, under the run's action constraint."""
    agent: Any
    if settings.network is None or settings.network == MLP:
        agent = policy
    elif isinstance(settings.network, str):
        agent = f"{settings.network}@{policy}"
    else:
        agent = own_network(settings.network, policy, encoder=settings.encoder)
    return agent if settings.allow is None else restrict(agent, settings.allow)
