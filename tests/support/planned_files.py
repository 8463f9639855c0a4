"""What the tests of the tflite target share: planning a file, and asking the TFLite Micro wheel about it."""

import pytest

import planner
from passes.tflm.tiling import macs
from planner.frontends import load_bytes
from tests.support import Builder, JudgeError, assert_same, random_inputs, run_tflm


def planned(model, **options):
    """The plan and its file."""
    plan = planner.plan(model, **{"target": "tflite", "cpu": "host"} | options)
    return plan, plan.files("net")["net.tflite"]


def assert_runs(model, judge=run_tflm, **options):
    """The planned file gives the model's bytes in an arena of the stated size, which is not much too large."""
    plan, file = planned(model, **options)
    inputs = random_inputs(file)
    assert_same(run_tflm(file, inputs, plan.arena_bytes), judge(model, inputs), tolerance=0)
    too_small = int(plan.arena_bytes * 0.95) - 1024
    if too_small > 1024:
        with pytest.raises(JudgeError):
            run_tflm(file, inputs[:1], too_small)
    return plan, file


def macs_of(model):
    return macs(load_bytes(model).graph.nodes)


def inverted_residuals(side=64):
    b = Builder()
    x = b.conv(b.input((1, side, side, 3)), 8, 3, stride=2, activation="RELU6")
    for channels, stride in ((8, 1), (16, 2), (16, 1)):
        y = b.conv(b.depthwise(b.conv(x, 64, activation="RELU6"), stride=stride, activation="RELU6"), channels)
        x = b.add(x, y) if stride == 1 else y
    return b.build(x)
