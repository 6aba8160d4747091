"""Self-play with a user's own torch module: how it is built, and how it is stored."""

import copy
import dataclasses
import json
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.bots import Maker, load_class
from agents.names import CodeName, code_named
from agents.network import modules
from agents.network.files import StoredPolicy, write_policy
from agents.network.layers import Weights
from agents.own_networks import own_network
from experiments.selfplay.learner import Learner
from experiments.selfplay.module_learner import ModuleLearner
from experiments.selfplay.module_rollouts import ModuleCollector
from experiments.selfplay.networks import NetworkKind
from experiments.selfplay.settings import Settings
from experiments.selfplay.transfer import file_named
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_seed


class InitialModule(NamedTuple):
    """A module with the weights that a run starts from."""

    module: torch.nn.Module
    source_file: Path | None  # the user's file that defines its class, which other processes have to load


class ModuleNetwork(NetworkKind):
    """The torch module that the setting `network` names."""

    def __init__(self, settings: Settings, resumed: RunFolder | None) -> None:
        super().__init__(settings, resumed)
        with torch_seed(np.random.default_rng(settings.seed)):
            self._module, source_file = self._initial_module()

        # Workers get the module from `make_module`, so their settings hold only its name, and not a second copy.
        make_module = Maker(copy.deepcopy(self._module), source_file)
        workers_settings = dataclasses.replace(settings, network=settings.as_data()["network"])
        self.make_collector = partial(_make_collector, make_module, workers_settings)
        self.collectors = {players: self.make_collector(players) for players in set(settings.table_sizes)}
        if settings.is_warm_start:
            for collector in self.collectors.values():
                collector.known_actions[:] = True
        self.learner = ModuleLearner(settings, self._module)

    def _initial_module(self) -> InitialModule:
        settings = self.settings
        network = settings.network
        source_file = None
        if isinstance(network, str):
            code = _checked_code_name(network)
            network = load_class(code.file, code.class_name)
            source_file = code.file
        module = modules.build(network, settings.network_options, self.rules, settings.encoder)

        if settings.start_from is not None and self.resumed is None:
            start_file = file_named(settings.start_from, self.rules)
            module, encoder = modules.load_module(start_file, module, self.rules, settings.encoder)
            if encoder != settings.encoder:
                raise ValueError(f"To start from {settings.start_from}, set encoder = {encoder!r}.")
        return InitialModule(module, source_file)

    def new_learner(self, settings: Settings, weights: Weights) -> Learner:
        learner = ModuleLearner(settings, copy.deepcopy(self._module))
        learner.set_weights(weights)
        return learner

    def write_tensors(self, path: Path, tensors: Weights, metadata: dict[str, str]) -> None:
        settings = self.settings
        about_module = {"network": type(self._module).__name__, "network_options": json.dumps(settings.network_options)}
        if not isinstance(settings.encoder, str):
            about_module["custom_encoder"] = settings.as_data()["encoder"]
        write_policy(path, tensors, self.rules, settings.encoder_name, "module", **about_module, **metadata)

    def write_policy(self, path: Path, weights: Weights, metadata: dict[str, str]) -> Any:
        self.write_tensors(path, weights, metadata)
        return own_network(self._module, path, encoder=self.settings.encoder)

    def check_checkpoint(self, path: Path, checkpoint: StoredPolicy) -> None:
        modules.load_module(path, self._module, self.rules, self.settings.encoder)  # raises if it does not fit


def _make_collector(make_module: Maker, settings: Settings, players: int) -> ModuleCollector:
    return ModuleCollector(settings, players, make_module())


def _checked_code_name(network: str) -> CodeName:
    code = code_named(network)
    if code is None or code.weights is not None:
        raise ValueError(f"Name the network as file.py:Class, with --network or as `network`; not as {network!r}.")
    if not code.file.is_file():
        raise ValueError(f"There is no file {code.file} with the network. Say where it is, by --network or `network`.")
    return code
