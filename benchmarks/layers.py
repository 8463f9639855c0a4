"""Counts each step of a model's plan under QEMU, beside the compiler's estimate.

    python -m benchmarks.layers model.tflite --board cortex-m4 --arena 32k

The figures are instructions, not cycles, and include the runner's share of each call.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import planner
from benchmarks.tables import parser_for
from planner.ir.cost import RUNNER_CALL
from tests.support import BOARDS, random_inputs, run_plan
from tests.support.toolchain import DEVICES


class Line(NamedTuple):
    op: str
    shapes: str
    kernel: str
    calls: int
    scratch_bytes: int
    outputs: int
    estimated: int
    counted: int


def profile(plan: planner.Plan, model: bytes, board: str, compiler: str = "gcc", optimize: str = "-O2") -> list[Line]:
    """One line for each step."""
    run = run_plan(plan, random_inputs(model, 1), board, compiler, optimize, profile=True)
    lines = []
    for step, use, counted in zip(
        plan.executables[0].program.steps, plan.summary.steps, run.step_instructions, strict=True
    ):
        node, outputs = step.task.node, sum(write.tensor.count for write in step.task.writes)
        tensors = [tensor for tensor in (*node.inputs[:2], *node.outputs[:1]) if tensor]
        shapes = " ".join("x".join(map(str, tensor.shape)) for tensor in tensors)
        figures = step.calls, step.task.scratch_bytes, outputs, use.instructions or 0
        in_runner = round(plan.summary.options.cpu.price(RUNNER_CALL * step.calls))
        lines.append(Line(node.op, shapes, step.task.kernel, *figures, counted + in_runner))
    return lines


def _table(lines: Sequence[Line]) -> Iterator[str]:
    total, by_kernel = sum(line.counted for line in lines), Counter[str]()
    rows = [("step", "operator", "shapes", "kernel", "calls", "scratch", "counted", "per output", "estimate/count")]
    for number, line in enumerate(lines):
        by_kernel[line.kernel] += line.counted
        ratios = f"{line.counted / max(line.outputs, 1):.1f}", f"{line.estimated / line.counted:.2f}"
        rows.append((str(number), *map(str, line[:5]), f"{line.counted:,}", *ratios))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(row, "><<<>>>>>", widths, strict=True))
    yield ", ".join(f"{kernel} {count / total:.0%}" for kernel, count in by_kernel.most_common())
    yield f"counted {total:,}, estimated {sum(line.estimated for line in lines):,}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--board", choices=DEVICES, default="cortex-m4")
    parser.add_argument("--cpu", help="to plan for, if not the board's own")
    parser.add_argument("--arena", help="the budget; by default the smallest plan is counted")
    parser.add_argument("--compiler", choices=("gcc", "clang"), default="gcc")
    parser.add_argument("-O", dest="level", choices=list("0s23"), default="2")
    given = parser.parse_args(arguments)
    try:
        plan = planner.plan(given.model, arena=given.arena, cpu=given.cpu or BOARDS[given.board].cpu)
        lines = profile(plan, given.model.read_bytes(), given.board, given.compiler, f"-O{given.level}")
    except planner.PlanError as error:
        parser.error(str(error))
    print(*_table(lines), f"arena {plan.arena_bytes:,} bytes", sep="\n")


if __name__ == "__main__":
    main()
