"""Brings weights that came compact into forms that stay compact in flash.

A hybrid layer stays as it is if a kernel multiplies its int8 weights directly. Any other layer whose weights are
stepped, or dequantised from such, multiplies by whole steps, which pack into a byte each, and scales its result.
"""

from dataclasses import replace

import numpy as np

from passes.graph.walk import at_every_depth
from planner.ir import limits
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.kernels.compact.hybrid import has_hybrid_kernel
from planner.ops.control.decode import decoded, is_decode
from planner.ops.numeric.clamping import fused_activation, with_activation
from planner.ops.weighted import compact

LEAST_STEPPED_WEIGHTS = 256
"""Fewer would not pay for the step that scales their sums."""
LEAST_HYBRID_CHANNELS = 8
"""In a convolution with fewer, rounding each window takes longer than integer products save."""


@at_every_depth
def decode_weights(graph: Graph) -> Graph:
    """The results of TFLM_DECODE become constants."""
    allowance = limits.Allowance(limits.MAX_CONSTANT_BYTES, "bytes of decoded constants")
    values: dict[Node, list[Array]] = {}
    for node in filter(is_decode, graph.nodes):
        for output in node.outputs:
            limits.check_tensor(output)
            allowance.spend(output.size_bytes)
        values[node] = decoded(node)
    return without_densify(_with_constants(graph, values))


def without_densify(graph: Graph) -> Graph:
    """Sparse constants are dense once they are read. Subgraphs are left to the caller."""
    return _with_constants(graph, {node: [node.constant(0)] for node in filter(_only_densifies, graph.nodes)})


def _with_constants(graph: Graph, values: dict[Node, list[Array]]) -> Graph:
    pairs = (pair for node, arrays in values.items() for pair in zip(node.outputs, arrays, strict=True))
    constants = {output: replace(output, data=array, is_compact=True) for output, array in pairs}
    nodes = tuple(node for node in graph.nodes if node not in values)
    return replace(graph, nodes=nodes).substitute(constants) if values else graph


def _only_densifies(node: Node) -> bool:
    if node.op != "DENSIFY" or not len(node.reads) == len(node.outputs) == 1:
        return False
    source, output = node.reads[0], node.output
    return source.is_constant and (source.dtype, source.shape) == (output.dtype, output.shape)


@at_every_depth
def keep_steps(graph: Graph) -> Graph:
    """It leaves the DEQUANTIZE operators that are no longer read to `simplify`."""
    dequantized = {
        node.output: node.input(0)
        for node in graph.nodes
        if node.op == "DEQUANTIZE" and len(node.outputs) == 1 and compact.is_stepped(node.optional(0))
    }
    nodes = tuple(part for node in graph.nodes for part in _with_steps(node, dequantized))
    return graph if nodes == graph.nodes else replace(graph, nodes=nodes)


def _with_steps(node: Node, dequantized: dict[Tensor, Tensor]) -> list[Node]:
    if node.op == "GATHER" and node.optional(0) in dequantized and len(node.outputs) == 1:
        return _gathered_first(node, dequantized[node.input(0)])
    slots = compact.WEIGHT_SLOTS.get(node.op, ())
    direct = {each: dequantized[each] for each in map(node.optional, slots) if each is not None and each in dequantized}
    hybrid = node.substitute(direct) if direct else node
    stepped = compact.stepped_weights(hybrid)
    if not stepped or len(node.outputs) != 1:
        return [node]
    is_recurrent = len(slots) > 1
    is_narrow = node.op == "CONV_2D" and stepped[0].shape[:1] < (LEAST_HYBRID_CHANNELS,)
    if (is_recurrent or not (direct or is_narrow)) and has_hybrid_kernel(hybrid):
        return [hybrid]
    if not is_recurrent and _can_scale_result(hybrid, stepped[0]):
        return _scaled_after(hybrid, stepped[0])
    return [hybrid.substitute({weights: compact.in_reals(weights) for weights in stepped})]


def _gathered_first(node: Node, table: Tensor) -> list[Node]:
    if table.dtype is DType.INT4 or len(compact.scaling(table).scales) > 1:
        return [node]
    picked = Tensor(f"{node.output.name} (in steps)", table.dtype, node.output.shape, table.quantization)
    gather = node.substitute({node.input(0): table, node.output: picked})
    return [gather, Node("DEQUANTIZE", (picked,), node.outputs, index=node.index)]


def _can_scale_result(node: Node, weights: Tensor) -> bool:
    """The bias is divided by the scales, so none may be near 0 unless its channel's weights are all 0."""
    if weights.count < LEAST_STEPPED_WEIGHTS or not compact.scales_by_channel(node, weights):
        return False
    scales, bias = np.abs(compact.scaling(weights).scales), node.optional(compact.bias_slot(node))
    if ((scales > 0) & (scales < 2.0**-60)).any():
        return False
    if bias is None:
        return True
    return bias.is_constant and bias.dtype is DType.FLOAT32 and len(scales) in (1, bias.count)


def _scaled_after(node: Node, weights: Tensor) -> list[Node]:
    steps, output = compact.in_steps(weights), node.output
    steps = replace(steps, data=np.where(compact.scales_and_zeros(weights)[0] == 0, 0, np.asarray(steps.data)))
    scales = np.array(compact.scaling(weights).scales, np.float32)
    scales[scales == 0] = 1
    new = {weights: steps, output: Tensor(f"{output.name} (in steps)", output.dtype, output.shape)}
    if bias := node.optional(compact.bias_slot(node)):
        new[bias] = replace(bias, data=(np.ravel(np.asarray(bias.data)) / scales).reshape(bias.shape), index=None)
    layer = with_activation(node.substitute(new), "NONE")
    factors = Tensor(f"{weights.name} (scales)", DType.FLOAT32, scales.shape, data=scales)
    return [
        layer,
        with_activation(Node("MUL", (layer.output, factors), node.outputs, index=node.index), fused_activation(node)),
    ]
