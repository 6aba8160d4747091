"""The hash of an agent's file. A policy's covers how it plays, and not when, where or how quickly it was trained."""

import json
from contextlib import suppress
from pathlib import Path

import safetensors

from tabletop.core.fingerprints import digest

_ABOUT_THE_RUN = ("settings", "progress", "opponents_files", "saw_test_pool", "games", "made_for")


def file_hash(path: Path) -> str:
    with suppress(safetensors.SafetensorError, TypeError), safetensors.safe_open(path, "numpy") as file:
        metadata = {key: value for key, value in (file.metadata() or {}).items() if key not in _ABOUT_THE_RUN}
        tensors = {name: file.get_tensor(name) for name in sorted(file.keys())}
        shapes = {name: [tensor.dtype.str, *tensor.shape] for name, tensor in tensors.items()}
        head = json.dumps([metadata, shapes], sort_keys=True).encode()
        return digest(head, *(tensor.tobytes() for tensor in tensors.values()))
    return released_hash(path)  # a bot's source


def released_hash(path: Path) -> str:
    """What the first release stored."""
    return digest(path.read_bytes())


def has_hash(path: Path, stored: str) -> bool:
    return stored in (file_hash(path), released_hash(path))
