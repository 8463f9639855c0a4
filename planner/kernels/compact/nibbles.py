"""Int8 dense and pointwise layers that multiply by weights of four bits as they lie in flash (`ap_nibbles.h`).

Nothing is unpacked, so they need no scratch unless they sum a vector as its rows arrive.
"""

import math

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.graph import Array, Node
from planner.ir.task import Access, Task
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params
from planner.kernels.sliding import Sliding
from planner.ops.numeric.clamping import activation_range
from planner.ops.weighted.int8_layers import biases, channel_multipliers, is_int8_layer

LANES = 4
"""`AP_NIBBLE_LANES`: the channels in a block."""
SAFE_INPUTS = 16
"""The kernel sums this many in 16 bits. A shorter part of a vector is not worth a pass over the sums."""
_LEAST, _MOST = -8, 7
_SHIFTS = np.array([[0, 8], [16, 24], [4, 12], [20, 28]], np.uint32)
"""Where a word holds each [lane, input]."""
_SUM_BYTES = 4


def has_nibble_kernel(node: Node) -> bool:
    if node.op not in ("FULLY_CONNECTED", "CONV_2D") or not is_int8_layer(node):
        return False
    weights = node.constant(1)
    if node.op == "CONV_2D":
        sliding = Sliding.of(node, *weights.shape[1:3])
        if not (sliding.y.is_pointwise and sliding.x.is_pointwise and sliding.channels == weights.shape[-1]):
            return False
    return bool(weights.min() >= _LEAST and weights.max() <= _MOST)


def nibble_task(node: Node, lowering: Lowering) -> Task:
    source, output = node.input(0), node.output
    weights = node.constant(1).reshape(output.shape[-1], -1)
    channels, whole_depth = weights.shape
    blocks, all_vectors, rows = -(-channels // LANES), source.count // whole_depth, lowering.rows(source)
    sums_bytes, part_depth = blocks * LANES * _SUM_BYTES, whole_depth // rows
    accumulates = (
        all_vectors == 1
        and not lowering.is_resident(source)
        and part_depth >= SAFE_INPUTS
        and sums_bytes < whole_depth - part_depth
    )
    if accumulates:
        units, parts, vectors, depth = rows, rows, 1, part_depth
        write = Access.at_end(output, units)
    else:
        units = math.gcd(rows, all_vectors)
        parts, vectors, depth = 1, all_vectors // units, whole_depth
        write = Access.by_rows(output, units)
    params: Params = {"vectors": vectors, "parts": parts, "depth": depth, "channels": channels}
    params |= {"weights": _words(weights.reshape(channels, parts, depth)), **_finishing(node, weights)}
    return Task(
        node,
        "nibbles",
        params,
        (Access.by_rows(source, units),),
        (write,),
        _cost(vectors, depth, blocks, channels / parts),
        scratch_bytes=sums_bytes if accumulates else 0,
        keeps_scratch=accumulates,
    )


def _words(weights: Array) -> Array:
    """From [channel, part, input] to [part, block, pair of inputs]."""
    channels, parts, depth = weights.shape
    padded = np.pad(weights, ((0, -channels % LANES), (0, 0), (0, depth % 2)))
    nibbles = (padded - _LEAST).astype(np.uint32).reshape(len(padded) // LANES, LANES, parts, -1, 2)
    return np.asarray((nibbles.transpose(2, 0, 3, 1, 4) << _SHIFTS).sum((3, 4), np.uint32))


def _finishing(node: Node, weights: Array) -> Params:
    """The fields that take a sum of products to an output."""
    bias = biases(node) - node.input(0).zero_point * weights.sum(1, np.int64)
    scales = np.stack(channel_multipliers(node), 1).astype(np.int32)
    is_shared = (scales == scales[0]).all()
    zero_point, (low, high) = node.output.zero_point, activation_range(node)
    return {
        "bias": np.pad(bias, (0, -len(bias) % LANES)).astype(np.uint32),
        "scales": scales[:1] if is_shared else scales,
        "scale_step": 0 if is_shared else scales.shape[1],
        "zero_point": zero_point,
        "low": low - zero_point,
        "high": high - zero_point,
    }


def _cost(vectors: int, depth: int, blocks: int, outputs: float) -> Cost:
    pairs, odd_inputs = divmod(depth, 2)
    block = counts("nibbles", blocks=1, pairs=pairs, turns=-(-2 * pairs // SAFE_INPUTS), odd_inputs=odd_inputs)
    vector = counts("nibbles", vectors=1, inputs=depth, outputs=outputs) + block * blocks
    return unit_cost("nibbles") + Cost(per_unit=vector * vectors)
