"""Spares Numba work that it would repeat thousands of times while it compiles a game."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from numba.core import types

_resolve_call = types.BaseFunction.get_call_type
_resolved_calls: dict[tuple[Any, ...], tuple[Any, Any]] = {}


def _resolve_call_once(function: Any, context: Any, args: Any, keywords: dict[str, Any]) -> Any:
    """Numba tries dozens of candidates for every `+` and `[]`, though the same types always give the same answer."""
    key = (function, tuple(args), tuple(dict(keywords).items()))
    if key not in _resolved_calls:
        signature = _resolve_call(function, context, args, keywords)
        _resolved_calls[key] = signature, function.get_impl_key(signature)
    signature, implementation = _resolved_calls[key]
    function._impl_keys[signature.args] = implementation
    return signature


# Numba describes the types of every candidate that it rejects, and a game's struct has hundreds of fields.
_describe_struct_once = cache(types.Record.__repr__)

_REPLACEMENTS = [
    (types.BaseFunction, "get_call_type", _resolve_call_once),
    (types.Record, "__repr__", _describe_struct_once),
]


@contextmanager
def shortcuts() -> Iterator[None]:
    """Take the shortcuts for a while. Hold the compiler's lock meanwhile, so that they reach nobody else's code."""
    with ExitStack() as undo:
        for owner, name, replacement in _REPLACEMENTS:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        if gc.isenabled():  # the collector would visit millions of live objects again and again
            undo.callback(gc.enable)
            gc.disable()
        yield
