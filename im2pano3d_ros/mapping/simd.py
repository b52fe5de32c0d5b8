"""Eight float32 values at once, for compiled loops that are too short for the compiler to vectorise.

Lanes take + - * / and `abs`, and mix with plain numbers. < and > give masks, which take &. LLVM turns them into
whatever the CPU has: one AVX register, or two of SSE or NEON. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
ALL = 2**LANES - 1
Lanes = Any
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Kind(types.Type):
    pass


_FLOATS, _MASK = _Kind("Lanes"), _Kind("Mask")


@register_model(_Kind)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Kind) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.IntType(1), LANES) if kind == _MASK else _VECTOR)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The values, with each plain number put in every lane."""
    operands = []
    for kind, value in zip(signature.args, values, strict=True):
        if isinstance(kind, types.Number):
            number = context.cast(builder, value, kind, types.float32)
            value = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), LANES)(None))
        operands.append(value)
    return operands


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))


def _define(operation: Any, result: _Kind, emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: result if _Kind in (type(a), type(b)) else None)
    for kinds in (_Kind, _Kind), (_Kind, types.Number), (types.Number, _Kind):
        lower_builtin(operation, *kinds)(_lowering(emit))


def _builtin(name: str) -> Callable[..., Any]:
    name, kind = f"llvm.{name}.v{LANES}f32", ir.FunctionType(_VECTOR, [_VECTOR])
    return _lowering(
        lambda builder, a: builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a])
    )


def _bits(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.IntType(LANES))


_define(operator.add, _FLOATS, ir.IRBuilder.fadd)
_define(operator.sub, _FLOATS, ir.IRBuilder.fsub)
_define(operator.mul, _FLOATS, ir.IRBuilder.fmul)
_define(operator.truediv, _FLOATS, ir.IRBuilder.fdiv)
_define(operator.lt, _MASK, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, _MASK, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.and_, _MASK, ir.IRBuilder.and_)
type_callable(abs)(lambda _: lambda value: value if value == _FLOATS else None)
lower_builtin(abs, _Kind)(_builtin("fabs"))


def _choosing(comparison: str) -> Any:
    emit = _lowering(lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b))
    return intrinsic(lambda _, a, b: (_FLOATS(a, b), emit))


lower, higher = _choosing("<"), _choosing(">")
"""Of two values, in each lane. Where one is NaN, the second."""
where: Any = intrinsic(lambda _, mask, a, b: (_FLOATS(mask, a, b), _lowering(ir.IRBuilder.select)))
filled: Any = intrinsic(lambda _, number: (_FLOATS(number), _lowering(lambda builder, value: value)))
steps: Any = intrinsic(lambda _: (_FLOATS(), lambda *_: _VECTOR([float(lane) for lane in range(LANES)])))
"""0, 1, 2 and so on."""
floor: Any = intrinsic(lambda _, value: (_FLOATS(value), _builtin("floor")))
bits: Any = intrinsic(lambda _, mask: (types.uint8(mask), _lowering(_bits)))
"""A mask as a number: 0 if no lane is set, and ALL if all are."""


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())


def _is_flat(array: Any) -> bool:
    return array.layout == "C" and array.dtype == types.float32


def _load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, call[0], call[1], _VECTOR), align=4)

    return (_FLOATS(array, at), emit) if _is_flat(array) else None


def _gather(_: Any, array: Any, places: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, result = context.make_array(array)(context, builder, values[0]).data, _VECTOR(None)
        whole = builder.fptosi(values[1], ir.VectorType(ir.IntType(32), LANES))
        for lane in map(ir.IntType(32), range(LANES)):
            value = builder.load(builder.gep(data, [builder.extract_element(whole, lane)]))
            result = builder.insert_element(result, value, lane)
        return result

    return (_FLOATS(array, _FLOATS), emit) if _is_flat(array) else None


def _store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, _VECTOR), align=4)

    return (types.void(array, at, _FLOATS), emit) if _is_flat(array) else None


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, number = _address(context, builder, signature, values, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0i8")
        builder.call(function, [address, number(0), number(3), number(1)])

    return types.void(array, at), emit


load: Any = intrinsic(_load)
"""`load(array, at)`, where `at` counts through the whole of a contiguous float32 array."""
gather: Any = intrinsic(_gather)
"""As `load`, from a place for each lane."""
store: Any = intrinsic(_store)
prefetch: Any = intrinsic(_prefetch)
"""Start to fetch an element of any contiguous array into the cache. It need not exist."""
