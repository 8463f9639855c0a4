"""Where TFLite Micro is wrong, arenaplan's kernels and the corrected file both give the arithmetic's answer."""

from contextlib import suppress

import numpy as np
import pytest

import planner
from planner.frontends.tflite.flatbuffer import read_graph
from planner.tflm.mistakes import MISTAKES, mistake_in
from tests.support import Builder
from tests.support.judges import JudgeError, run_tflm

pytest.importorskip("tflite_micro", reason="the tflite-micro wheel (Linux x86-64) is not installed")

BYTES = np.arange(-128, 128, dtype=np.int8)


# Each case builds one form, and gives inputs that TFLite Micro gets wrong and the right output.
def channel_scales(b):
    weights, scales = np.arange(-6, 6, dtype=np.int8).reshape(3, 4), [0.5, 0.25, 2.0]
    reals = b.op("DEQUANTIZE", [b.constant(weights, scale=scales, zero_point=[0] * 3)], b.tensor((3, 4), "float32"))
    b.op("ADD", [b.input((3, 4), "float32"), reals])
    return [np.ones((3, 4), np.float32)], 1 + weights * np.c_[scales]


def halves(b):
    weights = np.arange(-6, 6, dtype=np.float16) / 8
    b.op("ADD", [b.input((12,), "float32"), b.op("DEQUANTIZE", [weights], b.tensor((12,), "float32"))])
    return [np.ones(12, np.float32)], 1 + weights


def hybrid(b):
    weights = np.arange(-6, 6, dtype=np.int8).reshape(3, 4)
    b.op("FULLY_CONNECTED", [b.input((1, 4), "float32"), b.constant(weights, scale=[0.5, 0.25, 2.0]), None], (1, 3))
    return [np.ones((1, 4), np.float32)], weights.sum(1) * [0.5, 0.25, 2.0]


def narrow_bias(b):
    x, bias = b.input((1, 2, 2, 1), "int16", 1.0), np.array([5, -7, 100, 3], np.int32)
    weights = b.constant(np.ones((4, 1, 1, 1), np.int8), scale=[1.0] * 4, zero_point=[0] * 4)
    operands = [[1, 2, 2, 4], weights, x, b.constant(bias, scale=[1.0] * 4, zero_point=[0] * 4)]
    b.op("TRANSPOSE_CONV", operands, b.like(x, (1, 2, 2, 4)), stride_h=1, stride_w=1)
    values = np.arange(4, dtype=np.int16).reshape(x.shape)
    return [values], values + bias


def tiny_scale(b):
    b.op("RELU6", [b.input((256,), "int16", 7e-10)])
    return [BYTES.astype(np.int16) * 100], np.maximum(BYTES.astype(int), 0) * 100


def padded_blocks(b):
    b.op("SPACE_TO_BATCH_ND", [b.input((1, 2, 1, 1), zero_point=9), [2, 1], [[1, 1], [0, 0]]], (2, 2, 1, 1))
    return [np.array([1, 2], np.int8).reshape(1, 2, 1, 1)], [9, 2, 1, 9]


def huge_product(b):
    x = b.input((256,), scale=1.0, zero_point=0)
    b.op("MUL", [x, x], b.like(x, scale=2.0**-20))
    return [BYTES], np.where(BYTES, 127, 0)


def tiny_quotient(b):
    x = b.input((5,), scale=0.05, zero_point=0)
    b.op("DIV", [x, b.constant(np.full(5, 100, np.int8), scale=0.05)])
    return [np.array([-100, -1, 0, 1, 50], np.int8)], [-20, 0, 0, 0, 10]


def long_line(b):
    depth = 10_000
    x = b.input((1, depth), scale=0.06, zero_point=0)
    b.op("LOG_SOFTMAX", [x], b.like(x, scale=1 / 16, zero_point=127))
    return [np.zeros((1, depth), np.int8)], np.full(depth, round(127 - 16 * np.log(depth)))


CASES = [channel_scales, halves, hybrid, narrow_bias, tiny_scale, padded_blocks, huge_product, tiny_quotient, long_line]


def planned_file(model):
    return planner.plan(model, target="tflite", cpu="host").files("net")["net.tflite"]


@pytest.mark.parametrize(
    ("case", "mistake"), [*zip(CASES, MISTAKES, strict=True)], ids=[case.__name__ for case in CASES]
)
def test_each_form_is_corrected_for_both_uses(case, mistake):
    b = Builder()
    inputs, expected = case(b)
    model, expected = b.build(), np.ravel(expected).tolist()
    assert mistake_in(read_graph(model).nodes[0]) is mistake
    with suppress(JudgeError):
        assert run_tflm(model, [inputs])[0][0].ravel().tolist() != expected, "TFLite Micro needs no correction"
    assert run_tflm(planned_file(model), [inputs])[0][0].ravel().tolist() == expected
    [check] = planner.plan(model).check(inputs)
    assert check.reference == "TFLite Micro"
    assert mistake.about in check.correction


@pytest.mark.parametrize("seed", range(4))
def test_a_guarded_quotient_is_exact_for_every_pair_of_bytes(seed):
    b = Builder(seed=seed)
    x, y = b.input((256, 1), scale=0.05), b.input((1, 255), scale=0.11)
    output = b.like(x, (256, 255), scale=[0.013, 0.09, 0.4545, 3.0][seed])
    b.op("DIV", [x, y], output, fused_activation_function="RELU" if seed == 1 else "NONE")
    [check] = planner.plan(b.build()).check([BYTES, BYTES[y.zero_point != BYTES]])
    assert (check.reference, "DIV" in check.correction) == ("TFLite Micro", True)


def test_a_corrected_file_is_not_corrected_again():
    b = Builder()
    inputs, _ = tiny_quotient(b)
    planned = planned_file(b.build())
    assert not any(map(mistake_in, read_graph(planned).nodes))
    assert planner.plan(planned).check(inputs)[0].reference == "TFLite Micro"


def test_what_follows_an_estimate_is_held_against_an_unshared_plan():
    b = Builder()
    x = b.input((1, 4100), scale=0.06)
    b.op("RELU", [b.op("LOG_SOFTMAX", [x], b.like(x, scale=1 / 16, zero_point=127))])
    [check] = planner.plan(b.build()).check()
    assert (check.reference, check.tensors) == ("TFLite Micro and an unshared plan", 2)


def test_a_form_with_no_correction_is_refused_for_tflite_micro():
    b = Builder()
    x = b.input((1, 1, 1, 2, 3), scale=0.05)
    b.op("DIV", [x, b.constant(np.full(3, 100, np.int8), scale=0.05)])
    model = b.build()
    with pytest.raises(planner.InputError, match="miscomputes operator 0 DIV"):
        planned_file(model)
    assert "miscomputes" in planner.plan(model).check()[0].why_not_tflite_micro
