"""The LSTM and SVDF on floats with int8 weights."""

import numpy as np

from planner.ir.cost import Cost
from planner.ir.graph import DType, Node
from planner.ir.task import Task
from planner.kernels.compact.matrices import (
    FLOAT_BYTES,
    ROUNDED_BYTES,
    levels,
    matrix_params,
    product_counts,
    rounding_counts,
)
from planner.kernels.lowering import unit_cost
from planner.kernels.params import Params, float_limits
from planner.kernels.recurrent.lstm import cell_limit, lstm_accesses, lstm_shape
from planner.kernels.recurrent.operands import require_types, weights
from planner.kernels.recurrent.svdf import svdf_accesses, svdf_bias
from planner.machine.processor import Processor
from planner.ops.recurrent import lstm, svdf
from planner.ops.weighted import compact


def hybrid_lstm(node: Node, cpu: Processor) -> Task:
    require_types(node, (node.input(lstm.HIDDEN), DType.FLOAT32), (node.input(lstm.CELL), DType.FLOAT32))
    depth, cells, gates = node.input(0).shape[2], node.output.shape[2], len(lstm.BIASES)
    bias = np.stack([weights(node, slot, DType.FLOAT32) for slot in lstm.BIASES])
    params: Params = {
        "layer": {**lstm_shape(node), "input_weights": None, "recurrent_weights": None, "bias": bias},
        "direct": [matrix_params(node.input(slot), node.constant(slot)) for slot in lstm.INPUT_WEIGHTS],
        "recurrent": [matrix_params(node.input(slot), node.constant(slot)) for slot in lstm.RECURRENT_WEIGHTS],
        "levels": levels(*map(node.constant, compact.WEIGHT_SLOTS[node.op])),
        "cell_limit": cell_limit(node),
    }
    direct, recurrent = (rounding_counts(count) + product_counts(cells, count, cpu) * gates for count in (depth, cells))
    cost = unit_cost("hybrid_lstm", cells=cells) + Cost(per_unit=direct + recurrent)
    scratch_bytes = gates * cells * FLOAT_BYTES + max(depth, cells) * ROUNDED_BYTES
    return Task(node, "hybrid_lstm", params, *lstm_accesses(node), cost, scratch_bytes)


def hybrid_svdf(node: Node, cpu: Processor) -> Task:
    require_types(node, (node.input(svdf.STATE), DType.FLOAT32))
    time, depth, outputs = node.input(svdf.TIME), node.input(0).shape[1], node.output.shape[1]
    filters, memory = time.shape
    params: Params = {
        "features": matrix_params(node.input(svdf.FEATURE), node.constant(svdf.FEATURE)),
        "rank": node.options["rank"],
        "memory": memory,
        "time_weights": node.constant(svdf.TIME),
        "bias": svdf_bias(node, DType.FLOAT32),
        "levels": levels(node.constant(svdf.FEATURE)),
        "time_scale": time.scale,
        **float_limits(node),
    }
    remembering = unit_cost("hybrid_svdf", outputs=outputs, filters=filters, time_products=time.count)
    cost = remembering + Cost(per_unit=rounding_counts(depth) + product_counts(filters, depth, cpu))
    return Task(node, "hybrid_svdf", params, *svdf_accesses(node), cost, filters * FLOAT_BYTES + depth * ROUNDED_BYTES)
