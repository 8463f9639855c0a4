"""Pruning on graphs whose dead channels are planted here."""

import numpy as np
import pytest

import planner
from passes.graph.channel_ranges import ChannelRanges
from passes.graph.prune_channels import prune_channels
from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches, random_inputs
from tests.support.judges import run_tflm


def channels(model):
    return [node.output.shape[-1] for node in prune_channels(simplify(load_bytes(model).graph)).nodes]


def weights(b, shape, dead_outputs=(), unread=()):
    values = b.rng.integers(1, 128, shape) * b.rng.choice([-1, 1], shape)
    values[list(dead_outputs)] = 0
    values[..., list(unread)] = 0
    return values


def with_constant_channels(b, x, **layer):
    return b.conv(x, 12, weights=weights(b, (12, 1, 1, x.shape[3]), dead_outputs=range(8)), **layer)


def test_unread_channels_go_from_the_whole_strand():
    b = Builder()
    x = b.pool(b.depthwise(b.conv(b.input((1, 6, 6, 3)), 16, 3)))
    model = b.build(b.conv(x, 5, 3, weights=weights(b, (5, 3, 3, 16), unread=range(1, 11))))
    assert channels(model) == [8, 8, 8, 5]
    (note,) = assert_matches(model).summary.notes
    assert note.startswith("16 of 37 channels are constant or unread")


def test_constant_channels_fold_into_the_next_bias():
    b = Builder()
    model = b.build(b.conv(with_constant_channels(b, b.input((1, 5, 5, 3))), 6, 3, padding="VALID"))
    assert channels(model) == [4, 6]
    assert_matches(model)


def test_a_constant_channel_stays_where_padding_makes_it_vary():
    b = Builder()
    model = b.build(b.conv(with_constant_channels(b, b.input((1, 5, 5, 3)), bias=np.full(12, 3000)), 6, 3))
    assert channels(model) == [12, 6]


def test_a_channel_that_equals_the_padding_goes():
    b = Builder()
    x = with_constant_channels(b, b.input((1, 5, 5, 3)), bias=np.full(12, -3000), activation="RELU")
    model = b.build(b.conv(b.depthwise(x, bias=np.zeros(12)), 6, 3))
    assert channels(model) == [4, 4, 6]
    assert_matches(model)


def test_a_port_keeps_its_channels():
    b = Builder()
    x = with_constant_channels(b, b.input((1, 5, 5, 3)))
    assert channels(b.build(x, b.conv(x, 6))) == [12, 6]


def test_a_flattened_strand_is_pruned_in_every_pixel():
    b = Builder()
    model = b.build(b.dense(b.reshape(with_constant_channels(b, b.input((1, 3, 3, 3))), (1, 108)), 5))
    assert channels(model) == [4, 36, 5]
    assert_matches(model)


def test_a_sum_that_wraps_proves_nothing():
    b = Builder()
    x = b.conv(b.input((1, 4, 4, 4)), 8, bias=np.full(8, 2**31 - 100))
    assert channels(b.build(b.conv(x, 4))) == [8, 4]


def test_the_check_compares_the_channels_that_stay():
    b = Builder()
    model = b.build(b.conv(with_constant_channels(b, b.input((1, 5, 5, 3))), 6))
    assert planner.plan(model).check()[0].tensors == 2


def planted(seed):
    """A random graph in which many channels are dead, saturated or unread. It gives the model and its inner tensors."""
    b = Builder(seed)
    rng, x, inner = b.rng, b.input((1, 7, 6, 3)), []

    def some(count):
        return np.flatnonzero(rng.random(count) < rng.choice([0, 0.4, 0.8]))

    def conv(x, count, size=None):
        size = size or int(rng.choice([1, 1, 2, 3]))
        bias = rng.integers(-3000, 3000, count)
        bias[some(count)] = rng.choice([-(2**22), 2**22])
        values = weights(b, (count, size, size, x.shape[3]), some(count), some(x.shape[3]))
        activation, dilation = rng.choice(["NONE", "RELU", "RELU6"]), int(rng.integers(1, 3))
        return b.conv(x, count, size, dilation=dilation, weights=values, bias=bias, activation=str(activation))

    x = conv(x, 12)
    for _ in range(6):
        _, height, width, count = x.shape
        steps = [
            lambda x: conv(x, int(rng.integers(5, 20))),
            lambda x: conv(x, int(rng.integers(5, 20)), 1),
            lambda x: b.depthwise(x, stride=int(rng.integers(1, 3)), activation="RELU"),
            lambda x: b.pool(x, str(rng.choice(["MAX", "AVERAGE"])), 2, 1, "SAME"),
            lambda x, count=count: b.add(x, conv(conv(x, 9), count), op=str(rng.choice(["ADD", "SUB", "MUL"]))),
            lambda x, count=count: b.add(x, b.constant(rng.integers(-99, 99, count), "int8", scale=0.02)),
            lambda x: b.op("HARD_SWISH", [x]),
            lambda x, shape=(1, height + 1, width + 1, count): b.op(
                "PAD", [x, [[0, 0], [1, 0], [0, 1], [0, 0]]], shape
            ),
            lambda x, count=count: b.add(x, b.op("MEAN", [x, [1, 2]], (1, 1, 1, count), keep_dims=True), op="MUL"),
        ]
        x = steps[rng.integers(len(steps))](x)
        inner.append(x)
    last = b.dense(b.reshape(x, (1, int(np.prod(x.shape)))), 9) if seed % 2 else conv(x, 7, 1)
    return b, last, inner


@pytest.mark.parametrize("seed", range(12))
def test_planted_graphs_keep_every_byte(seed):
    b, last, _ = planted(seed)
    model = b.build(last)
    assert planner.plan(model).check()[0].reference == "TFLite Micro"


def test_most_planted_graphs_are_pruned():
    models = [b.build(last) for b, last, _ in map(planted, range(12))]
    assert sum(bool(prune_channels(simplify(load_bytes(model).graph)).notes) for model in models) >= 9


@pytest.mark.parametrize("seed", range(20))
def test_no_value_leaves_its_proved_range(seed):
    b, _, inner = planted(seed)
    model = b.build(*inner)
    graph = simplify(load_bytes(model).graph)
    ranges, inputs = ChannelRanges(graph), random_inputs(model, 3)
    inputs += [[np.where(values > 0, 127, -128).astype(np.int8) for values in run] for run in inputs]
    for outputs in run_tflm(model, inputs):
        for tensor, values in zip(graph.outputs, outputs, strict=True):
            low, high = ranges[tensor]
            assert (low <= values).all()
            assert (values <= high).all()
