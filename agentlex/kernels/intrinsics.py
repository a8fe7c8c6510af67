"""Numba intrinsics: slices and arguments without reference counting, and prefetching."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from agentlex.kernels.native import define_intrinsic


@define_intrinsic(lambda array, start, length: array[int(start) : int(start) + int(length)])
def span(typing: Any, array: Any, start: Any, length: Any) -> Any:
    """`span(array, start, length)` is `array[start : start + length]`, unchecked and borrowed.

    A slice clamps its bounds and counts references, which costs as much as a short row's work.
    A span must not outlive its array.
    """
    if not (isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"):
        return None

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        base = context.make_array(array)(context, builder, values[0])
        view = context.make_array(array)(context, builder)
        data = builder.gep(base.data, [values[1]])
        populate_array(view, data, [values[2]], base.strides, base.itemsize, meminfo=None)
        return view._getvalue()

    return array(array, types.intp, types.intp), generate_code


@define_intrinsic(lambda argument: argument)
def borrowed(typing: Any, argument: Any) -> Any:
    """`borrowed(argument)` is a kernel's argument, without reference counting on its arrays.

    Passing a tuple of arrays to a helper can cost two atomic operations for each of them.
    """

    def strip_ownership(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        if isinstance(kind, types.BaseTuple):
            kinds: Any = kind  # Numba's stubs do not say that a tuple's type is iterable
            parts = zip(kinds, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
            members = [strip_ownership(context, builder, *part) for part in parts]
            return context.make_tuple(builder, kind, members)
        context.nrt.incref(builder, kind, value)
        return value

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return strip_ownership(context, builder, argument, values[0])

    return argument(argument), generate_code


@define_intrinsic(lambda value, example: value)
def convert_like(typing: Any, value: Any, example: Any) -> Any:
    """`convert_like(value, example)` is a tuple of arrays, read-only wherever `example`'s are.

    To Numba a read-only array is another type, so a callee would otherwise be compiled twice.
    """

    def convert_part(context: Any, builder: Any, part: Any, kind: Any, target: Any) -> Any:
        if not isinstance(kind, types.BaseTuple):
            return context.cast(builder, part, kind, target)
        kinds: Any = kind
        parts = zip(cgutils.unpack_tuple(builder, part, len(kind)), kinds, target, strict=True)
        members = [convert_part(context, builder, *each) for each in parts]
        return context.make_tuple(builder, target, members)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        converted = convert_part(context, builder, values[0], value, example)
        context.nrt.incref(builder, example, converted)
        return converted

    return example(value, example), generate_code


@define_intrinsic(lambda record: record)
def drop_last_field(typing: Any, record: Any) -> Any:
    """`drop_last_field(record)` views an aligned record as the type that it was extended from."""
    fields = [(name, record.dtype[name]) for name in record.dtype.names[:-1]]
    shorter = from_dtype(np.dtype(fields, align=True))

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(shorter))

    return shorter(record), generate_code


@define_intrinsic(lambda array, index: None)
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts to bring `array[index]` into the cache."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        is_write, locality, is_data = map(cgutils.int32_t, (1, 3, 1))
        builder.call(hint, [address, is_write, locality, is_data])

    return types.none(array, types.intp), generate_code
