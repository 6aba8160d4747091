"""The hash of an agent's file. A policy's covers how it plays, and not when, where or how quickly it was trained."""

import json
from pathlib import Path

import safetensors

from tabletop.core.fingerprints import digest

_ABOUT_THE_RUN = (
    "settings",
    "progress",
    "opponents_files",
    "saw_test_pool",
    "games",
    "made_for",
    "ingredients",
    "new_actions",
)


def file_hash(path: Path) -> str:
    """Hash a policy by its weights and how they are read, and any other file, such as a bot's source, by its bytes."""
    try:
        return _policy_hash(path)
    except (safetensors.SafetensorError, TypeError):
        return digest(path.read_bytes())


def _policy_hash(path: Path) -> str:
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        tensors = {name: file.get_tensor(name) for name in sorted(file.keys())}
    about_the_policy = {key: value for key, value in metadata.items() if key not in _ABOUT_THE_RUN}
    shapes = {name: [tensor.dtype.str, *tensor.shape] for name, tensor in tensors.items()}
    header = json.dumps([about_the_policy, shapes], sort_keys=True).encode()
    return digest(header, *(tensor.tobytes() for tensor in tensors.values()))


def released_hash(path: Path) -> str:
    """Hash a file as version 0.1.0 did: by its bytes, even if it is a policy."""
    return digest(path.read_bytes())


def has_hash(path: Path, stored: str) -> bool:
    """Whether this is the file for which any release stored that hash."""
    return stored in (file_hash(path), released_hash(path))
