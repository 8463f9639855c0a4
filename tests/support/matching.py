"""From a model to a verdict: plan it, run the emitted C, and compare every output of every run with a judge's."""

import numpy as np

import planner
from tests.support.boards import Run, run_plan
from tests.support.judges import JUDGES, random_inputs
from tests.support.toolchain import BOARDS

_RUN_OPTIONS = ("compiler", "optimize", "extra_c", "profile", "link_flags")


def assert_same(actual, expected, tolerance=None):
    """Both are [run][slot]. `tolerance` is in steps for integers (0), and of the largest value for floats (1e-5)."""
    for run, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        for slot, (got, want) in enumerate(zip(ours, map(np.asarray, theirs), strict=True)):
            where = f"run {run}, output {slot} of shape {want.shape}"
            assert (got.dtype, got.size) == (want.dtype, want.size), where
            got = got.reshape(want.shape)
            if want.dtype.kind in "fc":
                largest = np.abs(want[np.isfinite(want)]).max(initial=0)
                allowed = (1e-5 if tolerance is None else tolerance) * largest
                np.testing.assert_allclose(got, want, rtol=0, atol=allowed, err_msg=where)
            elif tolerance:
                np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=0, atol=tolerance, err_msg=where)
            else:
                np.testing.assert_array_equal(got, want, err_msg=where)


def check_plan(plan, model, judge="tflm", board="host", runs=3, inputs=None, tolerance=None, **run_options) -> Run:
    """Runs a plan of the model on a board and compares. `judge` may also be a function of one run's inputs."""
    inputs = random_inputs(model, runs) if inputs is None else inputs
    expected = [judge(*values) for values in inputs] if callable(judge) else JUDGES[judge](model, inputs)
    run = run_plan(plan, inputs, board, **run_options)
    assert_same(run.outputs, expected, tolerance)
    return run


def assert_matches(model: bytes, judge="tflm", board="host", runs=3, inputs=None, tolerance=None, **options):
    """Plans the model for the board's processor, checks it there and returns the plan.

    Options that `run_plan` does not take go to `planner.plan`.
    """
    run_options = {name: options.pop(name) for name in _RUN_OPTIONS if name in options}
    plan = planner.plan(model, **{"cpu": BOARDS[board].cpu} | options)
    check_plan(plan, model, judge, board, runs, inputs, tolerance, **run_options)
    return plan
