"""Numba intrinsics for explicit SIMD vectors and for software prefetching.

LLVM's auto-vectorizer stores an accumulator to memory after each edge, which takes up to twice
as long as keeping it in registers. The intrinsics can be called only from kernels. A vector
supports `vector + other` and `vector * other`, where `other` is a vector or a scalar.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

type BinaryEmitter = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]

# The arguments of llvm.prefetch: for reading, into all cache levels, the data cache.
PREFETCH_FLAGS = (0, 3, 1)


class VectorType(types.Type):
    """The Numba type of `lane_count` values of `dtype` in SIMD registers."""

    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype = dtype
        self.lane_count = lane_count
        super().__init__(f"Vector({dtype}, {lane_count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        lane_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(lane_type, vector_type.lane_count))


def _define_intrinsic(typing_function: Callable[..., Any]) -> Any:
    """Define an intrinsic whose constant arguments arrive as literal types."""
    return intrinsic(prefer_literal=True)(typing_function)


def _emit_row_pointer(builder: ir.IRBuilder, array: Any, row: ir.Value) -> ir.Value:
    byte_offset = builder.mul(row, builder.extract_value(array.strides, 0))
    return cgutils.pointer_add(builder, array.data, byte_offset)


def _emit_vector_pointer(
    context: Any, builder: ir.IRBuilder, array_type: Any, arguments: list[Any], vector_type: Any
) -> ir.Value:
    """Emit a pointer to `array[row, column]`, which are the first three `arguments`.

    With NUMBA_BOUNDSCHECK=1, raise IndexError unless every lane lies inside the array.
    """
    array_value, row, column = arguments[:3]
    array = context.make_array(array_type)(context, builder, array_value)
    if context.enable_boundscheck:
        row_length = builder.sdiv(builder.extract_value(array.strides, 0), array.itemsize)
        first_index = builder.add(builder.mul(row, row_length), column)
        last_index = builder.add(first_index, first_index.type(vector_type.lane_count - 1))
        for flat_index in (first_index, last_index):
            cgutils.do_boundscheck(context, builder, flat_index, array.nitems)
    pointer = builder.gep(_emit_row_pointer(builder, array, row), [column])
    return builder.bitcast(pointer, context.get_value_type(vector_type).as_pointer())


@_define_intrinsic
def zero_vector(typing_context: Any, array: Any, lane_count: Any) -> Any:
    """Return a vector of zeros with the dtype of `array`. `lane_count` must be a constant."""
    vector_type = VectorType(array.dtype, lane_count.literal_value)

    def emit_zeros(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(vector_type)(None)

    return vector_type(array, lane_count), emit_zeros


@_define_intrinsic
def load_vector(typing_context: Any, array: Any, row: Any, column: Any, lane_count: Any) -> Any:
    """Return `array[row, column : column + lane_count]`. `lane_count` must be a constant.

    `array` must be C-contiguous. For a one-dimensional array, pass 0 as `row`.
    """
    if array.layout != "C":
        return None
    vector_type = VectorType(array.dtype, lane_count.literal_value)

    def emit_load(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        pointer = _emit_vector_pointer(context, builder, array, arguments, vector_type)
        return builder.load(pointer, align=1)

    return vector_type(array, types.intp, types.intp, lane_count), emit_load


@_define_intrinsic
def store_vector(typing_context: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write `vector` to `array[row, column:]`, which must be C-contiguous and of its dtype."""
    if array.layout != "C" or array.dtype != vector.dtype:
        return None

    def emit_store(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        pointer = _emit_vector_pointer(context, builder, array, arguments, vector)
        builder.store(arguments[3], pointer, align=1)

    return types.void(array, types.intp, types.intp, vector), emit_store


@_define_intrinsic
def prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    """Prefetch the first cache line of `array[row]`. A `row` out of bounds is harmless."""

    def emit_prefetch(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array_struct = context.make_array(array)(context, builder, arguments[0])
        row_pointer = _emit_row_pointer(builder, array_struct, arguments[1])
        operands = [builder.bitcast(row_pointer, cgutils.voidptr_t)]
        operands += [cgutils.int32_t(flag) for flag in PREFETCH_FLAGS]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, operands)

    return types.void(array, types.intp), emit_prefetch


def _emit_broadcast(builder: ir.IRBuilder, scalar: ir.Value, llvm_type: ir.VectorType) -> ir.Value:
    vector = builder.insert_element(llvm_type(None), scalar, cgutils.int32_t(0))
    zero_mask = ir.VectorType(cgutils.int32_t, llvm_type.count)(None)
    return builder.shuffle_vector(vector, vector, zero_mask)


def _define_elementwise_intrinsic(emit_operation: BinaryEmitter) -> Any:
    """Define an operation on a vector and either a second vector or a broadcast scalar."""

    def resolve_signature(typing_context: Any, left: Any, right: Any) -> Any:
        is_scalar = right != left

        def emit_call(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
            left_value, right_value = arguments
            if is_scalar:
                right_value = _emit_broadcast(builder, right_value, left_value.type)
            return emit_operation(builder, left_value, right_value)

        return left(left, left.dtype if is_scalar else left), emit_call

    return _define_intrinsic(resolve_signature)


def _overload_operator(python_operator: Any, emit_operation: BinaryEmitter) -> None:
    operation = _define_elementwise_intrinsic(emit_operation)

    @overload(python_operator)
    def select_implementation(left: Any, right: Any) -> Any:
        if not isinstance(left, VectorType):
            return None

        def apply_operation(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply_operation


def _emit_sum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(left, right, flags=["contract"])


def _emit_product(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fmul(left, right, flags=["contract"])


def _emit_maximum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


_overload_operator(operator.add, _emit_sum)
_overload_operator(operator.mul, _emit_product)
# maximum_vector(left, right) is `np.where(left > right, left, right)`. `right` may be a scalar.
maximum_vector = _define_elementwise_intrinsic(_emit_maximum)
