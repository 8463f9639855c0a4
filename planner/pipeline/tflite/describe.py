"""Puts a plan for TFLite Micro into the terms of a report."""

from collections.abc import Iterator
from dataclasses import replace

from planner.ir.graph import Model, Tensor
from planner.ir.program import Port
from planner.ir.spans import live_profile
from planner.kernels.timing import output_name
from planner.machine.catalogue import GENERIC
from planner.machine.processor import Feature
from planner.ops.control.custom import custom_code
from planner.ops.control.decode import DECODE
from planner.ops.families import DETECTION
from planner.options import Options
from planner.pipeline.describe import composition
from planner.pipeline.tflite.candidates import Candidate, custom_bytes
from planner.report.summary import StepUse, Summary, TensorUse
from planner.tflm import cmsis as tflm_cmsis
from planner.tflm.arena import UNPLANNED, VERSION, WHEEL_VERSION, Interpreter, aligned


def describe(model: Model, plan: Candidate, options: Options, file_bytes: int, extra_work: float) -> Summary:
    interpreter, footprint, placement = plan.layout.interpreter, plan.footprint, plan.placement
    main, custom = interpreter.graphs[0], custom_bytes(options)
    arena_bytes = footprint.arena_bytes + custom
    bound = aligned(max(placement.lower_bound + footprint.tail_bytes, footprint.startup_bytes)) + custom
    if bound == arena_bytes:
        placement = replace(placement, status="optimal")
    if options.budget_bytes is not None and arena_bytes > options.budget_bytes:
        placement = replace(placement, status="infeasible" if bound > options.budget_bytes else "undecided")

    def port(tensor: Tensor, planned: Tensor) -> Port:
        """No file tells in which order a port was taken."""
        return Port(replace(tensor, axes=planned.axes), footprint.offsets.get(tensor, UNPLANNED))

    owners = {tensor: owner for owner, group in enumerate(plan.layout.groups) for tensor in group}
    return Summary(
        name=model.name,
        options=options,
        arena_bytes=arena_bytes,
        lower_bound_bytes=bound,
        min_arena_bytes=arena_bytes,
        problem=plan.problem,
        placement=placement,
        composition=_composition(plan) | ({"custom operators": custom} if custom else {}),
        port_names=model.port_names,
        inputs=tuple(map(port, main.inputs, model.graph.inputs)),
        outputs=tuple(map(port, main.outputs, model.graph.outputs)),
        tensors=tuple(
            TensorUse(tensor, footprint.offsets[tensor], tensor.size_bytes, life.start, life.stop, owners.get(tensor))
            for tensor, life in interpreter.lives.items()
        ),
        steps=tuple(_steps(interpreter)),
        flash={"model": file_bytes},
        extra_work=extra_work,
        notes=(*model.notes, *validity(interpreter, options), *_remarks(interpreter, extra_work)),
    )


def validity(interpreter: Interpreter, options: Options) -> list[str]:
    """What the arena's size holds for, in short lines."""
    if options.cpu.has(Feature.HOSTED):
        lines = [f"The size holds for the tflite-micro wheel {WHEEL_VERSION}."]
    else:
        kernels = f"CMSIS-NN {tflm_cmsis.VERSION}" if options.kernels == "cmsis-nn" else "its reference kernels"
        processor = "a 32-bit processor" if options.cpu is GENERIC else options.cpu
        lines = [f"The size holds for TFLite Micro {VERSION} with {kernels} on {processor}."]
    lines.append("Other vendors' kernels run the file too, but their scratch is not counted.")
    names = {custom_code(node) for node in interpreter.needs if node.op == "CUSTOM"} - {DETECTION, DECODE}
    if names:
        unknown = "What custom operators take from the arena is unknown"
        if options.custom_op_bytes is None:
            lines.append(f"{unknown} and NOT counted; give --custom-op-bytes.")
        else:
            lines.append(f"{unknown}; {options.custom_op_bytes:,} bytes are added.")
        lines.append(f"The custom operators are {', '.join(map(repr, sorted(names)))}.")
    return lines


def _remarks(interpreter: Interpreter, extra_work: float) -> Iterator[str]:
    if extra_work:
        yield f"Layers are cut into bands, which adds {extra_work:.1%} to the multiply-accumulates."
    if count := len(set(interpreter.resources.values())):
        yield f"Create {count} MicroResourceVariables with the interpreter's allocator; the arena has room for them."


def _composition(plan: Candidate) -> dict[str, int]:
    footprint, tail = plan.footprint, aligned(plan.footprint.tail_bytes)
    return composition(plan.problem, plan.placement.offsets, len(plan.layout.buffers), footprint.head_bytes) | {
        "state": footprint.state_bytes,
        "bookkeeping": tail - footprint.state_bytes,
        "start-up": footprint.arena_bytes - footprint.head_bytes - tail,
    }


def _steps(interpreter: Interpreter) -> Iterator[StepUse]:
    spans = [(life.start, life.stop, tensor.size_bytes) for tensor, life in interpreter.lives.items()]
    whole = live_profile(spans, max((steps.stop for steps in interpreter.steps.values()), default=0))
    for group, (node, steps) in enumerate(sorted(interpreter.steps.items(), key=lambda item: item[1].start)):
        yield StepUse(node.op, output_name(node), (steps.start,), group, unplanned_bytes=whole[steps.start])
