"""The placement problem as a CP-SAT model, solved on one thread under a deterministic limit.

Each pair of buffers has a Boolean for which is on top, so that conflicts are learnt as orders and not as addresses.
Each section also has a no-overlap constraint, which adds up sizes.

It is built with OR-Tools' low-level module, because `cp_model` imports pandas, which takes longer than most plans.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model_helper as sat

from planner.solver.geometry import FAR, Geometry, Ints
from planner.solver.neighbours import Neighbours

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


def minimise(geometry: Geometry, ranges: Sequence[tuple[Ints, Ints]], hint: Ints, least: int, effort: float) -> Answer:
    """Each buffer takes an offset in its closed ranges. The hint is a valid placement, and none higher is wanted."""
    parameters, solver = sat.SatParameters(), sat.SolveWrapper()
    parameters.parse_text_format(SETTINGS)
    parameters.max_number_of_conflicts = min(round(CONFLICTS * effort), 1 << 62)
    parameters.max_deterministic_time = DETERMINISTIC_SECONDS * effort
    solver.set_parameters(parameters)
    # The main thread only waits, so it hears Ctrl-C at once.
    with ThreadPoolExecutor(1) as pool:
        try:
            response = pool.submit(solver.solve, _model(geometry, ranges, hint, least)).result()
        finally:
            solver.stop_search()
    if response.status not in (sat.CpSolverStatus.OPTIMAL, sat.CpSolverStatus.FEASIBLE):
        return Answer(None, least)
    offsets = np.array(list(response.solution)[: len(hint)], np.int64) * geometry.alignment
    return Answer(offsets, max(least, response.inner_objective_lower_bound))


def _model(geometry: Geometry, ranges: Sequence[tuple[Ints, Ints]], hint: Ints, least: int) -> sat.CpModelProto:
    """Variable b is buffer b's offset in steps of its alignment, and the next is the height."""
    model, height, most = sat.CpModelProto(), len(hint), max(geometry.height(hint), least)
    alignments = geometry.alignment.tolist()
    for (firsts, lasts), alignment, extent in zip(ranges, alignments, geometry.extent.tolist(), strict=True):
        ends = np.column_stack([firsts, np.minimum(lasts, most - extent)])[firsts <= most - extent] // alignment
        is_gap = np.ones_like(ends, np.bool_)
        is_gap[1:, 0] = is_gap[:-1, 1] = ends[1:, 0] > ends[:-1, 1] + 1
        model.variables.add().domain.extend(ends[is_gap].tolist())
    model.variables.add().domain.extend([least, most])
    model.solution_hint.vars.extend(range(height + 1))
    model.solution_hint.values.extend([*(hint // geometry.alignment).tolist(), most])
    _add_sections(model, geometry)
    _add_orders(model, geometry, hint)
    for buffer, extent in enumerate(geometry.extent.tolist()):
        _add_linear(model, {buffer: -alignments[buffer], height: 1}, extent, most)
    model.objective.vars.append(height)
    model.objective.coeffs.append(1)
    return model


def _add_sections(model: sat.CpModelProto, geometry: Geometry) -> None:
    """Constraint p is the interval of piece p."""
    for owner, start, size in np.column_stack([geometry.owner, geometry.start, geometry.size]).tolist():
        interval = model.constraints.add().interval
        interval.start.offset, interval.size.offset, interval.end.offset = start, size, start + size
        for expression in (interval.start, interval.end):
            expression.vars.append(owner)
            expression.coeffs.append(int(geometry.alignment[owner]))
    for section in range(geometry.sections):
        live = np.flatnonzero(geometry.during(section, section + 1) & (geometry.size > 0))
        model.constraints.add().no_overlap.intervals.extend(live.tolist())


def _add_orders(model: sat.CpModelProto, geometry: Geometry, hint: Ints) -> None:
    neighbours, alignments = Neighbours(geometry), geometry.alignment.tolist()
    for buffer in range(len(hint)):
        for other, below, above in np.column_stack(neighbours.exclusions(buffer)).tolist():
            if other < buffer:
                is_above, difference = len(model.variables), {buffer: alignments[buffer], other: -alignments[other]}
                model.variables.add().domain.extend([0, 1])
                model.solution_hint.vars.append(is_above)
                model.solution_hint.values.append(int(hint[buffer] - hint[other] >= above))
                _add_linear(model, difference, above, FAR, only_if=[is_above])
                _add_linear(model, difference, -FAR, below, only_if=[~is_above])


def _add_linear(
    model: sat.CpModelProto, terms: dict[int, int], least: int, most: int, only_if: Sequence[int] = ()
) -> None:
    constraint = model.constraints.add()
    constraint.enforcement_literal.extend(only_if)
    constraint.linear.vars.extend(list(terms))
    constraint.linear.coeffs.extend(list(terms.values()))
    constraint.linear.domain.extend([least, most])
