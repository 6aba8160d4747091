"""The project's extensions to Numba's compiler. They use private classes, which is why Numba's version is capped.

A kernel has two compiled forms. Called from Python it is a `Kernel`, which becomes machine code and is cached. Called
from another kernel it is a `_Callee`, which stays LLVM code and is linked into its caller.
"""

import hashlib
import sys
from collections.abc import Callable
from typing import Any

from llvmlite.binding import Linkage
from numba.core import event, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from tabletop.jit.cache import KernelCache
from tabletop.jit.sources import source_hash

# Kernels allocate nothing, which spares them reference counting, and they release the GIL for thread pools.
_OPTIONS = {"nopython": True, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it: optimised as a whole with all that it calls, and cached."""

    _cache: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(_OPTIONS), pipeline_class=_KernelCompiler)
        self.identity = f"{function.__module__}.{function.__qualname__}"
        self._callee: _Callee | None = None
        self._enable_cache(function)

    def _enable_cache(self, function: Callable[..., Any]) -> None:
        """Cache the kernel if source files determine its code: it may close over other cached kernels only."""
        try:
            sources = source_hash(function.__module__)
        except (OSError, KeyError):  # it was typed into a notebook or a prompt
            return
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        if all(isinstance(each, Kernel) and isinstance(each._cache, KernelCache) for each in captured):
            self.identity += "".join(f"({each.identity})" for each in captured) + sources
            self._cache = KernelCache(self.identity, sources)

    @property
    def _numba_type_(self) -> Any:
        """The type that Numba gives this kernel where another kernel calls it."""
        if self._callee is None:
            self._callee = _Callee(self)
        return types.Dispatcher(self._callee)

    def compile(self, signature: Any) -> Any:
        """Compile for one signature, or load the code from the cache."""
        return _compile_under_own_name(self, signature, self.identity)

    def __reduce__(self) -> str:
        """Pickle by name, as for a function. Numba would send the code, and rebuild it without our cache."""
        name: str = self.py_func.__name__
        return name


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it. Numba would make machine code for it again at every level of the calls."""

    def __init__(self, kernel: Kernel) -> None:
        options = _OPTIONS | {"no_cpython_wrapper": True}
        super().__init__(kernel.py_func, targetoptions=options, pipeline_class=_CalleeCompiler)
        self.identity = f"callee {kernel.identity}"

    def get_call_template(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Numba would also compile it again for every constant and every width of integer that it is called with.
        return super().get_call_template(tuple(_widen(each) for each in args), keywords)

    def compile(self, signature: Any) -> Any:
        return _compile_under_own_name(self, signature, self.identity)


def _widen(argument: Any) -> Any:
    """The type of an argument, with constants and all signed integers as plain `int64`."""
    argument = types.unliteral(argument)
    return types.int64 if isinstance(argument, types.Integer) and argument.signed else argument


def _compile_under_own_name(dispatcher: Any, signature: Any, identity: str) -> Any:
    """Compile under a name that is unique to this kernel and signature.

    Numba names machine code by the function's name and two counters of the compiling process. Code cached by different
    processes could then share a symbol, and one would silently stand in for the other.
    """
    function = dispatcher.py_func
    with global_compiler_lock:
        name = function.__qualname__
        digest = hashlib.sha256(f"{identity}{signature}".encode()).hexdigest()[:12]
        function.__qualname__ = f"{function.__name__}_{digest}"
        try:
            return CPUDispatcher.compile(dispatcher, signature)
        finally:
            function.__qualname__ = name


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _WholeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _WholeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Its callees are private, so LLVM inlines each that has one caller, and drops unused arguments."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that callers link in. It is never optimised or run by itself."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Numba asks this for `set_env`, which would write into machine code that does not exist."""
        return self

    def set_env(self, name: str, environment: object) -> None:
        pass


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the user, once, that a pause is the compiler at work."""

    has_announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.has_announced and isinstance(compilation.data["dispatcher"], Kernel):
            self.has_announced = True
            print("renegade-rl: compiling. This takes under a minute, and the result is cached.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
