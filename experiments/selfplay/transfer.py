"""Starting from a trained policy, which may know fewer cards and characters than the new game has."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agents.names import parse_name
from agents.network.arithmetic import Floats
from agents.network.files import read_policy, seats_weights
from agents.pretrained import FOLDER
from experiments.selfplay.settings import Settings


def warm_start(settings: Settings, fresh: Mapping[str, Floats]) -> tuple[dict[str, Floats], NDArray[np.bool_]]:
    """`fresh` with the weights of `start_from` laid over it by name, and which actions that policy knows."""
    rules, path = settings.rules(), file_named(settings.start_from or "")
    tensors, metadata = read_policy(path, rules)
    if metadata.get("architecture") != "seats":
        raise ValueError(f"start_from needs a policy from self-play, and {path} is not one.")
    theirs, provenance = seats_weights(path, tensors, metadata, rules, settings.encoder_name)
    widths = len(theirs["seat.bias"]), len(theirs["table.bias"])
    if widths != (settings.seat_width, settings.width):
        raise ValueError(f"To start from {path}, set seat_width = {widths[0]} and width = {widths[1]}.")
    shown = set(provenance.needed.inputs(settings.encoder_name))
    for label in provenance.names.inputs(metadata["encoder"]):
        if label not in shown:
            raise ValueError(f"{path} cannot start this run: it observes more of {label[0]!r} than this game shows.")
    return dict(fresh) | theirs, np.isin(provenance.needed.actions, provenance.names.actions)


def carry_over(settings: Settings, fresh: Mapping[str, Floats]) -> tuple[dict[str, Floats], int]:
    """`warm_start`, with the number of known actions."""
    weights, is_known = warm_start(settings, fresh)
    return weights, int(is_known.sum())


def file_named(name: str) -> Path:
    shipped = {file.stem: file for file in sorted(FOLDER.glob("*.safetensors"))}
    path = shipped.get(name.strip().lower()) or parse_name(name, None).file
    if path is None or not path.is_file():
        raise ValueError(f"start_from must be a policy's path or one of {', '.join(shipped)}, not {name!r}.")
    return path
