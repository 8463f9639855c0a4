"""Brings a simplified graph into the forms that TFLite Micro runs, with no more operators and tensors than it needs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from passes.graph.fold_padding import fold_padding
from passes.graph.layouts import laid_out
from passes.graph.simplify import drop_dead
from passes.tflm.bands import nested_concatenation
from passes.tflm.sharing import ELEMENTWISE
from planner.ir.errors import UnsupportedError
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.families import CONVOLUTIONS, PADS, RESHAPES, WEIGHTED
from planner.ops.movement.padding import pad_node, paddings, with_paddings
from planner.ops.movement.reshape import reshape_node
from planner.ops.weighted.convolution import convolution_windows
from planner.ops.window import has_explicit_padding, is_same_padded, with_padding
from planner.tflm.arena import VERSION, is_activation
from planner.tflm.mistakes import mistake_in
from planner.tflm.needs import BUILTINS
from planner.tflm.types import refused_form

_MAX_SHARED_INDICES = 16
_MAX_TRANSPOSED_RANK = 5


def runnable(graph: Graph) -> Graph:
    nodes = (part for node in graph.nodes for part in _supported_form(node))
    return drop_dead(replace(graph, nodes=tuple(nodes)))


def with_layouts(graph: Graph) -> Graph:
    """With the fewest transposes, unless that takes a form which TFLite Micro refuses or gets wrong."""
    result, known = laid_out(graph), set(graph.nodes)
    new = [node for node in result.nodes if node not in known]
    too_deep = any(node.op == "TRANSPOSE" and len(node.output.shape) > _MAX_TRANSPOSED_RANK for node in new)
    return graph if too_deep or any(_fault(node) or mistake_in(node) for node in new) else result


def lean(graph: Graph) -> Graph:
    """Without the pads and reshapes that it can do without."""
    graph = with_standard_padding(_without_idle_pads(graph))
    return min(graph, drop_dead(_in_four_dimensions(graph)), key=lambda each: len(each.nodes))


def with_separate_pads(graph: Graph, growth: float) -> Graph:
    """A SAME convolution whose output is at least that many times its input becomes a PAD and a VALID one.

    Cut into bands, it then copies its input instead of computing rows in vain.
    """
    nodes = (part for node in graph.nodes for part in _separate_pad(node, growth))
    return replace(graph, nodes=tuple(nodes))


def _separate_pad(node: Node, growth: float) -> list[Node]:
    if node.op not in CONVOLUTIONS or not is_same_padded(node):
        return [node]
    source = node.input(0)
    y, x = convolution_windows(node)
    pairs = [(0, 0), (y.before, y.after), (x.before, x.after), (0, 0)]
    if not np.any(pairs) or not is_activation(source) or node.output.size_bytes < growth * source.size_bytes:
        return [node]
    pad = pad_node(source, pairs, f"{source.name} padded")
    return [pad, with_padding(replace(node, inputs=(pad.output, *node.inputs[1:])), "VALID")]


def check_kernels(graphs: Iterable[Graph]) -> None:
    """Refuses what TFLite Micro would, naming each kind of operator once."""
    faults: dict[str, Node] = {}
    for node in (node for graph in graphs for node in graph.nodes):
        if fault := _fault(node):
            faults.setdefault(fault, node)
    if faults:
        listed = "; ".join(f"{fault} ({node})" for fault, node in faults.items())
        raise UnsupportedError(f"TFLite Micro {VERSION} has no kernel for {listed}. Try --target c")


def with_shared_indices(graph: Graph) -> Graph:
    """Equal shapes, corners and paddings become one tensor, since each tensor costs bookkeeping."""
    first: dict[tuple[object, ...], Tensor] = {}
    same = {}
    for tensor in (tensor for node in graph.nodes for tensor in node.reads):
        is_index = tensor.dtype is DType.INT32 and tensor.quantization is None and tensor.count <= _MAX_SHARED_INDICES
        if is_index and tensor.is_constant and tensor.data is not None and tensor not in graph.outputs:
            same[tensor] = first.setdefault((tensor.shape, tensor.data.tobytes()), tensor)
    return graph.substitute(same)


def keeping_inputs(graph: Graph) -> Graph:
    """Each input is reshaped onto itself at the end. That costs no time, and makes TFLite Micro hold it live."""
    kept = (tensor for tensor in graph.inputs if tensor.count and tensor not in graph.outputs)
    readers = (reshape_node(t, Tensor("kept input", t.dtype, t.shape, t.quantization), None) for t in kept)
    return replace(graph, nodes=(*graph.nodes, *readers))


def _fault(node: Node) -> str | None:
    if node.op != "CUSTOM" and node.op not in BUILTINS:
        return node.op
    if any(0 in tensor.shape and tensor.shape != (0,) for tensor in node.outputs):
        return f"{node.op} with an empty result"
    if form := refused_form(node):
        return f"{node.op} {form}"
    if node.op in WEIGHTED and node.input(0).dtype is DType.FLOAT32 and node.input(1).dtype is not DType.FLOAT32:
        return f"{node.op} with float activations and {node.input(1).dtype} weights"
    return None


def _supported_form(node: Node) -> list[Node]:
    if node.op == "CONCATENATION" and node.output.count:
        return nested_concatenation(replace(node, inputs=tuple(tensor for tensor in node.reads if tensor.count)))
    if node.intermediates:
        return [replace(node, intermediates=tuple(replace(tensor, shape=(0,)) for tensor in node.intermediates))]
    return [node]


def _without_idle_pads(graph: Graph) -> Graph:
    same: dict[Tensor, Tensor] = {}
    nodes = []
    for node in graph.nodes:
        if _is_idle_pad(node) and node.output not in graph.outputs:
            same[node.output] = same.get(node.input(0), node.input(0))
        else:
            nodes.append(node.substitute(same))
    return replace(graph, nodes=tuple(nodes))


def _is_idle_pad(node: Node) -> bool:
    if node.op not in PADS or node.input(0).is_variable or np.any(paddings(node)):
        return False
    return node.input(0).quantization == node.output.quantization


def _in_four_dimensions(graph: Graph) -> Graph:
    """Converters reshape around every 1-D convolution and pool. What lies between two can stay a one-row image."""
    images: dict[Tensor, Tensor] = {}
    same: dict[Tensor, Tensor] = {}
    nodes = []
    for stored in graph.nodes:
        node = stored.substitute(same)
        operands = [tensor for tensor in node.reads if not tensor.is_constant]
        known = bool(operands) and all(tensor in images for tensor in operands)
        if node.op in RESHAPES and node.output not in graph.outputs:
            if known and _is_image_of(node.input(0), node.output, images[node.input(0)]):
                same[node.output] = images[node.input(0)]
                continue
            if len(node.output.shape) == 3 and _is_image_of(node.output, node.input(0), node.input(0)):
                images[node.output] = node.input(0)
        elif known and node.op in (*ELEMENTWISE, "PAD") and len(node.output.shape) == 3:
            image = images[node.output] = replace(node.output, shape=(1, *node.output.shape), signature=None)
            lifted = node.substitute({tensor: images[tensor] for tensor in (*operands, node.output)})
            if node.op == "PAD":
                lifted = with_paddings(lifted, [(0, 0), *paddings(node)])
            nodes += [lifted, reshape_node(image, node.output, None)]
            continue
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def _is_image_of(sequence: Tensor, *images: Tensor) -> bool:
    wanted = (1, *sequence.shape), sequence.quantization, False
    return all((image.shape, image.quantization, image.is_variable) == wanted for image in images)


def with_standard_padding(graph: Graph) -> Graph:
    """A PAD goes where SAME padding does the same."""
    known = set(graph.tensors)
    convolutions = {}
    for node in fold_padding(graph).nodes:
        if has_explicit_padding(node) and node.op in CONVOLUTIONS and node.input(0) in known:
            same = with_padding(node, "SAME")
            if convolution_windows(same) == convolution_windows(node):
                convolutions[node.outputs] = same
    return drop_dead(replace(graph, nodes=tuple(convolutions.get(node.outputs, node) for node in graph.nodes)))
