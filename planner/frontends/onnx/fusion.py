"""Folds what follows a layer into it: a factor or an offset for each channel, and a clamp that kernels can apply.

That takes care of BatchNormalization, of the bias after a MatMul, and of ReLU. Transposes and reshapes may lie between
the two. Nothing is folded across a QuantizeLinear, whose rounding and range are part of the model.
"""

from dataclasses import replace

import numpy as np

from planner.frontends.onnx.builder import CLAMP_NAMES, constant, values_of
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ops.families import WEIGHTED

ACTIVATION = "fused_activation_function"
LAYERS = (*WEIGHTED, "TRANSPOSE_CONV")
_WITH_ACTIVATION = (*WEIGHTED, "ADD", "SUB", "MUL")
"""TFLite Micro ignores that of a float TRANSPOSE_CONV."""


def layer_slots(node: Node) -> tuple[int, int, int]:
    """Those of its activation, its weights and its bias."""
    return (2, 1, 3) if node.op == "TRANSPOSE_CONV" else (0, 1, 2)


def channel_axis(node: Node) -> int:
    """The axis of its weights that counts output channels."""
    return 3 if node.op == "DEPTHWISE_CONV_2D" else 0


def has_activation(node: Node) -> bool:
    return bool(node.options.get(ACTIVATION, "NONE") != "NONE")


def as_line(node: Node) -> tuple[Tensor, Array, Array] | None:
    """(x, gain, offset), if the node computes gain * x + offset in x's own shape, before any activation."""
    if node.op not in ("ADD", "SUB", "MUL", "DIV") or node.output.dtype is not DType.FLOAT32:
        return None
    is_first = node.input(1).is_constant
    x, known = node.reads if is_first else node.reads[::-1]
    if not known.is_constant or x.is_constant or x.shape != node.output.shape or (node.op == "DIV" and not is_first):
        return None
    k, zero, one = values_of(known).astype(float), np.zeros(()), np.ones(())
    lines = {"ADD": (one, k), "MUL": (k, zero), "DIV": (1 / k, zero), "SUB": (one, -k) if is_first else (-one, k)}
    gain, offset = lines[node.op]
    return (x, gain, offset) if np.isfinite(gain).all() and np.isfinite(offset).all() else None


def fuse(graph: Graph) -> Graph:
    nodes: dict[Node, Node] = {}  # each of the graph's that stays, and what has become of it
    ways: dict[Tensor, list[Node]] = {}  # a tensor's maker and the moves since, none with another reader
    same: dict[Tensor, Tensor] = {}
    for node in graph.nodes:
        source = next((tensor for tensor in node.reads if not tensor.is_constant), None)
        way = ways.get(source, []) if source and graph.is_private(source) else []
        if source and way and (fused := _fused(nodes[way[0]], way[1:], node)):
            nodes[way[0]] = fused
            same[node.output] = same.get(source, source)
            ways[node.output] = way
        else:
            nodes[node] = node
            ways[node.output] = [*way, node] if way and node.op in ("RESHAPE", "TRANSPOSE") else [node]
    named = {old: replace(old, name=new.name) for new, old in same.items()}
    return replace(graph, nodes=tuple(nodes.values())).substitute(
        named | {new: named[old] for new, old in same.items()}
    )


def _fused(maker: Node, moves: list[Node], follower: Node) -> Node | None:
    if maker.output.dtype is not DType.FLOAT32 or has_activation(maker):
        return None
    if follower.op in CLAMP_NAMES.values() and maker.op in _WITH_ACTIVATION:
        return replace(maker, options={**maker.options, ACTIVATION: follower.op})
    line = as_line(follower) if maker.op in LAYERS else None
    if line is None:
        return None
    x, *terms = line
    gain, offset = (_by_channel(np.broadcast_to(term, x.shape), moves) for term in terms)
    return None if gain is None or offset is None else _with_line(maker, gain, offset)


def _by_channel(values: Array, moves: list[Node]) -> Array | None:
    """The value for each index of the last axis before those moves, if no other axis matters."""
    for move in reversed(moves):
        if move.op == "RESHAPE":
            values = values.reshape(move.input(0).shape)
        else:
            values = values.transpose(np.argsort(move.constant(1)))
    first = values[(0,) * (values.ndim - 1)]
    return first if (values == first).all() else None


def _with_line(layer: Node, gain: Array, offset: Array) -> Node | None:
    _, weights_slot, bias_slot = layer_slots(layer)
    weights, bias = layer.input(weights_slot), layer.optional(bias_slot)
    if not weights.is_constant or (bias and not bias.is_constant):
        return None
    inputs = list(layer.inputs)
    if (gain != 1).any():
        along = gain.reshape(-1, *[1] * (len(weights.shape) - 1 - channel_axis(layer)))
        inputs[weights_slot] = constant(values_of(weights) * along, DType.FLOAT32, weights.name)
    inputs[bias_slot] = constant((values_of(bias) if bias else 0) * gain + offset, DType.FLOAT32, "bias")
    return replace(layer, inputs=tuple(inputs))
