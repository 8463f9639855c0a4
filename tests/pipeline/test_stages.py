"""Budgets below the smallest plan that computes nothing twice."""

import pytest

import planner
from tests.support import Builder, assert_matches, check_plan
from tests.support.random_graphs import random_graph


def squeeze_and_excite():
    b = Builder(1)
    x = b.input((1, 24, 12, 4))
    wide = b.depthwise(b.conv(x, 32))
    mean = b.op("MEAN", [wide, [1, 2]], (1, 1, 1, 32), keep_dims=True)
    return b.build(b.add(x, b.conv(b.add(wide, b.conv(mean, 32), op="MUL"), 4)))


def wide_rows():
    b = Builder(2)
    x = b.conv(b.conv(b.input((1, 8, 64, 1)), 32, 3), 32, 3)
    return b.build(b.conv(x, 1, 3))


@pytest.mark.parametrize("build", [squeeze_and_excite, wide_rows])
def test_time_buys_half_the_memory(build):
    plain = planner.plan(build())
    rescued = assert_matches(build(), arena=plain.arena_bytes // 2)
    assert plain.summary.extra_work == 0 < rescued.summary.extra_work
    assert rescued.arena_bytes <= plain.arena_bytes // 2
    assert "a lower budget may fit" in rescued.to_text()


def test_a_budget_that_fits_anyway_computes_nothing_twice():
    model = squeeze_and_excite()
    assert planner.plan(model, arena=planner.plan(model).arena_bytes).summary.extra_work == 0


@pytest.mark.parametrize("options", [{}, {"feed_rows": True}, {"keep_inputs": True}])
def test_the_smallest_arena_of_a_failure_fits_and_is_right(options):
    model = squeeze_and_excite()
    failed = planner.plan(model, arena=0, **options)
    assert not failed.fits
    assert failed.summary.min_arena_bytes < planner.plan(model, **options).arena_bytes
    assert_matches(model, arena=failed.summary.min_arena_bytes, **options)


def test_random_graphs_stay_right_at_their_least():
    rewritten = 0
    for seed in range(12):
        model = random_graph(seed, 8)
        least = planner.plan(model, arena=0).summary.min_arena_bytes
        if least < planner.plan(model).arena_bytes:
            check_plan(planner.plan(model, arena=least), model, runs=1)
            rewritten += 1
    assert rewritten >= 2
