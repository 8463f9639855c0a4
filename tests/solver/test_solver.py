"""The solver against brute force, and on problems that are cut from a full rectangle so that the optimum is known."""

import random
import subprocess
import sys
import tracemalloc
from itertools import product

import numpy as np
import pytest

from planner.ir.errors import VerificationError
from planner.solver import lower_bound, pack, solve, validate
from planner.solver.bounds import simple_bound
from planner.solver.cp_sat_model import minimise
from planner.solver.ejection import Ejection
from planner.solver.exact import Exact
from planner.solver.first_fit import first_fits
from planner.solver.geometry import FAR, geometry_of
from planner.solver.heuristics import Best
from planner.solver.neighbours import Neighbours
from planner.solver.problem import Buffer, Overlap, Part, Problem
from planner.solver.relaxation import relax
from planner.solver.skyline import Skyline
from tests.support.problems import box, jigsaw


def staircase(rows, row_bytes, deaths):
    return Buffer("input", tuple(Part(0, deaths(row), row * row_bytes, row_bytes) for row in range(rows)))


def clash(problem, first, first_offset, second, second_offset):
    """The rules of a problem, byte by byte."""
    distances = {(overlap.writer, overlap.reader): overlap.distance for overlap in problem.overlaps}
    for (i, a), (j, b) in product(enumerate(problem.buffers[first].parts), enumerate(problem.buffers[second].parts)):
        x, y = first_offset + a.start, second_offset + b.start
        together = set(range(a.lower, a.upper)) & set(range(b.lower, b.upper))
        if together and set(range(x, x + a.size)) & set(range(y, y + b.size)):
            writes = y - x >= distances.get(((first, i), (second, j)), np.inf)
            is_read = x - y >= distances.get(((second, j), (first, i)), np.inf)
            if not writes and not is_read:
                return True
    return False


def fits(problem, height, among, placed=()):
    if len(placed) == len(among):
        return True
    index = among[len(placed)]
    buffer = problem.buffers[index]
    return any(
        fits(problem, height, among, (*placed, offset))
        for offset in range(0, height - buffer.size + 1, buffer.alignment)
        if buffer.offset in (None, offset)
        if not any(clash(problem, index, offset, *other) for other in zip(among, placed, strict=False))
    )


def tiny_problem(seed):
    """It has every feature: several parts, no bytes, alignment, a fixed offset, overlaps and a common factor."""
    chance = random.Random(seed)
    scale = chance.choice([1, 1, 1, 2])
    buffers = []
    for index in range(chance.randint(1, 5 - scale // 2)):
        parts, start = [], 0
        for _ in range(chance.choice([1, 1, 2])):
            lower, size = chance.randrange(4), chance.choice([0, 1, 1, 2, 2, 3]) * scale
            parts.append(Part(lower, lower + chance.randint(1, 3), start, size))
            start += size + chance.choice([0, 0, scale])
        alignment = chance.choice([1, 1, 1, 2, 3, 4])
        fixed = alignment * chance.randrange(3) if index == 0 and chance.random() < 0.3 else None
        buffers.append(Buffer(str(index), tuple(parts), alignment, fixed))
    parts = [((i, j), part) for i, buffer in enumerate(buffers) for j, part in enumerate(buffer.parts)]
    overlaps = {
        born.lower: Overlap(writer, reader, chance.choice([0, 0, 1, 2]))
        for (writer, born), (reader, dying) in product(parts, parts)
        if writer[0] != reader[0] and born.lower + 1 == dying.upper and chance.random() < 0.6
    }
    return Problem(tuple(buffers), tuple(overlaps.values()))


def streamed_rows(rows, sizes=(96, 192, 64)):
    """An input that dies row by row, and a few layers that each keep three rows."""
    layers = len(sizes)
    buffers = [staircase(rows, 48, lambda row: (row + 1) * layers + 1)]
    for row, (layer, size) in product(range(rows), enumerate(sizes)):
        birth = 1 + row * layers + layer
        buffers += [box(birth, birth + 2 * layers + 2, size), box(birth, birth + 1, 20, alignment=4)]
    return Problem(tuple(buffers))


GAP = Problem((box(0, 1, 3, alignment=4), box(0, 1, 2, alignment=3), box(0, 2, 2, alignment=4), box(5, 6, 1)))
"""Seven bytes are live, and alignment makes them need eight."""


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_the_result_is_the_optimum_that_brute_force_finds(first_seed):
    for seed in range(first_seed, first_seed + 50):
        problem = tiny_problem(seed)
        placement = solve(problem, solver="cp-sat" if seed % 3 == 0 else "auto")
        validate(problem, placement.offsets, placement.height)
        assert (placement.status, placement.lower_bound) == ("optimal", placement.height), seed
        assert lower_bound(problem) <= placement.height
        if placement.height:
            refused = solve(problem, placement.height - 1)
            assert (refused.status, refused.height) == ("infeasible", placement.height), seed
            assert not fits(problem, placement.height - 1, refused.conflict), seed


def test_cp_sat_alone_reaches_the_optimum_from_a_bad_start():
    for seed in range(120):
        problem = tiny_problem(seed)
        geometry = geometry_of(problem)
        stacked = np.where(geometry.fixed < 0, 24 * (1 + np.arange(len(geometry.fixed))), geometry.fixed)
        stacked[(geometry.spans[1] == 0) & (geometry.fixed < 0)] = 0
        best = Best(geometry, stacked, simple_bound(geometry), lambda: None)
        if geometry.sections:
            Exact(Neighbours(geometry), best, 1).prove()
            validate(problem, (best.offsets * geometry.unit_bytes).tolist())
            assert best.height * geometry.unit_bytes == solve(problem).height, seed


def test_a_relaxation_never_passes_the_optimum():
    reached = cut = 0
    for seed in range(300):
        problem = tiny_problem(seed)
        geometry, placement = geometry_of(problem), solve(problem)
        offsets, optimum = np.array(placement.offsets) // geometry.unit_bytes, placement.height // geometry.unit_bytes
        for section, pieces in product(range(geometry.sections), (3, 20)):
            if relaxed := relax(geometry, offsets, section, pieces):
                anywhere = [(np.array([0]), np.array([FAR]))] * len(relaxed.offsets)
                answer = minimise(relaxed.geometry, anywhere, relaxed.offsets, 0, 1)
                assert relaxed.geometry.height(answer.offsets) == answer.bound, seed
                assert geometry.load[section] <= answer.bound + relaxed.base <= optimum, seed
                reached, cut = reached + (answer.bound + relaxed.base == optimum), cut + (relaxed.base > 0)
    assert min(reached, cut) > 100


def test_a_proof_sees_past_many_long_lived_rows():
    """Each writer has to trail the last by 3, so the three of them need 3 bytes more than are ever live."""
    chain = (box(0, 2, 10), box(1, 3, 10), box(2, 4, 10))
    rows = tuple(box(-row, 4 + row, 10) for row in range(100))
    problem = Problem(rows + chain, (Overlap((101, 0), (100, 0), 3), Overlap((102, 0), (101, 0), 3)))
    placement = solve(problem)
    assert (lower_bound(problem), placement.height, placement.status) == (1013, 1016, "optimal")
    refused = solve(problem, 1015)
    assert (refused.status, len(refused.conflict)) == ("infeasible", 103)


def test_ejection_gives_valid_placements_when_its_table_keeps_overflowing(monkeypatch):
    monkeypatch.setattr("planner.solver.ejection.MAX_REMEMBERED_PAIRS", 200)
    problem = jigsaw(0, 200)
    neighbours = Neighbours(geometry := geometry_of(problem))
    start = next(first_fits(neighbours, 0))
    target = geometry.height(start) * 9 // 10
    offsets = Ejection(neighbours, random.Random(0)).lower(start, target, 1_000_000)
    validate(problem, (offsets * geometry.unit_bytes).tolist(), target * geometry.unit_bytes)


@pytest.mark.parametrize("search", [lambda *given: Skyline(*given).build, lambda *given: Ejection(*given).lower])
def test_each_fast_search_keeps_every_rule_and_mostly_finds_the_optimum(search):
    outcomes = []
    for seed in range(150):
        problem = tiny_problem(seed)
        geometry = geometry_of(problem)
        if len(geometry.owners(geometry.size >= 0)) == len(problem.buffers):
            neighbours, height = Neighbours(geometry), solve(problem).height
            attempt = search(neighbours, random.Random(0))
            start = [next(first_fits(neighbours, 100))] if attempt.__name__ == "lower" else []
            offsets = attempt(*start, height // geometry.unit_bytes, 5000)
            outcomes.append(offsets is not None)
            if offsets is not None:
                validate(problem, (offsets * geometry.unit_bytes).tolist(), height)
    assert len(outcomes) > 80
    assert np.mean(outcomes) > 0.8


def test_the_validator_agrees_with_the_rules_when_one_buffer_moves_by_one_byte():
    verdicts = []
    for seed in range(150):
        problem = tiny_problem(seed)
        placement = pack(problem)
        for (index, buffer), shift in product(enumerate(problem.buffers), (-1, 1)):
            offsets = list(placement.offsets)
            moved = offsets[index] = offsets[index] + shift
            is_wrong = (
                moved not in range(0, placement.height - buffer.size + 1, buffer.alignment)
                or buffer.offset is not None
                or any(clash(problem, index, moved, *other) for other in enumerate(offsets) if other[0] != index)
            )
            verdicts.append(is_wrong)
            if is_wrong:
                with pytest.raises(VerificationError, match=repr(buffer.name)):
                    validate(problem, offsets, placement.height)
            else:
                validate(problem, offsets, placement.height)
    assert 0.5 < np.mean(verdicts) < 0.95


def test_a_writer_trails_its_reader_by_exactly_the_distance():
    problem = Problem((box(0, 2, 700), box(1, 3, 581)), (Overlap((1, 0), (0, 0), 10),))
    assert pack(problem).offsets == (10, 0)
    with pytest.raises(VerificationError, match="collides"):
        validate(problem, (9, 0))


@pytest.mark.parametrize("seed", range(4))
def test_a_full_rectangle_is_put_together_again(seed):
    problem = jigsaw(seed, 200)
    placement = solve(problem, 1024)
    validate(problem, placement.offsets, 1024)
    assert placement.status == "optimal"


def test_streamed_rows_come_near_the_bound_and_repeat_exactly():
    problem = streamed_rows(40)
    placement = solve(problem)
    validate(problem, placement.offsets, placement.height)
    assert placement.height <= 1.01 * lower_bound(problem)
    assert solve(problem) == placement


def test_cp_sat_can_make_every_placement_of_a_large_problem():
    problem = streamed_rows(20)
    placement = solve(problem, solver="cp-sat")
    validate(problem, placement.offsets, placement.height)
    assert (placement.solver, placement.height) == ("cp-sat", solve(problem).height)


def test_a_capacity_never_gives_a_higher_placement():
    problem = streamed_rows(20)
    assert solve(problem, 10 * lower_bound(problem)).height <= solve(problem).height


def test_live_bytes_over_the_capacity_name_the_fewest_buffers():
    problem = Problem((box(0, 2, 1), box(0, 2, 60), box(1, 3, 50), box(2, 4, 55)))
    for placement in (pack(problem, 100), solve(problem, 100)):
        assert (placement.status, placement.lower_bound, placement.conflict) == ("infeasible", 111, (1, 2))


def test_a_buffer_that_is_too_large_is_named_alone_though_the_proof_needs_more():
    refused = solve(Problem((*GAP.buffers, box(7, 8, 7))), 6)
    assert (refused.lower_bound, refused.conflict) == (8, (4,))


def test_only_a_proof_turns_undecided_into_infeasible():
    assert (lower_bound(GAP), pack(GAP).status, pack(GAP, 7).status) == (7, "feasible", "undecided")
    assert (solve(GAP).status, solve(GAP, 7).status, solve(GAP, 7).lower_bound) == ("optimal", "infeasible", 8)


def test_effort_buys_more_search():
    problem = jigsaw(0, 200)
    assert solve(problem, 1024, effort=0.0001).status == "undecided"
    assert solve(problem, 1024, effort=10).status == "optimal"


def test_ctrl_c_keeps_the_best_placement_so_far():
    problem, messages = jigsaw(1, 1000), []

    def interrupt(message):
        messages.append(message)
        if len(messages) == 4:
            raise KeyboardInterrupt

    placement = solve(problem, effort=1000, progress=interrupt, keeps_best=True)
    validate(problem, placement.offsets, placement.height)
    assert placement.interrupted
    assert f"{placement.height:,} bytes so far" in messages[-1]


def test_nothing_to_place_is_optimal():
    for buffers in ((), (box(0, 1, 0),)):
        placement = solve(Problem(buffers), 0, solver="cp-sat")
        assert (placement.height, placement.status) == (0, "optimal")


def test_huge_sizes_and_times_stay_exact():
    size, time = (1 << 40) - 1, (1 << 63) - 1
    problem = Problem((box(-time, time, size, alignment=1 << 40), box(0, 1, size - 1, alignment=3), box(0, 9, 1)))
    placement = solve(problem, solver="cp-sat")
    validate(problem, placement.offsets, placement.height)
    assert placement.height == 2 * size


def test_memory_does_not_grow_with_the_number_of_pairs():
    count = 3000
    problem = Problem(tuple(box(index, index + count, 1 + index % 7) for index in range(count)))
    tracemalloc.start()
    placement = pack(problem)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert placement.status == "optimal"
    assert peak_bytes < 6 * count**2


def test_a_loop_is_compiled_even_where_it_cannot_be_cached():
    from planner.solver.ejection_loop import _compiled

    has_no_folder = _compiled(eval("lambda number: number + 1"))
    assert (has_no_folder(2), len(has_no_folder.signatures)) == (3, 1)


def test_heavy_libraries_are_imported_only_when_needed():
    script = """
import sys
from planner.solver import solve
from planner.solver.problem import Buffer, Part, Problem
problem = Problem((Buffer("a", (Part(0, 1, 0, 1),)),))
solve(problem)
assert "ortools" not in sys.modules
solve(problem, solver="cp-sat")
assert "ortools" in sys.modules and not {"pandas", "numba"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
