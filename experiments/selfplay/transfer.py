"""Starting from a learned agent, which may know fewer cards and characters than the new game has."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents import expert
from agents.names import code_named, find_spec
from agents.network.arithmetic import Floats
from agents.network.files import read_policy, seats_weights
from agents.pretrained import FOLDER
from experiments.selfplay.settings import MLP, Settings
from tabletop.core.ruleset import Ruleset


def with_architecture(settings: Settings) -> Settings:
    """The settings with the network of `start_from`, wherever they leave it at the default."""
    if settings.start_from is None:
        return settings
    rules = settings.rules()
    tensors, metadata = read_policy(file_named(settings.start_from, rules), rules)
    theirs: dict[str, Any] = {}
    if metadata["encoder"] != "oracle":  # a learner that sees everything must be asked for
        theirs["encoder"] = metadata["encoder"]
    match metadata.get("architecture", MLP):
        case "seats" if {"seat.bias", "table.bias"} <= tensors.keys():
            theirs |= {"seat_width": tensors["seat.bias"].size, "width": tensors["table.bias"].size}
        case "mlp":
            theirs["network"] = MLP
        case "module":
            name = code_named(settings.start_from)
            if name is None and settings.network is None:
                raise ValueError(
                    f"{settings.start_from} holds the weights of a network of your own. Name its class too: "
                    f"FILE.py:Class@{settings.start_from}."
                )
            if name is not None:
                theirs["network"] = f"{name.file}:{name.class_name}"
            theirs["network_options"] = json.loads(metadata.get("network_options", "{}"))
    usual = Settings(settings.game)
    unset = {name: value for name, value in theirs.items() if getattr(settings, name) == getattr(usual, name)}
    return dataclasses.replace(settings, **unset)


def warm_start(settings: Settings, fresh: Mapping[str, Floats]) -> tuple[dict[str, Floats], NDArray[np.bool_]]:
    """`fresh` with the weights of `start_from` laid over it by name, and which actions that policy knows."""
    rules = settings.rules()
    path = file_named(settings.start_from or "", rules)
    tensors, metadata = read_policy(path, rules)
    if metadata.get("architecture") != "seats":
        raise ValueError(f"start_from needs a policy that plays, and {path} is not one.")
    theirs, provenance = seats_weights(path, tensors, metadata, rules, settings.encoder_name)
    widths = len(theirs["seat.bias"]), len(theirs["table.bias"])
    if widths != (settings.seat_width, settings.width):
        raise ValueError(f"To start from {path}, set seat_width = {widths[0]} and width = {widths[1]}, or neither.")
    shown = set(provenance.needed.inputs(settings.encoder_name))
    for label in provenance.names.inputs(metadata["encoder"]):
        if label not in shown:
            raise ValueError(f"{path} cannot start this run: it observes more of {label[0]!r} than this game shows.")
    return dict(fresh) | theirs, np.isin(provenance.needed.actions, provenance.names.actions)


def file_named(name: str, rules: Ruleset) -> Path:
    """The weights of a learned agent, or of a shipped file by its own name."""
    shipped = {
        file.stem: file for file in sorted([*FOLDER.glob("*.safetensors"), *expert.FOLDER.glob("*.safetensors")])
    }
    if name.strip().lower() in shipped:
        return shipped[name.strip().lower()]
    spec = find_spec(name, rules)
    path = None if spec is None else spec.innermost.policy
    if path is None:
        raise ValueError(
            f"start_from must be a learned agent such as pretrained, a policy's path or one of {', '.join(shipped)}, "
            f"not {name!r}."
        )
    return path
