"""Starting from a trained policy, which may know fewer cards and characters than the new game has."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from agents.games import rules_of
from agents.network.arithmetic import Floats
from agents.network.players import SeatsPlayer
from agents.network.wiring import Wiring
from agents.policy import POLICY_FILE, load_policy, read_policy
from agents.pretrained import FOLDER
from experiments.selfplay.settings import Settings
from tabletop.engine import Ints
from tabletop.layout import Layout


def carry_over(settings: Settings, fresh: Mapping[str, Floats]) -> tuple[dict[str, Floats], int]:
    """`fresh` with the weights of `start_from` laid over it, and how many actions that policy knows.

    A larger edition numbers its own cards and actions after the smaller one's. New inputs start with no effect.
    """
    rules, path = settings.rules(), _file_named(settings.start_from or "")
    source = rules_of(rules.name, **json.loads(read_policy(path, rules)[1]["options"]))
    agent = load_policy(path, path.name, source)
    if not isinstance(agent.decide, SeatsPlayer):
        raise ValueError(f"start_from needs a policy from self-play, and {path} is not one.")
    old, new, theirs = agent.decide.wiring, Wiring(rules, settings.encoder), agent.decide.weights
    widths = len(theirs["seat.bias"]), len(theirs["table.bias"])
    if widths != (settings.seat_width, settings.width):
        raise ValueError(f"To start from {path}, set seat_width = {widths[0]} and width = {widths[1]}.")
    moved = _moved_indices(source.layout(agent.encoder), rules.layout(settings.encoder), path)
    rows = {
        "seat.weight": _rows(moved[old.pieces.seats[0]], new.pieces.seats[0], len(fresh["seat.weight"])),
        "table.weight": _rows(moved[old.pieces.common], new.pieces.common, len(fresh["table.weight"])),
    }
    weights = dict(fresh)
    for name, array in theirs.items():
        weights[name] = np.zeros_like(fresh[name])
        weights[name][rows.get(name, tuple(map(slice, array.shape)))] = array
    return weights, len(source.actions)


def _file_named(name: str) -> Path:
    shipped = {file.stem: file for file in sorted(FOLDER.glob("*.safetensors"))}
    path = Path(name).expanduser()
    path = shipped.get(name.strip().lower(), path / POLICY_FILE if path.is_dir() else path)
    if not path.is_file():
        raise ValueError(f"start_from must be a policy's path or one of {', '.join(shipped)}, not {name!r}.")
    return path


def _moved_indices(old: Layout, new: Layout, path: Path) -> Ints:
    """Where each number of the old observation lies in the new one."""
    moved = []
    for name, shape in old.shapes.items():
        if name not in new.shapes or any(np.greater(shape, new.shapes[name])):
            raise ValueError(f"{path} cannot start this run: it observes more of {name!r} than this game shows.")
        indices = np.arange(new.size)[new.slices[name]].reshape(new.shapes[name])
        moved.append(np.ravel(indices[tuple(map(slice, shape))]))
    return np.concatenate(moved)


def _rows(old_inputs: Ints, new_inputs: Ints, height: int) -> Ints:
    """The new row of each old row of a layer. Its last rows read no observation, and stay last."""
    return np.append(np.searchsorted(new_inputs, old_inputs), np.arange(len(new_inputs), height))
