"""How a kernel's LLVM code is linked and optimised. These classes extend private ones of Numba's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from llvmlite.binding import (
    Linkage,
    create_pass_builder,
    create_pipeline_tuning_options,
    get_process_triple,
    set_option,
)
from numba.core import config
from numba.core.codegen import JITCodeLibrary

from tabletop.jit.lanes import LANES

shared_libraries: WeakKeyDictionary[Any, Callable[[], None]] = WeakKeyDictionary()
"""The libraries whose machine code is called where it lies, each with a function that loads it in another process."""


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Numba would optimise each function here, and then again as a part of the whole."""
        module.data_layout = self._codegen._data_layout


class WholeLibrary(_Library):
    """A kernel with all that it calls, which becomes machine code."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        needed = _callers_first(self)[1:]
        self._linking_libraries = [each for each in needed if each not in shared_libraries]
        # Numba stores these functions with cached code, and calls them before it loads that code.
        self._reload_init.update(shared_libraries[each] for each in needed if each in shared_libraries)
        with _keeping_conditional_moves():
            super().finalize()

    def _optimize_final_module(self) -> None:
        # With private callees, LLVM inlines each that has one caller, and drops unused arguments.
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        # Numba would run other passes first, to remove reference counting, which kernels do not have.
        tuning = create_pipeline_tuning_options(min(config.OPT, 2))  # level 3 takes longer and gains nothing here
        tuning.loop_vectorization = config.LOOP_VECTORIZE
        tuning.slp_vectorization = config.SLP_VECTORIZE
        # Unrolling pays in a network's arithmetic. Rules, which are all branches, only grow and compile slower.
        tuning.loop_unrolling = tuning.loop_interleaving = self._works_on_lanes()
        builder = create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)

    def _works_on_lanes(self) -> bool:
        return f"<{LANES} x float>" in str(self._final_module)  # LLVM's type for them


class CalleeLibrary(_Library):
    """One function's LLVM code, which a `WholeLibrary` links in. It is never optimised or run by itself."""

    def finalize(self) -> None:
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


@contextmanager
def _keeping_conditional_moves() -> Iterator[None]:
    """On x86, LLVM would turn some into branches, as it assumes that the CPU predicts those. In a card game it cannot.

    The option is the whole process's, so it is put back for other people's code.
    """
    if not get_process_triple().startswith("x86"):
        yield
        return
    set_option("", "-x86-cmov-converter=false")
    try:
        yield
    finally:
        set_option("", "-x86-cmov-converter=true")


def _callers_first(root: WholeLibrary) -> list[Any]:
    """The root and the libraries that it needs, each before those that it calls: LLVM links only what is wanted."""
    callees_first: dict[Any, None] = {}  # an ordered set

    def visit(library: Any) -> None:
        if library is root or isinstance(library, CalleeLibrary):  # any other is complete in itself
            for callee in library._linking_libraries:
                if callee not in callees_first:
                    visit(callee)
        callees_first[library] = None

    visit(root)
    return list(reversed(callees_first))
