"""A best response to a table of one frozen agent: its recipe, its training and its gain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from agents.caveats import OutsideTrainingWarning, ignoring
from agents.extras import require
from agents.games import rules_of
from agents.names import ORACLE_PREFIX, agent_spec, make_agent
from agents.network.files import read_policy
from agents.network.hashes import has_hash
from agents.own_networks import own_network
from agents.restricting import restrict
from experiments.evaluation.comparisons import compare, pairings_of
from experiments.evaluation.plans import Plan
from experiments.selfplay.settings import MLP, Settings, without_aliases
from experiments.selfplay.transfer import with_architecture
from experiments.settings_files import announce_code
from experiments.training.notes import RunNotes
from experiments.training.runs import RunFolder
from tabletop.core.ruleset import Json, Ruleset
from tabletop.envs.aec import FlawedVersionWarning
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
    "greedy": False,
    "action_prior": {},
}
# From an agent's own weights, small steps gain as much in BANG! and undo less. Millions needs the large ones.
WARM_START_CHANGES: dict[str, Json] = {"bang": {"learning_rate": 4e-4, "entropy": 0.01}}
_WIDTHS = ("seat_width", "width")
SETTINGS_THAT_CHOOSE_A_START = ("start_from", "network", "encoder", *_WIDTHS)
_MTIME_TOLERANCE = 2  # seconds
GAINS_FILE = "gains.parquet"


@dataclass
class Target:
    """A table of one frozen agent, and how gains against it are measured. `exploit` explains the fields."""

    game: str
    options: Json
    agent: Any
    role: PlaceChoice | None
    games: int
    seed: int
    average: bool
    progress: bool
    resume_hint: str

    def __post_init__(self) -> None:
        self.rules = rules_of(self.game, **self.options)
        # Mistakes in the measurement are reported now, and not after the training.
        self._plan = Plan(self.rules, self.agent, None, self.games, self.seed)

    def has_several_places(self) -> bool:
        """Whether the gain is measured in several roles or seats."""
        return len(pairings_of(self._plan, self.agent, self.agent, self.role, False)) > 1

    def train(self, path: Path, steps: int | None, changes: Json) -> tuple[Any, Settings]:
        """Train a best response in a folder, or resume it. Return it as an agent, with its run's settings."""
        folder = RunFolder(path)
        resume = folder.checkpoint.exists()
        values = _stored_recipe(folder, self.agent, self.rules) if resume else _recipe(self.agent, self.rules, changes)
        values["seed"] = self.seed
        if steps is not None:
            values["steps"] = steps
        values |= changes
        values |= {
            "game": self.game,
            "options": self.options | {"players": self.rules.players},
            "opponents": self.agent,
            "role": self.role,
        }
        settings = with_architecture(Settings.read(values), folder.checkpoint)
        with_partners = Plan(self.rules, self.agent, settings.seats, self.games, self.seed)
        # This raises now if a fixed partner has a measured role.
        pairings_of(with_partners, self.agent, self.agent, self.role, self.average)

        require("train", "Exploiting an agent")
        from experiments.selfplay.trainer import train  # imports torch

        policy = train(
            settings,
            folder.path,
            resume=resume,
            progress=self.progress,
            resume_hint=self.resume_hint,
            made_for=self._plan.settings()["agents_hash"],
        )
        return _trained_agent(policy, settings), settings

    def gains(self, attacker: Any, settings: Settings, games: int, seed: int, average: bool) -> pl.DataFrame:
        """Compare an attacker with the agent at the agent's table, with the partners and workers of a run."""
        with ignoring(FlawedVersionWarning, OutsideTrainingWarning):  # the training has given them
            rows = compare(
                self.game,
                attacker,
                self.agent,
                role=self.role,
                table=self.agent,
                seats=settings.seats,
                games=games,
                seed=seed,
                workers=settings.workers or 1,
                average=average,
                progress=self.progress,
                **self.options,
            )
        return rows.with_columns(first=pl.lit("exploiter"))


def _recipe(agent: Any, rules: Ruleset, changes: Json) -> Json:
    """The settings of a new run, before the user's changes: the usual ones, with those of the game's spec."""
    games_own = without_aliases(spec_of(rules).exploit_settings)
    return _usual_recipe(agent, rules, games_own | changes) | games_own


def _usual_recipe(agent: Any, rules: Ruleset, changes: Json) -> Json:
    """The benchmark's recipe. It starts from a learned agent's own weights, unless the changes choose another start."""
    recipe = RECIPE | {"steps": STEPS.get(rules.name, STEPS["bang"])}
    has_chosen_start = any(name in changes for name in SETTINGS_THAT_CHOOSE_A_START)
    if has_chosen_start or agent_spec(agent, rules).policy is None:
        return recipe

    # Start from the agent's own weights, which bring their widths.
    for name in _WIDTHS:
        del recipe[name]
    recipe |= {"start_from": agent, "imitation_steps": 0}
    recipe |= WARM_START_CHANGES.get(rules.name, {})
    if make_agent(agent, rules).name.startswith(ORACLE_PREFIX):
        recipe["encoder"] = "oracle"
    return recipe


def _stored_recipe(folder: RunFolder, agent: Any, rules: Ruleset) -> Json:
    """The settings with which a stored run began. It is an error unless that is a best response to this agent."""
    spec = agent_spec(agent, rules)
    if spec.is_object:
        raise ValueError(
            f"{folder.path} already holds a run. It cannot be resumed, because an agent that is given as an object "
            "may have changed since. Choose another folder."
        )
    notes = RunNotes.of_checkpoint(folder.checkpoint, read_policy(folder.checkpoint, rules))
    if notes.made_for is None and not (folder.path / GAINS_FILE).exists():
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
