"""Fixes the input shapes of a model, and with them the graph of one that was left open."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from passes.graph.resize_inputs import resize_inputs
from planner.frontends.open_model import OpenModel
from planner.ir.errors import InputError
from planner.ir.graph import Graph, Model, Shape
from planner.options import Target

if TYPE_CHECKING:
    from planner.pipeline.check.samples import Samples


def settled(
    model: Model, shapes: Sequence[tuple[str | None, Shape]], target: Target, samples: "Sequence[Samples]" = ()
) -> Model:
    """With `samples`, it is quantised on those."""
    if not isinstance(model, OpenModel):
        if samples:
            raise InputError("--quantize takes an ONNX model; quantise a .tflite one when you convert it")
        return resize_inputs(model, shapes)
    resized = resize_inputs(replace(model, graph=Graph((), model.graph.inputs, ())), shapes)
    ports = replace(model, graph=resized.graph, notes=resized.notes)
    is_read = bool(model.graph.outputs) and _shapes(ports) == _shapes(model)
    try:
        read = replace(ports, graph=model.graph) if is_read else with_graph(ports, "c")
        if samples:
            return with_graph(_quantized(read, samples), target)
        return with_graph(read, target) if target == "tflite" else read
    except InputError as error:
        raise type(error)(f"{model.name!r}: {error}") from error


def with_graph(model: OpenModel, target: Target) -> OpenModel:
    """The target for TFLite Micro starts from a .tflite file, so one is written and read back."""
    graph = model.source.graph(_shapes(model), builtins_only=target == "tflite")
    if target != "tflite":
        return replace(model, graph=graph)
    from planner.frontends.onnx.flatbuffer import write_graph
    from planner.frontends.tflite.flatbuffer import read_graph

    file = write_graph(graph)
    return replace(model, graph=read_graph(file), flatbuffer=file)


def _shapes(model: Model) -> list[Shape]:
    return [port.shape for port in model.graph.inputs]


def _quantized(model: OpenModel, samples: "Sequence[Samples]") -> OpenModel:
    from planner.frontends.onnx import OnnxSource
    from planner.frontends.onnx.quantize import quantized_and_tried
    from planner.pipeline.check.samples import given_runs

    assert isinstance(model.source, OnnxSource)
    inputs = model.graph.inputs
    file, notes = quantized_and_tried(model.source.file, inputs, given_runs(inputs, samples, "--quantize"))
    return replace(model, source=OnnxSource(file), notes=(*model.notes, *notes))
