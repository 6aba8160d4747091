"""Importing this module registers each game with OpenSpiel, as `python_bang` and `python_million`.

A game's luck is its seed, which the first chance nodes choose byte by byte. There are no chance nodes after those.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.caveats import warn_of_flaw
from agents.extras import require
from agents.games import rules_of
from agents.spiel_parameters import default_parameters, parameters_of, rules_from
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import MAX_SEED
from tabletop.play.game_records import MAX_MOVES
from tabletop.registry import working_games
from tabletop.sim.game import Game

require("open-spiel", "agents.open_spiel")
import pyspiel  # noqa: E402

_SEED_BYTES = 8
_BYTE_VALUES = 256
_MOST_MOVES_A_TURN = 200


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """One of our games as an OpenSpiel game. Make one with `pyspiel.load_game`.

    Args:
        kind: Its `pyspiel.GameType`.
        name: Our name for the game.
        parameters: The game's options, and its `env_id`.
    """

    def __init__(self, kind: Any, name: str, parameters: Json | None = None) -> None:
        self.rules = rules_from(name, parameters or {})
        warn_of_flaw(self.rules)
        lowest_return, highest_return = self.rules.return_range
        info = pyspiel.GameInfo(
            num_distinct_actions=len(self.rules.actions),
            max_chance_outcomes=_BYTE_VALUES,
            num_players=self.rules.players,
            min_utility=lowest_return,
            max_utility=highest_return,
            max_game_length=max(MAX_MOVES, _MOST_MOVES_A_TURN * self.rules.options.get("max_turns", 0)),
        )
        super().__init__(kind, info, parameters_of(self.rules))

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickling would skip `__init__`."""
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return _SEED_BYTES

    def make_py_observer(self, kind: Any = None, parameters: Json | None = None) -> "_Observer":
        is_one_seats = not kind or (kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER)
        if parameters or not is_one_seats:
            raise ValueError("These games give one seat's observation or information state, and no other kind.")
        return _Observer(self.rules.layout().size, perfect_recall=bool(kind and kind.perfect_recall))


class SpielState(pyspiel.State):  # type: ignore[misc]
    """An OpenSpiel state. Its `game` is our `Game` once it is dealt, so `agents.choose` can play here too."""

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
        count = _BYTE_VALUES if self._seed else _BYTE_VALUES // 2  # a seed has 63 bits, so its first byte has 7
        return [(byte, 1 / count) for byte in range(count)]

    def _legal_actions(self, player: int) -> list[int]:
        return self.game.legal_actions() if self.game else []

    def _apply_action(self, action: int) -> None:
        if self.game is not None:
            self.game.apply(int(action))
            return
        self._seed += bytes([action])
        if len(self._seed) == _SEED_BYTES:
            self.game = Game.deal(self.get_game().rules, int.from_bytes(self._seed))

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed byte {action}" if player < 0 else str(self.get_game().rules.move(action, player))

    def returns(self) -> list[float]:
        return self.game.returns if self.game else [0.0] * self.num_players()

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """Deal again all that a player cannot know. The result has no history, which would hold the true deal."""
        if self.game is None:
            raise ValueError("Nothing has been dealt yet, so there is nothing to resample.")
        state = SpielState(self.get_game())
        seed = min(int(sampler() * 2**63), MAX_SEED)
        state.game = self.game.resample(player, seed)
        return state

    def __str__(self) -> str:
        return json.dumps(self.game.snapshot()) if self.game else f"dealing: {self._seed.hex()}"


class _Observer:
    """An observation as a tensor and a string, or with perfect recall an information state, as a string alone."""

    def __init__(self, size: int, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self.tensor = None if perfect_recall else np.zeros(size, np.float32)
        self.dict = {} if perfect_recall else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.game.observe(player) if state.game else 0

    def string_from(self, state: SpielState, player: int) -> str:
        if state.game is None:
            return json.dumps({"seat": player})
        knowledge = state.game.view(player)
        if self._perfect_recall:
            knowledge = knowledge | {"events": state.game.events(player)}
        return json.dumps(knowledge)


def _register(name: str) -> None:
    sizes = rules_of(name).table_sizes()
    kind = pyspiel.GameType(
        short_name=f"python_{name}",
        long_name=f"renegade-rl's {name}",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.GENERAL_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=max(sizes),
        min_num_players=min(sizes),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=default_parameters(name),
    )

    # OpenSpiel keeps the game's factory until after Python has shut down. Only a class survives that.
    class Registered(SpielGame):
        def __init__(self, parameters: Json | None = None) -> None:
            super().__init__(kind, name, parameters)

    Registered.__name__ = Registered.__qualname__ = f"{name.title()}Game"
    globals()[Registered.__name__] = Registered  # for pickle
    pyspiel.register_game(kind, Registered)


for _name in working_games():
    _register(_name)
