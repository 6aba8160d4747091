"""Spares Numba work that it would repeat thousands of times while it compiles a game."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

from numba.core import event, postproc, transforms, types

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

_post_process = postproc.PostProcessor.run


def _post_process_lazily(processor: Any, emit_dels: bool = False, extend_lifetimes: bool = False) -> None:
    """Numba works out which variables are alive after each of its passes, and only these two cases read that."""
    code = processor.func_ir
    if emit_dels or code.is_generator:
        _post_process(processor, emit_dels, extend_lifetimes)
    else:
        code.blocks = transforms.canonicalize_cfg(code.blocks)
        code.variable_lifetime = postproc.VariableLifetime(code.blocks)


def _no_timer(kind: str, callback: Any) -> AbstractContextManager[None]:
    """Numba would tell a timer for each kernel that is being compiled of every call into LLVM."""
    return nullcontext()


_REPLACEMENTS = [
    (postproc.PostProcessor, "run", _post_process_lazily),
    (event, "install_timer", _no_timer),
    (types.BaseFunction, "get_call_type", _resolve_call_once),
    (types.Record, "__repr__", _describe_struct_once),
]


@contextmanager
def shortcuts() -> Iterator[None]:
    """Take the shortcuts for a while. Hold the compiler's lock meanwhile, so that no other thread takes them."""
    with ExitStack() as undo:
        for owner, name, replacement in _REPLACEMENTS:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        if gc.isenabled():  # the collector would visit millions of live objects again and again
            undo.callback(gc.enable)
            gc.disable()
        yield
