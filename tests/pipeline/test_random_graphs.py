"""Random networks through the whole compiler, at random budgets, against TFLite Micro."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import planner
from planner.frontends import load_bytes
from tests.support import BOARDS, check_plan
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
    assert plan.summary.instructions <= smallest.summary.instructions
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
    least = planner.plan(model, arena=1).summary.min_arena_bytes
    assert all(planner.plan(model, arena=budget).fits for budget in (least, least + 1, least * 9 // 8, least * 2))
