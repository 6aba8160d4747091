"""The settings of a run with Stable-Baselines3."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from agents.games import rules_of
from agents.lineups import place_named
from agents.names import as_text
from experiments.settings_files import checked_fields, describe, real, table, whole, with_own_keys
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import known_keys, listed, plain
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.rewards import RewardChoice, Shaping

Share = Annotated[float, real(0, 1)]

_LEAST_IMITATION = 50_000

ALIASES = {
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


def _widths(what: str, value: object) -> tuple[int, ...]:
    return tuple(whole(1, 2**14)(f"Each of {what}", width) for width in listed(what, value))


@dataclass(frozen=True)
class Settings:
    game: str
    role: str | int | None = None  # or a seat's number; by default a random seat in each game
    opponents: Any = "heuristic"  # an agent, or a mapping from "table", roles and seats to agents
    options: Annotated[dict[str, Any], table] = field(default_factory=dict)  # the game's own
    encoder: EncoderChoice = "flat"
    reward: RewardChoice = None
    steps: Annotated[int, whole(1, 10**12)] = 1_000_000  # the learner's decisions, rounded up to whole rollouts
    seed: Annotated[int, whole(0, 2**32 - 1)] = 0
    games_at_once: Annotated[int, whole(1, 2**16)] = 256
    rollout: Annotated[int, whole(1, 2**16)] = 32  # steps of each game between updates
    minibatch: Annotated[int, whole(2, 2**20)] = 512
    epochs: Annotated[int, whole(1, 100)] = 1
    learning_rate: Share = 5e-3  # falls to zero
    entropy: Share = 0.005
    gae_lambda: Share = 0.7  # low, because one game's result says little about one move
    hidden: Annotated[tuple[int, ...], _widths] = ()  # the widths of an MLP; with none, self-play's network
    threads: Annotated[int, whole(1, 1024)] = 1  # torch's; so small a network gains little from more
    device: str = "cpu"
    checkpoints: Annotated[int, whole(0, 10_000)] = 0  # snapshots, each compared with the heuristic at its table
    evaluation_games: Annotated[int, whole(0, 10**8)] = 1000
    imitation_steps: Annotated[int, whole(0, 10**12)] = 600_000  # copy the heuristic; at most a fifth of the run
    imitation_rate: Share = 0.012  # their learning rate
    allow: Any = None  # a ban on the learner, as for `agents.restrict`: a function, or "file.py:function"

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        names = [each.name for each in dataclasses.fields(cls)]
        values = known_keys("setting", with_own_keys(given, ALIASES, "sb3"), names)
        if "game" not in values:
            raise ValueError("The settings name no game.")
        return cls(**values)

    def __post_init__(self) -> None:
        """Check everything but the opponents now, and keep each value in its plain form."""
        clean = checked_fields(type(self), vars(self))
        options = known_keys("option", self.options, rules_of(self.game).options)
        rules = rules_of(self.game, **options)
        Shaping(rules, self.reward)
        if not isinstance(self.encoder, str):
            raise ValueError("A policy file cannot hold a custom encoder: train through SB3's own API instead.")
        seats = self.opponents if isinstance(self.opponents, Mapping) else {"table": self.opponents}
        places = ["table" if plain(str(place)) == "table" else str(place_named(rules, place)) for place in seats]
        clean |= {
            "game": plain(self.game),
            "role": None if self.role is None else place_named(rules, self.role),
            "opponents": {"table": "heuristic"} | dict(zip(places, map(_agent_text, seats.values()), strict=True)),
            "options": {name: rules.options[name] for name in options},
            "encoder": make_encoder(rules, self.encoder).name,
            "reward": self.reward if callable(self.reward) else plain(self.reward or "win"),
            "device": str(self.device).strip().lower(),
        }
        if clean["encoder"] == "history":  # which only an MLP reads
            clean["hidden"] = clean["hidden"] or (64, 64)
        for name, value in clean.items():
            object.__setattr__(self, name, value)

    @property
    def end_of_imitation(self) -> int:
        """A very short run has none, because a half-learned heuristic can be worse than `random`."""
        room = self.steps // 5
        return min(self.imitation_steps, room) if room >= min(self.imitation_steps, _LEAST_IMITATION) else 0

    def rules(self) -> Ruleset:
        return rules_of(self.game, **self.options)

    def as_data(self) -> dict[str, Any]:
        """What the run's settings file holds. Of a reward function it can hold the name alone."""
        return {"algo": "sb3", **vars(self), "reward": describe(self.reward), "allow": describe(self.allow)}


def _agent_text(choice: Any) -> Any:
    return os.fspath(choice) if isinstance(choice, os.PathLike) else as_text(choice)
