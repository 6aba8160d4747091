"""Self-play from an MLP's policy file, such as SB3 writes. The run's own policy is an MLP too."""

from pathlib import Path

from agents.network.files import load_policy, read_policy, write_policy
from agents.network.layers import Weights
from agents.network.players import MlpPlayer
from agents.network.policy_modules import Mlp
from experiments.selfplay.own_network import InitialModule, ModuleNetwork
from experiments.selfplay.settings import MLP
from experiments.selfplay.transfer import file_named
from experiments.training.runs import RunFolder


class MlpNetwork(ModuleNetwork):
    """It trains like a user's module. Its policy is the actor alone, which plays without torch."""

    def _initial_module(self) -> InitialModule:
        if self.resumed is not None:
            return InitialModule(Mlp(self._stored_actor(self.resumed)), source_file=None)
        start = self.settings.start_from
        agent = None if start is None else load_policy(file_named(start, self.rules), start, self.rules)
        if agent is None or not isinstance(agent.decide, MlpPlayer):
            raise ValueError(
                f"The network {MLP!r} takes its shape from start_from, so start_from must be an MLP's policy file."
            )
        if agent.encoder != self.settings.encoder:
            raise ValueError(f"To start from {start}, set encoder = {agent.encoder!r}.")
        return InitialModule(Mlp(agent.decide), source_file=None)

    def _stored_actor(self, run: RunFolder) -> MlpPlayer:
        tensors, metadata = read_policy(run.checkpoint, self.rules)
        # In a run of an earlier release, only the policy names its activation.
        activation = metadata.get("activation") or read_policy(run.policy, self.rules).metadata["activation"]
        layer_count = sum(name.startswith("layers.") for name in tensors) // 2
        layers = [(tensors[f"layers.{n}.weight"].T, tensors[f"layers.{n}.bias"]) for n in range(layer_count)]
        return MlpPlayer(layers, activation)

    def write_tensors(self, path: Path, tensors: Weights, metadata: dict[str, str]) -> None:
        super().write_tensors(path, tensors, {"activation": str(self._module.activation)} | metadata)

    def write_policy(self, path: Path, weights: Weights, metadata: dict[str, str]) -> Path:
        actor = {name: array for name, array in weights.items() if name.startswith("layers.")}
        metadata = {"activation": str(self._module.activation)} | metadata
        return write_policy(path, actor, self.rules, self.settings.encoder_name, MLP, **metadata)
