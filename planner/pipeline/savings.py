"""What other options would save: a named processor, and those that suit an ONNX model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

from planner.frontends.open_model import OpenModel
from planner.ir.errors import InputError
from planner.ir.graph import Model
from planner.machine.catalogue import EXAMPLE, GENERIC
from planner.options import Options
from planner.pipeline.graph_planner import GraphPlanner
from planner.pipeline.hints import OF_PORTS, Measure, listed, ports_of
from planner.pipeline.native import Search
from planner.pipeline.ports import with_ports
from planner.pipeline.progress import silent
from planner.pipeline.settled import with_graph
from planner.report.summary import Summary

WORTH_NAMING = 1.05
"""A smaller gain from a named processor is not mentioned."""


def processor_saving(searches: Sequence[Search]) -> Iterator[str]:
    """Portable code is priced on the example processor. Only kernels are chosen again, which is quick."""
    portable = [search.plain for search in searches if search.plain.options.cpu == GENERIC]
    named = (GraphPlanner(each.graph, replace(each.options, cpu=EXAMPLE), silent) for each in portable)
    ours, theirs = (sum(each.flow.least_cycles for each in planners) for planners in (portable, named))
    if ours > WORTH_NAMING * theirs:
        gain = f"with --cpu {EXAMPLE} it runs about {ours / theirs:.1f} times as fast on that core"
        yield f"This is portable code. Name your processor: {gain}."


def port_savings(summary: Summary, models: Sequence[Model], measure: Measure) -> Iterator[str]:
    """An ONNX model's ports are floats in planes, and often the largest thing in its arena."""
    if not any(isinstance(model, OpenModel) for model in models):
        return
    options, taken = _with_lean_ports(models, summary.options)
    if taken and (least_bytes := measure(with_ports(models, options), options)) < summary.min_arena_bytes:
        saved_bytes = summary.min_arena_bytes - least_bytes
        yield f"With {listed(taken)}, the smallest plan takes {least_bytes:,} bytes, which is {saved_bytes:,} fewer."


def quantizing_hint(summary: Summary, models: Sequence[Model], measure: Measure) -> Iterator[str]:
    """Sizes do not depend on the samples, so random ones serve."""
    model = models[0]
    if len(models) > 1 or not isinstance(model, OpenModel):
        return
    from planner.frontends.onnx import OnnxSource
    from planner.frontends.onnx.pieces import is_quantized
    from planner.frontends.onnx.quantize import quantized
    from planner.pipeline.check.samples import random_runs

    assert isinstance(model.source, OnnxSource)
    if is_quantized(model.source.file):
        return
    if not find_spec("onnxruntime"):
        yield "--quantize makes the activations int8; it needs 'arenaplan[onnxruntime]'"
        return
    with suppress(InputError):
        file = quantized(model.source.file, model.graph.inputs, random_runs(model.graph.inputs))
        in_int8 = [with_graph(replace(model, source=OnnxSource(file)), summary.options.target)]
        options, taken = _with_lean_ports(in_int8, summary.options)
        if (least_bytes := measure(with_ports(in_int8, options), options)) < summary.min_arena_bytes:
            yield f"with {listed(['--quantize SAMPLES.npy', *taken])} it needs {least_bytes:,} bytes"


def _with_lean_ports(models: Sequence[Model], options: Options) -> tuple[Options, list[str]]:
    """Without a budget, and with each further option that changes a port."""
    options, taken = replace(options, budget_bytes=None), []
    for words, change in OF_PORTS.items():
        changed = replace(options, **change)
        with suppress(InputError):
            if ports_of(with_ports(models, changed)) != ports_of(with_ports(models, options)):
                options = changed
                taken.append(words)
    return options, taken
