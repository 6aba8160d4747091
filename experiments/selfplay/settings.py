"""The settings of a self-play run. Those that SB3 has too are in `experiments/training/settings.py`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np

from agents.games import rules_of
from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE
from agents.network.loaded import LoadedPolicy
from agents.own_networks import OwnNetwork
from experiments.selfplay.defaults import ROBUST_DEFAULTS, basic_defaults, league_defaults
from experiments.selfplay.opponents import OWN_OPPONENTS, SELF, checked_opponents, is_agent, opponents_name
from experiments.settings_files import describe, real, table, text, whole
from experiments.training.settings import SELFPLAY, Fraction, TrainingSettings
from tabletop.core.ruleset import Json, Ruleset
from tabletop.core.state import MAX_SEATS
from tabletop.inputs.checks import flag, known_keys, listed, one_of, plain, real_number, whole_number
from tabletop.jit.threads import MAX_THREADS
from tabletop.play.places import Place, check_distinct, learners_place, read_place
from tabletop.sim.encoders import make_encoder

OWN_RETURN = "own"
ROBUST = "robust"

MLP = "mlp"
"""As the setting `network`, it means the MLP in the policy file that `start_from` names."""

_GUARDED = "guarded"
_BUILT_IN_ENCODERS = ("flat", "memory", _GUARDED, "oracle")
_PRIOR_WEIGHTS = (1e-9, 1e9)  # a weight of zero would make the penalty infinite
_AUTO: Any = None  # a default that depends on other settings

Coefficient = Annotated[float, real(0)]


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    """What a self-play run does.

    `TrainingSettings` has the rest: the game, `steps`, `seed`, the imitation start and PPO's usual hyperparameters.

    Example:
        >>> settings = Settings("bang", {"players": 5}, role="renegade", steps=1_000_000)
    """

    ALGO: ClassVar[str] = SELFPLAY
    ALIASES: ClassVar[Mapping[str, str]] = {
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

    # The games and the league
    table_sizes: Sequence[int] = ()
    """The numbers of players, of which each batch draws one.

    By default it is the option `players`, or else every number that the game allows.
    """
    opponents: Mapping[Any, float] = _AUTO
    """Each agent's share of the other seats. By default they form a league. A seat of "self" learns too, "past" is an
    earlier snapshot, and "exploiter" is a second network that trains to beat the learner."""
    seats: Mapping[Any, Any] = field(default_factory=dict)
    """Fixed agents for some roles, sides or seats, as in a match. They play there in every game, and do not learn."""
    mixing: Fraction = _AUTO
    """The fraction of games in which each seat's opponent is drawn independently.

    By default it is 0.5 in the league, and otherwise 0.
    """
    exploiter_rate: Fraction = 0.0
    """A constant learning rate for the exploiter. With 0, the default, it follows the learner's schedule."""
    exploiter_alone: Annotated[bool, flag] = False
    """Whether the exploiter swaps seats with the learner in unmixed games, so that it faces only the learner."""

    # The objective
    objective: Annotated[str, partial(one_of, valid=(OWN_RETURN, ROBUST))] = OWN_RETURN
    """What the learner aims for. With "own" it is its own return in every game. With "robust", which is for Millions,
    it is an equilibrium in games against "self", and its own return among any other opponents."""

    # The start
    start_from: Any = None
    """A learned agent such as "pretrained", whose network and weights the run starts from.

    By default the weights are random.
    """
    imitation_rate: Fraction = _AUTO
    """The learning rate during imitation. It is 0.012 by default, or 0.001 with `start_from`."""

    # The losses
    clip: Fraction = 0.2
    """The clipping coefficient of PPO's surrogate objective."""
    value_weight: Coefficient = 1.0
    """The coefficient of the value loss, which is not halved."""
    value_lambda: Fraction = 0.9
    """The lambda of the value targets. It is above `gae_lambda`, so that results reach early decisions quickly."""
    entropy: Fraction = _AUTO
    """The coefficient of the entropy bonus at the start of the run.

    By default it is 0.15 with the objective "robust", and otherwise 0.03.
    """
    final_entropy: Fraction = _AUTO
    """The coefficient of the entropy bonus at the end of the run.

    By default it is 0.003 in the league, 0.03 with the objective "robust", and otherwise 0.
    """
    action_prior: Annotated[Mapping[str, float], table] = _AUTO
    """A weight for the actions of some verbs, such as `{"offer": 0.01}`. Every other action has a weight of 1. The
    entropy bonus then pulls the policy towards these weights, instead of towards equal probabilities. By default only
    the objective "robust" has one, which all but rules out talk and deals."""
    hidden_critic: Annotated[bool, flag] = True
    """Whether advantages come from the privileged critic, which also sees hidden roles and hands."""
    fused: Annotated[bool, flag] = True
    """Whether the built-in network is updated in compiled kernels on a CPU. If not, torch runs `learner.py`'s loss."""
    role_weight: Coefficient = 0.5
    """The coefficient of the auxiliary loss for predicting hidden roles."""
    weight_decay: Fraction = 0.0
    """The decoupled weight decay of the hidden layers. Long runs need some."""

    # Weight averaging
    averaging: Fraction = _AUTO
    """The saved policy is the mean of the weights over about this fraction of the run so far; 0 for no averaging.
    By default it is 0.03 in the league, 0.25 in that of Millions, 0.1 with "robust", and otherwise 0."""
    anchor: Fraction = _AUTO
    """The fraction by which the weights move back towards their running mean after each batch. By default it is 0."""

    # The network
    greedy: Annotated[bool, flag] = False
    """Whether the saved policy always makes its likeliest move. In training it samples, whatever this says."""
    seat_width: Annotated[int, whole(MESSAGE, 2048)] = 48
    """The built-in network's number of hidden features for each seat."""
    width: Annotated[int, whole(1, 4096)] = 144
    """The built-in network's number of hidden features for the table as a whole."""
    network: Any = None
    """A network of your own: "file.py:Class", a subclass of `torch.nn.Module`, or a module to start from."""
    network_options: Annotated[Mapping[str, Any], table] = field(default_factory=dict)
    """Keyword arguments for the class that `network` names."""
    sequence_length: Annotated[int, whole(1, 4096)] = 16
    """The number of decisions through which a recurrent network backpropagates."""

    # Hardware
    workers: int | None = field(default=None, compare=False)
    """The number of CPU cores to use. By default it is all that are available to the process."""
    ray: str | None = None
    """The address of a Ray cluster, on which `workers` jobs then play each rollout."""

    def __post_init__(self) -> None:
        self._unpack_start_from()
        self._fill_in_defaults()
        super().__post_init__()
        if self.anchor and not self.averaging:
            raise ValueError("anchor pulls the weights towards their average, so it needs averaging above 0.")

        rules = self._rules_of_options()
        self._set(seats=self._checked_seats(rules))
        self._set(table_sizes=self._checked_table_sizes(rules))
        self._check_objective(rules)  # first, because its default opponents and prior are those of Millions
        self._set(opponents=checked_opponents(self.opponents, rules))
        if self.objective == ROBUST and not self.opponents.get(SELF):
            raise ValueError('The objective "robust" needs "self" among the opponents.')
        self._set(action_prior=_checked_prior(self.action_prior, rules))
        self._check_network(rules)
        if self.workers is not None:
            self._set(workers=whole(1, MAX_THREADS)("workers", self.workers))
        if self.ray is not None:
            self._set(ray=text("ray", self.ray))

    @property
    def encoder_name(self) -> str:
        """The encoder's name in policy files. A custom encoder counts as "flat", because it sees no more than that."""
        return self.encoder if isinstance(self.encoder, str) else "flat"

    @property
    def is_warm_start(self) -> bool:
        """Whether the run starts from a policy's weights, through `start_from` or `agents.torch_policy`."""
        return self.start_from is not None or isinstance(self.network, LoadedPolicy)

    @property
    def co_players(self) -> list[str]:
        """The names of the opponents, and then of the fixed agents. A seating holds indices into this list."""
        return [*self.opponents, *self.seats.values()]

    def places(self, rules: Ruleset) -> list[Place]:
        """The place of each fixed agent, and then the learner's if the settings name one."""
        names = [*self.seats] if self.role is None else [*self.seats, self.role]
        return [read_place(rules, name) for name in names]

    def rules(self, players: int | None = None) -> Ruleset:
        """The rules for this many players. By default it is the size at which the run is evaluated."""
        if players is None:
            usual = self._rules_of_options().players
            players = usual if usual in self.table_sizes else self.table_sizes[0]
        return rules_of(self.game, **{**self.options, "players": players})

    def log_prior(self, players: int) -> Floats:
        """The logarithm of each action's weight in `action_prior`, at this table size."""
        weights = [self.action_prior.get(action.verb, 1.0) for action in self.rules(players).actions]
        return np.log(weights).astype(np.float32)

    def as_data(self) -> Json:
        """The settings as a run stores them. A function or a class is stored by its name alone."""
        data = super().as_data()
        if not isinstance(self.encoder, str):
            encode, _space = self.encoder
            data["encoder"] = describe(encode)
        if not isinstance(self.network, str | None):
            class_name = getattr(self.network, "__name__", type(self.network).__name__)
            data["network"] = f"class {class_name}"
        return data

    def _unpack_start_from(self) -> None:
        """Make `start_from` a name or a path. What `agents.own_network` returns also has a class and an encoder."""
        start = self.start_from
        if isinstance(start, OwnNetwork):
            self._set(network=self.network or start.network, encoder=start.encoder or self.encoder)
            start = start.file
        if start is not None:
            self._set(start_from=str(start))

    def _fill_in_defaults(self) -> None:
        defaults = basic_defaults(self.is_warm_start)
        if plain(str(self.objective)) == ROBUST:
            defaults |= ROBUST_DEFAULTS
        elif self.opponents is _AUTO and self.role is None:
            defaults |= league_defaults(self._rules_of_options())
        self._set(**{name: value for name, value in defaults.items() if getattr(self, name) is _AUTO})

    def _checked_seats(self, rules: Ruleset) -> dict[str, str]:
        """The fixed agents' names by their places' names, as a settings file can hold them."""
        if not isinstance(self.seats, Mapping) or not all(map(is_agent, self.seats.values())):
            raise ValueError(f"seats must map roles or seat numbers to agents, and is {self.seats!r}.")
        places = [read_place(rules, key) for key in self.seats]
        if self.role in [place.name for place in places]:
            raise ValueError(
                f"{self.role!r} is the learner's role or seat, so it cannot also be given an agent in seats."
            )
        check_distinct(self.places(rules))
        if self.role is not None:
            learners_place(rules, self.role, places)  # raises if it is left no seat

        seats = {}
        for place, choice in zip(places, self.seats.values(), strict=True):
            name = opponents_name(choice, rules)
            if name in OWN_OPPONENTS:
                raise ValueError(f"seats takes fixed agents, and {str(name)!r} changes as the run goes on.")
            seats[str(place.name)] = name
        return seats

    def _checked_table_sizes(self, rules: Ruleset) -> list[int]:
        sizes = [whole_number("A table size", size, 1, MAX_SEATS) for size in listed("table_sizes", self.table_sizes)]
        for size in sizes:
            self._check_table_size(size)
        if sizes:
            return sizes
        if "players" in self.options:
            return [rules.players]
        return [size for size in range(1, MAX_SEATS + 1) if self._allows_table_size(size)]

    def _check_table_size(self, size: int) -> None:
        """Raise unless the game can be played with this many players, and then has every place that is named."""
        rules = self.rules(size)
        places = self.places(rules)
        if self.role is not None:
            learners_place(rules, self.role, places)

    def _allows_table_size(self, size: int) -> bool:
        try:
            self._check_table_size(size)
        except ValueError:
            return False
        return True

    def _check_objective(self, rules: Ruleset) -> None:
        if self.objective != ROBUST:
            return
        if "unguarded" not in rules.layout(_GUARDED).pieces:
            raise ValueError(
                'The objective "robust" is for Millions. It needs a game in which all seats are alike, and whose '
                f"{_GUARDED} encoder hides the players' habits."
            )
        if self.role is not None or self.seats:
            raise ValueError('The objective "robust" trains every seat alike, so it takes no `role` and no `seats`.')
        if self.network is not None:
            raise ValueError('The objective "robust" is for the built-in network.')
        encoder_name = make_encoder(rules, self.encoder).name
        if encoder_name not in (TrainingSettings.encoder, _GUARDED):
            raise ValueError(f'The objective "robust" needs the encoder "{_GUARDED}", and not {encoder_name!r}.')
        self._set(encoder=_GUARDED)

    def _check_network(self, rules: Ruleset) -> None:
        encoder_name = make_encoder(rules, self.encoder).name
        if encoder_name != "custom":
            self._set(encoder=encoder_name)

        if isinstance(self.network, LoadedPolicy):
            if encoder_name not in (TrainingSettings.encoder, self.network.encoder):
                raise ValueError(f"The network reads the encoder {self.network.encoder!r}, and not {encoder_name!r}.")
            self._set(encoder=self.network.encoder)
        if "all_roles" not in rules.layout("oracle").pieces:  # the game has no roles to predict
            self._set(role_weight=0.0)
        if self.network is not None:
            # Only the built-in network has a privileged critic and a role head.
            self._set(hidden_critic=False, role_weight=0.0, network_options=_as_plain_data(self.network_options))
        elif encoder_name not in _BUILT_IN_ENCODERS:
            raise ValueError(
                f"Unknown encoder for self-play {encoder_name!r}: the built-in network reads flat, memory, guarded "
                "or oracle. A network of your own can read any encoder, and --algo sb3 also reads history."
            )
        elif self.network_options:
            raise ValueError("network_options are for a network of your own, and the settings name none.")


def without_aliases(given: Mapping[str, Any]) -> dict[str, Any]:
    """Some self-play settings, under the names that a run stores."""
    return Settings.without_aliases(given)


def _as_plain_data(options: Mapping[str, Any]) -> Any:
    try:
        return json.loads(json.dumps(options))
    except TypeError as error:
        raise ValueError(f"network_options are stored with the weights, so they must be plain data: {error}") from None


def _checked_prior(prior: Mapping[str, float], rules: Ruleset) -> dict[str, float]:
    verbs = dict.fromkeys(action.verb for action in rules.actions)
    weights = known_keys("verb", prior, verbs)
    return {verb: real_number(f"The weight of {verb}", weight, *_PRIOR_WEIGHTS) for verb, weight in weights.items()}
