"""MEAN, SUM, the other reducers, ARG_MAX and ARG_MIN."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Node, Tensor
from planner.ir.task import Work
from planner.kernels import lower_as
from planner.kernels.lowering import Lowering
from planner.kernels.params import Params, number_code
from planner.kernels.reducing.reduction import Reducer, Reduction, plain, stored_sum
from planner.kernels.rows import rows_of
from planner.ops.elementwise.arithmetic import Operation
from planner.ops.numeric.fixed_point import multiplier
from planner.ops.numeric.stored import QUANTIZED, check_quantized, common_type, stored_limits
from planner.ops.reducing.over_axes import COMBINED_TYPES, INDEX_TYPES, NUMBERS, reduced_axes

Choice = Callable[[Reduction], Reducer]


def _lower(choose: Choice, node: Node, lowering: Lowering) -> list[Work]:
    source = node.input(0)
    if not source.count:
        raise UnsupportedError(f"{node} over the empty {source}")
    axes = [axis for axis in reduced_axes(node) if source.shape[axis] > 1]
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


def _combine(operation: Operation, reduction: Reduction) -> Reducer:
    node, source = reduction.node, reduction.source
    types = COMBINED_TYPES[node.op]
    if common_type(node, types, source, node.output) in QUANTIZED and source.quantization != node.output.quantization:
        raise InputError(f"{node} needs the same quantisation on {source} and {node.output}")
    return plain(reduction, operation, 1, _unclamped(source))


def _sum(is_mean: bool, reduction: Reduction) -> Reducer:
    node, source, depth = reduction.node, reduction.source, reduction.depth
    output = node.output
    if common_type(node, NUMBERS, source, output) not in QUANTIZED:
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
    common_type(node, (*NUMBERS, DType.BOOL), source)
    common_type(node, INDEX_TYPES, node.output)
    return Reducer("arg_extreme", {"type": number_code(source), "finds_least": int(sign < 0)}, 8)


_CHOICES: dict[str, Choice] = {
    "MEAN": partial(_sum, True),
    "SUM": partial(_sum, False),
    "ARG_MAX": partial(_arg, 1),
    "ARG_MIN": partial(_arg, -1),
    "REDUCE_MAX": partial(_combine, Operation.MAXIMUM),
    "REDUCE_MIN": partial(_combine, Operation.MINIMUM),
    "REDUCE_PROD": partial(_combine, Operation.MUL),
    "REDUCE_ANY": partial(_combine, Operation.MAXIMUM),
    "REDUCE_ALL": partial(_combine, Operation.MINIMUM),
}

LOWERINGS = {name: partial(_lower, choose) for name, choose in _CHOICES.items()}
