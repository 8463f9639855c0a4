"""--quantize, --check, --target tflite and the report, on ONNX models."""

import re
from dataclasses import replace

import numpy as np
import pytest

import planner
from planner.frontends.onnx import integer_operators
from planner.frontends.onnx.integer_layers import integer_layer
from planner.frontends.onnx.operators import windows
from planner.pipeline import flash_budget
from tests.frontends.onnx.models import Net, assert_matches_onnxruntime, random_inputs, run_onnxruntime
from tests.frontends.onnx.random_models import quantized, random_model
from tests.support import assert_same, run_plan, run_tflm
from tests.support.project import EXAMPLES

LEAN = {"int8_io": True, "channels_last": True}


def classifier(opset=20) -> bytes:
    net = Net(opset)
    x = net.Conv(net.input([1, 3, 16, 16]), net.weights(8, 3, 3, 3), net.random(8), pads=[1, 1, 1, 1])
    x = net.Conv(net.Sigmoid(x), net.weights(8, 8, 3, 3), net.random(8), auto_pad="SAME_LOWER", strides=[2, 2])
    return net.build(net.Gemm(net.Flatten(net.Relu(x)), net.weights(4, 512), net.random(4), transB=1))


SAMPLES = np.concatenate([x for [x] in random_inputs(classifier(), 10)])


def number_after(words: str, text: str) -> float:
    return float(re.search(rf"{words} ([\d,.e-]*\d)", " ".join(text.split()))[1].replace(",", ""))


@pytest.mark.parametrize("opset", [11, 20])
def test_quantize_reports_how_far_the_held_out_samples_moved(opset):
    plan = planner.plan(classifier(opset), quantize=SAMPLES)
    held_out = [[x[None]] for x in SAMPLES[4::5]]
    moved = np.abs(np.subtract(run_plan(plan, held_out).outputs, run_onnxruntime(classifier(), held_out))).max()
    notes = " ".join(plan.summary.notes)
    assert "on 8 samples, and tried on the other 2" in notes
    assert 0 < moved < 0.2
    assert moved == pytest.approx(number_after("at most", notes), abs=0.02)


@pytest.mark.parametrize(
    ("source", "samples", "words"),
    [
        (classifier(), SAMPLES[:1], "at least 2 samples"),
        (classifier(), SAMPLES.transpose(0, 2, 3, 1), "transpose or reshape"),
        (classifier(), SAMPLES * np.nan, "NaN"),
        (classifier(), [SAMPLES, SAMPLES], "--quantize once for each"),
        (EXAMPLES / "digits.tflite", SAMPLES, "takes an ONNX model"),
    ],
    ids=range(5),
)
def test_quantize_refuses_what_it_cannot_use(source, samples, words):
    with pytest.raises(planner.InputError, match=words):
        planner.plan(source, quantize=samples)


def test_without_a_flash_budget_the_whole_file_sets_one(monkeypatch):
    net = Net()
    weights = net.DequantizeLinear(np.sign(net.random(64, 256)).astype(np.int8), np.float32(0.01))
    rounded = net.DequantizeLinear(net.QuantizeLinear(net.input([1, 256]), 0.05, np.int8(0)), 0.05, np.int8(0))
    file = net.build(net.QuantizeLinear(net.Gemm(rounded, weights, transB=1), 0.02, np.int8(0)))
    options = {"cpu": "cortex-m4", "arena": "16k"}
    ample_bytes = planner.plan(file, **options).summary.flash_bytes
    for spare_bytes in (0, -1):
        monkeypatch.setattr(flash_budget, "CODE_ALLOWANCE_BYTES", ample_bytes + spare_bytes - len(file))
        assert (planner.plan(file, **options).summary.flash_bytes == ample_bytes) == (spare_bytes == 0)


@pytest.mark.parametrize("lowest", [-np.inf, -1e9, -1e4])
def test_quantize_keeps_the_scores_behind_an_attention_mask(lowest):
    net = Net()
    x = net.input([1, 6, 6])
    mask = np.triu(np.full((6, 6), lowest, np.float32), 1)
    model = net.build(net.MatMul(net.Softmax(net.Add(net.MatMul(x, net.random(6, 6)), mask)), x))
    plan = planner.plan(model, quantize=net.rng.uniform(-1, 1, (20, 6, 6)).astype(np.float32))
    assert number_after("at most", " ".join(plan.summary.notes)) < 0.05


@pytest.mark.parametrize(("units", "dtype"), [((1, 1, 1), "int8"), ((1, 1, 100), "float32")])
def test_quantize_takes_in_a_normalised_input_unless_its_channels_differ_in_units(units, dtype):
    net, units = Net(), np.float32(units).reshape(3, 1, 1)
    x = net.Div(net.Sub(net.input([1, 3, 16, 16]), 0.1 * units), np.float32([[[0.5]], [[0.6]], [[0.7]]]) * units)
    plan = planner.plan(net.build(net.Conv(x, net.weights(4, 3, 3, 3))), quantize=SAMPLES * units, **LEAN)
    assert plan.to_json()["inputs"][0]["dtype"] == dtype
    assert number_after("moved by", " ".join(plan.summary.notes)) < 0.03


def test_quantize_keeps_the_quiet_bins_of_a_log_spectrum():
    net = Net()
    power = net.ReduceSum(
        net.Pow(net.STFT(net.input([1, 64, 1]), np.int64(16), "", np.int64(32)), 2.0), [3], keepdims=0
    )
    levels = net.Log(net.Add(net.MatMul(power, np.abs(net.random(17, 4))), 1e-9))
    samples = net.random(20, 64, 1) * np.float32([1e-3, 1, 0.03, 0.1, 0.01] * 4).reshape(20, 1, 1)
    plan = planner.plan(net.build(net.MatMul(levels, net.weights(4, 4))), quantize=samples)
    assert number_after("at most", " ".join(plan.summary.notes)) < 0.5


def test_quantize_names_an_infinite_activation_and_warns_of_nothing(recwarn):
    net = Net()
    model = net.build(net.MatMul(net.Log(net.Relu(net.input([1, 3, 16, 16]))), net.random(16, 2)))
    with pytest.raises(planner.UnsupportedError, match=r"'Log\w+' is infinite"):
        planner.plan(model, quantize=SAMPLES)
    assert not recwarn


@pytest.mark.parametrize("samples", [(), SAMPLES], ids=["float", "int8"])
def test_sub_spectral_normalisation_streams(samples):
    net = Net()
    x = net.Conv(net.input([1, 3, 16, 16]), net.weights(16, 3, 1, 1))
    scale, bias, mean, deviation = net.random(4, 64)
    x = net.BatchNormalization(net.Reshape(x, [1, 64, 4, 16]), scale, bias, mean, deviation**2 + 0.5)
    model = net.build(net.Conv(net.Reshape(x, [1, 16, 16, 16]), net.weights(2, 16, 1, 1)))
    plan = planner.plan(model, quantize=samples, channels_last=True, int8_io=len(samples) > 0)
    assert plan.arena_bytes < 2 * plan.to_json()["inputs"][0]["size_bytes"]
    assert "onnxruntime" in plan.check()[0].reference


def test_the_sizes_that_the_report_promises_are_reached():
    lean_bytes = planner.plan(classifier(), quantize=SAMPLES, **LEAN).arena_bytes
    missed = planner.plan(classifier(), arena=lean_bytes).to_text()
    assert number_after("--quantize SAMPLES.npy, --int8-io and --channels-last it needs", missed) == lean_bytes
    fitting = planner.plan(classifier(), quantize=SAMPLES).to_text()
    assert number_after("With --int8-io and --channels-last, the smallest plan takes", fitting) == lean_bytes


def test_check_names_the_layer_that_was_read_wrongly(monkeypatch):
    monkeypatch.setattr(windows, "auto_pad", lambda call: call.get("auto_pad", "NOTSET").replace("LOWER", "UPPER"))
    with pytest.raises(planner.VerificationError, match="differ from onnxruntime is 'Flatten"):
        planner.plan(classifier()).check()


def test_check_sees_a_layer_that_is_a_fifth_of_a_step_off(monkeypatch):
    def biased(b, layer, x, result):
        bias = layer.input(2)
        return integer_layer(b, layer.substitute({bias: replace(bias, data=bias.data + result.scale / 5)}), x, result)

    monkeypatch.setattr(integer_operators, "integer_layer", biased)
    with pytest.raises(planner.VerificationError, match=r"from node \d+ Conv.* a step off"):
        planner.plan(quantized(classifier(), "qdq_s8")).check()


def test_the_tflite_target_runs_on_stock_tflite_micro():
    net = Net()
    x = net.Gelu(net.LayerNormalization(net.input([4, 1, 5]), net.random(5)))
    recurrent = net.build(net.GRU(x, net.random(1, 9, 5), net.random(1, 9, 3), hidden_size=3))
    for model in (recurrent, random_model(1)):
        inputs = random_inputs(model, 2)
        file = planner.plan(model, target="tflite", cpu="host").files("net")["net.tflite"]
        assert_same(run_tflm(file, inputs), run_onnxruntime(model, inputs), 1e-4)
    [check] = planner.plan(quantized(classifier(), "qdq_u8"), target="tflite", cpu="host", **LEAN).check()
    assert "onnxruntime" in check.reference


def test_the_tflite_target_names_what_it_cannot_express():
    net = Net()
    model = net.build(net.ReduceProd(net.Pow(net.Abs(net.input([2, 3])), 1.5)))
    with pytest.raises(planner.UnsupportedError, match=r"no kernel for POW .* REDUCE_PROD"):
        planner.plan(model, target="tflite")
    assert_matches_onnxruntime(model)
