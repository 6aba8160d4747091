"""Claiming a file or a folder that a user has named as an output, so that no other work is lost."""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tabletop.inputs.earlier_versions import keep_file
from tabletop.inputs.files import is_ours, replacing, sole_writer, user_path
from tabletop.inputs.terminal import notice


class Kind(NamedTuple):
    """A kind of output file. A file's name may be taken only by another of its own kind.

    Attributes:
        name: Completes the sentence "It holds ...".
        recognises: Whether a file is of this kind.
        holds_same_games: For results that took work to make: whether an old and a new file hold the very same games.
            Only then is the old one replaced, and otherwise it is kept. Without this, it is always replaced.
    """

    name: str
    recognises: Callable[[Path], bool]
    holds_same_games: Callable[[Path, Path], bool] | None = None


def have_same_bytes(first: Path, second: Path) -> bool:
    filecmp.clear_cache()  # it goes by sizes and times, which a quick rewrite may not change
    return filecmp.cmp(first, second, shallow=False)


def checked_destination(out: str | os.PathLike[str]) -> Path:
    """Check that a file can be written, so that a run fails at its start and not after hours. This makes its folder.

    Raises:
        ValueError: If the path is a folder or a circular link, or its folder is not writable.
    """
    path = user_path(out)
    if path.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file.")
    real = user_path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(real.parent, os.W_OK):
        raise ValueError(f"The folder {real.parent} is not writable.")
    if real.is_symlink():  # `realpath` follows every other link to its end
        raise ValueError(f"{path} is a symbolic link that forms a loop.")
    return path


def check_apart(*outs: str | os.PathLike[str] | None) -> None:
    """Check that no two of these outputs are the same file. `None` stands for an output that is not wanted."""
    paths = [user_path(out).resolve() for out in outs if out is not None]
    for path in paths:
        if paths.count(path) > 1:
            raise ValueError(f"Two outputs cannot both be written to {path}.")


def check_kind(path: Path, kind: Kind) -> bool:
    """Whether `path` holds a file of this kind. An empty file counts as none.

    Raises:
        ValueError: If it holds anything else.
    """
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return False
    if not (path.is_file() and kind.recognises(path)):
        raise ValueError(
            f"{path} exists, and is a file of another kind: it does not hold {kind.name}. "
            "Choose another name, or delete it."
        )
    return True


@contextmanager
def claimed(out: str | os.PathLike[str], kind: Kind, announce: bool = True) -> Iterator[Path]:
    """Lock an output file for the length of the block, and yield its path.

    If a file of the same kind is there, a notice says what will become of it, unless `announce` is false.

    Raises:
        ValueError: If the file cannot be written, is of another kind, or is locked by another run.
    """
    path = checked_destination(out)
    already_claimed = is_ours(path)
    with sole_writer(path):
        if not already_claimed and check_kind(path, kind) and announce:
            fate = "will be replaced" if kind.holds_same_games is None else "will be kept if the new games differ"
            notice(f"Note: {path} already holds {kind.name}, and {fate}.")
        yield path


@contextmanager
def writing(out: str | os.PathLike[str], kind: Kind) -> Iterator[Path]:
    """Claim an output file and write it atomically. This yields the temporary path to write to.

    An earlier result with other games is never destroyed: it is kept beside the new one.
    """
    with claimed(out, kind) as path, replacing(path) as scratch:
        yield scratch
        if _must_keep(path, scratch, kind):
            shutil.copymode(path, scratch)
            keep_file(path.resolve())


def _must_keep(old: Path, new: Path, kind: Kind) -> bool:
    if kind.holds_same_games is None or not old.is_file() or old.stat().st_size == 0:
        return False
    try:
        return not kind.holds_same_games(old, new)
    except ValueError:  # it is damaged, and somebody may yet mend it
        return True


@contextmanager
def claimed_folder(path: Path, work: str) -> Iterator[None]:
    """Make and lock the folder of a run or a study. A new folder that stays empty is removed again.

    Args:
        path: The folder.
        work: What needs it, as an error should say it: "a run".
    """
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
    """Make a folder that no other run has, by adding `+` to its name for as long as the name is taken."""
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
