"""Reading a small text file however an editor has saved it, and writing so that a crash never leaves half a file."""

import io
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name beside `path`, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def read_text(path: str | os.PathLike[str], what: str, max_bytes: int) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with no byte-order mark and with `\\n` for each end of a line."""
    try:
        file = Path(path).expanduser()
        if not file.is_file():
            raise ValueError(f"There is no {what} {file}.")
        with file.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except (OSError, RuntimeError) as error:  # the latter is `~` with an unknown user
        raise ValueError(f"Cannot read the {what} {path}: {error}") from None
    if len(data) > max_bytes:
        raise ValueError(f"{file} is over {max_bytes:,} bytes, which is the limit for a {what}.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise ValueError(f"{file} is not text in UTF-8. Save it in that encoding.") from None
