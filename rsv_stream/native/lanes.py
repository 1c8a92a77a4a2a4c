"""Sixteen floats as one value in vector registers. Sums of them have a fixed order, unlike a compiler's."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from rsv_stream.native.intrinsics import instruction, pointer

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


register_model(_Lanes)(_Model)
_LANES = _Lanes(f"floats{LANES}")


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(order))


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """From a contiguous float32 array, counted as if it were flat."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer(context, builder, signature, args, _VECTOR), align=4)

    return _LANES(array, types.int64), emit


@instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer(context, builder, signature, args, _VECTOR), align=4)

    return types.void(array, types.int64, _LANES), emit


@instruction
def repeated(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _shuffled(
            builder, builder.insert_element(_VECTOR(None), args[0], cgutils.int32_t(0)), [0] * LANES
        )

    return _LANES(types.float32), emit


@instruction
def add_product(_: Any, total: Any, first: Any, second: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], args[2], flags=["contract"]), flags=["contract"])

    return _LANES(_LANES, _LANES, _LANES), emit


@instruction
def summed(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = args[0]
        for half in (8, 4, 2, 1):
            vector = builder.fadd(vector, _shuffled(builder, vector, [lane ^ half for lane in range(LANES)]))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return types.float32(_LANES), emit
