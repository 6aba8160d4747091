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
from numba.core.runtime import rtsys

from tabletop.inputs.files import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """The per-user folder of compiled code. It is safe to delete."""
    return Path(os.environ.get("RENEGADE_CACHE_DIR") or platformdirs.user_cache_dir("renegade-rl"))


class KernelCache:
    """Replaces a Numba dispatcher's `_cache`.

    Each compiled signature has its own file, and there is no index for processes to race on. A file holds a checksum
    and then the pickled machine code.

    Args:
        name: The kernel's identity.
        source_hash: The hash of all the source that the kernel can reach, which names the folder.
    """

    def __init__(self, name: str, source_hash: str) -> None:
        self.name = name
        self.cache_path = str(cache_folder() / source_hash)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The cached code for this signature, or `None` to make Numba compile it."""
        rtsys.initialize(context)  # Numba would also import all its implementations, which only compiling needs
        try:
            file = self._file(signature, context.codegen())
            stored = file.read_bytes()
            checksum = stored[:_CHECKSUM_BYTES]
            code = stored[_CHECKSUM_BYTES:]
            if checksum != _checksum(file, code):  # damaged machine code might run, and give wrong results
                return None
            return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        except Exception:  # the file is missing, or Numba's private format has changed
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store compiled code if possible. A read-only folder, another writer or a changed Numba is no error."""
        with contextlib.suppress(OSError, ValueError, AttributeError):
            if result.library.has_dynamic_globals:  # it holds addresses, which are valid in this process only
                return
            file = self._file(signature, result.codegen)
            code = serialize.dumps(result._reduce())
            with replacing(file) as scratch:
                scratch.write_bytes(_checksum(file, code) + code)

    def _file(self, signature: Any, codegen: Any) -> Path:
        settings = (numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT)
        key = (self.name, signature, codegen.magic_tuple(), settings, numba.__version__, np.__version__, sys.version)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return Path(self.cache_path, f"{digest}.kernel")


def _checksum(file: Path, code: bytes) -> bytes:
    """It covers the file's name too, so that a sound file under the wrong name is noticed."""
    return hashlib.sha256(file.name.encode() + code).digest()
