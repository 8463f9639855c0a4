"""Adds to a summary where its cycles go, and holds its longest step to `--step-cycles`."""

from dataclasses import replace

from planner.ir.errors import InputError
from planner.ir.program import Program
from planner.kernels.timing import layers, longest_call
from planner.report.summary import Summary


def timed(summary: Summary, program: Program) -> Summary:
    """`summary` is that of one model, with any waits for its arenas."""
    cpu, bound = summary.options.cpu, summary.options.step_cycles
    step_cycles = [step.cycles or 0 for step in summary.steps]
    longest = longest_call(program, cpu, step_cycles)
    if bound is not None and longest.cycles > bound:
        raise InputError(
            f"{summary.name!r}: {longest.owner} cannot stop within {bound:,} cycles; "
            f"--step-cycles {longest.cycles} is the shortest found"
        )
    return replace(summary, layers=layers(program, cpu, step_cycles), longest_step=longest)
