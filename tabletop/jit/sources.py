"""A fingerprint of a module's source and of all the project code and data that it can reach."""

import ast
import hashlib
import re
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

_DEFINITION = re.compile(rb"\n\n(@|def |class )")
_packages_with_kernels = {"tabletop"}


class _Source(NamedTuple):
    spec: ModuleSpec | None
    digest: bytes
    imports: set[str]


_sources: dict[str, _Source] = {}


def source_hash(module_name: str) -> str:
    """Hash a loaded module, the modules that it imports from packages with kernels, and the CSV files beside them.

    Call this at import time: a file that is edited later must not be taken for the code that is running.
    """
    _packages_with_kernels.add(_top_package(module_name))
    digests: dict[str, bytes] = {}
    waiting = [module_name]
    while waiting:
        name = waiting.pop()
        if name in digests or name not in sys.modules or _top_package(name) not in _packages_with_kernels:
            continue
        source = _read(name)
        digests[name] = source.digest
        waiting += source.imports
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).hexdigest()[:16]


def _top_package(module_name: str) -> str:
    return module_name.partition(".")[0]


def _read(name: str) -> _Source:
    module = sys.modules[name]
    known = _sources.get(name)
    if known is not None and known.spec is module.__spec__:  # a reload gives a module a new spec
        return known
    file = getattr(module, "__file__", None)
    if file is None:
        raise FileNotFoundError(f"{name} has no source file")
    path = Path(file)
    code = _with_unix_line_ends(path)
    data = [_with_unix_line_ends(each) for each in sorted(path.parent.glob("*.csv"))]
    digest = hashlib.sha256(b"\0".join([code, *data])).digest()
    _sources[name] = _Source(module.__spec__, digest, _imports(code, module.__package__ or ""))
    return _sources[name]


def _with_unix_line_ends(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _imports(code: bytes, package: str) -> set[str]:
    """The modules that this code imports at its top level."""
    names: set[str] = set()
    for node in _statements_up_to_last_import(code):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                names.add(submodule if submodule in sys.modules else origin)
    return names


def _statements_up_to_last_import(code: bytes) -> list[ast.stmt]:
    """Parsing whole files would take a fifth of a program's start, and imports are nearly always at the top."""
    last_import = code.rfind(b"import ")
    next_definition = _DEFINITION.search(code, max(last_import, 0))
    if next_definition is not None:
        with suppress(SyntaxError):  # the match was inside a string
            return ast.parse(code[: next_definition.start()]).body
    return ast.parse(code).body
