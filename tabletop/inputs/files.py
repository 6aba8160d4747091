"""Reading a small text file however an editor has saved it, and writing so that a crash never leaves half a file."""

import errno
import io
import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tabletop.inputs.users_code import is_users_fault

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_locked: set[tuple[int, Path]] = set()  # each with its thread


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path that a user gave, with `~` expanded.

    Its name must be UTF-8, because names go into Parquet and JSON files, and Polars opens no others.
    """
    expanded = os.path.expanduser(path)  # noqa: PTH111  (pathlib's version raises for `~nobody`, who has no home)
    try:
        expanded.encode()
    except UnicodeEncodeError:
        raise ValueError(f"The name {expanded!r} is not UTF-8. Rename it.") from None
    return Path(expanded)


def beside(path: Path, suffix: str, prefix: str = "") -> Path:
    """A file in the same folder whose name is this one's with more before and after it."""
    return path.with_name(prefix + path.name + suffix)


def is_ours(path: Path) -> bool:
    """Whether this thread is the sole writer of this file, or of a folder that holds it."""
    real = path.resolve()
    return any((threading.get_ident(), each) in _locked for each in (real, *real.parents))


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Keep other processes and threads from a file or a folder. The lock ends with its process, however that ends."""
    import filelock  # slow to import

    real = path.resolve()
    if (key := (threading.get_ident(), real)) in _locked:
        yield
        return
    file = real / ".lock" if real.is_dir() else beside(real, ".lock", ".")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(file).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"Another run is writing {path}. Wait for it to end, or choose another name.") from None
    with held:
        _locked.add(key)
        try:
            yield
        finally:
            _locked.discard(key)
            with suppress(OSError):
                file.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name beside `path`. If the block succeeds, flush that file to the disk and rename it to `path`.

    A link is written through. The temporary name is always the same, so the next try takes over what a kill has left.
    """
    real = user_path(path).resolve()
    scratch = beside(real, ".tmp", ".")
    with sole_writer(real):
        try:
            scratch.unlink(missing_ok=True)
            yield scratch
            _flush(scratch, os.O_RDWR)
            with suppress(OSError):  # there may be no old file
                shutil.copymode(real, scratch)
            scratch.replace(real)
        except OSError as error:
            if error.errno in _NO_ROOM and not is_users_fault(error):
                error.filename = str(path)
            raise
        finally:
            scratch.unlink(missing_ok=True)
        with suppress(OSError):  # not every system can flush a folder
            _flush(real.parent, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_text(path: str | os.PathLike[str], what: str, max_bytes: int) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with no byte-order mark and with `\\n` for each end of a line."""
    file = user_path(path)
    try:
        if not file.is_file():
            raise ValueError(f"There is no {what} {file}.")
        with file.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"Cannot read the {what} {path}: {error}") from None
    if len(data) > max_bytes:
        raise ValueError(f"{file} is over {max_bytes:,} bytes, which is the limit for a {what}.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise ValueError(f"{file} is not text in UTF-8. Save it in that encoding.") from None
