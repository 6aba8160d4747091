"""A run of a user's own network as an agent. The user names its class, since opening a file never runs code."""

import copy
import inspect
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from agents.batching import actions_from
from agents.bots import encoder_of, is_bot, is_torch_module, name_of, python_agent, version_of
from agents.extras import require
from agents.network.files import POLICY_FILE, read_policy
from agents.network.loaded import LoadedPolicy
from agents.specs import AgentRecipe, AgentSpec, Origin
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import flag
from tabletop.inputs.files import user_path
from tabletop.play.lineup import Agent
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice

if TYPE_CHECKING:
    import torch


class ModulePlayer:
    """A torch module as a batched agent."""

    version: str | None = None

    def __init__(self, module: "torch.nn.Module", encoder: EncoderChoice, name: str, greedy: bool = False) -> None:
        from agents.network.modules import Stepper  # imports torch

        self.stepper = Stepper(module)
        self.encoder = encoder
        self.name = name
        self.greedy = greedy

    def act_batch(self, turns: Turns) -> Ints:
        recurrent_states = self.stepper.states_of(turns.slots, turns.is_first)
        action_count = turns.masks.shape[1]
        logits, _ = self.stepper.step(turns.observations, turns.slots, recurrent_states, action_count)
        return actions_from(logits, turns, self.name, self.greedy)


@dataclass(frozen=True, eq=False)
class OwnNetwork(AgentRecipe):
    """A user's network, with the weights in `file`."""

    file: Path
    network: Any
    name: str
    greedy: bool = False
    encoder: EncoderChoice | None = None

    def spec(self, rules: Ruleset) -> AgentSpec:
        def build() -> Agent:
            return python_agent(self.player(rules))

        return AgentSpec(self.name, build, Origin.OBJECT, is_identifiable=False, policy=self.file)

    def player(self, rules: Ruleset) -> ModulePlayer:
        require("train", "A network of your own")
        from agents.network.modules import load_module  # imports torch

        module, encoder = load_module(self.file, self.network, rules, self.encoder)
        is_saved_as_greedy = read_policy(self.file, rules).metadata.get("greedy") == "true"
        return ModulePlayer(module, encoder, self.name, self.greedy or is_saved_as_greedy)


@dataclass(frozen=True, eq=False)
class ModuleInMemory(AgentRecipe):
    """A torch module that returns logits and values, with the weights that it had when it was given."""

    module: "torch.nn.Module"
    name: str

    @classmethod
    def of(cls, module: "torch.nn.Module") -> Self:
        return cls(copy.deepcopy(module).cpu(), name_of(module))

    def spec(self, rules: Ruleset) -> AgentSpec:
        def build() -> Agent:
            player = ModulePlayer(self.module, encoder_of(self.module, self.name), self.name)
            player.version = version
            return python_agent(player)

        version = version_of(self.module)
        return AgentSpec(
            self.name,
            build,
            Origin.OBJECT,
            versions=() if version is None else (version,),
            is_identifiable=version is not None,
            policy=self.module.file if isinstance(self.module, LoadedPolicy) else None,
        )


def is_bare_module(choice: object) -> bool:
    """Whether it is a torch module, and no bot. This does not import torch."""
    return is_torch_module(choice) and callable(choice) and not inspect.isclass(choice) and not is_bot(choice)


def own_network(
    network: Any,
    run: str | os.PathLike[str],
    *,
    name: str | None = None,
    greedy: bool = False,
    encoder: EncoderChoice | None = None,
) -> OwnNetwork:
    """Load the agent that self-play trained with your network. Its name as a string is `file.py:Class@RUN`.

    Args:
        network: Its class, or a module of the same shape, which is copied.
        run: The run's folder, or a policy file in it.
        name: Its name in results.
        greedy: Make the likeliest legal move. Otherwise it samples, unless its run had the setting `greedy`.
        encoder: The custom encoder that it was trained on, if any. A built-in one is read from the file.
    """
    class_name = getattr(network, "__name__", type(network).__name__)
    return OwnNetwork(
        existing_policy_file(run), network, name or f"{class_name}@{run}", flag("greedy", greedy), encoder
    )


def policy_file(run: str | os.PathLike[str]) -> Path:
    """The policy in a run's folder. A file's own path stays as it is."""
    path = user_path(run)
    return path / POLICY_FILE if path.is_dir() else path


def existing_policy_file(run: str | os.PathLike[str]) -> Path:
    path = policy_file(run)
    if not path.is_file():
        raise ValueError(f"There is no policy at {run}: it must be a .safetensors file or a folder with {POLICY_FILE}.")
    return path
