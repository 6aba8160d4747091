"""Keeping an earlier result beside the one that takes its name, as `NAME.1`, `NAME.2` and so on."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from tabletop.inputs.files import beside
from tabletop.inputs.terminal import notice


def keep_file(path: Path) -> None:
    """Give a file the first free number after its name, and say so."""
    kept = _first_free_name(path)
    path.rename(kept)
    notice(f"Kept the earlier {path.name} as {kept}.")


def keep_files_of(folder: Path, paths: Iterable[Path], what: str) -> None:
    """Move some of a folder's files and folders into a numbered folder beside it, and say so. The rest stay.

    Args:
        folder: Where they are.
        paths: Those that belong to the earlier work. Any that does not exist is passed over.
        what: Such as "trace", for the notice.
    """
    present = [path for path in paths if path.exists()]
    if not present:
        return
    kept = _first_free_name(folder.resolve())
    for path in present:
        destination = kept / path.relative_to(folder)
        destination.parent.mkdir(parents=True, exist_ok=True)
        path.rename(destination)
    notice(f"Kept the earlier {what} in {kept}.")


def _first_free_name(path: Path) -> Path:
    names = (beside(path, f".{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
