"""The placement problem as a CP-SAT model, solved on one thread under a deterministic limit.

It is built with OR-Tools' low-level module, because `cp_model` imports pandas, which takes longer than most plans.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model_helper as sat

from planner.solver.layout import Ints, Layout

CONFLICTS = 400
DETERMINISTIC_SECONDS = 0.02
"""A call stops at whichever of these comes first, times its effort."""
SETTINGS = """
    num_workers: 1  catch_sigint_signal: false
    cp_model_presolve: false  cp_model_probing_level: 0  symmetry_level: 0  linearization_level: 0
"""


class Answer(NamedTuple):
    offsets: Ints | None
    bound: int
    """No placement within the ranges is lower, unless it is under the least height that was asked for."""


def minimise(layout: Layout, ranges: Sequence[tuple[Ints, Ints]], hint: Ints, least: int, effort: float) -> Answer:
    """Each buffer takes an offset in its closed ranges. The hint is a valid placement, and none higher is wanted."""
    parameters, solver = sat.SatParameters(), sat.SolveWrapper()
    parameters.parse_text_format(SETTINGS)
    parameters.max_number_of_conflicts = min(round(CONFLICTS * effort), 1 << 62)
    parameters.max_deterministic_time = DETERMINISTIC_SECONDS * effort
    solver.set_parameters(parameters)
    # The main thread only waits, so it hears Ctrl-C at once.
    with ThreadPoolExecutor(1) as pool:
        try:
            response = pool.submit(solver.solve, _model(layout, ranges, hint, least)).result()
        finally:
            solver.stop_search()
    if response.status not in (sat.CpSolverStatus.OPTIMAL, sat.CpSolverStatus.FEASIBLE):
        return Answer(None, least)
    offsets = np.array(list(response.solution)[:-1], np.int64) * layout.alignment
    return Answer(offsets, max(least, response.inner_objective_lower_bound))


def _model(layout: Layout, ranges: Sequence[tuple[Ints, Ints]], hint: Ints, least: int) -> sat.CpModelProto:
    """Variable b is buffer b's offset in steps of its alignment, and the last one is the height."""
    model, height, most = sat.CpModelProto(), len(hint), max(layout.height(hint), least)
    alignments = layout.alignment.tolist()
    for (firsts, lasts), alignment, extent in zip(ranges, alignments, layout.extent.tolist(), strict=True):
        ends = np.column_stack([firsts, np.minimum(lasts, most - extent)])[firsts <= most - extent] // alignment
        is_gap = np.ones_like(ends, np.bool_)
        is_gap[1:, 0] = is_gap[:-1, 1] = ends[1:, 0] > ends[:-1, 1] + 1
        model.variables.add().domain.extend(ends[is_gap].tolist())
    model.variables.add().domain.extend([least, most])
    pieces = np.column_stack([layout.owner, layout.lower, layout.upper, layout.start, layout.size]).tolist()
    for owner, lower, upper, start, size in pieces:
        _add_interval(model, lower, upper)
        _add_interval(model, start, start + size, (owner, alignments[owner]))
    boxes = model.constraints.add().no_overlap_2d
    boxes.x_intervals.extend(range(0, 2 * len(pieces), 2))
    boxes.y_intervals.extend(range(1, 2 * len(pieces), 2))
    for buffer, extent in enumerate(layout.extent.tolist()):
        below_height = model.constraints.add().linear
        below_height.vars.extend([buffer, height])
        below_height.coeffs.extend([-alignments[buffer], 1])
        below_height.domain.extend([extent, most])
    model.objective.vars.append(height)
    model.objective.coeffs.append(1)
    model.solution_hint.vars.extend(range(height + 1))
    model.solution_hint.values.extend([*(hint // layout.alignment).tolist(), most])
    return model


def _add_interval(model: sat.CpModelProto, begin: int, end: int, term: tuple[int, int] | None = None) -> None:
    """The term, a variable and its coefficient, shifts both ends."""
    interval = model.constraints.add().interval
    interval.start.offset, interval.size.offset, interval.end.offset = begin, end - begin, end
    if term:
        for expression in (interval.start, interval.end):
            expression.vars.append(term[0])
            expression.coeffs.append(term[1])
