"""The settings that both trainers have. The defaults are self-play's, and `sb3_settings` overrides some of them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, ClassVar, Self

from agents.games import rules_of
from agents.restricting import constraints_from
from experiments.settings_files import checked_fields, describe, real, whole
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import known_keys, plain
from tabletop.play.places import PlaceChoice, place_named
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.rewards import RewardChoice, Shaping

SELFPLAY = "selfplay"
SB3 = "sb3"
DEFAULT_ALGO = SELFPLAY
"""It is also the algorithm of a settings file or a stored run that names none."""

# The second part of each annotation is the check that a value has to pass.
Fraction = Annotated[float, real(0, 1)]
StepCount = Annotated[int, whole(1, 10**12)]
GameCount = Annotated[int, whole(1, 2**16)]
MinibatchSize = Annotated[int, whole(2, 2**20)]


@dataclass(frozen=True)
class TrainingSettings:
    """The base of both trainers' settings. Every value is checked and normalised when the settings are made."""

    ALGO: ClassVar[str]
    """The trainer's name, as `--algo` takes it."""
    ALIASES: ClassVar[Mapping[str, str]]
    """Other libraries' names for settings, which `read` accepts too."""
    MIN_IMITATION_STEPS: ClassVar[int] = 0
    """A run that is too short to imitate for this many steps does not imitate at all."""

    game: str
    """The game's name, such as "bang", or an environment id, such as "bang_v1"."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The game's own options, such as `players`."""
    _: KW_ONLY

    # The task
    role: PlaceChoice | None = None
    """The learner's role, side or seat number. By default it is drawn for each game.

    In self-play the learner takes every seat of a role or a side, and with ":one" added only one. SB3 takes one.
    """
    encoder: EncoderChoice = "flat"
    """What the policy observes. "memory" learns faster, and "oracle" sees every secret, which gives an upper bound."""
    reward: RewardChoice = "win"
    """The reward: "win", the name of a shaping that is added to it, or a function of the tallies."""
    allow: Any = None
    """An action constraint on the learner, as for `agents.restrict`: a function, or "file.py:function"."""
    steps: StepCount = 6_000_000
    """The number of the learner's decisions to train on. It is rounded up to a whole batch."""
    seed: Annotated[int, whole(0, 2**32 - 1)] = 0
    """The seed of the deals, the initial weights and all other randomness."""

    # The imitation start
    imitation_steps: Annotated[int, whole(0, 10**12)] = 600_000
    """The number of steps at the start in which the policy imitates the heuristic; at most a fifth of the run."""
    imitation_rate: Fraction = 0.012
    """The learning rate during imitation."""

    # PPO
    games_at_once: GameCount = 512
    """The number of parallel games in a rollout."""
    minibatch: MinibatchSize = 1024
    """The number of decisions in a minibatch."""
    epochs: Annotated[int, whole(1, 100)] = 1
    """The number of passes over each rollout."""
    learning_rate: Fraction = 3e-3
    """The initial learning rate. It is annealed linearly towards zero."""
    entropy: Fraction = 0.03
    """The coefficient of the entropy bonus. Self-play anneals it linearly to `final_entropy`."""
    gae_lambda: Fraction = 0.7
    """The lambda of generalised advantage estimation. It is low because a game's result says little about one move."""

    # Evaluation and hardware
    checkpoints: Annotated[int, whole(1, 10_000)] = 10
    """The number of evenly spaced snapshots. Each is evaluated, and in self-play becomes a "past" opponent.

    Each also restarts the league's exploiter from the learner's weights.
    """
    evaluation_games: Annotated[int, whole(0, 10**8)] = 1000
    """The number of deals for each role on which a snapshot is compared with the heuristic; 0 for no evaluation."""
    device: str = "cpu"
    """The torch device of the updates. Games are always played on the CPU."""
    threads: Annotated[int, whole(1, 1024)] = 1
    """The number of torch's own threads. A small network gains little from more than one."""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Make settings from a mapping, such as a settings file's. Its keys may be aliases.

        Raises:
            ValueError: If a key is unknown, a value is wrong, or no game is named.
        """
        values = known_keys("setting", cls.without_aliases(given), cls.names())
        if "game" not in values:
            raise ValueError("The settings name no game.")
        return cls(**values)

    @classmethod
    def names(cls) -> list[str]:
        """The name of every setting."""
        return [each.name for each in dataclasses.fields(cls)]

    @classmethod
    def without_aliases(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Replace aliases by the settings' own names, and drop `algo`, which has to name this trainer."""
        values = {cls.ALIASES.get(plain(str(key)), key): value for key, value in given.items()}
        if len(values) < len(given):
            raise ValueError(f"One setting is given twice among {list(given)}.")
        algo = values.pop("algo", cls.ALGO)
        if plain(str(algo)) != cls.ALGO:
            raise ValueError(f"These settings are for the algorithm {algo!r}, not for {cls.ALGO!r}.")
        return values

    def __post_init__(self) -> None:
        self._set(**checked_fields(type(self), self._values()))
        rules = self._rules_of_options()
        Shaping(rules, self.reward)  # raises if there is no such reward
        constraints_from(self.allow)  # raises if there is no such function

        self._set(
            game=plain(self.game),
            options={name: rules.options[name] for name in known_keys("option", self.options, rules.options)},
            device=str(self.device).strip().lower(),
        )
        if self.role is not None:
            self._set(role=place_named(rules, self.role))
        if not callable(self.reward):
            self._set(reward=plain(self.reward or "win"))

    def rules(self) -> Ruleset:
        """The rules under which the run is evaluated."""
        return self._rules_of_options()

    def as_data(self) -> Json:
        """The settings as a run stores them. A function is stored by its name alone."""
        return self._values() | {"reward": describe(self.reward), "allow": describe(self.allow)}

    def _rules_of_options(self) -> Ruleset:
        options = known_keys("option", self.options, rules_of(self.game).options)
        return rules_of(self.game, **options)

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}

    def _set(self, **values: Any) -> None:
        """Assign to fields of the frozen dataclass. Only `__post_init__` may do so."""
        for name, value in values.items():
            object.__setattr__(self, name, value)
