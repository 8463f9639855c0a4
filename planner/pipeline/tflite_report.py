"""Puts a plan for TFLite Micro into the terms of a report."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from planner.ir.graph import Model, Tensor
from planner.ir.options import Cpu, Options
from planner.ir.program import Port
from planner.machine import tflm_cmsis
from planner.machine.tflm import UNPLANNED, VERSION, WHEEL_VERSION, Interpreter, aligned
from planner.machine.tflm_kernels import DETECTION
from planner.pipeline.describe import with_hints
from planner.pipeline.tflite_search import Candidate, custom_bytes
from planner.report.summary import StepUse, Summary, TensorUse


def describe(model: Model, plan: Candidate, options: Options, file_bytes: int, extra_work: float) -> Summary:
    interpreter, footprint, placement = plan.layout.interpreter, plan.footprint, plan.placement
    main, custom = interpreter.graphs[0], custom_bytes(options)
    arena_bytes = footprint.arena_bytes + custom
    bound = aligned(max(placement.lower_bound + footprint.tail_bytes, footprint.startup_bytes)) + custom
    if bound == arena_bytes:
        placement = replace(placement, status="optimal")
    if options.budget_bytes is not None and arena_bytes > options.budget_bytes:
        placement = replace(placement, status="infeasible" if bound > options.budget_bytes else "undecided")

    def port(tensor: Tensor) -> Port:
        return Port(tensor, footprint.offsets.get(tensor, UNPLANNED))

    summary = Summary(
        name=model.name,
        options=options,
        arena_bytes=arena_bytes,
        lower_bound_bytes=bound,
        min_arena_bytes=arena_bytes,
        problem=plan.problem,
        placement=placement,
        composition=_composition(plan) | ({"custom operators": custom} if custom else {}),
        inputs=tuple(map(port, main.inputs)),
        outputs=tuple(map(port, main.outputs)),
        tensors=tuple(
            TensorUse(tensor, footprint.offsets[tensor], tensor.size_bytes, life.start, life.stop)
            for tensor, life in interpreter.lives.items()
        ),
        steps=tuple(_steps(interpreter)),
        flash={"model": file_bytes},
        extra_work=extra_work,
        notes=(*model.notes, *validity(interpreter, options), *_remarks(interpreter, extra_work)),
    )
    hints = [hint for hint in with_hints(summary, [main]).hints if "--feed-rows" not in hint]
    hints += ["--target c streams by rows and needs no bookkeeping"] * (not summary.fits)
    return replace(summary, hints=tuple(hints))


def validity(interpreter: Interpreter, options: Options) -> list[str]:
    """What the arena's size holds for, in short lines."""
    if options.cpu is Cpu.HOST:
        lines = [f"The size holds for the tflite-micro wheel {WHEEL_VERSION}."]
    else:
        kernels = f"CMSIS-NN {tflm_cmsis.VERSION}" if options.kernels == "cmsis-nn" else "its reference kernels"
        processor = "a 32-bit processor" if options.cpu is Cpu.GENERIC else options.cpu
        lines = [f"The size holds for TFLite Micro {VERSION} with {kernels} on {processor}."]
    lines.append("Other vendors' kernels run the file too, but their scratch is not counted.")
    names = {node.options["custom_code"] for node in interpreter.needs if node.op == "CUSTOM"} - {DETECTION}
    if names:
        if options.custom_op_bytes is None:
            lines.append(
                "What custom operators take from the arena is unknown and NOT counted; give --custom-op-bytes."
            )
        else:
            lines.append(
                f"What custom operators take from the arena is unknown; {options.custom_op_bytes:,} bytes are added."
            )
        lines.append(f"The custom operators are {', '.join(map(repr, sorted(names)))}.")
    return lines


def _remarks(interpreter: Interpreter, extra_work: float) -> Iterator[str]:
    if extra_work:
        yield f"Layers are cut into bands, which adds {extra_work:.1%} to the multiply-accumulates."
    if count := len(set(interpreter.resources.values())):
        yield f"Create {count} MicroResourceVariables with the interpreter's allocator; the arena has room for them."


def _live_bytes(spans: list[tuple[int, int, int]]) -> list[int]:
    changes = [0] * (1 + max((upper for _, upper, _ in spans), default=0))
    for lower, upper, size in spans:
        changes[lower] += size
        changes[upper] -= size
    return list(accumulate(changes))


def _composition(plan: Candidate) -> dict[str, int]:
    """The head is shown at the time when most is live."""
    footprint, buffers = plan.footprint, plan.problem.buffers
    live = _live_bytes([(part.lower, part.upper, part.size) for buffer in buffers for part in buffer.parts])
    time = live.index(max(live))
    holes = (part for buffer in buffers[len(plan.layout.buffers) :] for part in buffer.parts)
    scratch = sum(part.size for part in holes if part.lower <= time < part.upper)
    tail = aligned(footprint.tail_bytes)
    return {
        "activations": live[time] - scratch,
        "scratch": scratch,
        "gaps": footprint.head_bytes - live[time],
        "state": footprint.state_bytes,
        "bookkeeping": tail - footprint.state_bytes,
        "start-up": footprint.arena_bytes - footprint.head_bytes - tail,
    }


def _steps(interpreter: Interpreter) -> Iterator[StepUse]:
    spans = [(life.start, life.stop, tensor.size_bytes) for tensor, life in interpreter.lives.items()]
    whole = _live_bytes(spans + [(steps.start, steps.stop, 0) for steps in interpreter.steps.values()])
    for group, (node, steps) in enumerate(sorted(interpreter.steps.items(), key=lambda item: item[1].start)):
        name = next((tensor.name for tensor in node.outputs + node.reads), "")
        yield StepUse(node.op, name, (steps.start,), group, unplanned_bytes=whole[steps.start])
