"""Where --quantize departs from onnxruntime's choice of what becomes int8."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from planner.frontends.onnx.grids import INT8_MIN, INT8_SPAN
from planner.ir.graph import Array

_MASKED = -1e4
"""Models add this or less to the scores that attention must ignore."""
_MOVES = ("Reshape", "Squeeze", "Unsqueeze", "Transpose")
_CARRY_MASKS = (*_MOVES, "Add", "Sub", "Mul", "Where", "Cast", "Expand", "Slice", "Trilu")
_CARRY_SPECTRA = (
    *_MOVES,
    *("Slice", "Gather", "Add", "Mul", "Div", "Pow", "Sqrt", "Clip", "Max"),
    *("ReduceL2", "ReduceSum", "MatMul", "Gemm"),
)
_LEAST_SHARE_OF_RANGE = 1 / 4


def float_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those whose values span more than 8 bits can hold."""
    return [*_masking(graph), *_before_log_spectra(graph)]


def _masking(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """From a mask to its Softmax. A scale that spans the mask would round every real score to one value."""
    stored = ((tensor.name, numpy_helper.to_array(tensor)) for tensor in graph.initializer)
    masked = {name for name, values in stored if values.dtype.kind == "f" and values.min(initial=0) <= _MASKED}
    return _reached(graph, masked, _CARRY_MASKS, "Softmax")


def _before_log_spectra(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """From a signal to the logarithm of its spectrum, which is there to tell the quiet bins apart."""
    spectra = {node.output[0] for node in graph.node if node.op_type in ("STFT", "DFT")}
    wanted = {node.output[0] for node in _reached(graph, spectra, _CARRY_SPECTRA, "Log") if node.op_type == "Log"}
    nodes = []
    for node in reversed(graph.node):
        if not wanted.isdisjoint(node.output):
            nodes.append(node)
            wanted.update(filter(None, node.input))
    return nodes


def _reached(graph: onnx.GraphProto, sources: set[str], through: Sequence[str], last: str) -> list[onnx.NodeProto]:
    """The nodes of those kinds that the sources flow through, and those of the last kind that they end in."""
    names, nodes = set(sources), []
    for node in graph.node:
        if node.op_type in (*through, last) and not names.isdisjoint(node.input):
            nodes.append(node)
            names.update(node.output if node.op_type != last else ())
    return nodes


def round_input(graph: onnx.GraphProto, name: str, samples: Array) -> None:
    """Quantises an input that the model first normalises, which onnxruntime leaves in float.

    It stays there if its channels are in different units, since one scale would then lose the smaller.
    """
    if samples.dtype != np.float32 or not _is_normalised(graph, name) or not _is_even(samples):
        return
    low, scale = samples.min(initial=0), np.float32(_span(samples) / INT8_SPAN)
    code = {f"{name} (scale)": scale, f"{name} (zero point)": np.int8(INT8_MIN - round(low / scale))}
    stored, rounded = f"{name} (int8)", f"{name} (rounded)"
    for node in graph.node:
        node.input[:] = [rounded if each == name else each for each in node.input]
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), key) for key, value in code.items())
    graph.node.insert(0, helper.make_node("QuantizeLinear", [name, *code], [stored]))
    graph.node.insert(1, helper.make_node("DequantizeLinear", [stored, *code], [rounded]))


def _is_normalised(graph: onnx.GraphProto, name: str) -> bool:
    """Whether all that reads it, perhaps after some moves, subtracts or divides by a constant."""
    constants, names = {tensor.name for tensor in graph.initializer}, {name}
    verdicts = []
    for node in (node for node in graph.node if not names.isdisjoint(node.input)):
        if node.op_type in _MOVES:
            names.update(node.output)
        else:
            verdicts.append(node.op_type in ("Sub", "Div") and node.input[1] in constants)
    return bool(verdicts) and all(verdicts)


def _span(values: Array, axes: tuple[int, ...] | None = None) -> Array:
    """Of a quantisation, which always has 0 in its range."""
    return np.asarray(values.max(axes, initial=0) - values.min(axes, initial=0))


def _is_even(samples: Array) -> bool:
    """Whether each index of each axis, but that of the samples, takes a fair share of the whole range."""
    every = range(samples.ndim)
    spans = (_span(samples, tuple(other for other in every if other != axis)) for axis in every[1:])
    return all((span > _LEAST_SHARE_OF_RANGE * _span(samples)).all() for span in spans)


def has_finite_scales(graph: onnx.GraphProto) -> bool:
    scales = {node.input[1] for node in graph.node if node.op_type == "QuantizeLinear"}
    return all(np.isfinite(numpy_helper.to_array(each)).all() for each in graph.initializer if each.name in scales)
