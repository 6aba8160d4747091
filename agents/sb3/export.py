"""Saving an SB3 model as a policy file, which can be named as an agent."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.files import ACTIVATIONS, save_policy, write_policy
from agents.network.players import MlpPlayer, Player, SeatsPlayer
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Ruleset
from tabletop.sim.batch import Batch

if TYPE_CHECKING:  # this module is imported with `agents`, which must not import torch
    import torch

_ADVICE = "wrap the model in a bot with act(turn), or in agents.batched."

# An export is compared with its model in this many games, at this many moments, with these steps between them.
_GAMES = 64
_MOMENTS = 8
_STEPS_BETWEEN = 12
_TOLERANCE = 1e-3  # in a move's probability


def save_sb3(model: Any, path: str | os.PathLike[str], *, greedy: bool = False) -> Path:
    """Save the actor of an SB3 model as a policy file, after checking that the file plays as the model does.

    Args:
        model: A MaskablePPO with `MlpPolicy` or `SeatsPolicy`, trained on `vec_env` or `single_seat_env`.
        path: A .safetensors name, or a folder to write `policy.safetensors` into.
        greedy: Whether the policy always makes its likeliest move. Otherwise it samples, as it did in training.

    Returns:
        The file's path, which names the policy as an agent.

    Raises:
        ValueError: If a policy file cannot hold the model, its encoder or its environment's wrappers.

    Example:
        >>> model = MaskablePPO("MlpPolicy", agents.vec_env("bang", 64)).learn(100_000)
        >>> experiments.compare("bang", agents.save_sb3(model, "runs/mine"), "heuristic")
    """
    return export_policy(model, Path(path), greedy, {})


def export_policy(model: Any, path: Path, greedy: bool, metadata: Mapping[str, str]) -> Path:
    """`save_sb3`, with further metadata for the file."""
    rules, encoder = _rules_and_encoder(model)
    policy = model.policy
    if hasattr(policy, "wiring"):  # a SeatsPolicy, whose class cannot be imported without torch
        weights = policy.weights()
        _check_against(policy, SeatsPlayer(weights, policy.wiring), rules, encoder)
        return write_policy(
            path, weights, rules, encoder, "seats", role_head="false", greedy=json.dumps(greedy), **metadata
        )
    layers, activation = _mlp_of(policy)
    player = MlpPlayer([(np.ascontiguousarray(weight.T), bias) for weight, bias in layers], activation)
    _check_against(policy, player, rules, encoder)
    return save_policy(path, layers, activation, rules, encoder, greedy, **metadata)


def _rules_and_encoder(model: Any) -> tuple[Ruleset, str]:
    """Those of the model's environment, which must give a built-in encoder's observations unchanged."""
    env = model.get_env()
    if env is None or not env.has_attr("games"):
        raise ValueError("The model needs its environment, from agents.vec_env or agents.single_seat_env.")
    if model.get_vec_normalize_env() is not None:
        raise ValueError("A policy file cannot hold VecNormalize's statistics. Observations are scaled already.")
    rules = env.get_attr("rules", [0])[0]
    encoder = env.get_attr("encoder", [0])[0]
    if encoder.name not in ENCODERS:
        raise ValueError(f"A policy file cannot hold a custom encoder: {_ADVICE}")
    if model.observation_space != encoder.space():
        raise ValueError(f"A wrapper has changed the observations: {_ADVICE}")
    return rules, encoder.name


def _mlp_of(policy: Any) -> tuple[list[tuple[Floats, Floats]], str]:
    """The weights and biases of an `MlpPolicy`'s actor, and the name of its activation."""
    not_plain = ValueError(f"A policy file holds a plain MLP with ReLU or Tanh. For any other, {_ADVICE}")
    is_flat = type(policy.pi_features_extractor).__name__ == "FlattenExtractor"
    if not is_flat or not hasattr(policy.mlp_extractor, "policy_net"):
        raise not_plain
    layers = []
    activations = set()
    for module in [*policy.mlp_extractor.policy_net, policy.action_net]:
        if type(module).__name__ == "Linear":
            bias = np.zeros(module.out_features, np.float32) if module.bias is None else _array(module.bias)
            layers.append((_array(module.weight), bias))
        else:
            activations.add(type(module).__name__.lower())
    if len(activations) > 1 or not activations.issubset(ACTIVATIONS):
        raise not_plain
    return layers, activations.pop() if activations else "relu"


def _array(tensor: "torch.Tensor") -> Floats:
    return tensor.detach().cpu().float().numpy()


def _check_against(policy: Any, player: Player, rules: Ruleset, encoder: str) -> None:
    """Hooks, subclasses and replaced parts can change a model in ways that no list of checks foresees."""
    batch = Batch(rules, _GAMES, seed=0, encoder=encoder)
    for _ in range(_MOMENTS):
        model_probs = _probs_of(policy, batch)
        gap = np.abs(model_probs - player.probs(batch.observations, batch.masks)).max()
        # A young model's moves are all about as likely, so the gap is also judged by how much they differ.
        uniform_probs = batch.masks / batch.masks.sum(1, keepdims=True)
        spread = np.abs(model_probs - uniform_probs).max()
        if np.isnan(gap) or gap > min(_TOLERANCE, 1e-5 + spread / 100):
            raise ValueError(
                f"The exported policy would differ from the model, by {gap:.2g} in a move's probability, so the model "
                f"must compute something besides its layers. Nothing was written: {_ADVICE}"
            )
        for _ in range(_STEPS_BETWEEN):
            batch.step(batch.sample())


def _probs_of(policy: Any, batch: Batch) -> Floats:
    import torch

    observations, _ = policy.obs_to_tensor(batch.observations)
    with torch.no_grad():
        distribution = policy.get_distribution(observations, batch.masks.astype(bool))
    return _array(distribution.distribution.probs)
