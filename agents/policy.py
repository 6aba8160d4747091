"""Learned policies as safetensors files, and playing them without torch.

A policy is a stack of linear layers, `layers.N.weight` (outputs by inputs) and `layers.N.bias`.
"""

import json
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from tabletop.engine import Ints, Mask
from tabletop.files import replacing
from tabletop.kernels import kernel
from tabletop.layout import ENCODERS
from tabletop.lineup import ArrayAgent
from tabletop.ruleset import Ruleset

Floats: TypeAlias = NDArray[np.float32]

POLICY_FILE = "policy.safetensors"
FORMAT = "renegade-policy"
FORMAT_VERSION = 1
ACTIVATIONS = ("relu", "tanh")


def save_policy(
    path: Path, layers: Sequence[tuple[Floats, Floats]], activation: str, rules: Ruleset, encoder: str, greedy: bool
) -> Path:
    """Write `(weight, bias)` pairs to `path`, or into it if it is not a .safetensors name."""
    path = path if path.suffix == ".safetensors" else path / POLICY_FILE
    tensors = {
        f"layers.{number}.{name}": np.ascontiguousarray(tensor, np.float32)
        for number, layer in enumerate(layers)
        for name, tensor in zip(("weight", "bias"), layer, strict=True)
    }
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "env_id": rules.env_id,
        "options": json.dumps(rules.options),
        "encoder": encoder,
        "rules_hash": rules.rules_hash,
        "activation": activation,
        "greedy": json.dumps(greedy),
    }
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, metadata))
    return path


def load_policy(path: Path, name: str, rules: Ruleset) -> ArrayAgent:
    path = path / POLICY_FILE if path.is_dir() else path
    if path.suffix == ".zip":
        raise ValueError(f"{path} is an SB3 archive, which holds pickles. Export the model with agents.save_sb3.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118  (it is not a dict)
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    _check_metadata(path, metadata, rules)
    layers = _checked_layers(path, tensors)
    encoder, needed = metadata["encoder"], (rules.layout(metadata["encoder"]).size, len(rules.actions))
    if (layers[0][0].shape[0], len(layers[-1][1])) != needed:
        raise ValueError(
            f"{path} has {layers[0][0].shape[0]} inputs and {len(layers[-1][1])} actions, but this game needs "
            f"{needed[0]} and {needed[1]}. It was trained with the options {metadata.get('options')}."
        )
    if metadata.get("rules_hash") != rules.rules_hash:
        warnings.warn(f"{path} was trained on another text of the rules of {rules.env_id}.", stacklevel=2)
    return ArrayAgent(name, encoder, _Network(layers, metadata["activation"], metadata.get("greedy") == "true"))


def _check_metadata(path: Path, metadata: dict[str, str], rules: Ruleset) -> None:
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} is not a renegade-rl policy.")
    if metadata.get("format_version") != str(FORMAT_VERSION):
        raise ValueError(f"{path} has format version {metadata.get('format_version')}: upgrade renegade-rl to read it.")
    if metadata.get("env_id") != rules.env_id:
        raise ValueError(f"{path} is a policy for {metadata.get('env_id')}, not for {rules.env_id}.")
    for key, valid in (("encoder", ENCODERS), ("activation", ACTIVATIONS)):
        if metadata.get(key) not in valid:
            raise ValueError(f"{path} has the {key} {metadata.get(key)!r}, which is not one of {', '.join(valid)}.")


def _checked_layers(path: Path, tensors: dict[str, Floats]) -> list[tuple[Floats, Floats]]:
    """The layers, each weight as inputs by outputs. Compiled code checks no bounds, so the shapes must chain."""
    layers: list[tuple[Floats, Floats]] = []
    for number in range(max(len(tensors) // 2, 1)):
        weight, bias = (tensors.get(f"layers.{number}.{name}") for name in ("weight", "bias"))
        if weight is None or bias is None or weight.ndim != 2 or bias.shape != weight.shape[:1]:
            raise ValueError(f"{path}: layer {number} is missing or has the wrong shape.")
        if layers and weight.shape[1] != len(layers[-1][1]):
            raise ValueError(f"{path}: layer {number} does not fit the one before it.")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError(f"{path}: layer {number} has weights that are not finite.")
        layers.append((np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32)))
    return layers


class _Network:
    def __init__(self, layers: list[tuple[Floats, Floats]], activation: str, greedy: bool) -> None:
        self.layers, self.activation, self.greedy = layers, activation, greedy

    def logits(self, observations: Floats) -> Floats:
        values = observations
        for number, (weight, bias) in enumerate(self.layers):
            if number:
                values = np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0)
            outputs = np.empty((len(values), len(bias)), np.float32)
            _linear(values, weight, bias, outputs)
            values = outputs
        return values

    def __call__(self, observations: Floats, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        actions = np.empty(len(masks), np.int64)
        _pick(self.logits(observations), masks, draws, self.greedy, actions)
        return actions


@kernel
def _linear(inputs: Floats, weight: Floats, bias: Floats, outputs: Floats) -> None:
    """Unlike BLAS, this rounds a row alike whatever else is in the batch, and it skips the many zeros."""
    for row in range(len(inputs)):
        out = outputs[row]
        for column in range(len(bias)):
            out[column] = bias[column]
        for index in range(inputs.shape[1]):
            value = inputs[row, index]
            if value != 0:
                for column in range(len(bias)):
                    out[column] += value * weight[index, column]


@kernel
def _pick(logits: Floats, masks: Mask, draws: NDArray[np.float64], greedy: bool, actions: Ints) -> None:
    for row in range(len(masks)):
        best = -1
        for action in range(masks.shape[1]):
            if masks[row, action] and (best < 0 or logits[row, action] > logits[row, best]):
                best = action
        actions[row] = best
        if greedy:
            continue
        total = 0.0
        for action in range(masks.shape[1]):
            if masks[row, action]:
                total += math.exp(logits[row, action] - logits[row, best])
        left = draws[row] * total
        for action in range(masks.shape[1]):
            if masks[row, action]:
                left -= math.exp(logits[row, action] - logits[row, best])
                if left < 0:
                    actions[row] = action
                    break
