"""Average, maximum and L2 pools. One whose window covers the image is a reduction, and accumulates as rows arrive."""

from enum import IntEnum
from functools import partial

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node, Shape
from planner.ir.task import Access, Task, Work
from planner.machine.processor import Processor
from planner.ops.arguments import ranked
from planner.ops.arithmetic import Operation
from planner.ops.definition import Lowering, Op
from planner.ops.element_costs import Cost, lane_steps
from planner.ops.elements import (
    REAL,
    Params,
    check_arity,
    common_type,
    float_range,
    show_types,
    stored_range,
    type_code,
)
from planner.ops.reducing import NARROW_TERMS, Reducer, Reduction, plain, stored_sum
from planner.ops.window import Sliding, Window, slid_shape, window_of

_ROWS_ON_STACK = 16
"""`AP_POOL_ROWS_ON_STACK`: a taller window lists its rows in scratch."""


class _Kind(IntEnum):
    """As in `ap_pool.h`."""

    AVERAGE = 0
    MAX = 1
    L2 = 2


def _size(node: Node) -> tuple[int, int]:
    return node.options.get("filter_height", 0), node.options.get("filter_width", 0)


def _infer(node: Node) -> list[Shape]:
    check_arity(node, 1)
    return [slid_shape(node, *_size(node), ranked(node, 4).shape[3])]


def _window(node: Node, axis: int) -> Window:
    return window_of(node, axis, _size(node)[axis - 1]) if axis in (1, 2) else Window()


def _limits(node: Node) -> tuple[float, float]:
    return float_range(node) if node.output.dtype == DType.FLOAT32 else stored_range(node)


def _lower(kind: _Kind, types: tuple[DType, ...], node: Node, lowering: Lowering) -> list[Work]:
    source, output = node.input(0), node.output
    common_type(node, types, source, output)
    is_quantized = source.quantization and output.quantization
    if is_quantized and (abs(source.scale - output.scale) > 1e-6 or source.zero_point != output.zero_point):
        raise InputError(f"{node} needs the same quantisation on {source} and {output}")
    sliding = Sliding.of(node, *_size(node))
    sides = (sliding.y, sliding.height), (sliding.x, sliding.width)
    if any(window.before >= window.size or window.after >= window.size or not size for window, size in sides):
        raise InputError(f"{node}: some of its windows hold nothing of {source}")
    covers_image = all(window.outputs(size) == 1 and window.size - window.before >= size for window, size in sides)
    if covers_image and kind != _Kind.L2:
        reduction = Reduction(node, source, sliding.height * sliding.width, sliding.channels)
        return [reduction.task(lowering.rows(source), _reducer(kind, reduction), lowering.cpu)]
    return [_sliding_task(kind, node, sliding, lowering.cpu)]


def _reducer(kind: _Kind, reduction: Reduction) -> Reducer:
    source, (low, high) = reduction.source, _limits(reduction.node)
    if kind == _Kind.MAX:
        return plain(reduction, Operation.MAXIMUM, 1, (low, high))
    if source.dtype == DType.FLOAT32:
        return plain(reduction, Operation.ADD, reduction.depth, (low, high))
    finish: Params = {"divisor": reduction.depth, "offset": 0, "multiplier": 0, "shift": 0, "zero_point": 0}
    return stored_sum(reduction, finish | {"low": low, "high": high})


def _sliding_task(kind: _Kind, node: Node, sliding: Sliding, cpu: Processor) -> Task:
    source, (low, high) = node.input(0), _limits(node)
    params: Params = {"window": sliding.params(), "low": low, "high": high}
    rows, columns = min(sliding.y.size, sliding.height), min(sliding.x.size, sliding.width)
    if source.dtype == DType.INT8 and (kind == _Kind.MAX or rows * columns <= NARROW_TERMS):
        kernel = f"{kind.name.lower()}_pool_int8"
    elif source.dtype == DType.FLOAT32:
        kernel = f"{kind.name.lower()}_pool_float"
    else:
        kernel, params = "pool_stored", params | {"kind": int(kind), "type": type_code(source)}
    return Task(
        node,
        kernel,
        params,
        (sliding.read(sliding.sweep(node.output, lag=0)),),
        (Access.by_rows(node.output, sliding.units),),
        _cost(kernel, sliding, cpu),
        scratch_bytes=4 * rows if rows > _ROWS_ON_STACK else 0,
    )


def _mean_taps(window: Window, size: int) -> float:
    first = np.arange(window.outputs(size)) * window.stride - window.before
    return float(np.mean(np.minimum(first + window.size, size) - np.maximum(first, 0)))


def _cost(kernel: str, sliding: Sliding, cpu: Processor) -> Cost:
    rows, columns = _mean_taps(sliding.y, sliding.height), _mean_taps(sliding.x, sliding.width)
    pixels, channels = sliding.out_width, sliding.channels
    passes = pixels * lane_steps(kernel, cpu, channels)
    chunks = pixels * -(-channels // 64)
    return Cost(
        kernel, cpu, (1, rows, pixels, chunks, pixels * channels, passes, passes * rows, passes * rows * columns)
    )


def _pool(kind: _Kind, types: tuple[DType, ...]) -> Op:
    return Op(f"{kind.name}_POOL_2D", _infer, partial(_lower, kind, types), window=_window, types=show_types(types))


OPS = (_pool(_Kind.AVERAGE, REAL), _pool(_Kind.MAX, REAL), _pool(_Kind.L2, (DType.FLOAT32,)))
