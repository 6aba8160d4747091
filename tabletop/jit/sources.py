"""A fingerprint of a module's source and of all the project code and data that it can reach."""

import ast
import hashlib
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

_own_packages = {"tabletop"}


class _Source(NamedTuple):
    spec: ModuleSpec | None
    digest: bytes
    imports: set[str]


_sources: dict[str, _Source] = {}


def source_hash(module_name: str) -> str:
    """Hash a loaded module, the modules that it imports from packages with kernels, and the CSV files beside them.

    Call this at import time: a file that is edited later must not be taken for the code that is running.
    """
    _own_packages.add(module_name.partition(".")[0])
    digests: dict[str, bytes] = {}
    waiting = [module_name]
    while waiting:
        name = waiting.pop()
        if name in digests or name not in sys.modules or name.partition(".")[0] not in _own_packages:
            continue
        source = _read(name)
        digests[name] = source.digest
        waiting += source.imports
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).hexdigest()[:16]


def _read(name: str) -> _Source:
    module = sys.modules[name]
    known = _sources.get(name)
    if known is not None and known.spec is module.__spec__:  # a reload gives a module a new spec
        return known
    file = getattr(module, "__file__", None)
    if file is None:
        raise FileNotFoundError(f"{name} has no source file")
    path = Path(file)
    texts = [each.read_bytes().replace(b"\r\n", b"\n") for each in [path, *sorted(path.parent.glob("*.csv"))]]
    imports = _imports(texts[0], module.__package__ or "")
    _sources[name] = _Source(module.__spec__, hashlib.sha256(b"\0".join(texts)).digest(), imports)
    return _sources[name]


def _imports(text: bytes, package: str) -> set[str]:
    names: set[str] = set()
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            origin = ".".join(filter(None, [*parents, node.module]))
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                names.add(submodule if submodule in sys.modules else origin)
    return names
