"""A convolution and the strided layer after it, a slice of channels at a time."""

import pytest

import planner
from passes.graph.simplify import simplify
from passes.memory.channel_slices import slice_channels
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches

SHRINKERS = {
    "depthwise": lambda b, x: b.depthwise(x, 3, 2),
    "one scale": lambda b, x: b.depthwise(x, 4, 3, padding="VALID", per_channel=False),
    "max": lambda b, x: b.pool(x, "MAX", 2),
    "average": lambda b, x: b.pool(x, "AVERAGE", 3, 2, "SAME"),
    "activation first": lambda b, x: b.pool(b.op("RELU", [x], b.like(x, x.shape)), "MAX", 2),
}


def model(shrink, dtype="int8", channels=34, widen=Builder.conv):
    b = Builder(3)
    return b.build(b.conv(shrink(b, widen(b, b.input((1, 12, 21, 1), dtype), channels)), 2))


def sliced(data):
    graph = simplify(load_bytes(data).graph)
    return slice_channels(graph, graph.tensors)


def is_sliced(plan):
    return any(step.task.node.op == "CONCATENATION" for step in plan.executables[0].program.steps)


@pytest.mark.parametrize("name", SHRINKERS)
@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_slices_give_the_same_bytes(name, board):
    plan = assert_matches(model(SHRINKERS[name]), board=board)
    assert is_sliced(plan)
    assert plan.summary.extra_work == 0


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_other_types_are_sliced(dtype):
    assert is_sliced(assert_matches(model(SHRINKERS["depthwise"], dtype)))


def test_a_depthwise_layer_on_one_channel_is_a_convolution():
    data = model(SHRINKERS["max"], widen=lambda b, x, channels: b.depthwise(x, multiplier=channels))
    assert is_sliced(assert_matches(data))


def test_a_pool_no_longer_waits_for_two_wide_rows():
    assert planner.plan(model(SHRINKERS["max"], channels=64), feed_rows=True).arena_bytes < 1.2 * 21 * 64


def test_a_roomy_budget_takes_the_layers_whole():
    assert not is_sliced(planner.plan(model(SHRINKERS["max"]), arena="1m"))


@pytest.mark.parametrize(
    "shrink",
    [
        lambda b, x: b.pool(b.op("SOFTMAX", [x], b.like(x, x.shape, scale=1 / 256, zero_point=-128), beta=1.0)),
        lambda b, x: b.conv(x, 34, 2, 2),
        lambda b, x: b.depthwise(x, 3, 2, multiplier=2),
        lambda b, x: b.add(b.pool(x), b.pool(x, "AVERAGE")),
    ],
)
def test_layers_that_mix_or_share_channels_stay_whole(shrink):
    assert sliced(model(SHRINKERS["max"])) is not None
    assert sliced(model(shrink)) is None


@pytest.mark.parametrize("squeeze", ["MEAN", "AVERAGE_POOL_2D"])
def test_a_tensor_that_is_squeezed_and_excited_is_made_in_halves(squeeze):
    b = Builder()
    x = b.input((1, 8, 16, 8))
    held = b.op("HARD_SWISH", [b.depthwise(b.conv(x, 32))])
    mean = b.op("MEAN", [held, [2, 1]], (1, 32)) if squeeze == "MEAN" else b.pool(held, "AVERAGE", (8, 16))
    scaled = b.add(held, b.reshape(b.dense(mean, 32), (1, 1, 1, 32)), op="MUL")
    plan = assert_matches(b.build(b.add(x, b.conv(scaled, 8))), runs=2)
    assert [step.op for step in plan.summary.steps].count(squeeze) == 2
