"""The settings of a run with Stable-Baselines3."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from agents.names import as_text
from experiments.settings_files import whole
from experiments.training.settings import SB3, Fraction, GameCount, MinibatchSize, StepCount, TrainingSettings
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import listed, plain
from tabletop.play.places import place_named
from tabletop.sim.encoders import make_encoder

_HISTORY_MLP = (64, 64)


def _layer_widths(what: str, value: object) -> tuple[int, ...]:
    check = whole(1, 2**14)
    return tuple(check(f"Each of {what}", width) for width in listed(what, value))


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    """What a MaskablePPO run does. `TrainingSettings` has the settings that are not listed here."""

    ALGO: ClassVar[str] = SB3
    ALIASES: ClassVar[Mapping[str, str]] = {
        "total_timesteps": "steps",
        "n_envs": "games_at_once",
        "num_envs": "games_at_once",
        "n_steps": "rollout",
        "batch_size": "minibatch",
        "n_epochs": "epochs",
        "lr": "learning_rate",
        "ent_coef": "entropy",
        "net_arch": "hidden",
    }
    MIN_IMITATION_STEPS: ClassVar[int] = 50_000  # a half-learned heuristic can be worse than `random`

    opponents: Any = "heuristic"
    """The agent in every other seat, or a mapping from "table", roles and seats to agents."""
    rollout: Annotated[int, whole(1, 2**16)] = 32
    """The number of steps in each parallel game between two updates."""
    hidden: Annotated[tuple[int, ...], _layer_widths] = ()
    """The widths of an MLP's hidden layers. Without any, the policy is self-play's built-in network."""

    # Shared settings with defaults of their own
    steps: StepCount = 2_000_000
    """The number of the learner's decisions to train on. It is rounded up to a whole rollout."""
    games_at_once: GameCount = 256
    """The number of parallel games."""
    minibatch: MinibatchSize = 512
    """The number of decisions in a minibatch."""
    learning_rate: Fraction = 5e-3
    """The initial learning rate. It is annealed linearly towards zero."""
    entropy: Fraction = 0.005
    """The coefficient of the entropy bonus."""
    checkpoints: Annotated[int, whole(0, 10_000)] = 0
    """The number of evenly spaced snapshots. Each is compared with the heuristic."""

    def __post_init__(self) -> None:
        """The opponents' names are checked later, when the trainer builds them."""
        super().__post_init__()
        if not isinstance(self.encoder, str):
            raise ValueError("A policy file cannot hold a custom encoder: train through SB3's own API instead.")
        rules = self.rules()
        self._set(encoder=make_encoder(rules, self.encoder).name, opponents=_by_place(self.opponents, rules))
        if self.encoder == "history" and not self.hidden:  # the built-in network cannot read that encoder
            self._set(hidden=_HISTORY_MLP)

    def as_data(self) -> Json:
        return {"algo": self.ALGO} | super().as_data()


def _by_place(opponents: Any, rules: Ruleset) -> dict[str, Any]:
    """The opponents as a mapping from "table", roles and seats to names that a settings file can hold."""
    if not isinstance(opponents, Mapping):
        opponents = {"table": opponents}
    by_place = {"table": "heuristic"}
    for key, agent in opponents.items():
        place = "table" if plain(str(key)) == "table" else str(place_named(rules, key))
        by_place[place] = os.fspath(agent) if isinstance(agent, os.PathLike) else as_text(agent)
    return by_place
