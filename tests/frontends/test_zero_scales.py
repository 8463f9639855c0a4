import numpy as np
import pytest

import planner
from planner.ir.errors import InputError
from tests.support import Builder, assert_matches


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_zeros_with_the_scale_0_match_tflite_micro(dtype):
    b = Builder()
    x = b.input((1, 4, 4, 2), dtype)
    b.op("MUL", [x, b.constant([0, -49], dtype, scale=0.0)])
    for scale in (0.0, [0.0] * 3):
        weights = b.constant(b.rng.integers(-127, 128, (3, 1, 1, 2)), "int8", scale=scale)
        bias = b.constant([300, 0, -70000], "int32" if dtype == "int8" else "int64", scale=scale)
        b.op("CONV_2D", [x, weights, bias], (1, 4, 4, 3), stride_h=1, stride_w=1)
    model = b.build()
    assert_matches(model)
    assert planner.plan(model, target="tflite", cpu="host").check()


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_adding_them_changes_nothing_even_where_tflite_micro_would_abort(dtype):
    b = Builder()
    model = b.build(b.op("ADD", [b.input((3, 2), dtype), b.constant(np.zeros(2), dtype, scale=0.0)]))
    assert_matches(model, lambda x: [x])
    assert planner.plan(model, target="tflite", cpu="host").check()


def test_among_plain_integers_the_scale_0_stands_for_none():
    b = Builder()
    x = b.input((5,), "int16", scale=None)
    model = b.build(b.op("MAXIMUM", [x, b.constant(np.zeros(5), "int16", scale=0.0)]))
    assert_matches(model, lambda x: [np.maximum(x, 0)])


def test_other_values_still_need_a_scale():
    b = Builder()
    model = b.build(b.op("ADD", [b.input((2,)), b.constant([0, 1], "int8", scale=0.0)]))
    with pytest.raises(InputError, match="needs a quantisation scale"):
        planner.plan(model)
