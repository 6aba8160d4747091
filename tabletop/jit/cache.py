"""Compiled kernels on disk, keyed by their sources.

Numba's own cache looks at one file a function, so a cached caller keeps running the old code of an edited callee.
"""

import contextlib
import hashlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import compiler, serialize

from tabletop.inputs.files import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """The per-user folder of compiled code. It is safe to delete."""
    return Path(os.environ.get("RENEGADE_CACHE_DIR") or platformdirs.user_cache_dir("renegade-rl"))


class KernelCache:
    """Stands in for a dispatcher's `_cache`. There is a file for each key and no index for processes to race on."""

    def __init__(self, name: str, source_hash: str) -> None:
        self.name = name
        self.cache_path = str(cache_folder() / source_hash)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            file = self._file(signature, context.codegen())
            stored = file.read_bytes()
            code = stored[_CHECKSUM_BYTES:]
            if stored[:_CHECKSUM_BYTES] != _checksum(file, code):  # damaged machine code might run, and wrongly
                return None
            return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        except Exception:  # missing, or Numba's private format has changed: compile instead
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError, ValueError, AttributeError):  # read-only, another writer, or a new Numba
            if not result.library.has_dynamic_globals:  # addresses are good for one process only
                file, code = self._file(signature, result.codegen), serialize.dumps(result._reduce())
                with replacing(file) as scratch:
                    scratch.write_bytes(_checksum(file, code) + code)

    def _file(self, signature: Any, codegen: Any) -> Path:
        settings = (numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT)
        key = (self.name, signature, codegen.magic_tuple(), settings, numba.__version__, np.__version__, sys.version)
        return Path(self.cache_path, f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.kernel")


def _checksum(file: Path, code: bytes) -> bytes:
    """It covers the name too, so that a whole file in another's place is noticed."""
    return hashlib.sha256(file.name.encode() + code).digest()
