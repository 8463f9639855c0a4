"""MEAN, SUM, the other reducers, ARG_MAX and ARG_MIN."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ir.task import Work
from planner.ops.arguments import axis_within, integers
from planner.ops.arithmetic import Operation
from planner.ops.definition import Lowering, Op
from planner.ops.delegation import lower_as
from planner.ops.elements import (
    QUANTIZED,
    REAL,
    Params,
    check_arity,
    check_quantized,
    common_type,
    multiplier,
    number_code,
    rows_of,
    show_types,
    stored_limits,
)
from planner.ops.reducing import Reducer, Reduction, plain, stored_sum
from planner.ops.window import Window

_NUMBERS = (*REAL, DType.INT32)
_INDICES = (DType.INT32, DType.INT64)
Choice = Callable[[Reduction], Reducer]


def _axes(node: Node) -> list[int]:
    rank = len(node.input(0).shape)
    listed = integers(node, 1, 1 if node.op.startswith("ARG_") else None)
    return sorted({axis_within(node, axis, rank) for axis in listed}) if rank else []


def _infer(node: Node) -> list[Shape]:
    check_arity(node, 2)
    axes, shape = _axes(node), node.input(0).shape
    if node.options.get("keep_dims"):
        return [tuple(1 if axis in axes else size for axis, size in enumerate(shape))]
    return [tuple(size for axis, size in enumerate(shape) if axis not in axes)]


def _window(node: Node, axis: int) -> Window | None:
    axes = _axes(node)
    keeps_place = node.options.get("keep_dims") or all(axis < reduced for reduced in axes)
    return Window() if keeps_place and axis not in axes else None


def _lower(choose: Choice, node: Node, lowering: Lowering) -> list[Work]:
    source = node.input(0)
    if not source.count:
        raise UnsupportedError(f"{node} over the empty {source}")
    axes = [axis for axis in _axes(node) if source.shape[axis] > 1]
    depth = math.prod(source.shape[axis] for axis in axes)
    lanes = math.prod(source.shape[axes[-1] + 1 :]) if axes else 1
    work: Sequence[Work] = ()
    rows = rows_of(source, lowering)
    if axes and math.prod(source.shape[axes[0] :]) != depth * lanes:
        source, work = _gather_axes(node, axes, lowering)
        rows = 1
    reduction = Reduction(node, source, depth, lanes)
    return [*work, reduction.task(rows, choose(reduction), lowering.cpu)]


def _gather_axes(node: Node, axes: list[int], lowering: Lowering) -> tuple[Tensor, Sequence[Work]]:
    """Transposes the input so that the reduced axes are neighbours, in their old order."""
    source = node.input(0)
    kept = [axis for axis in range(axes[-1]) if axis not in axes]
    order = [*kept, *axes, *range(axes[-1] + 1, len(source.shape))]
    shape = tuple(source.shape[axis] for axis in order)
    gathered = Tensor(f"{source.name}/gathered", source.dtype, shape, source.quantization)
    permutation = Tensor("permutation", DType.INT32, (len(order),), data=np.array(order, np.int32))
    return gathered, lower_as(node, "TRANSPOSE", (source, permutation), gathered, lowering)


def _unclamped(tensor: Tensor) -> tuple[float, float]:
    if tensor.dtype == DType.FLOAT32:
        return -math.inf, math.inf
    return (0, 1) if tensor.dtype == DType.BOOL else stored_limits(tensor)


def _combine(operation: Operation, types: tuple[DType, ...], reduction: Reduction) -> Reducer:
    node, source = reduction.node, reduction.source
    if common_type(node, types, source, node.output) in QUANTIZED and source.quantization != node.output.quantization:
        raise InputError(f"{node} needs the same quantisation on {source} and {node.output}")
    return plain(reduction, operation, 1, _unclamped(source))


def _sum(is_mean: bool, reduction: Reduction) -> Reducer:
    node, source, depth = reduction.node, reduction.source, reduction.depth
    output = node.output
    if common_type(node, _NUMBERS, source, output) not in QUANTIZED:
        return plain(reduction, Operation.ADD, depth if is_mean else 1, _unclamped(source))
    check_quantized(node, source, output)
    factor, shift = multiplier(node, source.scale / output.scale)
    if is_mean:
        extra = min(depth.bit_length() - 1, 31 + shift)
        factor, shift = (factor << extra) // depth, shift - extra
    low, high = stored_limits(output)
    finish: Params = {"divisor": 0, "offset": -source.zero_point * depth % 2**32, "multiplier": factor, "shift": shift}
    return stored_sum(reduction, finish | {"zero_point": output.zero_point, "low": low, "high": high})


def _arg(sign: int, reduction: Reduction) -> Reducer:
    node, source = reduction.node, reduction.source
    common_type(node, (*_NUMBERS, DType.BOOL), source)
    common_type(node, _INDICES, node.output)
    return Reducer("arg_extreme", {"type": number_code(source), "finds_least": int(sign < 0)}, 8)


def _fold(function: Callable[..., Array] | None, node: Node) -> list[Array] | None:
    """Plain integers and booleans, which come out the same in any order."""
    source = node.input(0)
    is_plain = source.dtype in (*_INDICES, DType.BOOL) and source.dtype == node.output.dtype
    if function is None or not (is_plain and source.is_constant and source.count):
        return None
    values = function(node.constant(0), axis=tuple(_axes(node)))
    return [np.asarray(values).astype(source.dtype.numpy).reshape(node.output.shape)]


def _reducer(name: str, choose: Choice, types: tuple[DType, ...], function: Callable[..., Array] | None = None) -> Op:
    return Op(name, _infer, partial(_lower, choose), partial(_fold, function), _window, show_types(types))


def _combining(name: str, operation: Operation, types: tuple[DType, ...], function: Callable[..., Array]) -> Op:
    return _reducer(name, partial(_combine, operation, types), types, function)


OPS = (
    _reducer("MEAN", partial(_sum, True), _NUMBERS),
    _reducer("SUM", partial(_sum, False), _NUMBERS, np.sum),
    _reducer("ARG_MAX", partial(_arg, 1), (*_NUMBERS, DType.BOOL)),
    _reducer("ARG_MIN", partial(_arg, -1), (*_NUMBERS, DType.BOOL)),
    _combining("REDUCE_MAX", Operation.MAXIMUM, _NUMBERS, np.max),
    _combining("REDUCE_MIN", Operation.MINIMUM, _NUMBERS, np.min),
    _combining("REDUCE_PROD", Operation.MUL, (DType.INT32, DType.FLOAT32), np.prod),
    _combining("REDUCE_ANY", Operation.MAXIMUM, (DType.BOOL,), np.any),
    _combining("REDUCE_ALL", Operation.MINIMUM, (DType.BOOL,), np.all),
)
