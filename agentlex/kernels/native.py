"""Raw memory and calls by address, so that one compiled loop can drive any mix of strategies."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, config, extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from agentlex.core.compilation import inlined
from agentlex.core.compilation.aggregates import store_members
from agentlex.core.compilation.dispatcher import convert_to_kernel
from agentlex.core.compilation.entry_points import get_entry_name, is_passed_by_reference
from agentlex.errors import InputError

# Numba's stubs do not drop the typing context from an intrinsic's signature.
intrinsic: Any = extending.intrinsic
_INT64 = ir.IntType(64)
# These need no interpreter lock, and exist under one name on every platform.
_realloc: Any = types.ExternalFunction("PyMem_RawRealloc", types.int64(types.int64, types.int64))
free_memory = types.ExternalFunction("PyMem_RawFree", types.void(types.int64))


def define_intrinsic(python: Callable[..., Any]) -> Any:
    """With NUMBA_DISABLE_JIT=1, kernels run as Python, where a debugger can step through them."""
    return (lambda _: python) if config.DISABLE_JIT else intrinsic  # type: ignore[attr-defined]


def compile_to_address(function: Any, signature: tuple[Any, ...]) -> tuple[int, Any]:
    """Compile a kernel for `signature`. Return its address, for `call_kernel`, and return type."""
    if not extending.is_jitted(function):
        raise InputError(
            f"{function.__name__} must be compiled here. Decorate it with @kernels.kernel, and "
            "unset NUMBA_DISABLE_JIT."
        )
    function = convert_to_kernel(function)
    function.compile(signature)
    compiled = function.overloads[signature]
    address = compiled.library.get_pointer_to_function(get_entry_name(compiled.fndesc))
    return address, compiled.signature.return_type


@inlined
def resize_memory(address: int, byte_count: int) -> int:
    """Return a block with the contents of the one at `address`, which is 0 for none."""
    resized = _realloc(address, byte_count)
    if resized == 0:
        raise MemoryError
    return resized


@inlined
def view_memory(address: int, length: int, dtype: Any) -> Any:
    return carray(_to_pointer(address), length, dtype)


@intrinsic
def _to_pointer(typing: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), build


@define_intrinsic(lambda function, arguments: function(*arguments))
def call_kernel(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a kernel that returns an integer or None. An address may stand for a record, an array
    or a tuple, all of which are passed by reference."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, argument_types = context.call_conv, list(arguments)
        unpacked = cgutils.unpack_tuple(builder, values[1], len(argument_types))
        for index, kind in enumerate(arguments):
            if is_passed_by_reference(kind):
                pointer = cgutils.alloca_once(builder, unpacked[index].type)
                store_members(builder, unpacked[index], pointer)
                unpacked[index] = builder.bitcast(pointer, cgutils.voidptr_t)
                argument_types[index] = types.voidptr
        function_type = convention.get_function_type(types.int64, argument_types)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        status, result = convention.call_function(
            builder, function, types.int64, argument_types, unpacked
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, arguments), build


@intrinsic
def call_c_function(typing: Any, address: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Call a C function of four 64-bit integers, such as a ctypes callback."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(ir.VoidType(), [_INT64] * 4)
        builder.call(builder.inttoptr(values[0], function_type.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 5), build


def pack_vectors(vectors: tuple[NDArray[Any], ...]) -> NDArray[np.int64]:
    """Return a tuple of vectors as kernels hold it. Its address may stand for it in `call_kernel`.

    The fields are Numba's: owner, parent, size, item size, data, shape and strides.
    """
    rows = [(0, 0, v.size, v.itemsize, v.ctypes.data, v.size, *v.strides) for v in vectors]
    return np.array(rows, np.int64)


def describe_layout(arrays: Any, base: int) -> Iterator[int]:
    """Yield each array's offset from `base` and its shape, as `unpack_layout` reads them."""
    if isinstance(arrays, tuple):
        for part in arrays:
            yield from describe_layout(part, base)
    elif isinstance(arrays, np.ndarray):
        yield arrays.ctypes.data - base
        yield from arrays.shape


@intrinsic
def unpack_layout(typing: Any, layout: Any, base: Any) -> Any:
    """Return nested tuples of arrays that view the memory at `base`.

    `layout` points to the output of `describe_layout`, and its declared type is the result's.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries, count = builder.bitcast(values[0], _INT64.as_pointer()), 0

        def read_entry() -> Any:
            nonlocal count
            count += 1
            return builder.load(builder.gep(entries, [_INT64(count - 1)]))

        def build_part(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                parts: Any = kind
                return context.make_tuple(builder, kind, [build_part(part) for part in parts])
            if not isinstance(kind, types.Array):
                return context.get_dummy_value()
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(builder.add(values[1], read_entry()), array.data.type)
            shape = [read_entry() for _ in range(kind.ndim)]
            item_size = _INT64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
            strides = [item_size]
            for length in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], length))
            populate_array(array, data, shape, strides[: kind.ndim], item_size, meminfo=None)
            return array._getvalue()

        return build_part(layout.dtype)

    return layout.dtype(layout, types.int64), build
