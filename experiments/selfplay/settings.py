"""The settings of a self-play run."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from agents.games import heuristics_of, rules_of
from agents.lineups import place_named
from agents.names import Named, as_text, make_agent
from agents.network.layers import MESSAGE
from agents.own_networks import OwnNetwork
from agents.restricting import constraints_from
from experiments.settings_files import checked_fields, describe, number, real, table, text, whole, with_own_keys
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS
from tabletop.inputs.checks import flag, known_keys, listed, plain, whole_number
from tabletop.jit.threads import MAX_THREADS
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.rewards import RewardChoice, Shaping

SELF, PAST, EXPLOITER = OWN_OPPONENTS = "self", "past", "exploiter"
MLP = "mlp"  # as a network: that of the policy file in `start_from`

Share = Annotated[float, real(0, 1)]
Weight = Annotated[float, real(0)]
_BY_DEFAULT: Any = None  # depends on other settings
IMITATION_RATE, GENTLE_IMITATION_RATE = 0.012, 0.001  # the first would wear down a policy to start from

ALIASES = {
    "total_timesteps": "steps",
    "num_envs": "games_at_once",
    "minibatch_size": "minibatch",
    "update_epochs": "epochs",
    "lr": "learning_rate",
    "ent_coef": "entropy",
    "clip_coef": "clip",
    "vf_coef": "value_weight",
    "privileged_critic": "hidden_critic",
    "warm_start": "start_from",
    "snapshots": "checkpoints",
}


PLAIN = {"mixing": 0.0, "final_entropy": 0.0, "averaging": 0.0, "anchor": 0.0}
"""The defaults of a run that names its opponents or a role."""
FIRST_OPPONENTS = {"heuristic": 0.85, SELF: 0.08, PAST: 0.07}
"""The default for one role, on which a league would spend few steps, and for the first release's runs."""
_LEAGUES = {"million": {"averaging": 0.25}}


def league_of(rules: Ruleset) -> dict[str, Any]:
    """The defaults of a run that names no opponents and no role."""
    styles = heuristics_of(rules).styles
    opponents = {SELF: 0.5, PAST: 0.1, EXPLOITER: 0.08, "heuristic": 0.17, "random": 0.03}
    opponents |= {f"heuristic:{style}": round(0.12 / len(styles), 3) for style in styles}
    usual = {"opponents": opponents, "mixing": 0.5, "final_entropy": 0.003, "averaging": 0.03}
    return PLAIN | usual | _LEAGUES.get(rules.name, {})


def without_aliases(given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings under their own keys, which are the ones that a run stores."""
    return with_own_keys(given, ALIASES, "selfplay")


@dataclass(frozen=True)
class Settings:
    game: str
    options: Mapping[str, Any] = field(default_factory=dict)  # the game's own
    table_sizes: Sequence[int] = ()  # one is drawn for each batch; by default `players` if given, else every size
    role: str | int | None = None  # the learner's role or seat; by default drawn for each game
    # Each agent's share of the other seats; by default the league. A seat of "self" learns too, "past" is an earlier
    # snapshot, and "exploiter" is a second network that trains to beat the learner.
    opponents: Mapping[Any, float] = _BY_DEFAULT
    encoder: EncoderChoice = "flat"  # "memory" learns faster, and "oracle" is an upper bound; your network takes any
    reward: RewardChoice = "win"
    steps: Annotated[int, whole(1, 10**12)] = 6_000_000  # the learner's decisions, rounded up to a whole batch of games
    seed: Annotated[int, whole(0, 2**32 - 1)] = 0

    start_from: Any = None  # a learned agent such as "pretrained", which brings its network; by default random weights
    imitation_steps: Annotated[int, whole(0, 10**12)] = 600_000  # copy the heuristic; at most a fifth of the run
    imitation_rate: Share = _BY_DEFAULT  # their learning rate: 0.012, or 0.001 with `start_from`
    hidden_critic: Annotated[bool, flag] = True  # whether advantages come from the privileged critic
    role_weight: Weight = 0.5  # of the loss for predicting hidden roles

    games_at_once: Annotated[int, whole(1, 2**16)] = 512  # in one rollout
    minibatch: Annotated[int, whole(2, 2**20)] = 1024
    epochs: Annotated[int, whole(1, 100)] = 1
    learning_rate: Share = 3e-3  # falls to zero
    entropy: Share = 0.03  # its coefficient, which falls to `final_entropy`
    gae_lambda: Share = 0.7  # low, because one game's result says little about one move
    value_lambda: Share = 0.9  # higher for the value's targets, so that results reach early decisions soon
    clip: Share = 0.2
    value_weight: Weight = 1.0
    seat_width: Annotated[int, whole(MESSAGE, 2048)] = 48
    width: Annotated[int, whole(1, 4096)] = 144

    checkpoints: Annotated[int, whole(1, 10_000)] = 10  # snapshots, which are evaluated and become past opponents
    evaluation_games: Annotated[int, whole(0, 10**8)] = 1000  # deals for each role; 0 for no evaluation
    device: str = "cpu"  # of the updates; games are always played on the processor
    threads: Annotated[int, whole(1, 1024)] = 1  # torch's own, for the updates of a network of yours

    network: Any = None  # your own: "file.py:Class", a subclass of torch.nn.Module, or a module to start from
    network_options: Annotated[Mapping[str, Any], table] = field(default_factory=dict)  # keywords for that class
    sequence_length: Annotated[int, whole(1, 4096)] = 16  # the decisions through which a recurrent one learns

    workers: int | None = field(default=None, compare=False)  # by default the cores that this process may use
    ray: str | None = None  # the address of a cluster, on which `workers` jobs then play each rollout

    mixing: Share = _BY_DEFAULT  # the share of games in which each seat's opponent is drawn apart
    final_entropy: Share = _BY_DEFAULT
    averaging: Share = _BY_DEFAULT  # the policy is the mean of the weights over about this share of the run so far
    anchor: Share = _BY_DEFAULT  # how far the weights move back to that mean after each batch
    weight_decay: Share = 0.0  # of the hidden layers; long runs need some
    allow: Any = None  # a ban on the learner, as for `agents.restrict`: a function, or "file.py:function"
    exploiter_rate: Share = 0.0  # a learning rate of its own, which does not fall; by default it has the learner's
    exploiter_alone: Annotated[bool, flag] = False  # in unmixed games it is the odd one out, as a best response is

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        values = known_keys("setting", without_aliases(given), [each.name for each in dataclasses.fields(cls)])
        if "game" not in values:
            raise ValueError("The settings name no game.")
        return cls(**values)

    def __post_init__(self) -> None:
        """Check everything now, and keep each value in its plain form."""
        if isinstance(start := self.start_from, OwnNetwork):
            vars(self).update(start_from=start.file, network=self.network or start.network)
            vars(self).update(encoder=start.encoder or self.encoder)
        options = known_keys("option", self.options, rules_of(self.game).options)
        rules = rules_of(self.game, **options)
        is_league = self.opponents is _BY_DEFAULT and self.role is None
        defaults: Mapping[str, Any] = league_of(rules) if is_league else {**PLAIN, "opponents": FIRST_OPPONENTS}
        defaults = {**defaults, "imitation_rate": IMITATION_RATE if start is None else GENTLE_IMITATION_RATE}
        vars(self).update({name: value for name, value in defaults.items() if getattr(self, name) is _BY_DEFAULT})
        clean = checked_fields(type(self), vars(self))
        if self.anchor and not self.averaging:
            raise ValueError("anchor pulls the weights towards their average, so it needs averaging above 0.")
        Shaping(rules, self.reward)
        constraints_from(self.allow)
        sizes = [whole_number("A table size", size, 1, MAX_SEATS) for size in listed("table_sizes", self.table_sizes)]
        clean |= {
            "game": plain(self.game),
            "options": {name: rules.options[name] for name in options},
            "table_sizes": sizes or ([rules.players] if "players" in options else self._possible_sizes(options)),
            "role": None if self.role is None else place_named(rules, self.role),
            "opponents": _shares(self.opponents, rules),
            "encoder": self._checked_encoder(rules),
            "reward": self.reward if callable(self.reward) else plain(self.reward or "win"),
            "start_from": None if self.start_from is None else str(self.start_from),
            "workers": None if self.workers is None else whole(1, MAX_THREADS)("workers", self.workers),
            "ray": None if self.ray is None else text("ray", self.ray),
            "device": str(self.device).strip().lower(),
        }
        if self.network is not None:  # it has neither head
            clean |= {"hidden_critic": False, "role_weight": 0.0, "network_options": _as_json(clean["network_options"])}
        elif self.network_options:
            raise ValueError("network_options are for a network of your own, and the settings name none.")
        for name, value in clean.items():
            object.__setattr__(self, name, value)
        for size in self.table_sizes:
            self._check_size(size, options)

    def _checked_encoder(self, rules: Ruleset) -> EncoderChoice:
        name = make_encoder(rules, self.encoder).name
        if self.network is None and name not in ("flat", "memory", "oracle"):
            raise ValueError(
                f"Unknown encoder for self-play {name!r}: the built-in network reads flat, memory or oracle. "
                "A network of your own reads any."
            )
        return self.encoder if name == "custom" else name

    @property
    def encoder_name(self) -> str:
        """A custom encoder is a function of what `flat` shows."""
        return self.encoder if isinstance(self.encoder, str) else "flat"

    def _possible_sizes(self, options: Mapping[str, Any]) -> list[int]:
        sizes = []
        for size in range(1, MAX_SEATS + 1):
            with contextlib.suppress(ValueError):
                self._check_size(size, options)
                sizes.append(size)
        return sizes

    def _check_size(self, size: int, options: Mapping[str, Any]) -> None:
        rules = rules_of(self.game, **{**options, "players": size})
        if self.role is not None:
            place_named(rules, self.role)

    def rules(self, players: int | None = None) -> Ruleset:
        """The rules at one table size; by default at the size that is evaluated."""
        usual = rules_of(self.game, **self.options).players
        players = players or (usual if usual in self.table_sizes else self.table_sizes[0])
        return rules_of(self.game, **{**self.options, "players": players})

    def as_data(self) -> dict[str, Any]:
        """What the run's settings file holds. Of a function or a class it can hold the name alone."""
        data = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        data |= {"reward": describe(self.reward), "allow": describe(self.allow)}
        if not isinstance(self.encoder, str):
            data["encoder"] = describe(self.encoder[0])
        if not isinstance(self.network, str | None):
            data["network"] = f"class {getattr(self.network, '__name__', type(self.network).__name__)}"
        return data


def _as_json(options: Mapping[str, Any]) -> Any:
    try:
        return json.loads(json.dumps(options))
    except TypeError as error:
        raise ValueError(f"network_options are stored with the weights, so they must be plain data: {error}") from None


def _shares(opponents: object, rules: Ruleset) -> dict[str, float]:
    given = opponents if isinstance(opponents, Mapping) else {as_text(opponents): 1} if _is_agent(opponents) else None
    if given is None or not all(map(_is_agent, given)):
        raise ValueError(f"opponents must map agents' names to their shares of the games, and is {opponents!r}.")
    shares: dict[str, float] = {}
    for key, share in given.items():
        name = as_text(key)
        if isinstance(name, Named):
            make_agent(name, rules)
            if name in (*OWN_OPPONENTS, *shares):
                raise ValueError(f"Two opponents are called {str(name)!r}: give one of them another name.")
        elif plain(os.fspath(name)) in OWN_OPPONENTS:
            name = plain(os.fspath(name))
        else:
            name = make_agent(name, rules).name.removeprefix("oracle:")
        shares[name] = shares.get(name, 0) + number(f"The share of {name}", share, 0)
    if not sum(shares.values()):
        raise ValueError("opponents must give some agent a share above zero.")
    return shares


def _is_agent(choice: object) -> bool:
    return isinstance(as_text(choice), str | os.PathLike)
