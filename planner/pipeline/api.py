"""The Python API, over which the command is a thin layer."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from planner.ir.errors import InputError
from planner.ir.graph import Model
from planner.options import Kernels, Options, Solver, Target
from planner.pipeline.custom_ops import CustomOps
from planner.pipeline.hints import hints
from planner.pipeline.memories import ArenaSizes, Pins, check_pins, with_memories
from planner.pipeline.ports import with_ports
from planner.pipeline.progress import Progress, silent
from planner.pipeline.result import Plan, planned, planned_buffers
from planner.pipeline.savings import port_savings, quantizing_hint
from planner.pipeline.settings import InputShapes, parse_shapes, parse_size, resolve
from planner.pipeline.sources import Source, models_of

if TYPE_CHECKING:
    from planner.pipeline.check.samples import Samples

_UNSEARCHED = "The inputs exceed the budget, so nothing was computed twice; --arena 0 searches on for the least arena."


def plan(
    source: Source | Sequence[Source],
    *,
    arena: ArenaSizes = None,
    flash: int | str | None = None,
    target: Target = "c",
    cpu: str | None = None,
    mhz: float | None = None,
    step_cycles: int | None = None,
    solver: Solver = "auto",
    effort: float = 1.0,
    kernels: Kernels | None = None,
    signatures: str | Sequence[str] = (),
    input_shapes: InputShapes = (),
    keep_inputs: bool = False,
    feed_rows: bool = False,
    int8_io: bool = False,
    channels_last: bool = False,
    hop: int | None = None,
    time_axis: int | None = None,
    quantize: "Samples | Sequence[Samples]" = (),
    custom_op_bytes: int | str | None = None,
    custom_ops: CustomOps = (),
    pins: Pins = (),
    align_ports: int | None = None,
    flash_waits: int | None = None,
    progress: Progress | None = None,
) -> Plan:
    """Plans a model, several that share an arena, or a buffer list. The options are those of the command.

    A source is a path, the bytes of a file, or a `Model` from `load`. `progress` is told what is being done. Bad input
    raises `InputError`; a plan that is over its budget is returned, with `fits` false.
    """
    given = Options(
        flash_budget_bytes=None if flash is None else parse_size(flash),
        target=target,
        mhz=mhz,
        step_cycles=step_cycles,
        solver=solver,
        effort=effort,
        keep_inputs=keep_inputs,
        feed_rows=feed_rows,
        int8_io=int8_io,
        channels_last=channels_last,
        hop=hop,
        time_axis=1 if time_axis is None else time_axis,
        custom_op_bytes=None if custom_op_bytes is None else parse_size(custom_op_bytes),
    )
    if time_axis is not None and hop is None:
        raise InputError("--time-axis says along which axis a window slides, so it needs --hop")
    options, shapes, tell = resolve(given, cpu, kernels), parse_shapes(input_shapes), progress or silent
    options = with_memories(options, arena, pins, align_ports, flash_waits)
    sources = [source] if isinstance(source, str | os.PathLike | bytes | bytearray | Model) else list(source)
    paths = tuple(Path(each) for each in sources if isinstance(each, str | os.PathLike))
    samples = list(quantize) if isinstance(quantize, list | tuple) else [cast("Samples", quantize)]
    is_buffer_list = any(path.suffix.lower() == ".csv" for path in paths)
    if samples and (len(sources) > 1 or is_buffer_list):
        raise InputError("--quantize takes one ONNX model")
    if not sources:
        raise InputError("there is no model to plan")
    if is_buffer_list:
        of_models = signatures, input_shapes, custom_ops, keep_inputs, feed_rows, int8_io, channels_last, hop
        if len(sources) > 1 or any(of_models) or mhz or step_cycles or target != "c":
            raise InputError("a buffer list is planned alone, and takes only --arena, --solver and --effort")
        if options.banks or align_ports is not None or flash_waits is not None:
            raise InputError("a buffer list has no traffic or ports to place by, so it takes one unnamed --arena")
        if flash is not None:
            raise InputError("a buffer list takes no flash, so it has no use for --flash")
        return planned_buffers(paths[0], options, tell)
    tell("reading")
    names = [signatures] if isinstance(signatures, str) and signatures else signatures
    return _advised(models_of(sources, target, names, custom_ops, shapes, samples), options, paths, tell)


def _advised(as_filed: Sequence[Model], options: Options, paths: tuple[Path, ...], tell: Progress) -> Plan:
    """The plan, with what other options would save. `as_filed` have the ports that their files have."""
    models = with_ports(as_filed, options)
    check_pins(models, options)
    make = _refused if _inputs_exceed_budget(models, options) else planned
    result = replace(make(models, options, tell), sources=paths, _progress=tell)
    if result.fits:
        return replace(result, _savings=partial(port_savings, result.summary, as_filed, _measured))
    if result.summary.fits_arena or options.banks:
        return result
    tell("trying other options")
    found = (hint for source in (hints, quantizing_hint) for hint in source(result.summary, as_filed, _measured))
    return replace(result, summary=replace(result.summary, hints=tuple(found)))


def _measured(models: tuple[Model, ...], options: Options) -> int:
    return planned(models, replace(options, flash_budget_bytes=None, banks=(), pins=()), silent).arena_bytes


def _inputs_exceed_budget(models: Sequence[Model], options: Options) -> bool:
    """A budget of 0 asks for the whole search. TFLite Micro's takes no longer for any budget."""
    if not options.budget_bytes or options.banks or options.target == "tflite":
        return False
    first_whole = 1 if options.feed_rows or options.hop else 0
    whole = [model.graph.inputs[first_whole:] for model in models]
    return any(sum(tensor.size_bytes for tensor in inputs) > options.budget_bytes for inputs in whole)


def _refused(models: tuple[Model, ...], options: Options, progress: Progress) -> Plan:
    """No trade of time for memory can meet the budget, so the plan without one explains the miss."""
    unlimited = planned(models, replace(options, budget_bytes=None), progress)
    each = tuple(replace(model, options=options) for model in unlimited.summary.models)
    notes = (*unlimited.summary.notes, _UNSEARCHED)
    return replace(unlimited, summary=replace(unlimited.summary, options=options, models=each, notes=notes))
