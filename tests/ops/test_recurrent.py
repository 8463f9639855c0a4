"""SVDF and the sequence LSTM, over enough invocations that their state matters."""

import numpy as np
import pytest

import planner
from planner.ir.errors import InputError, UnsupportedError
from tests.support import Builder, assert_matches
from tests.support.weighted import lstm, svdf, weights


@pytest.mark.parametrize("board", ["host", "cortex-m4", "cortex-m55"])
def test_svdf(board):
    b = Builder(1)
    x, real = b.input((2, 13)), b.input((2, 13), "float32")
    svdf(b, x, 7, 3, 5, "int16")
    svdf(b, x, 18, 1, 4, "int16")
    svdf(b, x, 3, 2, 1, "int16")
    svdf(b, x, 9, 2, 4, "int8", state_zero=-9)
    for state_type in ("int8", "int16"):
        svdf(b, x, 35, 1, 18, state_type)
    for activation in ("NONE", "RELU", "RELU_N1_TO_1", "TANH"):
        svdf(b, real, 7, 3, 4, "float32", activation=activation)
    assert_matches(b.build(), board=board, runs=7)


@pytest.mark.parametrize("board", ["host", "cortex-m4", "cortex-m55"])
def test_lstm(board):
    b = Builder(2)
    for dtype in ("int8", "int16", "float32"):
        x = b.input((2, 6, 11), dtype)
        lstm(b, lstm(b, x, 9, hidden_zero=-7 * (dtype == "int8")), 4, cell_scale=2.0**-12)
        lstm(b, x, 5, time_major=True, cell_clip=0.6, cell_scale=2.0**-15)
        lstm(b, x, 1, cell_scale=0.003)
        lstm(b, b.input((1, 9, 37), dtype, x.scale and x.scale * 9), 19, cell_scale=2.0**-9)
    assert_matches(b.build(), board=board)


def kernels(plan):
    return [step.task.kernel for step in plan.executables[0].program.steps]


def test_packed_rows_take_every_depth_and_weight():
    b = Builder(4)
    for depth in (*range(5, 10), *range(31, 39), 70):
        lstm(b, b.input((1, 3, depth), scale=2.0 ** (depth % 7 - 6)), 5 + depth % 4)
    lstm(b, b.input((1, 2, 9)), 67)
    x = b.input((1, 2, 6), scale=0.02)
    extremes = b.constant(b.rng.choice([-128, 127], (8, 6)), "int8", scale=2.0**-9)
    lstm(b, x, 8, changes=dict.fromkeys(range(1, 5), extremes))
    for memory in (1, 3, 4, 8, 13):
        for state_type in ("int8", "int16"):
            svdf(b, b.input((1, 7)), 19, 2, memory, state_type)
    assert set(kernels(assert_matches(b.build(), board="cortex-m4", runs=4))) == {"lstm_dsp", "svdf_dsp"}


@pytest.mark.parametrize(("depth", "kernel"), [(490, "lstm_dsp"), (520, "lstm_s8")])
def test_sums_that_could_pass_24_bits_are_not_packed(depth, kernel):
    b = Builder(5)
    x = b.input((1, 1, depth), scale=2.0**-8, zero_point=0)
    lowest = b.constant(np.full((5, depth), -128), "int8", scale=2.0**-14)
    bias = b.constant(np.zeros(5), "int32", scale=2.0**-22)
    lstm(b, x, 5, changes=dict.fromkeys(range(1, 5), lowest) | dict.fromkeys(range(12, 16), bias))
    inputs = [[np.full(x.shape, value, np.int8)] for value in (-128, 127)]
    assert kernels(assert_matches(b.build(), board="cortex-m4", inputs=inputs)) == [kernel]


def test_an_lstm_needs_no_more_than_its_ends_and_state():
    b = Builder(3)
    b.dense(lstm(b, b.input((1, 40, 16)), 12), 3)
    assert assert_matches(b.build()).to_json()["arena_bytes"] <= 40 * 16 + 40 * 12 + 3 * 12 + 32


def changed_lstm(slot, make):
    return lambda b: lstm(b, b.input((1, 2, 3)), 4, changes={slot: make(b)})


def changed_svdf(change):
    def build(b):
        svdf(b, b.input((1, 4)), 2, 2, 3, "int16")
        change(b.graph.operators[0], b.graph.tensors[b.graph.operators[0].inputs[4]])

    return build


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (changed_lstm(1, lambda b: None), UnsupportedError, "coupled"),
        (changed_lstm(9, lambda b: weights(b, (4,), "int16", 1)), UnsupportedError, "peepholes"),
        (changed_lstm(2, lambda b: weights(b, (4, 5), "int8", 1)), InputError, r"shape \[4,3\] in input 2"),
        (changed_lstm(2, lambda b: b.input((4, 3))), UnsupportedError, "not constant"),
        (changed_lstm(18, lambda b: b.variable((1, 3), scale=0.1)), InputError, "4 values in input 18"),
        (changed_lstm(19, lambda b: b.variable((1, 4), scale=0.1)), UnsupportedError, "not int16"),
        (changed_lstm(19, lambda b: b.variable((1, 4), "int16", scale=99.0)), InputError, "outside"),
        (lambda b: lstm(b, b.input((1, 2, 3)), 4, fused_activation_function="RELU"), UnsupportedError, "RELU"),
        (changed_svdf(lambda op, state: setattr(op.builtinOptions, "rank", 0)), InputError, "rank 0"),
        (changed_svdf(lambda op, state: setattr(state, "shape", [1, 11])), InputError, "12 values"),
        (changed_svdf(lambda op, state: setattr(state, "quantization", None)), InputError, "quantisation scale"),
    ],
)
def test_refusals(build, error, message):
    b = Builder()
    build(b)
    with pytest.raises(error, match=message):
        planner.plan(b.build())
