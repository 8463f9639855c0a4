"""Random networks through the whole compiler, at random budgets, against TFLite Micro."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import planner
from planner.frontends import load_bytes
from tests.support import BOARDS, assert_same, check_plan, random_inputs, run_plan, run_tflm
from tests.support.mixed_graphs import hourglass, mixed_graph
from tests.support.planned_files import planned
from tests.support.random_graphs import random_graph

SEEDS = st.integers(0, 2**31)


def quick(examples):
    return settings(max_examples=examples, deadline=None, derandomize=True, phases=[Phase.generate])


def check_at_a_budget(model, spare, board, **options):
    options["cpu"] = BOARDS[board].cpu
    smallest = planner.plan(model, **options)
    budget = round(smallest.arena_bytes * (1 + spare))
    plan = planner.plan(model, arena=budget, **options) if spare else smallest
    assert plan.arena_bytes <= budget
    assert plan.summary.cycles <= smallest.summary.cycles
    assert plan.summary.min_arena_bytes <= smallest.arena_bytes
    check_plan(plan, model, board=board, runs=2)


@quick(30)
@given(SEEDS, st.integers(1, 9), st.sampled_from([0, 0, 0.1, 0.5, 4]), st.booleans())
def test_on_the_host(seed, layers, spare, keep_inputs):
    check_at_a_budget(random_graph(seed, layers), spare, "host", keep_inputs=keep_inputs)


@quick(8)
@given(SEEDS, st.sampled_from([0, 0.3]), st.sampled_from(["cortex-m4", "cortex-m55"]))
def test_with_vector_kernels(seed, spare, board):
    check_at_a_budget(random_graph(seed, 8), spare, board)


@quick(6)
@given(SEEDS, st.sampled_from([0, 0.5]))
def test_fed_by_rows(seed, spare):
    models = (random_graph(seed + i) for i in range(100))
    model = next(model for model in models if load_bytes(model).graph.inputs[0].shape[0] == 1)
    check_at_a_budget(model, spare, "host", feed_rows=True)


@quick(6)
@given(SEEDS)
def test_a_larger_budget_never_fails_where_a_smaller_one_fits(seed):
    model = random_graph(seed)
    least = planner.plan(model, arena=0).summary.min_arena_bytes
    assert all(planner.plan(model, arena=budget).fits for budget in (least, least + 1, least * 9 // 8, least * 2))


def check_mixed(make, seed, steps, board="host", **options):
    model = make(seed, steps)
    shapes = [tensor.shape for tensor in load_bytes(model).graph.inputs]
    options["feed_rows"] = seed % 3 == 1 and len(shapes[0]) > 1 and shapes[0][0] == 1
    options |= {"cpu": BOARDS[board].cpu, "keep_inputs": seed % 3 == 2}
    plan = planner.plan(model, **options)
    if not plan.fits:
        plan = planner.plan(model, **options | {"arena": plan.summary.min_arena_bytes})
    inputs = random_inputs(model, 4)
    assert_same(run_plan(plan, inputs, board).outputs, run_tflm(make(seed, steps, has_tile=False), inputs))
    return plan


@pytest.mark.parametrize("seed", range(28))
def test_mixed_operators(seed):
    check_mixed(mixed_graph, seed, 4 + seed % 7, arena=(None, None, 0, "1m")[seed % 4])


@pytest.mark.parametrize("seed", range(30, 34))
def test_mixed_operators_with_vector_kernels(seed):
    check_mixed(mixed_graph, seed, 8, ("cortex-m4", "cortex-m55")[seed % 2])


@pytest.mark.parametrize("seed", [54, 66, 81])
def test_mixed_operators_that_are_computed_twice(seed):
    assert check_mixed(hourglass, seed, 2, arena=0, effort=0.1).summary.extra_work > 0


@pytest.mark.parametrize(
    ("make", "seed"), [(make, seed) for make in (mixed_graph, hourglass) for seed in range(40, 52)]
)
def test_mixed_operators_in_a_planned_file(make, seed):
    model = make(seed, 2 + seed % 7, has_tile=False)
    plan, file = planned(model, keep_inputs=seed % 3 == 2)
    inputs = random_inputs(model, 4)
    assert_same(run_tflm(file, inputs, plan.arena_bytes), run_tflm(model, inputs), tolerance=0)


def test_no_budget_below_the_reported_least_fits_by_luck():
    model = hourglass(63, 2)
    least = planner.plan(model, arena=0, effort=0.1).summary.min_arena_bytes
    assert [planner.plan(model, arena=budget, effort=0.1).fits for budget in (least - 1, least)] == [False, True]
