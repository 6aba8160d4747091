"""Saving an SB3 model as a policy file, which can be named as an agent."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from agents.network.files import ACTIVATIONS, save_policy, write_policy
from agents.network.players import MlpPlayer, Player, SeatsPlayer
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Ruleset
from tabletop.sim.batch import Batch

_ADVICE = "wrap the model in a bot with act(turn), or in agents.batched."
_GAMES, _MOMENTS, _STEPS_BETWEEN = 64, 8, 12
_TOLERANCE = 1e-3  # in a move's probability


def save_sb3(model: Any, path: str | os.PathLike[str], *, greedy: bool = False) -> Path:
    """Save the actor of a MaskablePPO with `MlpPolicy` or `SeatsPolicy`, trained on `vec_env` or `single_seat_env`.

    A greedy policy always makes its likeliest move. Otherwise it samples, as it did in training.
    """
    env = model.get_env()
    if env is None or not env.has_attr("games"):
        raise ValueError("The model needs its environment, from agents.vec_env or agents.single_seat_env.")
    if model.get_vec_normalize_env() is not None:
        raise ValueError("A policy file cannot hold VecNormalize's statistics. Observations are scaled already.")
    (rules,), (encoder,), policy = env.get_attr("rules", [0]), env.get_attr("encoder", [0]), model.policy
    if encoder.name not in ENCODERS:
        raise ValueError(f"A policy file cannot hold a custom encoder: {_ADVICE}")
    if model.observation_space != encoder.space():
        raise ValueError(f"A wrapper has changed the observations: {_ADVICE}")
    if hasattr(policy, "wiring"):
        _check_against(policy, SeatsPlayer(policy.weights(), policy.wiring), rules, encoder.name)
        notes = {"role_head": "false", "greedy": json.dumps(greedy)}
        return write_policy(Path(path), policy.weights(), rules, encoder.name, "seats", **notes)
    parts = [*getattr(policy.mlp_extractor, "policy_net", [None]), policy.action_net]
    linear = [part for part in parts if type(part).__name__ == "Linear"]
    activations = {type(part).__name__.lower() for part in parts if part not in linear} or {"relu"}
    is_flat = type(policy.pi_features_extractor).__name__ == "FlattenExtractor"
    if len(activations) > 1 or not activations <= {*ACTIVATIONS} or not is_flat:
        raise ValueError(f"A policy file holds a plain MLP with ReLU or Tanh. For any other, {_ADVICE}")
    layers = [(_array(part.weight), _array(part.bias, part.out_features)) for part in linear]
    activation = activations.pop()
    player = MlpPlayer([(np.ascontiguousarray(weight.T), bias) for weight, bias in layers], activation)
    _check_against(policy, player, rules, encoder.name)
    return save_policy(Path(path), layers, activation, rules, encoder.name, greedy)


def _array(tensor: Any, length: int = 0) -> Any:
    return np.zeros(length, np.float32) if tensor is None else tensor.detach().cpu().float().numpy()


def _check_against(policy: Any, player: Player, rules: Ruleset, encoder: str) -> None:
    """Hooks, subclasses and replaced parts can change a model in ways that no list of checks foresees."""
    import torch

    batch = Batch(rules, _GAMES, seed=0, encoder=encoder)
    for _ in range(_MOMENTS):
        with torch.no_grad():
            found = policy.get_distribution(policy.obs_to_tensor(batch.observations)[0], batch.masks.astype(bool))
        theirs, ours = _array(found.distribution.probs), player.probs(batch.observations, batch.masks)
        # A young model's moves are all about as likely, so the gap is also judged by how much they differ.
        spread = np.abs(theirs - batch.masks / batch.masks.sum(1, keepdims=True)).max()
        if not (gap := np.abs(theirs - ours).max()) <= min(_TOLERANCE, 1e-5 + spread / 100):
            raise ValueError(
                f"The exported policy would differ from the model, by {gap:.2g} in a move's probability, so the model "
                f"does more than its layers show. Nothing was written: {_ADVICE}"
            )
        for _ in range(_STEPS_BETWEEN):
            batch.step(batch.sample())
