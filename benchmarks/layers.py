"""Models the cycles of each step of a model's plan under QEMU, beside the compiler's estimate.

    python -m benchmarks.layers model.tflite --cpu cortex-m4 --arena 32k

The figures include the waits for flash, and the runner's share of each call.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import planner
from benchmarks.tables import parser_for
from benchmarks.timing.cores import CORES
from benchmarks.timing.tracing import Profile, profile_plan
from planner.machine.pricing import Usage
from planner.machine.processor import Processor

COLUMNS = "step", "operator", "shapes", "kernel", "calls", "scratch", "cycles", "waiting", "per output", "estimate"
FUNCTIONS_LISTED = 12


class Line(NamedTuple):
    op: str
    shapes: str
    kernel: str
    calls: int
    scratch_bytes: int
    outputs: int
    estimated: int
    modelled: int
    waiting: int


def by_step(plan: planner.Plan, profile: Profile) -> list[Line]:
    steps, cpu, lines = plan.executables[0].program.steps, plan.summary.options.cpu, []
    for step, use, fields in zip(steps, plan.summary.steps, profile.by_step(len(steps)), strict=True):
        node, outputs = step.task.node, sum(write.tensor.count for write in step.task.writes)
        tensors = [tensor for tensor in (*node.inputs[:2], *node.outputs[:1]) if tensor]
        shapes = " ".join("x".join(map(str, tensor.shape)) for tensor in tensors)
        sizes, usage = (step.calls, step.task.scratch_bytes, outputs), Usage(*fields)
        cycles = use.cycles or 0, round(cpu.cycles(usage)), round(cpu.flash.waits(usage))
        lines.append(Line(node.op, shapes, step.task.kernel, *sizes, *cycles))
    return lines


def _steps(lines: Sequence[Line]) -> Iterator[str]:
    rows = [COLUMNS]
    for number, line in enumerate(lines):
        ratios = f"{line.modelled / max(line.outputs, 1):.1f}", f"{line.estimated / line.modelled:.2f}"
        rows.append((str(number), *map(str, line[:5]), f"{line.modelled:,}", f"{line.waiting:,}", *ratios))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(row, "><<<>>>>>>", widths, strict=True))


def _functions(profile: Profile, cpu: Processor) -> Iterator[str]:
    yield f"{'instructions':>13} {'core':>13} {'waiting':>13}"
    dearest = sorted(profile.by_function().items(), key=lambda entry: -cpu.cycles(entry[1]))
    for name, usage in [*dearest[:FUNCTIONS_LISTED], ("all", profile.total())]:
        yield f"{usage.instructions:13,.0f} {usage.core_cycles:13,.0f} {cpu.flash.waits(usage):13,.0f}  {name}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--cpu", choices=CORES, default="cortex-m4")
    parser.add_argument("--arena", help="the budget; by default the smallest plan is run")
    parser.add_argument("--compiler", choices=("gcc", "clang"), default="gcc")
    parser.add_argument("-O", dest="level", choices=list("0s23"), default="2")
    given = parser.parse_args(arguments)
    try:
        plan = planner.plan(given.model, arena=given.arena, cpu=given.cpu)
    except planner.PlanError as error:
        parser.error(str(error))
    profile = profile_plan(plan, given.model.read_bytes(), given.compiler, f"-O{given.level}")
    lines = by_step(plan, profile)
    print(*_steps(lines), "", *_functions(profile, plan.summary.options.cpu), "", sep="\n")
    modelled = sum(line.modelled for line in lines)
    print(f"modelled {modelled:,}, estimated {plan.summary.cycles:,}, arena {plan.arena_bytes:,} bytes")


if __name__ == "__main__":
    main()
