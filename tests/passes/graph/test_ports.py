"""Channels-first ports: read and written a plane's row at a time, or taken with their channels last, or fed."""

import numpy as np
import pytest

import planner
from tests.support import Builder, assert_matches, assert_same, moves, random_inputs, run_plan, run_tflm
from tests.support.transposed import channels_last, torch_conv


def picture_model(channels=3, dtype="int8", height=32):
    """From a picture to a picture, with conversions at the edges if it is of floats."""
    b = Builder()
    x = b.input((1, channels, height, 24), dtype)
    if dtype == "float32":
        x = b.op("QUANTIZE", [x], b.tensor(x.shape, "int8", 0.02, 3))
    x = moves.pad(b, x, [(0, 0), (0, 0), (1, 1), (1, 1)]) if channels > 1 else x
    y = b.op("RELU", [torch_conv(b, torch_conv(b, x, 4, 3, padding="VALID" if channels > 1 else "SAME"), channels)])
    return b.build(b.op("DEQUANTIZE", [y], b.tensor(y.shape, dtype)) if dtype == "float32" else y)


def ports(plan):
    report = plan.to_json()
    return [(port["shape"], port.get("axes")) for port in report["inputs"] + report["outputs"]]


def assert_matches_turned(model, **options):
    plan, inputs = planner.plan(model, channels_last=True, **options), random_inputs(model, 2)
    report = plan.to_json()

    def turned(runs, side):
        orders = [port.get("axes") for port in report[side]]
        return [[v.transpose(axes).copy() if axes else v for v, axes in zip(run, orders, strict=True)] for run in runs]

    given = turned(inputs, "inputs")
    if options.get("target") == "tflite":
        results = run_tflm(plan.files("net")["net.tflite"], given)
    else:
        results = run_plan(plan, given).outputs
    assert_same(results, turned(run_tflm(model, inputs), "outputs"))
    return plan


def test_planes_die_and_are_born_row_by_row():
    b = Builder()
    classifier = b.build(b.op("MEAN", [torch_conv(b, b.input((1, 3, 32, 24)), 4, 3), [2, 3]], (1, 4)))
    assert assert_matches(classifier, runs=2).arena_bytes < 1.15 * 3 * 32 * 24
    assert assert_matches(picture_model(), runs=2).arena_bytes < 1.5 * 3 * 32 * 24


@pytest.mark.parametrize("options", [{"keep_inputs": True}, {"feed_rows": True}], ids=str)
def test_planes_work_with_the_other_options(options):
    assert_matches(picture_model(dtype="float32"), runs=2, **options)


@pytest.mark.parametrize(
    ("channels", "dtype", "options"),
    [(3, "int8", {"feed_rows": True}), (1, "int8", {}), (3, "float32", {}), (3, "int8", {"target": "tflite"})],
)
def test_channels_last_leaves_nothing_to_transpose(channels, dtype, options):
    plan = assert_matches_turned(picture_model(channels, dtype), **options)
    assert ports(plan) == [([1, 32, 24, channels], [0, 2, 3, 1])] * 2
    assert not {"TRANSPOSE", "CONCATENATION"} & {step.op for step in plan.summary.steps} or "target" in options


def test_the_header_and_the_report_say_so():
    plan = planner.plan(picture_model(dtype="float32"), channels_last=True, int8_io=True)
    assert "#define NET_INPUT_0_AXES {0, 2, 3, 1}" in plan.files("net")["net.h"].decode()
    assert "int8 1x32x24x3 (channels last)" in plan.to_text()
    assert "_AXES" not in planner.plan(picture_model()).files("net")["net.h"].decode()


def test_a_check_holds_turned_ports_against_the_file():
    (check,) = planner.plan(picture_model(), channels_last=True).check()
    assert check.reference == "TFLite Micro"


@pytest.mark.parametrize("shape", [(1, 3, 20), (1, 3, 1, 20)])
def test_a_sequence_is_fed_by_steps(shape):
    b = Builder()
    y = torch_conv(b, b.reshape(b.input(shape), (1, 3, 1, 20)), 2, (1, 3))
    plan = assert_matches_turned(b.build(b.reshape(y, (1, 2, 20))), feed_rows=True)
    fed = ([1, 20, 3], [0, 2, 1]) if len(shape) == 3 else ([1, 20, 3, 1], [0, 3, 1, 2])
    assert ports(plan) == [fed, ([1, 20, 2], [0, 2, 1])]


def test_ports_that_the_model_uses_as_they_are_stay():
    b = Builder()
    x, y = b.input((1, 4, 5, 3)), b.input((1, 4, 5, 3))
    model = b.build(b.conv(x, 2), b.conv(channels_last(b, y), 2), b.pool(y))
    assert [axes for _, axes in ports(planner.plan(model, channels_last=True))] == [None] * 5


@pytest.mark.parametrize(
    ("shape", "seen", "stride", "fed"),
    [
        ((1, 120), (1, 12, 10, 1), 1, [1, 12, 10, 1]),
        ((1, 1, 12, 10), (1, 12, 10, 1), 1, [1, 12, 10, 1]),
        ((1, 1, 40, 3), (1, 1, 40, 3), 1, [1, 40, 3]),
        ((1, 120), (1, 1, 120, 1), 4, [1, 30, 4]),
        ((1, 10, 12), (1, 12, 10, 1), 1, [1, 10, 12]),
    ],
)
def test_the_rows_fed_are_those_that_the_first_layer_sees(shape, seen, stride, fed):
    b = Builder()
    model = b.build(b.conv(b.reshape(b.input(shape), seen), 2, (min(seen[1], 3), 5), stride))
    plan = assert_matches(model, runs=1, feed_rows=True)
    assert ports(plan)[0] == (fed, None)
    assert f"NET_INPUT_0_ROW_SIZE {np.prod(fed[2:])}\n" in plan.files("net")["net.h"].decode()


@pytest.mark.parametrize("target", ["c", "python"])
def test_a_check_feeds_those_rows(target):
    b = Builder()
    model = b.build(b.conv(b.reshape(b.input((1, 120)), (1, 12, 10, 1)), 2, 3))
    assert planner.plan(model, target=target, feed_rows=True).check()[0].runs


def test_each_hint_was_tried_and_gives_its_size():
    model, options = picture_model(dtype="float32", height=16), {"keep_inputs": True}
    found = planner.plan(model, arena=100, **options).summary.hints
    for option, value in {"int8_io": True, "channels_last": True, "keep_inputs": False}.items():
        options[option] = value
        size = f"{planner.plan(model, **options).arena_bytes:,} bytes"
        assert any(option.replace("_", "-") in hint and hint.endswith(size) for hint in found)
    sizes = [int(hint.split()[-2].replace(",", "")) for hint in found]
    assert sizes == sorted(set(sizes), reverse=True)


def test_an_option_that_would_not_help_is_no_hint():
    b = Builder()
    assert planner.plan(b.build(b.conv(b.input((1, 1, 1, 4)), 64)), arena=10).summary.hints == ()
