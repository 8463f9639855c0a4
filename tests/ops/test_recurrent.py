"""SVDF and the sequence LSTM, over enough invocations that their state matters."""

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
