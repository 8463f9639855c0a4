"""Every loop that has fitted costs, on models that they were not fitted to."""

from functools import cache

import pytest

import planner
from benchmarks.layers import profile
from benchmarks.prices import SEEDS
from tests.support import assert_same, random_inputs, run_plan
from tests.support.element_cases import element_models

MODELS = list(element_models(max(SEEDS) + 1))


@cache
def planned(model, board):
    return planner.plan(model, cpu=board, arena="3m")


@pytest.mark.parametrize("board", ["cortex-m4", "cortex-m55"])
def test_each_estimate_is_near_the_count(board):
    for model in MODELS:
        lines = profile(planned(model, board), model, board)
        assert [line for line in lines if not 0.75 < line.estimated / line.counted < 1.3] == []


@pytest.mark.parametrize(
    ("board", "compiler", "optimize"),
    [("cortex-m4", "gcc", "-O0"), ("cortex-m55", "gcc", "-O0"), ("cortex-m55", "clang", "-O2")],
)
def test_other_builds_agree_and_keep_to_the_stack(board, compiler, optimize):
    for model in MODELS:
        plan, inputs = planned(model, board), random_inputs(model, 1)
        usual, other = run_plan(plan, inputs, board), run_plan(plan, inputs, board, compiler, optimize)
        assert_same(other.outputs, usual.outputs)
        assert max(usual.stack_bytes, other.stack_bytes) <= 1024
