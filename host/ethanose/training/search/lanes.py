"""A numba type that holds 16 numbers and computes on all of them at once.

numba leaves vector instructions to LLVM's optimiser, which gives up on many loops and adds
checks that cost more than a short loop itself. These functions ask LLVM for vectors outright.
It builds them from whatever the processor has: AVX-512, AVX2, NEON or plain registers.

The operators + - * & | and <<, and `max` and `min`, work between two Lanes or between Lanes and a
number. The functions that take or return Lanes work only in compiled code, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

WIDTH = 16
# Sums are never reordered, so a result does not depend on the width of the processor's vectors.
# `_nrt` turns off reference counting, which makes it free to take a row of an array.
OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_INNER: Any = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled, inlined = njit(**_INNER), njit(**_INNER, forceinline=True)  # for compiled callers only

intrinsic: Any = extending.intrinsic  # its type stubs count an argument that callers do not pass
_INDEX = ir.IntType(32)
_Typed = tuple[Any, Callable[..., Any]]  # a signature, and the function that generates its code


class Lanes(types.Type):
    def __init__(self, dtype: types.Type):
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes):
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


_FLOATS, _INTS = Lanes(types.float32), Lanes(types.int32)


def _operands(context: Any, builder: Any, kinds: Any, values: Any, lanes: Lanes) -> list[Any]:
    """Return the values as vectors. A plain number is repeated in every lane."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if not isinstance(kind, Lanes):
            empty = context.get_value_type(lanes)(ir.Undefined)
            number = context.cast(builder, value, kind, lanes.dtype)
            first = builder.insert_element(empty, number, _INDEX(0))
            value = builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, WIDTH)(None))
        vectors.append(value)
    return vectors


def _first_lanes(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _define(function: Any, generate: Callable[..., Any]) -> None:
    """Let a function of two arguments take Lanes. `generate(builder, a, b)` emits its code."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _first_lanes(signature.args)
        return generate(builder, *_operands(context, builder, signature.args, values, lanes))

    type_callable(function)(lambda _: lambda a, b: _first_lanes((a, b)))
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    """Whole numbers wrap around. For floats, a product and a sum may share one rounding."""

    def generate(code: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(code, name)(a, b)
        return getattr(code, f"f{name}")(a, b, flags=["contract"])

    return generate


_define(operator.add, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, _arithmetic("mul"))
# These are for floats. Where the first argument is NaN, they give the second.
_define(max, lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))
_define(min, lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b))
# These are for whole numbers.
_define(operator.and_, lambda code, a, b: code.and_(a, b))
_define(operator.or_, lambda code, a, b: code.or_(a, b))
_define(operator.lshift, lambda code, a, b: code.shl(a, b))


def aligned(height: int, width: int, dtype: DTypeLike) -> NDArray[Any]:
    """Make an empty array that starts on a cache line, so that no load straddles two."""
    raw = np.empty(height * width * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray((height, width), dtype, raw, offset=-raw.ctypes.data % 64)


def _address(context: Any, builder: Any, array: types.Array, values: Any) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    vector = context.get_value_type(Lanes(array.dtype))
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> _Typed:
    """Read 16 numbers from a contiguous one-dimensional array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values), align=1)

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> _Typed:
    """Write 16 numbers to a contiguous one-dimensional array of their own type."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values), align=1)

    return types.none(array, types.intp, Lanes(array.dtype)), generate


@intrinsic
def floats(_: Any, value: Any) -> _Typed:
    """Convert a number, int32 Lanes or float64 Lanes to float32 Lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        (vector,) = _operands(context, builder, [value], values, _FLOATS)
        whole = isinstance(vector.type.element, ir.IntType)
        return (builder.sitofp if whole else builder.fptrunc)(
            vector, context.get_value_type(_FLOATS)
        )

    return _FLOATS(value), generate


@intrinsic
def recast(_: Any, lanes: Any) -> _Typed:
    """Take the bits of float32 Lanes as int32, or the other way round."""
    other = _INTS if lanes == _FLOATS else _FLOATS

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(other))

    return other(lanes), generate


def _reduction(name: str) -> Any:
    @intrinsic
    def reduce(_: Any, lanes: Any) -> _Typed:
        def generate(_context: Any, builder: Any, _: Any, values: Any) -> Any:
            kind = ir.FunctionType(ir.FloatType(), [values[0].type])
            called = f"llvm.vector.reduce.{name}.v{WIDTH}f32"
            function = cgutils.get_or_insert_function(builder.module, kind, called)
            return builder.call(function, values, fastmath=["nnan", "nsz"])

        return types.float32(lanes), generate

    return reduce


highest, lowest = _reduction("fmax"), _reduction("fmin")  # of float32 Lanes without NaN
