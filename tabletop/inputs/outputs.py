"""Claiming a file or a folder that a user has named as an output, so that no other work is lost."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tabletop.inputs.files import is_ours, replacing, sole_writer, user_path
from tabletop.inputs.terminal import notice


class Kind(NamedTuple):
    """Of an output."""

    name: str  # as in "It holds ..."
    recognises: Callable[[Path], bool]


def checked_destination(out: str | os.PathLike[str]) -> Path:
    """Fail now, and not after hours of play, if a file cannot be written."""
    path = user_path(out)
    if path.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file.")
    folder = user_path(os.path.realpath(path)).parent
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise ValueError(f"The folder {folder} is not writable.")
    if path.is_symlink() and Path(os.path.realpath(path)).is_symlink():
        raise ValueError(f"{path} is a link that leads round in a circle.")
    return path


def check_apart(*outs: str | os.PathLike[str] | None) -> None:
    paths = [user_path(out).resolve() for out in outs if out is not None]
    for path in paths:
        if paths.count(path) > 1:
            raise ValueError(f"Two outputs cannot both be written to {path}.")


def check_kind(path: Path, kind: Kind) -> bool:
    """Whether there is a file to replace. One of another kind is an error."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return False
    if not (path.is_file() and kind.recognises(path)):
        raise ValueError(
            f"{path} exists, and is a file of another kind: it does not hold {kind.name}. "
            "Choose another name, or delete it."
        )
    return True


@contextmanager
def claimed(out: str | os.PathLike[str], kind: Kind) -> Iterator[Path]:
    """Be this file's sole writer. One of the same kind will be replaced, with a notice, and any other is refused."""
    path = checked_destination(out)
    is_claimed = is_ours(path)
    with sole_writer(path):
        if not is_claimed and check_kind(path, kind):
            notice(f"Note: {path} already holds {kind.name}, and will be replaced.")
        yield path


@contextmanager
def writing(out: str | os.PathLike[str], kind: Kind) -> Iterator[Path]:
    """`replacing`, for a file that a user has named."""
    with claimed(out, kind) as path, replacing(path) as scratch:
        yield scratch


@contextmanager
def claimed_folder(path: Path, work: str) -> Iterator[None]:
    """Be the sole writer of a run's or a study's folder. A new one that stays empty is removed again."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file, and {work} needs a folder.")
    is_new = not path.exists()
    path.resolve().mkdir(parents=True, exist_ok=True)
    try:
        with sole_writer(path):
            yield
    finally:
        if is_new and not any(path.iterdir()):
            path.resolve().rmdir()


def fresh_folder(stem: Path) -> Path:
    """Make a folder that no other run has, even one that starts in the same second."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    try:
        stem.mkdir()
    except FileExistsError:
        return fresh_folder(stem.with_name(f"{stem.name}+"))
    return stem


def has_near_start(path: Path, marker: str, within: int) -> bool:
    """Whether a file has this text in its first `within` bytes."""
    with path.open("rb") as file:
        return marker.encode() in file.read(within)


def json_object_in(data: bytes) -> dict[str, Any]:
    """The JSON object that these bytes hold, or an empty one if they hold anything else."""
    try:
        found = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def first_json_line(path: Path, longest: int) -> dict[str, Any]:
    """The object on the first line of a JSON Lines file, or an empty one if the file is of another kind."""
    with path.open("rb") as file:
        return json_object_in(file.readline(longest))
