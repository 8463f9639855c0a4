"""Makes MediaPipe's `Convolution2DTransposeBias` the TRANSPOSE_CONV with a bias that it stands for.

Its segmentation models date from before the builtin had a bias. As a custom operator it would hold the model's largest
tensors whole.
"""

import struct
from dataclasses import replace

from passes.graph.walk import at_every_depth
from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.arguments import check_arity, index_constant
from planner.ops.control.custom import custom_code, custom_options, declaration
from planner.ops.weighted.transpose_conv import transpose_conv_node

_NAME = "Convolution2DTransposeBias"
_OPTIONS = struct.Struct("<3i")
"""The padding, then the strides across and down."""
_PADDINGS = {1: "SAME", 2: "VALID"}
_RANK = 4


def mediapipe_operators(graph: Graph) -> tuple[str, ...]:
    """The names of those that are built in here, at any depth."""
    return (_NAME,) if any(_is_built_in(node) for each in graph.walk() for node in each.nodes) else ()


def _is_built_in(node: Node) -> bool:
    """A user who declares it keeps their own function."""
    return node.op == "CUSTOM" and custom_code(node) == _NAME and not declaration(node)


@at_every_depth
def without_mediapipe_operators(graph: Graph) -> Graph:
    """A graph that has none is returned as it is."""
    nodes: list[Node] = []
    for node in graph.nodes:
        nodes += _builtins(node) if _is_built_in(node) else [node]
    return graph if tuple(nodes) == graph.nodes else replace(graph, nodes=tuple(nodes))


def _builtins(node: Node) -> list[Node]:
    """The output's shape is computed from the input's, and folds when that is known."""
    check_arity(node, 3)
    source, weights, bias = node.reads
    code, across, down = _OPTIONS.unpack_from(custom_options(node).ljust(_OPTIONS.size, b"\0"))
    if code not in _PADDINGS or min(across, down) < 1 or len(weights.shape) != _RANK:
        raise InputError(f"{node} needs a padding, positive strides and weights of rank 4; convert the model again")
    channels, height, width, _ = weights.shape
    borders = (height - down, width - across) if _PADDINGS[code] == "VALID" else (0, 0)
    taken, spread, shape = (Tensor(f"{node.output.name} (shape)", DType.INT32, (_RANK,)) for _ in range(3))
    layer = transpose_conv_node(
        (shape, weights, source, bias), node.output, _PADDINGS[code], (down, across), node.index
    )
    limits.check_steps(layer)
    return [
        Node("SHAPE", (source,), (taken,), index=node.index),
        Node("MUL", (taken, index_constant("strides", (1, down, across, 0))), (spread,), index=node.index),
        Node("ADD", (spread, index_constant("borders", (0, *borders, channels))), (shape,), index=node.index),
        layer,
    ]
