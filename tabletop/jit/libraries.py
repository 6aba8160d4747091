"""How a kernel's LLVM code is linked and optimised. These classes extend private ones of Numba's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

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

shared_libraries: WeakSet[Any] = WeakSet()
"""Those of the shared kernels. A caller refers to their machine code by name, and does not link in a copy."""


class _Library(JITCodeLibrary):  # type: ignore[misc]
    _linking_libraries: list[Any]  # of the functions that it calls

    def _inherit_loaders(self) -> None:
        """Numba stores `_reload_init` with cached code, and calls those functions before it loads that code."""
        for callee in self._linking_libraries:
            self._reload_init.update(callee._reload_init)

    def _optimize_functions(self, module: Any) -> None:
        """Numba would optimise each function here, and then again as a part of the whole."""
        module.data_layout = self._codegen._data_layout


class WholeLibrary(_Library):
    """A kernel with all that it calls, which becomes machine code."""

    def finalize(self) -> None:
        self._inherit_loaders()
        _link_callees(self, self._final_module)
        self._linking_libraries = []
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
        """Whether it uses the vectors of `lanes.py`. This is their type in LLVM's code."""
        return f"<{LANES} x float>" in str(self._final_module)


class CalleeLibrary(_Library):
    """One function's LLVM code, which a `WholeLibrary` links in. It is never optimised or run by itself."""

    def finalize(self) -> None:
        self._inherit_loaders()
        self._finalized = True

    def own_module(self) -> Any:
        """Its code without that of its callees."""
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """For a caller that is no kernel, such as a user's `numba.njit` function, which expects complete code."""
        module = self._final_module.clone()
        _link_callees(self, module)
        for function in module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr  # so that it may be linked in twice
        return module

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


def _link_callees(root: _Library, module: Any) -> None:
    """Add to a module the code of all that `root` calls, directly or not, apart from the shared kernels."""
    for library in _callers_first(root)[1:]:
        if library not in shared_libraries:
            is_callee = isinstance(library, CalleeLibrary)
            module.link_in(library.own_module() if is_callee else library._get_module_for_linking(), preserve=True)


def _callers_first(root: _Library) -> list[Any]:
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
