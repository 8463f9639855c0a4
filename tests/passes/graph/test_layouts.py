"""Transposes cancel through whatever lies between them, and the bytes stay the same."""

import numpy as np
import pytest

import planner
from passes.graph.layouts import choose_layouts
from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches, assert_same, moves, random_inputs, run_tflm
from tests.support.random_graphs import random_graph
from tests.support.transposed import TransposingBuilder, channels_first, channels_last, torch_conv


def laid_out(model):
    return choose_layouts(simplify(load_bytes(model).graph))


def transposes(model):
    return [node for node in laid_out(model).nodes if node.op == "TRANSPOSE"]


def assert_planned_file_matches(model):
    plan = planner.plan(model, target="tflite", cpu="host")
    inputs = random_inputs(model, 2)
    assert_same(run_tflm(plan.files("net")["net.tflite"], inputs), run_tflm(model, inputs))
    return plan


def shuffle(b, x, groups=2):
    n, c, h, w = x.shape
    return b.reshape(moves.transpose(b, b.reshape(x, (n, groups, c // groups, h, w)), (0, 2, 1, 3, 4)), x.shape)


def test_before_and_after():
    b = Builder()
    x = torch_conv(b, moves.pad(b, b.input((1, 3, 6, 8)), [(0, 0), (0, 0), (1, 1), (2, 2)]), 4)
    y = b.add(x, torch_conv(b, b.op("RELU", [x]), 4))
    assert str(laid_out(b.build(b.op("MEAN", [y, [2, 3]], (1, 4))))).split("\n") == [
        "input %0: int8[1,3,6,8]",
        "%1: int8[1,6,8,3] = TRANSPOSE(%0, const[4])",
        "%2: int8[1,8,12,3] = PAD(%1, const[4,2])",
        "%3: int8[1,8,12,4] = CONV_2D(%2, const[4,1,1,3], const[4])",
        "%4: int8[1,8,12,4] = RELU(%3)",
        "%5: int8[1,8,12,4] = CONV_2D(%4, const[4,1,1,4], const[4])",
        "%6: int8[1,8,12,4] = ADD(%3, %5)",
        "%7: int8[1,4] = MEAN(%6, const[2])",
        "output %7",
    ]


def test_a_graph_with_nothing_to_gain_is_left_alone():
    b = Builder()
    graph = simplify(load_bytes(b.build(b.conv(channels_last(b, b.input((1, 3, 4, 5))), 2))).graph)
    assert choose_layouts(graph) is graph


def constant_like(b, x, shape):
    values = b.rng.integers(-100, 100, shape)
    return b.constant(values if x.scale else values / 50, x.dtype, scale=x.scale, zero_point=x.zero_point)


ON_PLANES = {
    "scale by channel": lambda b, x: b.add(x, constant_like(b, x, (4, 1, 1)), op="MUL"),
    "add a picture": lambda b, x: b.add(constant_like(b, x, (5, 6)), x),
    "excite": lambda b, x: b.add(x, b.op("MEAN", [x, [-1, 2]], (1, 4, 1, 1), keep_dims=True), op="MUL"),
    "add_n": lambda b, x: b.op("ADD_N", [x, b.op("RELU", [x])]),
    "pad": lambda b, x: moves.pad(b, x, [(0, 0), (1, 0), (0, 2), (3, 1)], value=3),
    "mirror": lambda b, x: moves.pad(b, x, [(0, 0), (0, 0), (1, 2), (3, 0)], mode="REFLECT"),
    "join": lambda b, x: moves.concatenate(b, [x, constant_like(b, x, (1, 2, 5, 6)), x], -3),
    "split": lambda b, x: moves.concatenate(b, moves.split(b, x, 1, 2)[::-1], 2),
    "split_v": lambda b, x: moves.concatenate(b, moves.split(b, x, -1, [2, 4])[::-1], 3),
    "unpack": lambda b, x: moves.pack(b, moves.unpack(b, x, 2)[::-1], 2),
    "slice": lambda b, x: moves.box(b, x, (0, 1, 2, 0), (1, 2, -1, 5)),
    "stride": lambda b, x: moves.strided(b, x, np.s_[:, 1:, ::-2, :5]),
    "shrink": lambda b, x: moves.pack(b, [moves.strided(b, x, np.s_[:, :3, i, :]) for i in (1, 4)], 2),
    "broadcast": lambda b, x: b.op("BROADCAST_TO", [x, [2, 4, 5, 6]], (2, 4, 5, 6)),
    "reverse": lambda b, x: b.op("REVERSE_V2", [x, [1]]),
    "gather": lambda b, x: b.op("GATHER", [x, [3, 0, 1]], (1, 3, 5, 6), axis=1),
    "cumsum": lambda b, x: b.op("CUMSUM", [x, 3]),
    "max": lambda b, x: b.op("REDUCE_MAX", [x, [2]], (1, 4, 1, 6), keep_dims=True),
    "update": lambda b, x: b.op("DYNAMIC_UPDATE_SLICE", [x, constant_like(b, x, (1, 2, 3, 4)), [0, 1, 2, 0]]),
    "flat": lambda b, x: b.reshape(b.op("RELU", [b.reshape(x, (1, 120))]), x.shape),
}


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_transposes_cancel_through_each_operator(dtype):
    b = Builder()
    for rule in ON_PLANES.values():
        channels_last(b, rule(b, channels_first(b, b.input((1, 5, 6, 4), dtype))))
    model = b.build()
    assert transposes(model) == []
    assert_matches(model, runs=2)
    assert "TRANSPOSE" not in [step.op for step in assert_planned_file_matches(model).summary.steps]


def test_transposes_cancel_through_what_only_litert_runs():
    b = Builder()
    x = channels_first(b, b.input((1, 5, 1, 4)))
    channels_last(b, moves.tile(b, x, (1, 2, 1, 3)))
    channels_last(b, moves.strided(b, x, (slice(None), slice(1, 3))))
    assert transposes(b.build()) == []
    assert_matches(b.build(), "litert", runs=1)


def test_softmax_keeps_its_axis():
    b = Builder()
    for order in ((0, 2, 1, 3), (0, 1, 3, 2)):
        x = moves.transpose(b, b.input((1, 3, 4, 5), "float32"), order)
        moves.transpose(b, b.op("SOFTMAX", [x], beta=1.0), order)
    assert [node.output.shape for node in transposes(b.build())] == [(1, 3, 5, 4), (1, 3, 4, 5)]
    assert_matches(b.build(), runs=1)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_transposes_vanish_into_weights(dtype):
    b = Builder()
    x = torch_conv(b, channels_first(b, b.input((2, 3, 4, 2), dtype)), 6)
    flat = b.op("RELU", [b.reshape(x, (2, 72))])
    decoded = b.reshape(b.dense(flat, 24, per_channel=True), (2, 2, 3, 4))
    channels_last(b, torch_conv(b, shuffle(b, torch_conv(b, decoded, 6)), 4, 3))
    model = b.build()
    assert transposes(model) == []
    assert_matches(model, runs=2)
    assert_planned_file_matches(model)


def test_a_shuffle_that_stays_streams():
    b = Builder()
    x = channels_first(b, b.input((1, 32, 8, 1)))
    x = torch_conv(b, x, 12, 3)
    for _ in range(2):
        kept, worked = moves.split(b, x, 1, 2)
        worked = torch_conv(b, worked, 6, scale=kept.scale, zero_point=kept.zero_point)
        x = shuffle(b, moves.concatenate(b, [kept, worked], 1))
    model = b.build(b.op("MEAN", [x, [2, 3]], (1, 12)))
    assert [node.output.shape for node in transposes(model)] == [(256, 6, 2)] * 2
    assert assert_matches(model, runs=2).arena_bytes < 32 * 8 * 12 / 3


def test_a_transpose_stays_on_the_smaller_side():
    b = Builder()
    x = torch_conv(b, channels_first(b, b.input((1, 4, 4, 2))), 3)
    model = b.build(moves.tile(b, b.op("RELU", [x]), (1, 1, 4, 4)))
    assert [node.output.count for node in transposes(model)] == [48]


def test_orders_that_do_not_nest_and_outputs_that_repeat():
    b = Builder()
    x = b.input((2, 3))
    once = moves.transpose(b, x, (1, 0))
    twice = moves.transpose(b, b.reshape(once, (2, 3)), (1, 0))
    other = moves.transpose(b, b.reshape(x, (3, 2)), (1, 0))
    same = moves.transpose(b, once, (1, 0))
    sums = b.add(b.op("RELU", [other]), b.reshape(once, (2, 3)))
    assert_matches(b.build(twice, same, moves.transpose(b, x, (1, 0)), once, same, sums, x), runs=1)


def test_a_long_model_loses_them_all():
    b = Builder()
    x = channels_first(b, b.input((1, 2, 3, 2)))
    for _ in range(300):
        x = b.add(x, b.op("RELU", [torch_conv(b, x, 2)]))
    assert transposes(b.build(channels_last(b, x))) == []


@pytest.mark.parametrize("seed", range(30))
def test_a_graph_in_random_transposes_needs_no_more_memory(seed):
    plain, wrapped = random_graph(seed), random_graph(seed, builder=TransposingBuilder)
    inputs = random_inputs(plain, 2)
    assert_same(run_tflm(wrapped, inputs), run_tflm(plain, inputs))
    plan = assert_matches(wrapped, inputs=inputs) if seed % 3 == 0 else planner.plan(wrapped)
    assert plan.arena_bytes <= 1.1 * planner.plan(plain).arena_bytes
