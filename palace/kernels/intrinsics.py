"""Population counts over whole codes, as generic LLVM vector code that lowers to AVX2, AVX-512 or NEON.

Summing across a vector is the slow step, so four rows share one sum, each in its own lane of a 64-bit word.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from mnemule.palace.kernels.arrays import CODE_BYTES, Codes
from mnemule.palace.kernels.plain import QUERY_PLANES

LANES = 4
LANE_BITS = 16
CODE_WORDS = CODE_BYTES // 8
CACHE_LINE_BYTES = 64

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, CODE_WORDS)

# (codes, row, stride, query) to the distances of rows `row`, `row + stride`, ..., each in one lane.
LaneCount = Callable[[Codes, int, int, Codes], int]


def _lane_count(planes: int) -> LaneCount:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(argument: int, row: Any) -> Any:
            data = context.make_array(signature.args[argument])(context, builder, arguments[argument]).data
            address = builder.gep(data, [builder.mul(row, _WORD(CODE_BYTES))])
            return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=1)

        def call(name: str, result: Any, value: Any) -> Any:
            kind = ir.FunctionType(result, [_VECTOR])
            return builder.call(builder.module.declare_intrinsic(f"llvm.{name}.v{CODE_WORDS}i64", fnty=kind), [value])

        packed = _VECTOR([0] * CODE_WORDS)
        for lane in range(LANES):
            code = load(0, builder.add(arguments[1], builder.mul(arguments[2], _WORD(lane))))
            for plane in range(planes):
                counts = call("ctpop", _VECTOR, builder.xor(code, load(3, _WORD(plane))))
                packed = builder.add(packed, builder.shl(counts, _VECTOR([lane * LANE_BITS + plane] * CODE_WORDS)))
        if planes > 1:
            packed = builder.shl(packed, load(3, _WORD(planes)))
        return call("vector.reduce.add", _WORD, packed)

    def typed(typing_context: Any, codes: Any, row: Any, stride: Any, query: Any) -> Any:
        return types.int64(codes, types.int64, types.int64, query), emit

    return intrinsic(typed)  # type: ignore[return-value]


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    data = builder.bitcast(context.make_array(signature.args[0])(context, builder, arguments[0]).data, byte_pointer)
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
    for_reading, into_every_cache, as_data = flag(0), flag(3), flag(1)
    call = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(call, [builder.gep(data, [arguments[1]]), for_reading, into_every_cache, as_data])
    return context.get_dummy_value()


def _type_prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    return types.void(array, types.int64), _emit_prefetch


# Asks for the cache line at a byte offset of an array. An offset past its end does no harm.
prefetch: Callable[[Any, int], None] = intrinsic(_type_prefetch)  # type: ignore[assignment]
hamming_lanes = _lane_count(1)
weighted_lanes = _lane_count(QUERY_PLANES)
