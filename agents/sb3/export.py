"""Saving an SB3 model as a policy file, which can be named as an agent."""

import os
from pathlib import Path
from typing import Any

from agents.network.files import ACTIVATIONS, save_policy
from tabletop.core.layout import ENCODERS


def save_sb3(model: Any, path: str | os.PathLike[str], *, greedy: bool = False) -> Path:
    """Save the actor of a MaskablePPO with `MlpPolicy` that was trained on `vec_env` or `single_seat_env`.

    A greedy policy always makes its likeliest move. Otherwise it samples, as it did in training.
    """
    env = model.get_env()
    if env is None or not env.has_attr("games"):
        raise ValueError("The model needs its environment, from agents.vec_env or agents.single_seat_env.")
    if model.get_vec_normalize_env() is not None:
        raise ValueError("A policy file cannot hold VecNormalize's statistics. Observations are scaled already.")
    games, policy = env.get_attr("games")[0], model.policy
    if games.encoder.name not in ENCODERS:
        raise ValueError("A policy file cannot hold a custom encoder: wrap the model in a bot with act(turn).")
    activation = policy.activation_fn.__name__.lower()
    if activation not in ACTIVATIONS or type(policy.pi_features_extractor).__name__ != "FlattenExtractor":
        raise ValueError(
            "A policy file holds a plain MLP with ReLU or Tanh: wrap other models in a bot with act(turn)."
        )
    if model.observation_space != games.encoder.space():
        raise ValueError("A wrapper has changed the observations: wrap the model in a bot with act(turn).")
    linear = [layer for layer in (*policy.mlp_extractor.policy_net, policy.action_net) if hasattr(layer, "weight")]
    layers = [(layer.weight.detach().cpu().numpy(), layer.bias.detach().cpu().numpy()) for layer in linear]
    return save_policy(Path(path), layers, activation, games.rules, games.encoder.name, greedy)
