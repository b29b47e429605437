"""Two processor instructions for which Numba has no name."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_Typed = tuple[Any, Callable[..., Any]]


@intrinsic
def highest_bit(typing_context: Any, bits: Any) -> _Typed:
    """Return the place of the highest 1 in a number that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], cgutils.true_bit)
        return builder.sub(zeros.type(bits.bitwidth - 1), zeros)

    return bits(bits), generate


@intrinsic
def prefetch(typing_context: Any, address: Any) -> _Typed:
    """Start to load an address into the cache. A wrong one does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, hint = builder.inttoptr(arguments[0], cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, hint, hint, hint])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(function, [pointer, hint(0), hint(3), hint(1)])  # to read, soon, as data

    return types.void(address), generate
