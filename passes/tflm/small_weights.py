"""Stores weights that came as float16 or sparse in as few bytes again, in forms that TFLite Micro can read.

It has no kernel for either. A float16 is exactly `base[high] + low * unit[high]` of its two bytes, and TFLM_DECODE
fills zeros in. Both make the whole tensor in the arena, so they are used only where that leaves the peak alone.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from planner.ir.graph import Array, DType, Graph, Node, Quantization, Tensor
from planner.ops.control.decode import pruned_node
from planner.ops.movement.gather import entry_node
from planner.ops.weighted.compact import WEIGHT_SLOTS, is_stepped
from planner.tflm.arena import is_activation

LEAST_KEPT_WEIGHTS = 256
"""Fewer take less room as floats than the operators that would make them."""
OPERATOR_BYTES = 130
"""Roughly what one more operator and its result add to the file."""
HALVING_OPERATORS = 7
"""Six operators, and a second tensor of bytes."""
LIVE_COPIES = 3
"""While halves become floats, so many tensors of the floats' size are live."""
_AS_BYTES = Quantization((1.0,), (-128,))
"""An int8 that stands for the numbers from 0 to 255."""


def stays_in_file(node: Node) -> bool:
    """Whether it dequantises weights that TFLite Micro can dequantise itself, and so must not be folded."""
    source = node.optional(0) if node.op == "DEQUANTIZE" else None
    if source is None or not is_stepped(source):
        return False
    return source.dtype is not DType.INT4 and source.count >= LEAST_KEPT_WEIGHTS


def small_weights(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    room_bytes = max((tensor.size_bytes for tensor in graph.tensors if is_activation(tensor)), default=0)
    nodes = []
    for node in graph.nodes:
        made: dict[Tensor, Tensor] = {}
        for weights in dict.fromkeys(map(node.optional, WEIGHT_SLOTS.get(node.op, ()))):
            is_expanded = weights and weights.is_constant and weights.is_compact and weights.dtype is DType.FLOAT32
            live_bytes = sum(tensor.size_bytes for tensor in (*node.reads, *node.outputs) if is_activation(tensor))
            if weights and is_expanded and node.op != "BATCH_MATMUL" and graph.is_private(weights):
                makers = _makers(weights, room_bytes - live_bytes)
                made |= {weights: makers[-1].output} if makers else {}
                nodes += makers
        nodes.append(node.substitute(made) if made else node)
    return replace(graph, nodes=tuple(nodes))


def _makers(weights: Tensor, room_bytes: int) -> list[Node]:
    """The operators that make the weights from the fewest bytes, or none if the floats are as small."""
    values, result = np.asarray(weights.data), replace(weights, data=None, index=None)
    is_kept = values.view(np.uint32) != 0
    mask_bytes, kept = weights.count // 8 + 2 * OPERATOR_BYTES, int(is_kept.sum())
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16)
    ways: list[tuple[int, list[Node]]] = [(weights.size_bytes, [])]
    if weights.size_bytes <= room_bytes:
        ways.append((mask_bytes + 4 * kept, [pruned_node(is_kept, [values], [result])]))
    if LIVE_COPIES * weights.size_bytes <= room_bytes and np.isfinite(halves).all() and (halves == values).all():
        bits = halves.view(np.uint16)
        planes = [(part.astype(np.uint8) ^ 0x80).view(np.int8) for part in (bits >> 8, bits)]
        high, low = (Tensor(name, DType.INT8, weights.shape, _AS_BYTES) for name in ("high", "low"))
        stored = replace(high, data=planes[0]), replace(low, data=planes[1])
        joining_bytes = HALVING_OPERATORS * OPERATOR_BYTES
        ways.append((joining_bytes + 2 * weights.count, _joined(*stored, result)))
        decoding = pruned_node(is_kept, planes, [high, low])
        ways.append((joining_bytes + mask_bytes + 2 * kept, [decoding, *_joined(high, low, result)]))
    return min(ways, key=lambda way: way[0])[1]


@cache
def _tables() -> tuple[Tensor, ...]:
    """By the high byte: the float16 whose low byte is 0, and what 1 in the low byte adds."""

    def floats(bits: Array) -> Array:
        halves = bits.astype(np.uint16).view(np.float16)
        return np.where(np.isfinite(halves), halves, 0).astype(np.float32)

    base, above = (floats(np.arange(256) << 8 | low) for low in (0, 1))
    return tuple(Tensor("float16", DType.FLOAT32, (256,), data=data) for data in (base, above - base))


def _joined(high: Tensor, low: Tensor, result: Tensor) -> list[Node]:
    bases, units = _tables()
    index = Tensor("index", DType.INT32, result.shape, Quantization((1.0,), (0,)))
    steps, unit, part, base = (replace(result, name=name) for name in ("steps", "unit", "part", "base"))
    return [
        Node("QUANTIZE", (high,), (index,)),
        Node("DEQUANTIZE", (low,), (steps,)),
        entry_node(units, index, unit, None),
        Node("MUL", (steps, unit), (part,)),
        entry_node(bases, index, base, None),
        Node("ADD", (part, base), (result,)),
    ]
