"""A numba type for 64 floats that stay in vector registers.

A plain loop over a vector of unknown length adds into memory, and checks for overlap on every row. Kernels
walk a row in steps of WIDTH; past its end, `load` gives zeros and `store` writes nothing.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 64

_I32, _FLOAT = ir.IntType(32), ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, WIDTH)
_ZEROS = ir.Constant(_VECTOR, None)
# Any flag keeps numba from adding its own, under which a new and a cached kernel may round differently.
_AS_WRITTEN = ["nsz"]
_operation: Callable[..., Callable[..., Any]] = intrinsic  # callers leave out the first argument


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_operation
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + WIDTH], of a contiguous float32 matrix."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, left = _locate(context, builder, signature, arguments)
        out = cgutils.alloca_once(builder, _VECTOR)
        with builder.if_else(builder.icmp_signed(">=", left, _I32(WIDTH)), likely=True) as (whole, partial):
            with whole:
                builder.store(builder.load(address, align=4), out)
            with partial:
                masked = address, _I32(4), _first(builder, left), _ZEROS
                builder.store(_call(builder, f"masked.load.v{WIDTH}f32.p0", _VECTOR, *masked), out)
        return builder.load(out)

    return Lanes()(matrix, types.intp, types.intp), emit


@_operation
def store(typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, left = _locate(context, builder, signature, arguments)
        with builder.if_else(builder.icmp_signed(">=", left, _I32(WIDTH)), likely=True) as (whole, partial):
            with whole:
                builder.store(arguments[3], address, align=4)
            with partial:
                masked = arguments[3], address, _I32(4), _first(builder, left)
                _call(builder, f"masked.store.v{WIDTH}f32.p0", ir.VoidType(), *masked)

    return types.void(matrix, types.intp, types.intp, values), emit


@_operation
def filled(typing: Any, value: Any) -> Any:
    return Lanes()(types.float32), lambda context, builder, signature, given: _repeat(builder, given[0])


@_operation
def add(typing: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, both: builder.fadd(*both, flags=_AS_WRITTEN)


@_operation
def multiply(typing: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, both: builder.fmul(*both, flags=_AS_WRITTEN)


@_operation
def multiply_add(typing: Any, left: Any, right: Any, onto: Any) -> Any:
    """left · right + onto."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"fmuladd.v{WIDTH}f32", _VECTOR, *arguments, fastmath=_AS_WRITTEN)

    return onto(left, right, onto), emit


@_operation
def total(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while half := sums.type.count // 2:
            picks = (ir.VectorType(_I32, half)(list(range(first, first + half))) for first in (0, half))
            sums = builder.fadd(
                *(builder.shuffle_vector(sums, sums, pick) for pick in picks), flags=_AS_WRITTEN
            )
        return builder.extract_element(sums, _I32(0))

    return types.float32(values), emit


@_operation
def any_above(typing: Any, values: Any, bar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _repeat(builder, arguments[1]))
        return _call(builder, f"vector.reduce.or.v{WIDTH}i1", ir.IntType(1), above)

    return types.boolean(values, types.float32), emit


@_operation
def prefetch(typing: Any, vector: Any, place: Any) -> Any:
    """Start to fetch vector[place], which need not exist."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(vector)(context, builder, arguments[0]).data, arguments[1:])
        as_bytes = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "prefetch.p0", ir.VoidType(), as_bytes, _I32(0), _I32(3), _I32(1))

    return types.void(vector, types.intp), emit


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of matrix[row, column], and the number of columns from there on."""
    kind, (matrix, row, column, *_) = signature.args[0], arguments
    array = context.make_array(kind)(context, builder, matrix)
    address = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    left = builder.sub(builder.extract_value(array.shape, 1), column)
    return builder.bitcast(address, _VECTOR.as_pointer()), builder.trunc(left, _I32)


def _first(builder: Any, count: Any) -> Any:
    """A mask of the first `count` lanes."""
    return builder.icmp_signed("<", ir.VectorType(_I32, WIDTH)(list(range(WIDTH))), _repeat(builder, count))


def _repeat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_I32, WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), arguments, **options
    )
