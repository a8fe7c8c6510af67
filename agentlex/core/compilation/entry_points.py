"""How Python, and compiled code that has an address, enter a kernel.

Numba passes each array as seven machine words, and a strategy's kernel has some twenty arrays.
Both entry points take arrays and tuples by reference, which makes calls and compilation cheaper.
"""

from collections.abc import Callable
from copy import copy
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callwrapper import PyCallWrapper
from numba.core.datamodel import default_manager
from numba.core.environment import Environment
from numba.extending import NativeValue, models, register_model, unbox

from agentlex.core.compilation.aggregates import (
    FoldingBuilder,
    load_members,
    remove_unused_aggregates,
)
from agentlex.core.compilation.libraries import DeferredLibrary, boxes_arrays


class Reference(types.Type):
    """A pointer to a value of type `target`. If `is_counted`, arrays in it have an owner."""

    def __init__(self, target: Any, is_counted: bool) -> None:
        self.target, self.is_counted = target, is_counted
        super().__init__(f"Reference({target}, {is_counted})")

    @property
    def key(self) -> Any:
        return self.target, self.is_counted


register_model(Reference)(models.OpaqueModel)


def is_passed_by_reference(kind: Any) -> bool:
    return isinstance(kind, types.BaseTuple) or type(kind) is types.Array


def get_entry_name(description: Any) -> str:
    """Return the symbol of the entry point for compiled code."""
    return f"{description.mangled_name}.entry"


def link_entry_points(helper: Any) -> Any:
    """Return the compilation result `helper`, with machine code that can be called."""
    # The wrapper's constants need their own environment. A cached caller holds a copy of the
    # helper's, which would hide any that are added later.
    description = copy(helper.fndesc)
    description.env_name += ".entry"
    environment = Environment.from_fndesc(description)
    context = helper.target_context.subtarget(environment=environment, fndesc=description)
    library = DeferredLibrary(context.codegen(), description.qualname)
    library.enable_object_caching()
    library.add_linking_library(helper.library)
    entry = copy(description)
    entry.argtypes = convert_to_references(description.argtypes, _can_return_arrays(helper))
    with context.push_code_library(library):
        library.add_ir_module(_build_entry(context, description, entry.argtypes))
        module = context.create_module("wrapper")
        function_type = context.call_conv.get_function_type(entry.restype, entry.argtypes)
        callee = ir.Function(module, function_type, get_entry_name(description))
        PyCallWrapper(context, module, callee, entry, environment, helper.call_helper, True).build()
        library.add_ir_module(module)
    entry_point = context.get_executable(library, description, environment)
    changes = {"fndesc": description, "environment": environment, "entry_point": entry_point}
    return helper._replace(library=library, metadata={}, **changes)


def add_c_wrapper(helper: Any) -> Any:
    context, description = helper.target_context, helper.fndesc
    library = DeferredLibrary(context.codegen(), description.qualname)
    library.add_linking_library(helper.library)
    context.create_cfunc_wrapper(library, description, helper.environment, helper.call_helper)
    return helper._replace(library=library)


def _can_return_arrays(helper: Any) -> bool:
    """Whether Python can get an array: in the result, in an exception or in `objmode`."""
    return_type = helper.fndesc.restype
    return bool(
        default_manager[return_type].contains_nrt_meminfo()
        or isinstance(return_type, types.Generator)  # Its model does not list its variables.
        or boxes_arrays(helper.library)
    )


def convert_to_references(argument_types: tuple[Any, ...], returns_arrays: bool) -> tuple[Any, ...]:
    """Return the types that an entry point takes.

    Arrays need an owner only if they can outlive the call, in Python or in a container.
    """
    others = [
        kind
        for argument_type in argument_types
        for kind in default_manager[argument_type].traverse_types()
        if not is_passed_by_reference(kind) and not isinstance(kind, types.MemInfoPointer)
    ]
    is_counted = returns_arrays or any(
        default_manager[kind].contains_nrt_meminfo() for kind in others
    )
    return tuple(
        Reference(kind, is_counted) if is_passed_by_reference(kind) else kind
        for kind in argument_types
    )


def _build_entry(context: Any, description: Any, argument_types: tuple[Any, ...]) -> ir.Module:
    """Return a function that dereferences its arguments, and has the kernel inlined."""
    module, convention = context.create_module("entry"), context.call_conv
    function_type = convention.get_function_type(description.restype, argument_types)
    function = ir.Function(module, function_type, get_entry_name(description))
    builder = FoldingBuilder(function.append_basic_block())
    values = convention.decode_arguments(builder, argument_types, function)
    for index, kind in enumerate(argument_types):
        if isinstance(kind, Reference):
            pointer_type = context.get_value_type(kind.target).as_pointer()
            values[index] = load_members(builder, builder.bitcast(values[index], pointer_type))
            if not kind.is_counted:
                # Knowing that there is no owner, LLVM drops the counting for every view.
                values[index] = _remove_owners(context, builder, kind.target, values[index])
    flattened = context.get_arg_packer(description.argtypes).as_arguments(builder, values)
    # The first two arguments point to the result and to the exception.
    arguments = [*function.args[:2], *flattened]
    callee = context.declare_function(module, description)
    builder.ret(builder.call(callee, arguments, attrs=("alwaysinline",)))
    remove_unused_aggregates(function)
    return module


def _remove_owners(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Return `value` with no owner, and so no reference count, for any array in it."""
    if isinstance(kind, types.BaseTuple):
        for index, member_type in enumerate(kind.types):  # type: ignore[attr-defined]
            member = builder.extract_value(value, index)
            member = _remove_owners(context, builder, member_type, member)
            value = builder.insert_value(value, member, index)
    elif is_passed_by_reference(kind):
        model = context.data_model_manager[kind]
        owner = model.get(builder, value, "meminfo")
        value = model.set(builder, value, owner.type(None), "meminfo")
    return value


@unbox(Reference)
def _unbox_reference(reference: Reference, value: Any, c: Any) -> NativeValue:
    """Convert the Python object `value` in place, on the stack."""
    builder, api = c.builder, c.pyapi
    uncounted_api = c.context.subtarget(enable_nrt=False).get_python_api(builder)
    errors, cleanups = [], list[Callable[[], None]]()

    def unbox_into(kind: Any, value: Any, target: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            for index, member in enumerate(kind.types):  # type: ignore[attr-defined]
                address = cgutils.gep_inbounds(builder, target, 0, index)
                unbox_into(member, api.tuple_getitem(value, index), address)
        elif is_passed_by_reference(kind) and not reference.is_counted:
            status = uncounted_api.numba_array_adaptor(value, builder.bitcast(target, api.voidptr))
            errors.append(cgutils.is_not_null(builder, status))
        else:
            native = c.unbox(kind, value)
            builder.store(native.value, target)
            errors.append(native.is_error)

            def release() -> None:
                api.reflect_native_value(kind, builder.load(target))
                if native.cleanup:
                    native.cleanup()
                c.context.nrt.decref(builder, kind, builder.load(target))

            cleanups.append(release)

    def release_all() -> None:
        for cleanup in cleanups:
            cleanup()

    memory = cgutils.alloca_once(builder, c.context.get_value_type(reference.target))
    unbox_into(reference.target, value, memory)
    is_error = reduce(builder.or_, errors, cgutils.false_bit)
    return NativeValue(builder.bitcast(memory, api.voidptr), is_error, release_all)
