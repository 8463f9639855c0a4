"""Every loop that has fitted costs, on models that they were not fitted to."""

from functools import cache

import pytest

import planner
from benchmarks.layers import by_step
from benchmarks.price_cases import FAMILIES
from benchmarks.timing.tracing import profile_plan
from tests.support import assert_same, random_inputs, run_plan

UNSEEN_SEED = 25
MODELS = {name: FAMILIES[name].model(UNSEEN_SEED) for name in ("int8", "maps", "pairs", "reductions", "layers")}


@cache
def planned(family, board):
    return planner.plan(MODELS[family], cpu=board, arena="3m")


@pytest.mark.parametrize("board", ["cortex-m4", "cortex-m55"])
def test_each_estimate_is_near_the_modelled_cycles(board):
    for family, model in MODELS.items():
        plan = planned(family, board)
        lines = by_step(plan, profile_plan(plan, model))
        assert [line for line in lines if line.modelled > 2000 and not 0.7 < line.estimated / line.modelled < 1.4] == []
        assert plan.summary.cycles == pytest.approx(sum(line.modelled for line in lines), 0.1)


@pytest.mark.parametrize(
    ("board", "compiler", "optimize"),
    [("cortex-m4", "gcc", "-O0"), ("cortex-m55", "gcc", "-O0"), ("cortex-m55", "clang", "-O2")],
)
def test_other_builds_agree_and_keep_to_the_stack(board, compiler, optimize):
    for family in MODELS.keys() - {"int8"}:
        plan, inputs = planned(family, board), random_inputs(MODELS[family], 1)
        usual, other = run_plan(plan, inputs, board), run_plan(plan, inputs, board, compiler, optimize)
        assert_same(other.outputs, usual.outputs)
        assert max(usual.stack_bytes, other.stack_bytes) <= 1024
