"""Optimises a kernel and generates its machine code once, together with all that it calls.

Numba does both for each helper and each NumPy function, and again for every caller above it.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target


class DeferredLibrary(JITCodeLibrary):
    """LLVM code that stays unoptimised, for callers to link, until an address in it is needed."""

    _codegen: Any
    _has_machine_code = False
    _uses_environment = False

    @property
    def codegen(self) -> Any:
        """Numba uses this only for `set_env`."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Store the Python objects that wrappers and `print` use. Other code never reads them."""
        if self._uses_environment:
            self._generate_machine_code()
            self._codegen.set_env(name, environment)

    def add_ir_module(self, module: Any) -> None:
        text = str(module)
        self._uses_environment |= "missing Environment" in text
        self._final_module.link_in(llvm.parse_assembly(text))

    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._reload_init.update(library._reload_init)
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True
        variables = (variable.name for variable in self._final_module.global_variables)
        # Mutual recursion goes through addresses that hold in this process only.
        self._dynamic_globals += [
            name for name in variables if name.startswith(RuntimeLinker.PREFIX)
        ]
        if self._dynamic_globals:
            self._generate_machine_code()

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if not self._has_machine_code:
            if all(function.name != name for function in self.get_defined_functions()):
                return 0
            self._generate_machine_code()
        return super().get_pointer_to_function(name)

    def serialize_using_object_code(self) -> Any:
        self._generate_machine_code()
        return super().serialize_using_object_code()

    def _set_compiled_object(self, value: bytes) -> None:
        """Numba calls this to load a callee of the user's, under `njit(cache=True)`, from disk."""
        self._has_machine_code = self._uses_environment = True
        super()._set_compiled_object(value)

    def _generate_machine_code(self) -> None:
        if self._has_machine_code:
            return
        self._has_machine_code, module = True, self._final_module
        module.verify()
        for function in self.get_defined_functions():
            if function.linkage == llvm.Linkage.linkonce_odr and function.name[:4] != "NRT_":
                function.linkage = llvm.Linkage.internal
        # Reference counting can be removed only after inlining, and hinders the main passes.
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_always_inliner_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        self._finalize_final_module()


def boxes_arrays(library: Any) -> bool:
    """Whether the code gives an array to Python, as `objmode` and exceptions can."""
    names = (function.name for function in library._final_module.functions)
    return any(name.startswith("NRT_adapt_ndarray_to_python") for name in names)


@contextmanager
def defer_machine_code() -> Iterator[None]:
    """Make Numba create deferred libraries, for its own implementations of NumPy too."""
    with global_compiler_lock:
        codegen, collects_garbage = cpu_target.target_context.codegen(), gc.isenabled()
        previous, codegen._library_class = codegen._library_class, DeferredLibrary
        # Nearly all that the compiler allocates stays alive until it ends.
        gc.disable()
        try:
            yield
        finally:
            codegen._library_class = previous
            if collects_garbage:
                gc.enable()
