"""Plans a buffer list: read, place, check, and describe the result as a model's plan is described."""

from pathlib import Path

from planner.frontends.buffers import read_buffers
from planner.options import Options
from planner.pipeline.output import Render
from planner.pipeline.progress import Progress
from planner.report.summary import Summary
from planner.solver import solve, validate
from planner.solver.problem import Placement
from targets.buffers import render_buffers

LIST_EFFORT = 2
"""Placement is the whole job here, so it gets more work than in a model's plan."""


def plan_buffers(path: Path, options: Options, progress: Progress) -> tuple[Summary, Render]:
    listed = read_buffers(path)
    problem = listed.problem
    effort = options.effort * LIST_EFFORT
    placement = solve(
        problem, options.budget_bytes, solver=options.solver, effort=effort, progress=progress, keeps_best=True
    )
    validate(problem, placement.offsets, placement.height)
    summary = Summary(
        name=path.stem,
        options=options,
        arena_bytes=placement.height,
        lower_bound_bytes=placement.lower_bound,
        min_arena_bytes=placement.height,
        problem=problem,
        placement=placement,
        composition={"buffers": placement.height},
        notes=("Ctrl-C stopped the search, and this is the best plan so far.",) if placement.interrupted else (),
        hints=_hints(placement, options),
    )

    def render(name: str) -> dict[str, bytes]:
        return {f"{name}.csv": render_buffers(listed.columns, listed.rows, placement.offsets)}

    return summary, render


def _hints(placement: Placement, options: Options) -> tuple[str, ...]:
    if placement.status == "undecided":
        return (f"--effort {options.effort * 10:g} searches ten times as long, and may find a fit or rule one out",)
    return ()
