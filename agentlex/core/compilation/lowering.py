"""Numba's pipeline, emitting less LLVM code for the same behaviour.

Above all, a function counts no references to its arguments, which the caller keeps alive. Numba
counts one for each array of a tuple whenever the tuple is passed, at two atomic operations each.
"""

from collections import defaultdict
from typing import Any

from numba.core import compiler, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.cpython import slicing
from numba.np.arrayobj import load_item, store_item

from agentlex.core.compilation.aggregates import FoldingBuilder, remove_unused_aggregates


class _KernelLower(lowering.Lower):
    def init(self) -> None:
        super().init()
        # Each use of an array would run these imports again.
        self.context.load_additional_registries = lambda: None
        self._borrowed = set() if self.generator_info else self._find_borrowed_variables()

    def _find_borrowed_variables(self) -> set[str]:
        """Return the variables that only ever hold arguments, or members of tuple arguments."""
        definitions = defaultdict(list)
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                definitions[assignment.target.name].append(assignment.value)
        borrowed = set(definitions)
        while owners := {
            name
            for name in borrowed
            if not all(self._is_borrowed(name, value, borrowed) for value in definitions[name])
        }:
            borrowed -= owners
        # A variable that is set once in the entry block needs no stack slot.
        for assignment in self.blocks[self.firstblk].find_insts(ir.Assign):
            if (name := assignment.target.name) in borrowed and len(definitions[name]) == 1:
                self._singly_assigned_vars.add(name)
        return borrowed

    def _is_borrowed(self, name: str, value: Any, borrowed: set[str]) -> bool:
        if isinstance(value, ir.Arg):
            return bool(self.typeof(name) == self.typeof(f"arg.{value.name}"))
        if isinstance(value, ir.Var):
            return value.name in borrowed and self.typeof(name) == self.typeof(value.name)
        if not isinstance(value, ir.Expr):
            return False
        if value.op == "build_tuple":
            item_types = [self.typeof(item.name) for item in value.items]
            return all(item.name in borrowed for item in value.items) and item_types == list(
                self.typeof(name)
            )
        if value.op not in ("getattr", "static_getitem", "exhaust_iter"):
            return False
        source = self.typeof(value.value.name)
        return (
            value.value.name in borrowed
            and isinstance(source, types.BaseTuple)
            and (value.op == "exhaust_iter" or self.typeof(name) in source.types)  # type: ignore[attr-defined]
            and (value.op != "getattr" or value.attr in getattr(source, "fields", ()))
        )

    def lower_inst(self, instruction: Any) -> None:
        if isinstance(instruction, ir.Del) and instruction.value in self._borrowed:
            return
        is_enabled = self.context.enable_nrt
        if isinstance(instruction, ir.Assign) and instruction.target.name in self._borrowed:
            self.context.enable_nrt = False
        super().lower_inst(instruction)
        self.context.enable_nrt = is_enabled

    def lower_getitem(
        self, kind: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if (pointer := self._get_item_pointer(array, index, signature)) is None:
            return super().lower_getitem(kind, expression, array, index, signature)
        item = load_item(self.context, self.builder, signature.args[0], pointer)
        return self.context.cast(self.builder, item, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if (pointer := self._get_item_pointer(array, index, signature)) is None:
            super().lower_setitem(array, index, value, signature)
            return
        item, kind = self._cast_var(value, signature.args[2]), signature.args[0]
        item = self.context.cast(self.builder, item, signature.args[2], kind.dtype)
        store_item(self.context, self.builder, kind, item, pointer)

    def _get_item_pointer(self, array: Any, index: Any, signature: Any) -> Any:
        """Return the address of `array[index]` for a contiguous vector, or else None.

        Numba's general code copies the array's seven fields to the stack for each access.
        """
        kind, index_type, builder = self.typeof(array.name), signature.args[1], self.builder
        is_vector = type(kind) is types.Array and kind.ndim == 1 and kind.layout == "C"
        if (
            not is_vector
            or index_type not in (types.intp, types.uintp)
            or self.context.enable_boundscheck
        ):
            return None
        value, model = self.loadvar(array.name), self.context.data_model_manager[kind]
        offset = self._cast_var(index, index_type)
        if index_type.signed:
            length = builder.extract_value(model.get(builder, value, "shape"), 0)
            offset = slicing.fix_index(builder, offset, length)
        return builder.gep(model.get(builder, value, "data"), [offset])

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder.__class__ = FoldingBuilder

    def post_lower(self) -> None:
        super().post_lower()
        remove_unused_aggregates(self.function)


class _Flags(compiler.Flags):
    """Type inference hashes and compares the flags for each candidate of each call."""

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._values == other._values

    def copy(self) -> Any:
        """Callees get this. If they inherited `forceinline`, they would be compiled twice."""
        flags: Any = _Flags(self)
        flags.forceinline = False
        return flags


@register_pass(mutates_CFG=True, analysis_only=False)
class _KernelLowering(typed_passes.NativeLowering):
    _name = "agentlex_lowering"
    lowering_class = _KernelLower


class KernelCompiler(compiler.Compiler):
    def _compile_core(self) -> Any:
        self.state.flags = _Flags(self.state.flags)
        return super()._compile_core()

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_KernelLowering if each is typed_passes.NativeLowering else each, description)
            for each, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
