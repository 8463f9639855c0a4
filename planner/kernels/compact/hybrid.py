"""Layers that multiply floats by int8 weights as they lie in flash, by rounding each vector to 16 bits."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, DType, Node
from planner.ir.task import Access, Task, Work
from planner.kernels.compact.hybrid_recurrent import hybrid_lstm, hybrid_svdf
from planner.kernels.compact.matrices import (
    FLOAT_BYTES,
    ROUNDED_BYTES,
    levels,
    matrix_params,
    product_counts,
    rounding_counts,
)
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import POINTER_BYTES, Params, float_limits
from planner.kernels.recurrent.operands import require_types, weights
from planner.kernels.sliding import Sliding
from planner.kernels.weighted.batch_matmul import with_sums_last
from planner.kernels.weighted.general_forms import vectors
from planner.kernels.weighted.general_layer import GeneralLayer
from planner.machine.processor import Processor
from planner.ops.recurrent import lstm
from planner.ops.weighted import compact
from planner.ops.weighted.int8_layers import weights_format
from planner.ops.window import Window

STRIP_PIXELS = 6
"""Neighbours whose windows overlap are rounded together, this many at a time."""
LEAST_ACCUMULATED_DEPTH = 16


def has_hybrid_kernel(node: Node) -> bool:
    """It looks at constants and options alone, so shapes need not be inferred yet."""
    stepped = compact.stepped_weights(node)
    if not stepped or len(stepped) != len(compact.WEIGHT_SLOTS[node.op]):
        return False
    for tensor in stepped:
        is_symmetric = tensor.dtype is DType.INT8 and not any(compact.scaling(tensor).zero_points)
        if not (is_symmetric and tensor.count and len(tensor.shape) > 1 and compact.scales_by_channel(node, tensor)):
            return False
    activation, first = node.options.get("fused_activation_function", "NONE"), stepped[0]
    if node.op == compact.LSTM:
        return activation == "TANH" and not lstm.lstm_variation(node)
    if node.op == "SVDF":
        return activation != "TANH" and len(compact.scaling(stepped[1]).scales) == 1
    if node.op == "BATCH_MATMUL":
        return True
    if not all(bias.is_constant for bias in node.reads[2:]):
        return False
    if node.op == "CONV_2D":
        return node.input(0).shape[-1:] == first.shape[-1:]
    return node.op == "FULLY_CONNECTED" and weights_format(node) == "DEFAULT"


def lower_hybrid(node: Node, lowering: Lowering) -> Sequence[Work]:
    require_types(node, (node.output, DType.FLOAT32))
    if not node.input(0).count:
        raise UnsupportedError(f"{node} with an empty input")
    if node.op == "BATCH_MATMUL":
        return _matrix_product(node, lowering)
    if node.op == "FULLY_CONNECTED":
        return [_dense(node, lowering)]
    if node.op == "CONV_2D":
        filters = node.constant(1)
        sliding = Sliding.of(node, *filters.shape[1:3])
        return [_sliding_task(node, sliding, filters.swapaxes(1, 2).reshape(len(filters), -1), lowering.cpu)]
    return [(hybrid_lstm if node.op == compact.LSTM else hybrid_svdf)(node, lowering.cpu)]


def _strip(sliding: Sliding) -> int:
    x = sliding.x
    return min(STRIP_PIXELS, sliding.out_width) if x.dilation == 1 and x.stride < x.size else 1


def _is_pointwise(sliding: Sliding) -> bool:
    return all(window.size == 1 and not (window.before or window.after) for window in (sliding.y, sliding.x))


def _layer_params(node: Node, sliding: Sliding, filters: Array) -> Params:
    return {
        "window": sliding.params(),
        "matrix": matrix_params(node.input(1), filters, float_limits(node)),
        "bias": weights(node, 2, DType.FLOAT32) if node.optional(2) else None,
        "levels": levels(filters),
        "batch_stride": math.prod(filters.shape[1:]) if filters.ndim == 3 else 0,
        "strip": _strip(sliding),
        "is_pointwise": int(_is_pointwise(sliding)),
        "accumulates": 0,
        **float_limits(node),
    }


def _sliding_task(node: Node, sliding: Sliding, filters: Array, cpu: Processor) -> Task:
    """`filters` are [channel, term], or one such matrix for each batch entry."""
    (channels, depth), y, x = filters.shape[-2:], sliding.y, sliding.x
    sweep = sliding.sweep(replace(node.output, shape=(1, 1, 1, channels)), lag=-1)
    reads, writes = (sliding.read(sweep),), (Access.by_rows(node.output, sliding.units),)
    pixels, strip = sliding.out_width, _strip(sliding)
    if _is_pointwise(sliding):
        rounding = rounding_counts(depth) * pixels
    else:
        strips = -(-pixels // strip)
        runs = ((pixels - strips) * x.stride + strips * x.size) * y.size
        rounding = counts(
            "hybrid", strips=strips, strip_rows=strips * y.size, runs=runs, values=runs * sliding.channels
        )
    products = (counts("hybrid", pixels=1) + product_counts(channels, depth, cpu)) * pixels
    cost = unit_cost("hybrid", rows=y.size) + Cost(per_unit=rounding + products)
    strip_values = ((strip - 1) * x.stride + x.size) * y.size * sliding.channels
    scratch_bytes = y.size * POINTER_BYTES + strip_values * ROUNDED_BYTES
    return Task(
        node, "hybrid", _layer_params(node, sliding, filters), reads, writes, cost, scratch_bytes, POINTER_BYTES
    )


def _dense(node: Node, lowering: Lowering) -> Task:
    """A single vector is summed as its rows arrive, if the sums are smaller than it."""
    source, filters = node.input(0), node.constant(1)
    (channels, depth), rows = filters.shape, lowering.rows(source)
    part = depth // rows
    if source.count != depth or part < LEAST_ACCUMULATED_DEPTH or channels >= depth - part:
        layer = GeneralLayer(node, source, node.input(1), None, channels)
        return _sliding_task(node, vectors(layer, depth, rows), filters, lowering.cpu)
    params = _layer_params(node, Sliding(source, 1, rows, 1, part, Window(size=rows), Window()), filters)
    params |= {
        "matrix": matrix_params(node.input(1), filters),
        "levels": levels(filters.reshape(-1, part)),
        "accumulates": 1,
    }
    work = rounding_counts(part) + product_counts(channels, part, lowering.cpu)
    cost = unit_cost("hybrid", carried_sums=channels / rows) + Cost(per_unit=work)
    reads, writes = (Access.by_rows(source, rows),), (Access.at_end(node.output, rows),)
    scratch_bytes = channels * FLOAT_BYTES + part * ROUNDED_BYTES
    return Task(node, "hybrid", params, reads, writes, cost, scratch_bytes, keeps_scratch=True)


def _matrix_product(node: Node, lowering: Lowering) -> list[Work]:
    work, sliding, right = with_sums_last(node, lowering)
    filters = np.asarray(right.data).reshape(sliding.batches, *right.shape[-2:])
    return [*work, _sliding_task(node, sliding, filters if sliding.batches > 1 else filters[0], lowering.cpu)]
