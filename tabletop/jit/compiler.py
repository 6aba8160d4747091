"""The project's extensions to Numba's compiler. They use private classes, which is why Numba's version is capped.

A kernel has two compiled forms. Called from Python it is a `Kernel`, which becomes machine code and is cached. Called
from another kernel it is a `_Callee`, which stays LLVM code and is linked into its caller. A `SharedKernel` has the
first form only, and other kernels call that same machine code.
"""

import hashlib
import sys
import uuid
import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba.core import typed_passes, types
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.funcdesc import default_mangler
from numba.core.registry import CPUDispatcher

from tabletop.jit.cache import KernelCache
from tabletop.jit.interrupts import interrupts_held
from tabletop.jit.libraries import CalleeLibrary, WholeLibrary, shared_libraries
from tabletop.jit.shortcuts import shortcuts
from tabletop.jit.sources import source_hash

# Kernels allocate nothing, which spares them reference counting, and they release the GIL for thread pools.
_OPTIONS = {"nopython": True, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

_UNNEEDED_PASSES = (
    typed_passes.NopythonRewrites,  # fuses array expressions, which allocate
    typed_passes.IRLegalization,  # releases references
    typed_passes.AnnotateTypes,  # serves `inspect_types`
)


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """What the compiled forms have in common.

    Attributes:
        identity: Equal identities mean equal code, in any process.
    """

    identity: str

    def get_call_template(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Numba would compile a callee again for every constant and every width of integer that it is called with.
        return super().get_call_template(tuple(_widen(each) for each in args), keywords)

    def compile(self, signature: tuple[Any, ...]) -> Any:
        """Compile for one signature, or load the code from the cache, under a name that is unique to the two."""
        function = self.py_func
        with global_compiler_lock, interrupts_held(), shortcuts():
            name = function.__qualname__
            digest = hashlib.sha256(f"{self.identity}{signature}".encode()).hexdigest()[:12]
            function.__qualname__ = f"{function.__name__}_{digest}"
            try:
                return super().compile(signature)
            finally:
                function.__qualname__ = name


def _widen(argument: Any) -> Any:
    """The type of an argument, with constants and all signed integers as plain `int64`."""
    argument = types.unliteral(argument)
    return types.int64 if isinstance(argument, types.Integer) and argument.signed else argument


class Kernel(_Dispatcher):
    """A kernel as Python calls it: optimised as a whole with all that it calls, and cached."""

    _cache: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(_OPTIONS), pipeline_class=_KernelCompiler)
        self.identity = uuid.uuid4().hex
        self._callee: _Callee | None = None
        self._enable_cache(function)

    def _enable_cache(self, function: Callable[..., Any]) -> None:
        """Cache the kernel if source files determine its code: it may close over other cached kernels only."""
        try:
            sources = source_hash(function.__module__)
        except (OSError, KeyError):  # it was typed into a notebook or a prompt
            return
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__ or ()  # they are compiled in, and a factory may compute them
        if not all(isinstance(each, int | float | None) for each in defaults):
            return
        if all(isinstance(each, Kernel) and isinstance(each._cache, KernelCache) for each in captured):
            closure = "".join(f"({each.identity})" for each in captured) + "".join(f"={each!r}" for each in defaults)
            # Two lambdas, or the two branches of a factory, have one name, and differ in their lines or columns.
            code = function.__code__
            place = f"{code.co_firstlineno}.{zlib.crc32(code.co_linetable)}"
            self.identity = f"{function.__module__}.{function.__qualname__}:{place}{closure}{sources}"
            self._cache = KernelCache(self.identity, sources)

    @property
    def _numba_type_(self) -> Any:
        """The type that Numba gives this kernel where another kernel calls it."""
        if self._callee is None:
            self._callee = _Callee(self)
        return types.Dispatcher(self._callee)

    def __reduce__(self) -> str:
        """Pickle by name, as for a function. Numba would send the code, and rebuild it without our cache."""
        name: str = self.py_func.__name__
        return name


class SharedKernel(Kernel):
    """A large kernel that is compiled and cached once for all its callers."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        _shared_kernels[self.identity] = self

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self)

    def compile(self, signature: tuple[Any, ...]) -> Any:
        with global_compiler_lock:
            entry_point = super().compile(signature)
            library = self.overloads[signature].library
            if library not in shared_libraries:
                shared_libraries.add(library)
                library._reload_init.add(partial(_load_shared, self.identity, signature))  # its callers inherit this
        return entry_point


_shared_kernels: dict[str, SharedKernel] = {}


def _load_shared(identity: str, signature: tuple[Any, ...]) -> None:
    """Provide the machine code that a cached caller refers to."""
    _shared_kernels[identity].compile(signature)


class _Callee(_Dispatcher):
    """A kernel as other kernels call it. Numba would make machine code for it again at every level of the calls."""

    def __init__(self, kernel: Kernel) -> None:
        options = _OPTIONS | {"no_cpython_wrapper": True}
        super().__init__(kernel.py_func, targetoptions=options, pipeline_class=_CalleeCompiler)
        self.identity = f"callee {kernel.identity}"


class _KernelCompiler(Compiler):  # type: ignore[misc]
    library_class: type[WholeLibrary | CalleeLibrary] = WholeLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _announce_once()
        context = self.state.targetctx
        self.state.targetctx = context.subtarget(mangler=partial(_symbol, function.__qualname__))
        self.state.library = self.library_class(context.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(step, note) for step, note in pipeline.passes if step not in _UNNEEDED_PASSES]
        pipeline.finalize()
        return [pipeline]


class _CalleeCompiler(_KernelCompiler):
    library_class = CalleeLibrary


def _symbol(kernel_name: str, name: str, argument_types: Any, **tags: Any) -> str:
    """The name of a function's machine code, for the kernel that is being compiled or for a helper of Numba's.

    Numba's own names hold counters of the compiling process. Code that different processes cached could then miss a
    shared kernel, or have one function silently stand in for another.
    """
    if name.endswith(kernel_name):
        return str(default_mangler(name, ()))
    return str(default_mangler(name, argument_types, **tags))


@cache
def _announce_once() -> None:
    """Tell the user that a pause is the compiler at work."""
    print("renegade-rl: compiling. This takes under a minute, and the result is cached.", file=sys.stderr)
