"""Processor instructions that Numba has no name for. None checks bounds; all assume little-endian words."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

PADDING = 128  # what a buffer needs after its text, so that wide loads and stores stay inside it

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def padded(data: bytes | Bytes) -> Bytes:
    """A copy with room after it, filled with spaces."""
    buffer = np.empty(len(data) + PADDING, np.uint8)
    buffer[: len(data)] = np.frombuffer(data, np.uint8)
    buffer[len(data) :] = ord(" ")
    return buffer[: len(data)]


def room(size: int) -> Bytes:
    """A buffer for a kernel to fill. Pages that it does not reach cost no memory."""
    return np.empty(size + PADDING, np.uint8)


def instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(define)
    return compiled


def pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(builder.gep(array.data, [args[1]]), to.as_pointer())


@instruction
def byte_at(_: Any, data: Any, index: Any) -> Any:
    """`data[index]` as a signed word, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.load(pointer(context, builder, signature, args, _BYTE)), _WORD)

    return types.int64(data, types.int64), emit


@instruction
def word_at(_: Any, data: Any, index: Any) -> Any:
    """The eight bytes from `data[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer(context, builder, signature, args, _WORD), align=1)

    return types.int64(data, types.int64), emit


@instruction
def put_word(_: Any, data: Any, index: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer(context, builder, signature, args, _WORD), align=1)

    return types.void(data, types.int64, types.int64), emit


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = pointer(context, builder, signature, args, _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, into every cache, as data

    return types.void(array, types.int64), emit


@instruction
def bytes_between(_: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    """A bit for each of the 64 bytes from `data[index]` on, set if `low <= byte <= high`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, 64)

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), builder.trunc(value, _BYTE), _INT(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_INT, 64)(None))

        block = builder.load(pointer(context, builder, signature, args, vector), align=1)
        above, span = builder.sub(block, spread(args[2])), spread(builder.sub(args[3], args[2]))
        return builder.bitcast(builder.icmp_unsigned("<=", above, span), _WORD)

    return types.int64(data, types.int64, types.int64, types.int64), emit


@instruction
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@instruction
def mix(_: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, xored: the step of wyhash."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)

    return types.int64(types.int64, types.int64), emit


# Sixteen floats as one value in vector registers. Sums of them have a fixed order, unlike a compiler's.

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


# Walks one side of a window sixteen tokens at a time, since a branch for each token is mispredicted.

STRIDE = 16  # tokens
ID_BITS = 25  # of a token; the bits above them hold its width

_TOKENS = ir.VectorType(_INT, STRIDE)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_TOKENS(None), builder.trunc(value, _INT), _INT(0))
    return builder.shuffle_vector(first, first, _TOKENS([0] * STRIDE))


def _running_sums(builder: Any, values: Any) -> Any:
    for shift in (1, 2, 4, 8):
        earlier = [lane - shift if lane >= shift else STRIDE for lane in range(STRIDE)]
        values = builder.add(values, builder.shuffle_vector(values, _TOKENS(None), _TOKENS(earlier)))
    return values


def _walk(rightward: bool) -> Callable[..., Any]:
    @instruction
    def walk(_: Any, stream: Any, place: Any, units: Any, gaps: Any, filled: Any, limits: Any) -> Any:
        """Append the tokens beside `place` to `units`, and the widths between each and the word to `gaps`.

        `limits` is the gap so far, the gap at which the window ends, and the boundary's id. Returns how many
        of the tokens lie in the window, and the gap after all of them.
        """

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def address(array: int, index: Any) -> Any:
                kinds = types.void(signature.args[array])
                return pointer(context, builder, kinds, (args[array], index), _TOKENS)

            gap, reach, boundary = (_repeated(builder, builder.extract_value(args[5], at)) for at in range(3))
            tokens = builder.load(
                address(0, builder.add(args[1], _WORD(1 if rightward else -STRIDE))), align=4
            )
            if not rightward:
                tokens = builder.shuffle_vector(tokens, tokens, _TOKENS(list(range(STRIDE))[::-1]))
            ids = builder.and_(tokens, _TOKENS([2**ID_BITS - 1] * STRIDE))
            ends = builder.icmp_unsigned("==", ids, boundary)
            widths = builder.select(ends, reach, builder.lshr(tokens, _TOKENS([ID_BITS] * STRIDE)))
            after = builder.add(gap, _running_sums(builder, widths))
            before = builder.sub(after, widths)
            if rightward:  # seen from this side, the boundary is the next unit, `</s>`
                ids = builder.add(ids, builder.zext(ends, _TOKENS))
            builder.store(ids, address(2, args[4]), align=4)
            builder.store(before, address(3, args[4]), align=4)
            inside = builder.bitcast(builder.icmp_unsigned("<", before, reach), ir.IntType(STRIDE))
            results = builder.ctpop(inside), builder.extract_element(after, _INT(STRIDE - 1))
            return context.make_tuple(
                builder, signature.return_type, [builder.zext(each, _WORD) for each in results]
            )

        index = types.int64
        return types.UniTuple(index, 2)(stream, index, units, gaps, index, types.UniTuple(index, 3)), emit

    return walk


walk_left, walk_right = _walk(rightward=False), _walk(rightward=True)
