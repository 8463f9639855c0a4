"""Fixes the input shapes of a model, and with them the graph of one that was left open."""

from collections.abc import Sequence
from dataclasses import replace

from passes.graph.resize_inputs import resize_inputs
from planner.frontends.open_model import OpenModel
from planner.ir.errors import InputError
from planner.ir.graph import Graph, Model, Shape
from planner.options import Target


def settled(model: Model, shapes: Sequence[tuple[str | None, Shape]], target: Target) -> Model:
    if not isinstance(model, OpenModel):
        return resize_inputs(model, shapes)
    ports = resize_inputs(replace(model, graph=Graph((), model.graph.inputs, ())), shapes)
    sizes = [port.shape for port in ports.graph.inputs]
    is_read = bool(model.graph.outputs) and sizes == [port.shape for port in model.graph.inputs]
    if is_read and target != "tflite":
        return replace(ports, graph=model.graph)
    try:
        graph = model.source.graph(sizes, builtins_only=target == "tflite")
        return _as_file(replace(ports, graph=graph)) if target == "tflite" else replace(ports, graph=graph)
    except InputError as error:
        raise type(error)(f"{model.name!r}: {error}") from error


def _as_file(model: Model) -> Model:
    """The target for TFLite Micro starts from a .tflite file, so one is written and read back."""
    from planner.frontends.onnx.flatbuffer import write_graph
    from planner.frontends.tflite.flatbuffer import read_model

    read = read_model(write_graph(model.graph), model.name)
    return replace(model, graph=read.graph, flatbuffer=read.flatbuffer)
