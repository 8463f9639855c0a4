"""Inference under a timer interrupt that uses the same registers, and the same code."""

import pytest

import planner
from tests.support import check_plan
from tests.support.project import ROOT
from tests.targets.c.test_devices import mixed, mobile

HANDLER = (ROOT / "tests" / "support" / "device" / "interrupts.c").read_text()


def check_interrupted(model, board, arena=None, handler=HANDLER):
    plan = planner.plan(model, cpu=board, arena=arena)
    check_plan(plan, model, board=board, runs=2, extra_c=handler, wrapped=True)


@pytest.mark.parametrize("board", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize(("model", "arena"), [(mixed, None), (mobile, "64k")])
def test_interrupts_change_no_byte(board, model, arena):
    check_interrupted(model(), board, arena)


def test_helium_needs_the_floating_point_context_even_for_int8():
    forgetful = f"#define FORGETS_CONTEXT\n{HANDLER}"
    check_interrupted(mobile(), "cortex-m4", "64k", forgetful)
    with pytest.raises(AssertionError, match=r"not equal|faulted|outside"):
        check_interrupted(mobile(), "cortex-m55", "64k", forgetful)
