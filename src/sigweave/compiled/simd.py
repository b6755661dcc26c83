"""An explicit SIMD vector type for numba kernels.

LLVM's auto-vectoriser does not keep accumulators in registers across short loops, which costs the
kernels most of their speed. A vector is two registers wide, and supports `+ - * /` with vectors and
scalars. Arithmetic is lane-wise, so results do not depend on the vector width.

A function decorated with `intrinsic` receives numba types, and returns its signature and a
function that generates its LLVM IR.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from sigweave.compiled.jit import CPU_FEATURES, jit_inline_fastmath

intrinsic: Any = extending.intrinsic  # untyped, because callers omit the first parameter
VECTOR_BYTES = 128 if CPU_FEATURES.get("avx512f") else 64
_CACHE_LINE_BYTES = 64


def allocate_aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Return a zero array aligned to a cache line, where vector loads and stores are fastest."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)


class _VectorType(types.Type):
    """The numba type of a vector of `VECTOR_BYTES` bytes."""

    def __init__(self, scalar_type: Any) -> None:
        self.scalar_type = scalar_type
        self.lane_count = VECTOR_BYTES * 8 // scalar_type.bitwidth
        super().__init__(f"Vector({scalar_type} x {self.lane_count})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """Represents a `_VectorType` as an LLVM vector."""

    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element_type = manager.lookup(vector_type.scalar_type).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


def _emit_item_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of `array[index]`, where `arguments` start with `array` and `index`."""
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index_values = cgutils.unpack_tuple(builder, arguments[1])
    indices = [
        context.cast(builder, value, value_type, types.intp)
        for value, value_type in zip(index_values, index_types, strict=True)
    ]
    return cgutils.get_item_pointer(context, builder, array_type, array, indices)


def _emit_broadcast(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: _VectorType
) -> Any:
    """Emit a vector with the scalar `value` in every lane. A vector is returned unchanged."""
    if value_type == vector_type:
        return value
    undefined = ir.Constant(context.get_value_type(vector_type), ir.Undefined)
    scalar = context.cast(builder, value, value_type, vector_type.scalar_type)
    with_first_lane = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    zero_mask = ir.VectorType(ir.IntType(32), vector_type.lane_count)(None)
    return builder.shuffle_vector(with_first_lane, undefined, zero_mask)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`load(array, (i, j))` returns the vector that starts at `array[i, j]`. No bounds check."""
    vector_type = _VectorType(array.dtype)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer_type = context.get_value_type(vector_type).as_pointer()
        address = _emit_item_pointer(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, pointer_type), align=1)

    return vector_type(array, index), generate_code


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store(array, (i, j), vector)` writes `vector` from `array[i, j]` on. No bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _emit_item_pointer(context, builder, signature, arguments)
        value = arguments[2]
        builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)

    return types.void(array, index, vector), generate_code


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """`broadcast(array, (i, j))` returns a vector with `array[i, j]` in every lane."""
    vector_type = _VectorType(array.dtype)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_emit_item_pointer(context, builder, signature, arguments))
        return _emit_broadcast(context, builder, value, array.dtype, vector_type)

    return vector_type(array, index), generate_code


@intrinsic
def create_zero_vector(_: Any, array: Any) -> Any:
    """`create_zero_vector(array)` returns a vector of zeros with the dtype of `array`."""
    vector_type = _VectorType(array.dtype)
    return vector_type(array), lambda context, *_: context.get_value_type(vector_type)(None)


def _create_lanewise_intrinsic(emit_instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """Return a binary intrinsic that emits `emit_instruction(builder, left, right)`.

    One of its operands may be a scalar, which is broadcast.
    """

    @intrinsic
    def apply_lanewise(_: Any, left: Any, right: Any) -> Any:
        vector_type = left if isinstance(left, _VectorType) else right

        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                _emit_broadcast(context, builder, value, value_type, vector_type)
                for value, value_type in zip(arguments, signature.args, strict=True)
            ]
            return emit_instruction(builder, *operands)

        return vector_type(left, right), generate_code

    return apply_lanewise


def _overload_operators(instruction_name: str, *operators: Any) -> None:
    """Implement Python's `operators` for vectors by the LLVM instruction `instruction_name`."""
    apply_lanewise = _create_lanewise_intrinsic(
        lambda builder, a, b: getattr(builder, instruction_name)(a, b, flags=["contract"])
    )

    def select_implementation(left: Any, right: Any) -> Any:
        def apply_operator(left: Any, right: Any) -> Any:
            return apply_lanewise(left, right)

        has_vector_operand = isinstance(left, _VectorType) or isinstance(right, _VectorType)
        return apply_operator if has_vector_operand else None

    for function in operators:
        overload(function)(select_implementation)


_overload_operators("fadd", operator.add, operator.iadd)
_overload_operators("fsub", operator.sub)
_overload_operators("fmul", operator.mul, operator.imul)
_overload_operators("fdiv", operator.truediv)
# `maximum(a, b)` is the lane-wise `a if a > b else b`.
maximum = _create_lanewise_intrinsic(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)


@intrinsic
def reduce_min(_: Any, vector: Any) -> Any:
    """`reduce_min(vector)` returns the minimum over the lanes, which must not be NaN."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(arguments[0].type.element, [arguments[0].type])
        name = f"llvm.vector.reduce.fmin.v{vector.lane_count}f{vector.scalar_type.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, arguments, fastmath=["nnan"])

    return vector.scalar_type(vector), generate_code


@jit_inline_fastmath
def compute_dot_product(a: np.ndarray, b: np.ndarray) -> float:
    """Return the dot product of two 1-D arrays, summed in an order that the compiler chooses."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
