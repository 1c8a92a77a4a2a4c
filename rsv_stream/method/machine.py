"""Processor instructions that Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

PANEL = 32  # floats in a row that lives in vector registers
_VECTOR = ir.VectorType(ir.FloatType(), PANEL)


class _RowType(types.Type):  # type: ignore[misc]
    """A row as a value. Numba keeps an array's row in memory, which costs a load and a store for each sum."""


class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row_type: Any) -> None:
        super().__init__(manager, row_type, _VECTOR)


register_model(_RowType)(_RowModel)
_ROW = _RowType(f"row{PANEL}")


def _data(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


def _prefetch(context: Any, array: Any, index: Any) -> Any:
    """Ask for a contiguous array's element ahead of its use. An index out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        element = builder.gep(_data(context, builder, signature, args), [args[1]])
        address = builder.bitcast(element, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_every_cache, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(function, [address, to_read, into_every_cache, as_data])

    return types.void(array, types.intp), emit


def _lowest_bit(context: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.uint64(types.uint64), emit


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    rows = builder.bitcast(_data(context, builder, signature, args), _VECTOR.as_pointer())
    return builder.gep(rows, [args[1]])


def _load_row(context: Any, panel: Any, row: Any) -> Any:
    """A row of a contiguous float32 array that is PANEL wide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, args), align=4)

    return _ROW(panel, types.intp), emit


def _store_row(context: Any, panel: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_address(context, builder, signature, args), align=4)

    return types.void(panel, types.intp, _ROW), emit


def _scaled_sum(context: Any, total: Any, factor: Any, row: Any) -> Any:
    """total + factor · row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[1], cgutils.int32_t(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, PANEL)(None))
        return builder.fadd(args[0], builder.fmul(factors, args[2], flags=["contract"]), flags=["contract"])

    return _ROW(_ROW, types.float32, _ROW), emit


load_row: Any = intrinsic(_load_row)
store_row: Any = intrinsic(_store_row)
scaled_sum: Any = intrinsic(_scaled_sum)
prefetch: Any = intrinsic(_prefetch)
lowest_bit: Any = intrinsic(_lowest_bit)
