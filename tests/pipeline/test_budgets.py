"""A budget buys speed, and nothing else."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import planner
from planner.pipeline.native import compile_models
from tests.support import Builder
from tests.support.random_graphs import random_graph


def pooled_cnn():
    """Wide rows before each pooling, for which slices and strips compete."""
    b = Builder()
    x = b.input((1, 24, 24, 1))
    for channels in (24, 32):
        x = b.pool(b.conv(x, channels, 3, padding="VALID", activation="RELU", zero_point=-128))
    return b.build(b.dense(x, 4))


def replanner(model, cpu):
    """Plans at any budget, without searching again for what all budgets share."""
    first = planner.plan(model, cpu=cpu, effort=0.05)

    def replan(budget_bytes):
        options = replace(first.summary.options, budget_bytes=int(budget_bytes))
        return compile_models(first.models, options, lambda _: None, first._searches).summary

    return first.summary, replan


@pytest.mark.parametrize(
    ("model", "cpu"),
    [(pooled_cnn(), "cortex-m4"), *zip(map(random_graph, range(4)), ["generic", "cortex-m55"] * 2, strict=True)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_larger_budget_is_never_slower_and_spends_only_on_speed(model, cpu):
    smallest, replan = replanner(model, cpu)
    budgets = {*np.geomspace(0.8, 8, 20) * smallest.arena_bytes // 1, smallest.arena_bytes}
    steps = {replan(budget).arena_bytes for budget in budgets}
    plans = [replan(budget) for budget in sorted(budgets | steps | {step - 1 for step in steps})]
    fitting = [plan for plan in plans if plan.fits]
    assert plans[-len(fitting) :] == fitting
    for tighter, looser in pairwise(fitting):
        assert looser.cycles <= tighter.cycles
        assert looser.cycles < tighter.cycles or looser.arena_bytes == tighter.arena_bytes


def test_memory_that_buys_under_one_percent_stays_free():
    b = Builder()
    x = b.input((1, 32, 32, 16))
    for channels in (96, 96, 16):
        x = b.conv(x, channels)
    plan = planner.plan(b.build(), cpu="cortex-m4", arena="1m")
    assert plan.arena_bytes < 32 * 32 * 96 / 2  # no wide tensor is whole
    assert plan.summary.cycles <= 1.01 * plan._searches[0].plain.flow.least_cycles


def test_a_fresh_search_gives_what_a_shared_one_does():
    smallest, replan = replanner(pooled_cnn(), "cortex-m4")
    replan(1 << 20)
    budget = 3 * smallest.arena_bytes
    fresh, shared = planner.plan(pooled_cnn(), cpu="cortex-m4", effort=0.05, arena=budget).summary, replan(budget)
    assert (fresh.arena_bytes, fresh.cycles) == (shared.arena_bytes, shared.cycles)
    assert fresh.cycles < smallest.cycles
