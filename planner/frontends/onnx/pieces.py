"""Cuts a model between its layers, so that each can be checked apart from the others.

A cut lies only where the frontend fuses nothing across it, so a model that shows its cuts computes the same values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from planner.frontends.onnx.file import File, Operator, Port
from planner.ir.graph import Graph, Tensor

_WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul", "com.microsoft.QGemm"}
_LAYERS = {*_WEIGHTED, "GRU", "LSTM", "RNN"}
_WEIGHT_SLOTS = {"QLinearConv": (3, 5), "QLinearMatMul": (3, 5), "QGemm": (3, 5)}
"""Of the weights and their zero point, after an activation whose zero point is input 2."""


@dataclass(frozen=True)
class Cut:
    name: str
    maker: Operator
    """The layer that computes it, rather than the QuantizeLinear after that."""

    @property
    def is_weighted(self) -> bool:
        return self.maker.kind in _WEIGHTED


def _quantizes(operator: Operator) -> bool:
    return operator.kind.removeprefix("com.microsoft.").startswith(("QuantizeLinear", "QLinear", "QGemm"))


def is_quantized(file: File) -> bool:
    return any(map(_quantizes, file.body.walk())) or is_dynamic(file)


def is_dynamic(file: File) -> bool:
    return any("DynamicQuantize" in operator.kind for operator in file.body.walk())


def cuts_of(file: File) -> list[Cut]:
    """In order: the outputs, and each quantised activation or, if there are none, each layer's input."""
    body = file.body
    makers: dict[str, Operator] = {}
    varying = {port.name for port in body.inputs}
    for operator in body.operators:
        if operator.kind not in ("Shape", "Size") and not varying.isdisjoint(operator.reads):
            makers |= dict.fromkeys(filter(None, operator.outputs), operator)
            varying.update(operator.outputs)
    quantized = {name for name, operator in makers.items() if _quantizes(operator)}
    chosen = quantized or {operator.inputs[0] for operator in body.operators if operator.kind in _LAYERS}
    chosen |= {port.name for port in body.outputs}

    def layer(operator: Operator) -> Operator:
        return makers.get(operator.inputs[0], operator) if operator.kind.endswith("QuantizeLinear") else operator

    return [Cut(name, layer(operator)) for name, operator in makers.items() if name in chosen]


def with_outputs(file: File, cuts: Sequence[Cut]) -> File:
    """The cuts that are no outputs yet follow the model's own."""
    named = {port.name for port in file.body.outputs}
    shown = (Port(cut.name, onnx.TensorProto.UNDEFINED, None) for cut in cuts if cut.name not in named)
    return replace(file, body=replace(file.body, outputs=(*file.body.outputs, *shown)))


def port_info(tensor: Tensor, name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype.numpy), tensor.shape)


def with_inputs(file: File, inputs: Sequence[Tensor]) -> onnx.ModelProto:
    """A copy that takes those inputs, and states no other shape."""
    model = onnx.ModelProto()
    model.CopyFrom(file.proto)
    del model.graph.input[:], model.graph.value_info[:]
    model.graph.input.extend(port_info(tensor, tensor.name) for tensor in inputs)
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2019_1_22)  # before it, every initializer was an input
    return model


def cut_model(file: File, ports: Graph) -> bytes:
    """It takes the inputs and then the outputs of `ports`, and gives its own value for each of those outputs."""
    model = with_inputs(file, (*ports.inputs, *ports.outputs))
    renamed = {tensor.name: f"{tensor.name} (onnxruntime)" for tensor in ports.outputs}
    for node in model.graph.node:
        node.output[:] = [renamed.get(name, name) for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(port_info(tensor, renamed[tensor.name]) for tensor in ports.outputs)
    _avoid_saturation(model.graph)
    return bytes(model.SerializeToString())


def _avoid_saturation(graph: onnx.GraphProto) -> None:
    """On x86 without VNNI, onnxruntime's products of uint8 and int8 saturate in 16 bits. Those of two uint8 do not."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        slots = _WEIGHT_SLOTS.get(node.op_type, ())
        types = [stored[name].data_type if name in stored else None for name in node.input]
        if slots and [types[slot] for slot in (2, *slots)] == [onnx.TensorProto.UINT8, *[onnx.TensorProto.INT8] * 2]:
            for slot in slots:
                lifted = numpy_helper.to_array(stored[node.input[slot]]).astype(np.int16) - np.iinfo(np.int8).min
                node.input[slot] = f"{node.output[0]} (unsigned {slot})"
                graph.initializer.append(numpy_helper.from_array(np.asarray(lifted, np.uint8), node.input[slot]))
