"""Average, maximum and L2 pools. One whose window covers the image is a reduction, and accumulates as rows arrive."""

from enum import IntEnum
from functools import partial

import numpy as np

from planner.ir.cost import Cost
from planner.ir.errors import InputError
from planner.ir.graph import DType, Node
from planner.ir.task import Access, Task, Work
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import POINTER_BYTES, WORD_BYTES, Params, type_code
from planner.kernels.reducing.lanes import CHUNK_LANES, lane_passes
from planner.kernels.reducing.reduction import NARROW_TERMS, Reducer, Reduction, plain, stored_sum
from planner.kernels.sliding import Sliding
from planner.machine.processor import Feature, Processor
from planner.ops.elementwise.arithmetic import Operation
from planner.ops.numeric.clamping import float_range, stored_range
from planner.ops.numeric.stored import common_type
from planner.ops.reducing.pooling import POOL_TYPES, pool_size
from planner.ops.window import Window

_ROWS_ON_STACK = 16
"""`AP_POOL_ROWS_ON_STACK`: a taller window lists its rows in scratch."""


class _Kind(IntEnum):
    """As in `ap_pool.h`."""

    AVERAGE = 0
    MAX = 1
    L2 = 2


def _limits(node: Node) -> tuple[float, float]:
    return float_range(node) if node.output.dtype == DType.FLOAT32 else stored_range(node)


def _lower(kind: _Kind, node: Node, lowering: Lowering) -> list[Work]:
    source, output = node.input(0), node.output
    common_type(node, POOL_TYPES[node.op], source, output)
    is_quantized = source.quantization and output.quantization
    if is_quantized and (abs(source.scale - output.scale) > 1e-6 or source.zero_point != output.zero_point):
        raise InputError(f"{node} needs the same quantisation on {source} and {output}")
    sliding = Sliding.of(node, *pool_size(node))
    sides = (sliding.y, sliding.height), (sliding.x, sliding.width)
    if any(window.before >= window.size or window.after >= window.size or not size for window, size in sides):
        raise InputError(f"{node}: some of its windows hold nothing of {source}")
    covers_image = all(window.outputs(size) == 1 and window.size - window.before >= size for window, size in sides)
    if covers_image and kind != _Kind.L2:
        reduction = Reduction(node, source, sliding.height * sliding.width, sliding.channels)
        return [reduction.task(lowering.rows(source), _reducer(kind, reduction), lowering.cpu)]
    return [_sliding_task(kind, node, sliding, lowering)]


def _reducer(kind: _Kind, reduction: Reduction) -> Reducer:
    source, (low, high) = reduction.source, _limits(reduction.node)
    if kind == _Kind.MAX:
        return plain(reduction, Operation.MAXIMUM, 1, (low, high))
    if source.dtype == DType.FLOAT32:
        return plain(reduction, Operation.ADD, reduction.depth, (low, high))
    finish: Params = {"divisor": reduction.depth, "offset": 0, "multiplier": 0, "shift": 0, "zero_point": 0}
    return stored_sum(reduction, finish | {"low": low, "high": high})


def _sliding_task(kind: _Kind, node: Node, sliding: Sliding, lowering: Lowering) -> Task:
    source, (low, high), cpu = node.input(0), _limits(node), lowering.cpu
    params: Params = {"window": sliding.params(), "low": low, "high": high}
    rows, columns = min(sliding.y.size, sliding.height), min(sliding.x.size, sliding.width)
    if kind == _Kind.MAX and _suits_words(sliding, cpu) and (low, high) == (-128, 127):
        kernel, params = "max_pool_2x2", {"window": sliding.params()}
    elif source.dtype == DType.INT8 and (kind == _Kind.MAX or rows * columns <= NARROW_TERMS):
        kernel = f"{kind.name.lower()}_pool_int8"
    elif source.dtype == DType.FLOAT32:
        kernel = f"{kind.name.lower()}_pool_float"
    else:
        kernel, params = "pool_stored", params | {"kind": int(kind), "type": type_code(source)}
    lists_rows = rows > _ROWS_ON_STACK
    distance_bytes = POINTER_BYTES if lowering.fast_bytes else WORD_BYTES  # of an `ap_distance`
    return Task(
        node,
        kernel,
        params,
        (sliding.read(sliding.sweep(node.output, lag=0)),),
        (Access.by_rows(node.output, sliding.units),),
        _cost(kernel, sliding, cpu),
        scratch_bytes=rows * distance_bytes if lists_rows else 0,
        scratch_alignment=distance_bytes if lists_rows else WORD_BYTES,
    )


def _suits_words(sliding: Sliding, cpu: Processor) -> bool:
    """For `ap_max_pool_2x2`."""
    y, x = sliding.y, sliding.x
    is_plain = max(y.size, x.size) <= 2 and not (y.before or x.before or x.after) and sliding.channels % 4 == 0
    return is_plain and sliding.source.dtype == DType.INT8 and cpu.has(Feature.DSP) and not cpu.has(Feature.HELIUM)


def _mean_taps(window: Window, size: int) -> float:
    first = np.arange(window.outputs(size)) * window.stride - window.before
    return float(np.mean(np.minimum(first + window.size, size) - np.maximum(first, 0)))


def _cost(kernel: str, sliding: Sliding, cpu: Processor) -> Cost:
    rows, columns = _mean_taps(sliding.y, sliding.height), _mean_taps(sliding.x, sliding.width)
    pixels, channels = sliding.out_width, sliding.channels
    if kernel == "max_pool_2x2":
        return unit_cost(kernel, pixels=pixels, words=pixels * channels // 4)
    passes = lane_passes(
        kernel, cpu, channels, passes=pixels, pass_rows=pixels * rows, pass_taps=pixels * rows * columns
    )
    chunks = pixels * -(-channels // CHUNK_LANES)
    return unit_cost(kernel, rows=rows, pixels=pixels, chunks=chunks, outputs=pixels * channels, **passes)


LOWERINGS = {f"{kind.name}_POOL_2D": partial(_lower, kind) for kind in _Kind}
