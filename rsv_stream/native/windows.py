"""Walks one side of a window sixteen tokens at a time, since a branch for each token is mispredicted."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from rsv_stream.native.intrinsics import instruction, pointer

STRIDE = 16  # tokens
ID_BITS = 25  # of a token; the bits above them hold its width

_INT, _WORD = ir.IntType(32), ir.IntType(64)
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
