"""LLVM code for tuples and arrays that handles their members one by one.

Numba takes a tuple apart and rebuilds it for every call. Left to LLVM, that is half of its input.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

_AGGREGATE_TYPES = ir.LiteralStructType, ir.ArrayType
_MEMBER_INSTRUCTIONS = ir.InsertValue, ir.ExtractValue


class FoldingBuilder(ir.IRBuilder):
    def extract_value(self, aggregate: Any, index: int | list[int], name: str = "") -> Any:
        """Return the member itself, with no instruction, if this function inserted it."""
        indices, source = list(index) if isinstance(index, list | tuple) else [index], aggregate
        while isinstance(source, ir.InsertValue) and len(source.indices) == len(indices) == 1:
            if list(source.indices) == indices:
                return source.value
            source = source.aggregate
        return super().extract_value(aggregate, indices, name)


def load_members(builder: Any, pointer: Any) -> Any:
    if not isinstance(kind := pointer.type.pointee, _AGGREGATE_TYPES):
        return builder.load(pointer)
    value = kind(ir.Undefined)
    for index in range(len(kind)):
        member = load_members(builder, cgutils.gep_inbounds(builder, pointer, 0, index))
        value = builder.insert_value(value, member, index)
    return value


def store_members(builder: Any, value: Any, pointer: Any) -> None:
    if not isinstance(value.type, _AGGREGATE_TYPES):
        builder.store(value, pointer)
        return
    for index in range(len(value.type)):
        member = builder.extract_value(value, index)
        store_members(builder, member, cgutils.gep_inbounds(builder, pointer, 0, index))


def remove_unused_aggregates(function: Any) -> None:
    instructions = [each for block in function.blocks for each in block.instructions]
    pending = [each for each in instructions if not isinstance(each, _MEMBER_INSTRUCTIONS)]
    used = set(map(id, pending))
    while pending:
        instruction = pending.pop()
        incoming = [value for value, _ in getattr(instruction, "incomings", ())]
        for operand in *instruction.operands, *incoming:
            if isinstance(operand, _MEMBER_INSTRUCTIONS) and id(operand) not in used:
                used.add(id(operand))
                pending.append(operand)
    for block in function.blocks:
        block.instructions[:] = [each for each in block.instructions if id(each) in used]
