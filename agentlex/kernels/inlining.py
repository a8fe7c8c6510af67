"""Compiles a strategy's kernel into a loop of the framework's, which can still be cached.

A call by address copies some 150 machine words, which costs more than a short kernel's work.
Numba cannot cache a function that takes another, so a kernel is named by a literal checksum.
"""

import hashlib
from typing import Any

from numba import extending, types
from numba.core import cgutils

from agentlex.core.compilation.dispatcher import convert_to_kernel
from agentlex.core.fingerprints import compute_fingerprint

# Numba's stubs do not drop the typing context from an intrinsic's signature.
intrinsic: Any = extending.intrinsic
_registered: dict[int, tuple[Any, tuple[Any, ...]]] = {}


def register_kernel(function: Any, signature: tuple[Any, ...]) -> tuple[Any, Any]:
    """Compile a kernel. Return the type that names it for `call_inlined`, and its return type."""
    function = convert_to_kernel(function)
    function.compile(signature)
    identity = repr((compute_fingerprint(function.py_func), list(map(str, signature))))
    key = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:7])
    _registered[key] = function, signature
    return types.IntegerLiteral(key), function.overloads[signature].signature.return_type


@intrinsic(prefer_literal=True)
def call_inlined(typing: Any, key: Any, arguments: Any) -> Any:
    """Call a registered kernel that returns None. An integer may stand for a record's address."""
    if not isinstance(key, types.IntegerLiteral):
        return None
    callee, expected = _registered[key.literal_value]
    compiled = callee.compile_helper(expected)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        function = context.declare_function(builder.module, compiled.fndesc)
        unpacked = [
            builder.inttoptr(value, context.get_value_type(kind))
            if isinstance(kind, types.Record)
            else value
            for kind, value in zip(expected, cgutils.unpack_tuple(builder, values[1]), strict=True)
        ]
        status, _ = context.call_conv.call_function(
            builder, function, types.none, expected, unpacked, attrs=("alwaysinline",)
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(key, arguments), build
