"""Reads an ONNX model into the same graph as a .tflite one.

    file -> translate (all in float) -> regrouping -> fusion -> integers -> ports

Shapes are fixed before translating, since shape arithmetic is folded on the way. Layers with a window are emitted
between transposes, which a later pass cancels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from planner.frontends.onnx.builder import Builder, Shared, needed
from planner.frontends.onnx.codes import Coded, stored
from planner.frontends.onnx.file import File, parse
from planner.frontends.onnx.fusion import fuse
from planner.frontends.onnx.integers import with_integers
from planner.frontends.onnx.ports import stated_inputs, with_input_scales, with_output_names
from planner.frontends.onnx.regrouping import without_regrouping
from planner.frontends.onnx.translate import refuse_unknown, translate
from planner.frontends.open_model import OpenModel
from planner.ir.graph import Graph, Shape


@dataclass(frozen=True, eq=False)
class OnnxSource:
    file: File

    @property
    def size_bytes(self) -> int:
        return self.file.proto.ByteSize()

    def graph(self, shapes: Sequence[Shape], builtins_only: bool) -> Graph:
        """For inputs of those shapes. With `builtins_only` it has no operator that TFLite Micro lacks, if it can."""
        body, b = self.file.body, Builder(Shared(builtins_only))
        pairs = zip(stated_inputs(body), shapes, strict=True)
        inputs = tuple(replace(port, shape=shape, signature=None) for port, shape in pairs)
        with np.errstate(all="ignore"):
            values = translate(body, {port.name: port for port in inputs}, self.file.opset, b)
            outputs = tuple(stored(b, value) if isinstance(value, Coded) else value for value in values)
            graph = _optimised(Graph(needed(b.nodes, outputs), inputs, outputs), b.shared)
        return _numbered(with_output_names(with_input_scales(graph), body.outputs, b))


def _numbered(graph: Graph) -> Graph:
    """Reports and --check know a tensor by its number, which an ONNX file does not give it."""
    computed = (tensor for tensor in graph.tensors if not tensor.is_constant)
    return graph.substitute({tensor: replace(tensor, index=number) for number, tensor in enumerate(computed)})


def _optimised(graph: Graph, shared: Shared) -> Graph:
    nodes = (
        replace(node, subgraphs=tuple(_optimised(inner, shared) for inner in node.subgraphs)) for node in graph.nodes
    )
    return with_integers(fuse(without_regrouping(replace(graph, nodes=tuple(nodes)))), shared)


def read_model(data: bytes, name: str, folder: Path | None) -> OpenModel:
    """`folder` is where weights that are stored outside the file may lie."""
    source = OnnxSource(parse(data, folder))
    refuse_unknown(source.file.body)
    inputs = stated_inputs(source.file.body)
    if any(-1 in (port.signature or ()) for port in inputs):
        return OpenModel(name, Graph((), inputs, ()), source=source)
    return OpenModel(name, source.graph([port.shape for port in inputs], builtins_only=False), source=source)
