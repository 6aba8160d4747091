"""Reading a small text file however an editor has saved it, and writing so that a crash never leaves half a file."""

import errno
import io
import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from tabletop.inputs.users_code import is_users_fault

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_LOCKING = (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)
_held_locks: set[tuple[int, Path]] = set()  # pairs of a thread's id and a path that it has locked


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
    """The path in the same folder whose name is this one's with a prefix and a suffix added."""
    return path.with_name(prefix + path.name + suffix)


def is_ours(path: Path) -> bool:
    """Whether this thread is the sole writer of this file, or of a folder that holds it."""
    real = path.resolve()
    thread = threading.get_ident()
    return any((thread, each) in _held_locks for each in (real, *real.parents))


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Lock a file or a folder against other processes and threads.

    A thread may lock the same path again. The lock is released when its process ends, even by a crash.
    On a file system without locks, a file that names the process stands in. After a crash, only the same machine can
    tell that such a file is stale.

    Raises:
        ValueError: If another process or thread holds the lock.
    """
    real = path.resolve()
    key = (threading.get_ident(), real)
    if key in _held_locks:
        yield
        return
    lock_file = real / ".lock" if real.is_dir() else beside(real, ".lock", prefix=".")
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with _acquire(lock_file, path):
        _held_locks.add(key)
        try:
            yield
        finally:
            _held_locks.discard(key)
            with suppress(OSError):
                lock_file.unlink()


def _acquire(lock_file: Path, path: Path) -> AbstractContextManager[object]:
    import filelock  # slow to import

    try:
        try:
            return filelock.FileLock(lock_file).acquire(blocking=False)
        except OSError as error:
            if error.errno not in _NO_LOCKING:
                raise
        return filelock.SoftFileLock(lock_file.with_name(lock_file.name + ".lock")).acquire(blocking=False)
    except filelock.Timeout as error:
        raise _in_use(path, Path(error.lock_file)) from None


def _in_use(path: Path, lock_file: Path) -> ValueError:
    message = f"Another run is writing {path}. Wait for it to end, or choose another name."
    with suppress(OSError):
        if lock_file.stat().st_size:  # it names a process, so it is no real lock, and may have outlived a crash
            message += f" If that run has crashed, delete {lock_file}."
    return ValueError(message)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write a file atomically.

    If the block succeeds, the temporary file is flushed to the disk and renamed to `path`. A symbolic link is followed.
    The temporary name is always the same, so the next try cleans up after a killed process.

    Yields:
        The temporary path to write to, in the same folder.
    """
    real = user_path(path).resolve()
    scratch = beside(real, ".tmp", prefix=".")
    with sole_writer(real):
        try:
            scratch.unlink(missing_ok=True)
            yield scratch
            _flush(scratch, os.O_RDWR)
            with suppress(OSError):  # there may be no old file
                shutil.copymode(real, scratch)
            scratch.replace(real)
        except OSError as error:
            if error.errno in _OUT_OF_SPACE and not is_users_fault(error):
                error.filename = str(path)  # the user's name for it, and not the temporary one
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
    """Read a small text file in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and with any line ends.

    Args:
        path: The path that the user gave.
        what: What the file is, as an error should say it: "position file".
        max_bytes: The largest size that is accepted.

    Raises:
        ValueError: If the file is missing, unreadable, too large, or not text.
    """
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
