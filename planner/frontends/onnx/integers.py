"""Turns float operators between a DEQUANTIZE and a QUANTIZE into int8 ones.

A backward walk finds the float tensors that are only ever *wanted* in one quantisation. A forward walk then gives each
tensor an int8 twin where it can: its *stored* form. Whatever has no integer form stays in float, so the result is right
for any graph, and rounds only where the model does.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.frontends.onnx.builder import CLAMP_NAMES, Builder, Shared, constant, needed, values_of
from planner.frontends.onnx.fusion import LAYERS, as_line, channel_axis, has_activation, layer_slots
from planner.frontends.onnx.grids import INT8_MAX, INT8_MIN, as_int8
from planner.frontends.onnx.integer_operators import (
    EVERY_CODE,
    Line,
    integer_form,
    line_form,
    quantize,
    real_values,
    requantized,
    table,
)
from planner.ir.graph import Array, DType, Graph, Node, Quantization, Tensor
from planner.ops import definitions
from planner.ops.elementwise.formula import Elementwise, varying_inputs

_PICKERS = {
    *("RESHAPE", "TRANSPOSE", "REVERSE_V2", "BROADCAST_TO", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"),
    *("SLICE", "STRIDED_SLICE", "SPLIT_V", "GATHER", "GATHER_ND", "RESIZE_NEAREST_NEIGHBOR"),
    *("CONCATENATION", "DYNAMIC_UPDATE_SLICE", "PAD", "PADV2", "MIRROR_PAD", "SELECT_V2"),
    *("MAXIMUM", "MINIMUM", "MAX_POOL_2D", "REDUCE_MAX", "REDUCE_MIN", *CLAMP_NAMES.values()),
}
"""Each value that they give is one of their float operands', so they can come before or after a QUANTIZE."""
_CLAMPS = {name: limits for limits, name in CLAMP_NAMES.items()}


@dataclass(frozen=True)
class _Want:
    quantization: Quantization
    is_of_a_part: bool = False
    """Fewer values reach the QUANTIZE, so it is cheaper where it stands."""

    @property
    def tensor(self) -> Tensor:
        return Tensor("", DType.INT8, (), self.quantization)


@dataclass(frozen=True)
class _Curve:
    """A function of one int8 tensor, by its value for each of `EVERY_CODE`."""

    source: Tensor
    values: Tensor


def _floats(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor.dtype is DType.FLOAT32]


def _is_quantizer(node: Node) -> bool:
    return node.op == "QUANTIZE" and node.input(0).dtype is DType.FLOAT32 and node.output.dtype is DType.INT8


def _shrinks(node: Node, operand: Tensor) -> bool:
    return sum(result.count for result in node.outputs) < operand.count


def _wants(graph: Graph) -> dict[Tensor, _Want | None]:
    """For each float tensor that is read. None if it is needed as it is, or in several quantisations."""
    wants: dict[Tensor, _Want | None] = dict.fromkeys(graph.outputs)
    for node in reversed(graph.nodes):
        own = None
        if _is_quantizer(node) and node.output.quantization:
            own = _Want(node.output.quantization)
        elif node.op in _PICKERS:
            own = _agreed([wants[tensor] for tensor in node.outputs if tensor in wants])
        for tensor in _floats(node.reads):
            want = own and replace(own, is_of_a_part=own.is_of_a_part or _shrinks(node, tensor))
            wants[tensor] = _agreed([want, wants.get(tensor, want)])
    return wants


def _agreed(wants: Sequence[_Want | None]) -> _Want | None:
    if not wants or not wants[0] or any(want is None or want.quantization != wants[0].quantization for want in wants):
        return None
    return _Want(wants[0].quantization, all(want and want.is_of_a_part for want in wants))


def with_integers(graph: Graph, shared: Shared) -> Graph:
    return _Rewriter(graph, shared).rewritten()


class _Rewriter:
    def __init__(self, graph: Graph, shared: Shared) -> None:
        self._graph, self._wants = graph, _wants(graph)
        self._b = Builder(shared)
        self._stored: dict[Tensor, Tensor] = {}
        self._curves: dict[Tensor, _Curve] = {}
        self._lines: dict[Tensor, Line] = {}
        self._same: dict[Tensor, Tensor] = {}

    def rewritten(self) -> Graph:
        """Every float tensor is still made, from its stored form if it has one. Those that nothing reads then go."""
        b = self._b
        for original in self._graph.nodes:
            node = original.substitute(self._same)
            b.at(node)
            if node.op == "DEQUANTIZE" and node.input(0).dtype is DType.INT8:
                self._keep(node, [node.input(0)])
            elif _is_quantizer(node):
                self._same[node.output] = self._quantized(node.input(0), node.output)
            elif results := self._on_integers(node):
                self._keep(node, results)
            else:
                b.nodes.append(self._with_compact_weights(node))
        outputs = tuple(self._same.get(tensor, tensor) for tensor in self._graph.outputs)
        return replace(self._graph, nodes=needed(b.nodes, outputs), outputs=outputs)

    def _keep(self, node: Node, results: Sequence[Tensor]) -> None:
        for real, stored in zip(node.outputs, results, strict=True):
            self._stored[real] = stored
            self._curves[real] = _Curve(stored, constant(real_values(EVERY_CODE, stored), DType.FLOAT32))
            self._lines[real] = Line(stored, np.ones(()), np.zeros(()))
            self._b.nodes.append(Node("DEQUANTIZE", (stored,), (real,), index=node.index))

    def _quantized(self, real: Tensor, like: Tensor) -> Tensor:
        b, curve = self._b, self._curves.get(real)
        if real.is_constant:
            return constant(quantize(values_of(real), like), DType.INT8, real.name, like.quantization)
        if real in self._stored:
            return requantized(b, self._stored[real], like)
        if curve and not b.shared.builtins_only:
            return table(b, curve.source, values_of(curve.values), like)
        return b.emit("QUANTIZE", real, result=like)

    def _on_integers(self, node: Node) -> Sequence[Tensor] | None:
        """The stored forms of its results, if it can make those."""
        want = _agreed([self._wants[tensor] for tensor in node.outputs if tensor in self._wants])
        if curve := self._curve(node):
            self._curves[node.output] = curve
        line = self._line(node)
        if line and not has_activation(node):
            self._lines[node.output] = line
        if node.op in _PICKERS and node.output.dtype is DType.FLOAT32:
            return self._picked(node, want)
        if want is None:
            return None
        b = self._b
        if curve and not b.shared.builtins_only:
            return [table(b, curve.source, values_of(curve.values), want.tensor)]
        result = integer_form(b, node, self._stored, want.tensor)
        if result is None and line:
            result = line_form(b, node, line, want.tensor)
        return [result] if result else None

    def _curve(self, node: Node) -> _Curve | None:
        inputs = varying_inputs(node) if isinstance(definitions()[node.op], Elementwise) else []
        curves = [self._curves.get(tensor) for tensor in inputs]
        first = curves[0] if curves else None
        if first is None or first.source.shape != node.output.shape:
            return None
        if any(curve is None or curve.source is not first.source for curve in curves):
            return None
        operands = (
            self._curves[t].values if t in inputs else replace(t, shape=(), data=values_of(t).ravel()[:1].reshape(()))
            for t in node.reads
        )
        (values,) = self._b.nested().add(replace(node, inputs=tuple(operands)))
        return _Curve(first.source, values) if values.is_constant else None

    def _line(self, node: Node) -> Line | None:
        found = as_line(node)
        if found is None or found[0] not in self._lines:
            return None
        x, gain, offset = found
        earlier = self._lines[x]
        return Line(earlier.source, earlier.gain * gain, earlier.offset * gain + offset)

    def _picked(self, node: Node, want: _Want | None) -> Sequence[Tensor] | None:
        """In its operands' own quantisation if that is exact, and else in the one that is wanted."""
        b, operands = self._b, [tensor for tensor in _floats(node.reads) if not tensor.is_constant]
        stored = [self._stored[tensor] for tensor in operands if tensor in self._stored]
        is_alike = len(stored) == len(operands) and len({tensor.quantization for tensor in stored}) == 1
        if is_alike and all(self._holds_exactly(node, value, stored[0]) for value in _known_values(node)):
            like = stored[0]
        elif want and (stored or self._quantizes_early(node, operands, want)):
            like = want.tensor
        else:
            return None
        if limits := _clamp_limits(node):
            return [_clamped(b, self._quantized(node.input(0), like), *limits)]

        def twin(tensor: Tensor) -> Tensor:
            rescales = node.op == "CONCATENATION" and tensor in self._stored and not b.shared.builtins_only
            return self._stored[tensor] if rescales else self._quantized(tensor, like)

        twins = {tensor: twin(tensor) for tensor in dict.fromkeys(_floats(node.reads))}
        return b.add(replace(node.substitute(twins), outputs=tuple(b.like(like) for _ in node.outputs)))

    def _quantizes_early(self, node: Node, operands: Sequence[Tensor], want: _Want) -> bool:
        """Not where few of the values are kept, as of a loop's steps. But an input is, for --int8-io to take it."""
        is_whole = not want.is_of_a_part and not any(_shrinks(node, tensor) for tensor in operands)
        return is_whole or all(tensor in self._graph.inputs for tensor in operands)

    def _holds_exactly(self, node: Node, values: Array, like: Tensor) -> bool:
        """The padding of a maximum pool need only be no more than any value."""
        is_for_maxima = all(reader.op == "MAX_POOL_2D" for reader in self._graph.readers(node.output))
        if node.op == "PADV2" and values == -math.inf and is_for_maxima and node.output not in self._graph.outputs:
            return True
        return bool((real_values(quantize(values, like), like) == values).all())

    def _with_compact_weights(self, node: Node) -> Node:
        """A layer that stays in float keeps weights that came as integers behind a DEQUANTIZE."""
        b = self._b
        if node.op not in (*LAYERS, "GATHER") or not b.shared.has_quantized_weights or b.shared.builtins_only:
            return node
        weights = node.input(0 if node.op == "GATHER" else layer_slots(node)[1])
        is_float = weights.is_constant and weights.dtype is DType.FLOAT32
        compact = as_int8(weights, channel_axis(node) if node.op in LAYERS else None) if is_float else None
        if compact is None:
            return node
        return node.substitute({weights: b.add(Node("DEQUANTIZE", (compact,), (b.like(weights),)), may_fold=False)[0]})


def _known_values(node: Node) -> Iterator[Array]:
    """What it may give besides the values of its activations."""
    yield from (values_of(tensor) for tensor in _floats(node.reads) if tensor.is_constant)
    yield from (np.array(limit, np.float32) for limit in _CLAMPS.get(node.op, ()) if math.isfinite(limit))


def _clamp_limits(node: Node) -> tuple[float, float] | None:
    if node.op in ("MAXIMUM", "MINIMUM") and node.input(1).is_constant and not node.input(1).shape:
        bound = node.constant(1).item()
        return (bound, math.inf) if node.op == "MAXIMUM" else (-math.inf, bound)
    return _CLAMPS.get(node.op)


def _clamped(b: Builder, x: Tensor, low: float, high: float) -> Tensor:
    least, most = quantize(np.array([low, high]), x).tolist()
    return b.clamp(x, least if least > INT8_MIN else -math.inf, most if most < INT8_MAX else math.inf)
