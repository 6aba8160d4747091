"""A run of a user's own network as an agent. The user names its class, since opening a file never runs code."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.batching import actions_from
from agents.extras import require
from agents.network.files import POLICY_FILE
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import flag
from tabletop.inputs.files import user_path
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice

if TYPE_CHECKING:
    import torch


class ModulePlayer:
    def __init__(self, module: "torch.nn.Module", encoder: EncoderChoice, name: str, greedy: bool = False) -> None:
        from agents.network.modules import Stepper  # imports torch

        self.stepper, self.encoder, self.name, self.greedy = Stepper(module), encoder, name, greedy

    def act_batch(self, turns: Turns) -> Ints:
        before = self.stepper.states_of(turns.slots, turns.is_first)
        logits, _ = self.stepper.step(turns.observations, turns.slots, before, turns.masks.shape[1])
        return actions_from(logits, turns, self.name, self.greedy)


@dataclass(frozen=True, eq=False)
class OwnNetwork:
    file: Path
    network: Any
    name: str
    greedy: bool = False
    encoder: EncoderChoice | None = None

    def player(self, rules: Ruleset) -> ModulePlayer:
        require("train", "A network of your own")
        from agents.network.modules import load_module  # imports torch

        return ModulePlayer(*load_module(self.file, self.network, rules, self.encoder), self.name, self.greedy)


def own_network(
    network: Any,
    run: str | os.PathLike[str],
    *,
    name: str | None = None,
    greedy: bool = False,
    encoder: EncoderChoice | None = None,
) -> OwnNetwork:
    """The agent that self-play trained from your network. As text, this is `file.py:Class@RUN`.

    network: its class, or a module of the same shape, which is copied.
    run: the run's folder, or a policy file in it.
    encoder: the custom encoder that it was trained on, if any. A built-in one is read from the file.
    """
    path = user_path(run)
    path = path / POLICY_FILE if path.is_dir() else path
    if not path.is_file():
        raise ValueError(f"There is no policy at {run}: it must be a .safetensors file or a folder with {POLICY_FILE}.")
    own = f"{getattr(network, '__name__', type(network).__name__)}@{run}"
    return OwnNetwork(path, network, name or own, flag("greedy", greedy), encoder)
