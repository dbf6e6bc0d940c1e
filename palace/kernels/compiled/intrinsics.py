"""What Numba has no words for: reading at an address, and population counts over whole codes.

The counts are generic LLVM vector code, which lowers to AVX2, AVX-512 or NEON. Summing across a vector is the slow
step, so four rows share one sum, each in its own lane of a 64-bit word.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from mnemule.palace.kernels.arrays import CODE_BYTES, Codes
from mnemule.palace.kernels.estimates import QUERY_PLANES

LANES = 4
LANE_BITS = 16
LANE_MASK = (1 << LANE_BITS) - 1
CODE_WORDS = CODE_BYTES // 8
CACHE_LINE_BYTES = 64

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, CODE_WORDS)

# (address, stride, query) to the distances of the codes at `address`, `address + stride`, ..., each in one lane.
LaneCount = Callable[[int, int, Codes], int]


def _lane_count(planes: int) -> LaneCount:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, stride, query = arguments
        query_data = context.make_array(signature.args[2])(context, builder, query).data

        def load(start: Any, step: Any, count: int) -> Any:
            place = builder.add(start, builder.mul(step, _WORD(count)))
            return builder.load(builder.inttoptr(place, _VECTOR.as_pointer()), align=1)

        def plane_of_query(plane: int) -> Any:
            return load(builder.ptrtoint(query_data, _WORD), _WORD(CODE_BYTES), plane)

        def call(name: str, result: Any, value: Any) -> Any:
            kind = ir.FunctionType(result, [_VECTOR])
            return builder.call(builder.module.declare_intrinsic(f"llvm.{name}.v{CODE_WORDS}i64", fnty=kind), [value])

        packed = _VECTOR([0] * CODE_WORDS)
        for lane in range(LANES):
            code = load(address, stride, lane)
            for plane in range(planes):
                counts = call("ctpop", _VECTOR, builder.xor(code, plane_of_query(plane)))
                packed = builder.add(packed, builder.shl(counts, _VECTOR([lane * LANE_BITS + plane] * CODE_WORDS)))
        if planes > 1:
            packed = builder.shl(packed, plane_of_query(planes))
        return call("vector.reduce.add", _WORD, packed)

    def typed(typing_context: Any, address: Any, stride: Any, query: Any) -> Any:
        return types.int64(types.int64, types.int64, query), emit

    return intrinsic(typed)  # type: ignore[return-value]


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
    for_reading, into_every_cache, as_data = flag(0), flag(3), flag(1)
    call = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(call, [builder.inttoptr(arguments[0], byte_pointer), for_reading, into_every_cache, as_data])
    return context.get_dummy_value()


def _type_prefetch(typing_context: Any, address: Any) -> Any:
    return types.void(types.int64), _emit_prefetch


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))


def _type_pointer(typing_context: Any, address: Any, item: Any) -> Any:
    pointer = types.CPointer(item.instance_type)  # type: ignore[no-untyped-call]
    return pointer(types.int64, item), _emit_pointer


def _type_swap(typing_context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.bswap(arguments[0])


def _type_count(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


# Returns the place of a word's lowest bit that is set.
lowest_bit: Callable[[int], int] = intrinsic(_type_count)  # type: ignore[assignment]
# Asks for the cache line at an address. One that is past the end of an array does no harm.
prefetch: Callable[[int], None] = intrinsic(_type_prefetch)  # type: ignore[assignment]
# Returns the items of one type at an address, to be indexed like an array.
at_address: Callable[[int, Any], Any] = intrinsic(_type_pointer)  # type: ignore[assignment]
# Reverses the bytes of a word, so that words that were read from text compare as the text does.
swapped: Callable[[int], int] = intrinsic(_type_swap)  # type: ignore[assignment]
hamming_lanes = _lane_count(1)
weighted_lanes = _lane_count(QUERY_PLANES)
