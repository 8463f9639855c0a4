"""Applies the options that change a model's inputs and outputs."""

from collections.abc import Sequence
from dataclasses import replace

from passes.graph.int8_io import int8_io
from passes.graph.ports import channels_last
from planner.ir.graph import Model
from planner.options import Options


def with_ports(models: Sequence[Model], options: Options) -> tuple[Model, ...]:
    return tuple(_with_ports(model, options) for model in models)


def _with_ports(model: Model, options: Options) -> Model:
    graph = int8_io(model.graph) if options.int8_io else model.graph
    graph = channels_last(graph) if options.channels_last else graph
    return model if graph is model.graph else replace(model, graph=graph)
