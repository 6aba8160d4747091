"""A warm start from a learned agent, which may know fewer cards and characters than the new game has."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents import expert, pretrained
from agents.names import code_named, find_spec
from agents.network.arithmetic import Floats
from agents.network.files import read_policy, seats_weights
from experiments.selfplay.settings import MLP, Settings
from experiments.training.notes import RunNotes
from tabletop.core.ruleset import Json, Ruleset


class WarmStart(NamedTuple):
    """The initial weights of a run with `start_from`."""

    weights: dict[str, Floats]
    known_actions: NDArray[np.bool_]  # for each action, whether the starting policy's game had it


def with_architecture(settings: Settings, checkpoint: Path | None = None) -> Settings:
    """Take the network and the encoder from `start_from`, wherever the settings leave them at their defaults.

    Once the run has a checkpoint they come from that, because the start may have changed or gone since.
    """
    if settings.start_from is None:
        return settings
    defaults = Settings(settings.game)
    if checkpoint is not None and checkpoint.exists():
        architecture = _architecture_of_run(checkpoint, settings)
    else:
        architecture = _architecture_of_start(settings)
    changes = {}
    for name, value in architecture.items():
        if getattr(settings, name) == getattr(defaults, name):
            changes[name] = value
    return dataclasses.replace(settings, **changes)


def _architecture_of_run(checkpoint: Path, settings: Settings) -> Json:
    """The same from a run's checkpoint. Only the caller may name code to run, so a class is never taken from it."""
    stored = RunNotes.of_checkpoint(checkpoint, read_policy(checkpoint, settings.rules())).settings
    architecture: Json = {name: stored[name] for name in ("encoder", "seat_width", "width") if name in stored}
    code = code_named(settings.start_from)
    if stored.get("network") == MLP:
        architecture["network"] = MLP
    elif stored.get("network") is not None and (code is not None or settings.network is not None):
        architecture["network_options"] = stored["network_options"]
        if code is not None:
            architecture["network"] = f"{code.file}:{code.class_name}"
    return architecture


def _architecture_of_start(settings: Settings) -> Json:
    """The settings that describe the network of `start_from`."""
    rules = settings.rules()
    tensors, metadata = read_policy(file_named(settings.start_from, rules), rules)
    architecture: Json = {}
    if metadata["encoder"] != "oracle":  # a learner that sees every secret has to be asked for
        architecture["encoder"] = metadata["encoder"]

    match metadata["architecture"]:
        case "seats" if "seat.bias" in tensors and "table.bias" in tensors:  # `warm_start` reports a damaged file
            architecture["seat_width"] = tensors["seat.bias"].size
            architecture["width"] = tensors["table.bias"].size
        case "mlp":
            architecture["network"] = MLP
        case "module":
            code = code_named(settings.start_from)
            if code is not None:
                architecture["network"] = f"{code.file}:{code.class_name}"
            elif settings.network is None:
                raise ValueError(
                    f"{settings.start_from} holds the weights of a network of your own. Name its class too: "
                    f"FILE.py:Class@{settings.start_from}."
                )
            architecture["network_options"] = json.loads(metadata.get("network_options", "{}"))
    return architecture


def warm_start(settings: Settings, fresh: Mapping[str, Floats]) -> WarmStart:
    """Load the built-in network of `start_from`, with its inputs and actions matched to this game's by name.

    Args:
        settings: The run's settings.
        fresh: Random weights, which supply any layer that the policy lacks, such as the privileged critic.

    Raises:
        ValueError: If the policy has other widths than the settings, or observes more than this game shows.
    """
    rules = settings.rules()
    path = file_named(settings.start_from, rules)
    tensors, metadata = read_policy(path, rules)
    if metadata["architecture"] != "seats":
        raise ValueError(f"start_from needs a policy that can be used as an agent, and {path} is not one.")
    loaded, provenance = seats_weights(path, tensors, metadata, rules, settings.encoder_name)

    seat_width = len(loaded["seat.bias"])
    width = len(loaded["table.bias"])
    if seat_width != settings.seat_width or width != settings.width:
        raise ValueError(f"To start from {path}, set seat_width = {seat_width} and width = {width}, or neither.")

    shown = set(provenance.needed.inputs(settings.encoder_name))
    for label in provenance.names.inputs(metadata["encoder"]):
        if label not in shown:
            piece = label[0]
            raise ValueError(f"{path} cannot start this run: it observes more of {piece!r} than this game shows.")

    known_actions = np.isin(provenance.needed.actions, provenance.names.actions)
    return WarmStart(dict(fresh) | loaded, known_actions)


def file_named(name: str, rules: Ruleset) -> Path:
    """The policy file that `start_from` names: a learned agent's, or a shipped one, such as "bang-run1"."""
    shipped_files = sorted([*pretrained.FOLDER.glob("*.safetensors"), *expert.FOLDER.glob("*.safetensors")])
    shipped = {file.stem: file for file in shipped_files}
    stem = name.strip().lower()
    if stem in shipped:
        return shipped[stem]

    spec = find_spec(name, rules)
    if spec is None or spec.innermost.policy is None:
        raise ValueError(
            f"start_from must be a learned agent such as pretrained, a policy's path or one of {', '.join(shipped)}, "
            f"not {name!r}."
        )
    return spec.innermost.policy
