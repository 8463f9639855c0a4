"""Int8 convolution, depthwise and dense layers against TFLite Micro, in every variant and on every board."""

import math
from functools import cache

import numpy as np
import pytest

import planner
from planner.ir.errors import InputError
from tests.support import Builder, assert_matches, random_inputs, run_tflm
from tests.support.variants import run_variants

RELU = {"activation": "RELU", "zero_point": -128}
KINDS = [
    ("conv", (1, 5, 5, 16), {"channels": 16, **RELU}),
    ("conv", (1, 3, 11, 7), {"channels": 5, "stride": 2}),
    ("conv", (2, 3, 3, 2), {"channels": 1}),
    ("conv", (1, 6, 1, 40), {"channels": 8, "activation": "RELU6"}),
    ("conv", (1, 7, 21, 3), {"channels": 8, "size": 3, "stride": 2, **RELU}),
    ("conv", (1, 13, 10, 1), {"channels": 6, "size": (10, 4), "stride": 2}),
    ("conv", (1, 20, 6, 2), {"channels": 4, "size": (13, 3), "stride": (3, 1)}),
    ("conv", (1, 5, 6, 8), {"channels": 12, "size": 3}),
    ("conv", (1, 3, 4, 52), {"channels": 4, "size": 3}),
    ("conv", (1, 3, 4, 23), {"channels": 2, "size": 3}),
    ("conv", (1, 4, 2, 5), {"channels": 3, "size": 7}),
    ("conv", (1, 9, 9, 4), {"channels": 4, "size": 8}),
    ("conv", (1, 8, 9, 6), {"channels": 7, "size": 3, "dilation": (2, 3)}),
    ("conv", (1, 1, 19, 12), {"channels": 8, "size": (1, 5), "padding": "VALID"}),
    ("conv", (1, 5, 5, 12), {"channels": 6, "size": 3, "groups": 2}),
    ("conv", (1, 4, 7, 36), {"channels": 20, "size": 3, "stride": (1, 2), "groups": 4, "activation": "RELU6"}),
    ("conv", (1, 3, 5, 48), {"channels": 24, "size": 3, "groups": 8}),
    ("conv", (1, 3, 5, 32), {"channels": 32, "size": 3, "groups": 16}),
    ("conv", (1, 5, 7, 3), {"channels": 3, "size": 5}),
    ("conv", (1, 1, 64, 1), {"channels": 8, "size": (1, 21), "stride": (1, 4), **RELU}),
    ("conv", (2, 30, 1, 3), {"channels": 5, "size": (7, 1), "stride": 3, "padding": "VALID"}),
    ("conv", (1, 16, 1, 2), {"channels": 4, "size": (13, 1), "stride": 8, "padding": "VALID"}),
    ("conv", (1, 6, 2, 20), {"channels": 6, "size": (6, 2), "padding": "VALID"}),
    ("conv", (1, 9, 4, 6), {"channels": 5, "size": (9, 3), "padding": "VALID"}),
    ("conv", (1, 4, 4, 8), {"channels": 8, "size": 3, "weight_dtype": "int4"}),
    ("conv", (1, 4, 4, 8), {"channels": 8, "size": 2, "per_channel": False, "bias": False}),
    ("depthwise", (1, 5, 5, 16), RELU),
    ("depthwise", (1, 4, 40, 32), {"stride": 2}),
    ("depthwise", (1, 3, 70, 8), {"size": (3, 1)}),
    ("depthwise", (2, 6, 7, 7), {"size": 5, "activation": "RELU"}),
    ("depthwise", (1, 8, 8, 4), {"size": 7}),
    ("depthwise", (1, 9, 9, 4), {"size": 8}),
    ("depthwise", (1, 3, 3, 8), {"size": 1}),
    ("depthwise", (1, 14, 1, 12), {"size": (10, 1), "padding": "VALID"}),
    ("depthwise", (1, 15, 2, 9), {"size": (15, 1), "padding": "VALID"}),
    ("depthwise", (1, 6, 6, 3), {"dilation": 2}),
    ("depthwise", (1, 5, 5, 4), {"multiplier": 3}),
    ("depthwise", (1, 4, 5, 13), {"multiplier": 2}),
    ("depthwise", (1, 4, 5, 9), {"multiplier": 6, "stride": 2}),
    ("depthwise", (1, 6, 6, 1), {"multiplier": 8, "stride": 2}),
    ("depthwise", (1, 4, 4, 8), {"weight_dtype": "int4"}),
    ("dense", (1, 64), {"units": 10}),
    ("dense", (1, 3), {"units": 9}),
    ("dense", (5, 37), {"units": 2, "per_channel": True}),
    ("dense", (1, 2500), {"units": 4}),
    ("dense", (1, 6, 5, 7), {"units": 6}),
    ("dense", (1, 4, 3, 20), {"units": 8, "keep_dims": True}),
    ("dense", (1, 32), {"units": 8, "weight_dtype": "int4"}),
]


def _random_kind(rng):
    def pair(high):
        return tuple(int(n) for n in rng.integers(1, high + 1, 2))

    options = {"size": pair(4), "stride": pair(3), "dilation": pair(2) if rng.random() < 0.3 else 1}
    options |= {"padding": str(rng.choice(["SAME", "VALID"])), "activation": str(rng.choice(["NONE", "RELU"]))}
    options |= {"zero_point": -128} if rng.random() < 0.5 else {}
    shape = (1, int(rng.integers(7, 10)), int(rng.integers(7, 20)), int(rng.choice([1, 2, 3, 4, 5, 8, 11, 16, 20])))
    if rng.random() < 0.4:
        return "depthwise", shape, options
    return "conv", shape, options | {"channels": int(rng.integers(1, 20))}


def _extreme_kinds(rng):
    """Scales and weights at the limits of what each processor's quick arithmetic takes."""
    for multipliers in (
        [2**-1, 2**-2, 2**-3, 2**-4, 2**-5, 0.49, 0.3, 0.1],  # ties in both roundings
        [0.5, 0.75, 1, 3.7, 0.01, 2**-31, 2**-40, 0.2],
        [2**-31, 2**-40, 2**-24, 2**-25, 2**-30, 0.01, 0.2, 0.25],
        [-(2**-1), -(2**-3), -0.3, -0.01, -2.5, 0.1, 0.2, 0.25],
    ):
        bias = [int(rng.integers(-50, 50)) if abs(m) > 1e-6 else int(rng.choice([-1, 1])) * 10**9 for m in multipliers]
        for activation in ({"zero_point": 3}, RELU):
            options = {"weight_scale": np.array(multipliers), "scale": 1.0, "bias": bias, **activation}
            yield "conv", (1, 9, 9, 4), {"channels": 8, "weights": rng.integers(-1, 2, (8, 1, 1, 4)), **options}
            yield "depthwise", (1, 9, 9, 8), {"size": 2, "weights": rng.integers(-1, 2, (1, 2, 2, 8)), **options}
    small = np.array([2**-9, 2**-10, 0.9999 * 2**-9, 0.9999 * 2**-12, 0.6 * 2**-15, 2**-20, 0.77 * 2**-21, 2**-16])
    for activation in ({"zero_point": 3}, RELU, {"zero_point": -20, "activation": "RELU6"}):
        for steps in (rng.integers(-100, 100, 8), [0, -1] * 4, [127, -129, 128, -128, 5, 6, -1, 0]):  # sums near ties
            options = {"weight_scale": small, "scale": 1.0, "bias": np.round((np.array(steps) + 0.5) / small)}
            yield "conv", (1, 6, 7, 1), {"channels": 8, "weights": 1, **options, **activation}
    yield (
        "conv",
        (1, 1, 3, 7),
        {"channels": 4, "weights": np.tile([-128, -127, -127, -128, 127, 127, -128], (4, 1, 1, 1))},
    )
    yield "conv", (1, 3, 3, 8), {"channels": 4, "weights": rng.choice([-128, -1, 127], (4, 1, 1, 8))}
    weights = rng.choice([-128, 5, 127], (4, 1, 1, 8))
    yield "conv", (1, 3, 3, 8), {"channels": 4, "weights": weights, "weight_scale": [-0.002, 0.002] * 2, "scale": 1.0}
    for depth in (512, 516, 520):
        options = {"channels": 4, "weights": -127, "weight_scale": 1e-5, "scale": 1.0, "zero_point": -60}
        yield "conv", (1, 1, 3, depth), options


def _build(kinds):
    """(model, inputs, expected outputs), with one input and one output for each kind."""
    builder = Builder(seed=1)
    for method, shape, options in kinds:
        source = builder.input(shape, scale=1.0 if "weight_scale" in options else "auto")
        getattr(builder, method)(source, **options)
    model = builder.build()
    (inputs,) = random_inputs(model, 1)
    for values, (_, _, options) in zip(inputs, kinds, strict=True):
        if np.size(options.get("weights", ())) and np.max(options["weights"]) != 1:
            values[..., :2, :] = -128
    return model, inputs, run_tflm(model, [inputs])[0]


@cache
def _cases():
    rng = np.random.default_rng(2)
    kinds = [*KINDS, *_extreme_kinds(rng), *(_random_kind(rng) for _ in range(40))]
    return kinds, *_build(kinds)


@pytest.mark.parametrize(
    ("board", "build"),
    [
        ("host", {}),
        ("host", {"cpu": "host", "optimize": "-O1"}),
        ("cortex-m0", {}),
        ("cortex-m0plus", {}),
        ("cortex-m0plus", {"compiler": "clang", "optimize": "-O0"}),
        ("cortex-m3", {}),
        ("rv32imc", {"compiler": "clang", "optimize": "-Os"}),
        ("cortex-m4", {}),
        ("cortex-m4", {"optimize": "-O0"}),
        ("cortex-m4", {"compiler": "clang", "optimize": "-Os"}),
        ("cortex-m55", {}),
    ],
    ids=str,
)
def test_every_variant_matches_and_keeps_its_promises(board, build):
    kinds, model, inputs, expected = _cases()
    trials, run = run_variants(model, inputs, board, **build)
    wrong = [t for t in trials if t.output != expected[t.case].tobytes()]
    assert not [(t.step.task.kernel, t.step.band, *kinds[t.case][:2], t.case) for t in wrong]
    assert {trial.case for trial in trials} == set(range(len(kinds)))
    assert run.stack_bytes <= 1024


@pytest.mark.parametrize("board", ["cortex-m4", "rv32imc"])
def test_estimates_are_within_15_percent(board):
    kinds, model, inputs, _ = _cases()
    trials, _ = run_variants(model, inputs, board, profile=True)
    errors = [abs(math.log(trial.estimated / trial.counted)) for trial in trials]
    assert np.quantile(errors, 0.95) < math.log(1.15)
    assert max(errors) < math.log(1.3), kinds[trials[np.argmax(errors)].case]


@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_a_dense_layer_takes_its_input_as_it_arrives(board):
    builder = Builder()
    features = builder.conv(builder.input((1, 20, 12, 1)), 16, size=3, **RELU)
    builder.dense(builder.reshape(features, (1, 20 * 12 * 16)), 5)
    assert assert_matches(builder.build(), board=board).arena_bytes < 20 * 12 + 2 * 12 * 16


@pytest.mark.parametrize("cpu", ["generic", "host", "cortex-m4", "cortex-m55"])
def test_dense_layers_need_no_scratch(cpu):
    builder = Builder()
    builder.dense(builder.dense(builder.input((1, 640)), 128, **RELU), 640)
    assert planner.plan(builder.build(), cpu=cpu).arena_bytes <= 640 + 128


@pytest.mark.parametrize(
    ("op", "weights", "bias", "scale", "message"),
    [
        ("CONV_2D", (4, 1, 1, 3), 4, 0.1, "no whole groups"),
        ("CONV_2D", (4, 1, 1, 8), 5, 0.1, "4 output channels"),
        ("CONV_2D", (4, 1, 8), 4, 0.1, "rank 4"),
        ("CONV_2D", (4, 1, 1, 8), 4, 1e30, "multiplier"),
        ("DEPTHWISE_CONV_2D", (1, 3, 3, 12), 12, 0.1, "a multiple of 8"),
        ("FULLY_CONNECTED", (4, 7), 4, 0.1, "does not divide"),
    ],
)
def test_layers_that_make_no_sense_are_refused(op, weights, bias, scale, message):
    builder = Builder()
    operands = [builder.input((1, 4, 4, 8)), builder.constant(np.ones(weights, np.int8), scale=scale), [0] * bias]
    builder.op(op, operands, **({} if op == "FULLY_CONNECTED" else {"stride_h": 1, "stride_w": 1}))
    with pytest.raises(InputError, match=message):
        planner.plan(builder.build())


def test_a_window_whose_offsets_would_pass_32_bits_is_refused():
    builder = Builder()
    operands = [builder.input((1, 2, 2, 70_000)), builder.constant(np.ones((1, 1, 1, 70_000), np.int8), scale=0.1)]
    builder.op("CONV_2D", operands, stride_h=1, stride_w=32_767)
    with pytest.raises(InputError, match="span 2,293,830,000 bytes"):
        planner.plan(builder.build())


@pytest.mark.parametrize("board", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("arena", [None, "1m"])
def test_narrow_groups_run_as_wider_ones(board, arena):
    b = Builder(2)
    b.depthwise(b.input((1, 6, 7, 12)), 3, multiplier=3)
    b.depthwise(b.input((1, 1, 20, 20)), (1, 5), stride=2, multiplier=2, activation="RELU")
    b.depthwise(b.input((1, 5, 2, 15)), (5, 1), padding="VALID", multiplier=4)
    b.conv(b.input((2, 5, 5, 24)), 24, 3, groups=12)
    plan = assert_matches(b.build(), board=board, arena=arena, runs=2)
    assert any(step.task.kernel.endswith("taps") for step in plan.executables[0].program.steps)
