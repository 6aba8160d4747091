"""Noticing that code which a worker has imported, such as a bot's helper module, has been edited since."""

import site
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple, TypeAlias

# Nobody edits these, and checking their thousands of files would slow every call.
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class Stamp(NamedTuple):
    """One version of a file."""

    path: Path
    size: int
    modified: int


Stamps: TypeAlias = set[Stamp]

_reported_modules: set[str] = set()


def newly_imported() -> Stamps:
    """The files of the modules that this process has imported since the last call, apart from installed ones."""
    modules = sys.modules.copy()  # another thread may be importing
    stamps = set()
    for name in modules.keys() - _reported_modules:
        _reported_modules.add(name)
        file = getattr(modules[name], "__dict__", {}).get("__file__")  # a lazy module's `__getattr__` would import
        if isinstance(file, str) and not file.startswith(_INSTALLED):
            stamps.add(_stamp(Path(file).absolute()))
    return stamps


def are_unchanged(stamps: Stamps) -> bool:
    """Whether each of these files is still as it was."""
    return all(stamp == _stamp(stamp.path) for stamp in stamps)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return Stamp(path, size=0, modified=0)
    return Stamp(path, status.st_size, status.st_mtime_ns)
