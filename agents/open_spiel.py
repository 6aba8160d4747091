"""Importing this module registers each game with OpenSpiel, as `python_bang` and `python_million`.

A game's luck is its seed, which the first chance nodes choose byte by byte. There are no chance nodes after those.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.extras import require
from agents.games import rules_of
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import MAX_SEED
from tabletop.play.game_records import MAX_MOVES
from tabletop.registry import game_names
from tabletop.sim.game import Game

require("open-spiel", "agents.open_spiel")
import pyspiel  # noqa: E402

_SEED_BYTES = 8
_MOST_MOVES_A_TURN = 200


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, kind: Any, name: str, parameters: Json | None = None) -> None:
        given = dict(parameters or {})
        defaults = _parameters(name)
        options = {key: value for key, value in given.items() if key != "env_id" and value != defaults[key]}
        self.rules = rules_of(
            given.get("env_id", name), **{key: _option(name, key, each) for key, each in options.items()}
        )
        if self.rules.name != name:
            raise ValueError(f"{self.rules.env_id} is no id of {name}.")
        info = pyspiel.GameInfo(
            num_distinct_actions=len(self.rules.actions),
            max_chance_outcomes=256,
            num_players=self.rules.players,
            min_utility=-1.0,
            max_utility=1.0,
            max_game_length=max(MAX_MOVES, _MOST_MOVES_A_TURN * self.rules.options.get("max_turns", 0)),
        )
        super().__init__(kind, info, given)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own way would skip `__init__`."""
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return _SEED_BYTES

    def make_py_observer(self, kind: Any = None, parameters: Json | None = None) -> "_Observer":
        if parameters or (
            kind and (not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER)
        ):
            raise ValueError("These games give one seat's observation or information state, and no other kind.")
        return _Observer(self.rules.layout().size, recalls=bool(kind and kind.perfect_recall))


class SpielState(pyspiel.State):  # type: ignore[misc]
    """`game` is our `Game` once it is dealt, so `agents.choose` can play here too."""

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.game: Game | None = None
        self._seed = b""

    def current_player(self) -> Any:
        if self.game is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self.game.is_over else self.game.current_seat

    def is_terminal(self) -> bool:
        return self.game is not None and self.game.is_over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        count = 256 if self._seed else 128  # a seed has 63 bits
        return [(byte, 1 / count) for byte in range(count)]

    def _legal_actions(self, player: int) -> list[int]:
        return self.game.legal_actions() if self.game else []

    def _apply_action(self, action: int) -> None:
        if self.game is not None:
            return self.game.apply(int(action))
        self._seed += bytes([action])
        if len(self._seed) == _SEED_BYTES:
            self.game = Game.deal(self.get_game().rules, int.from_bytes(self._seed))
        return None

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed byte {action}" if player < 0 else str(self.get_game().rules.move(action, player))

    def returns(self) -> list[float]:
        return self.game.returns if self.game else [0.0] * self.num_players()

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """The result has no history, which would hold the true deal."""
        if self.game is None:
            raise ValueError("Nothing has been dealt yet, so there is nothing to resample.")
        state = SpielState(self.get_game())
        state.game = self.game.resample(player, min(int(sampler() * 2**63), MAX_SEED))
        return state

    def __str__(self) -> str:
        return json.dumps(self.game.snapshot()) if self.game else f"dealing: {self._seed.hex()}"


class _Observer:
    def __init__(self, size: int, recalls: bool) -> None:
        self._recalls = recalls
        self.tensor = None if recalls else np.zeros(size, np.float32)
        self.dict = {} if recalls else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.game.observe(player) if state.game else 0

    def string_from(self, state: SpielState, player: int) -> str:
        if state.game is None:
            return json.dumps({"seat": player})
        return json.dumps(state.game.view(player) | ({"events": state.game.events(player)} if self._recalls else {}))


def _parameters(name: str) -> Json:
    """OpenSpiel's parameters are numbers, switches and text. Any other option is text, which is empty by default."""
    rules = rules_of(name)
    options = {key: value if isinstance(value, int | str) else "" for key, value in rules.options.items()}
    return options | {"env_id": rules.env_id}


def _option(name: str, key: str, value: Any) -> Any:
    """OpenSpiel would split a game's name at a comma, so a list is written `duel+jail`."""
    return value if isinstance(rules_of(name).options[key], int | str) else value.split("+")


def _register(name: str) -> None:
    kinds, sizes = pyspiel.GameType, rules_of(name).table_sizes()
    kind = pyspiel.GameType(
        short_name=f"python_{name}",
        long_name=f"renegade-rl's {name}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=max(sizes),
        min_num_players=min(sizes),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(name),
    )

    class Registered(SpielGame):  # OpenSpiel keeps this until after Python has ended, which only a class survives
        def __init__(self, parameters: Json | None = None) -> None:
            super().__init__(kind, name, parameters)

    Registered.__name__ = Registered.__qualname__ = f"{name.title()}Game"
    globals()[Registered.__name__] = Registered  # for pickle
    pyspiel.register_game(kind, Registered)


for _name in game_names():
    _register(_name)
