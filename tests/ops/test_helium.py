"""Every Helium variant of random and awkward int8 layers, under QEMU against TFLite Micro."""

from functools import cache

import numpy as np
import pytest

from tests.support import Builder, random_inputs, run_tflm
from tests.support.variants import run_variants

RELU = {"activation": "RELU", "zero_point": -128}
LANE_COUNTS = (1, 3, 4, 8, 12, 15, 16, 17, 24, 32, 33, 48, 64, 80)
AWKWARD = [
    ("conv", (1, 3, 40, 16), {"channels": 5, "size": 3}),  # longer than the run of zero points
    ("conv", (1, 3, 21, 48), {"channels": 4, "size": 3, "stride": 2}),
    ("conv", (1, 9, 11, 16), {"channels": 4, "size": 8}),  # its table of taps is in scratch
    ("conv", (1, 4, 8, 40), {"channels": 10, "size": 3, "groups": 2}),
    ("dense", (1, 7, 3, 11), {"units": 6}),
    ("depthwise", (1, 9, 1, 21), {"size": (9, 1), "padding": "VALID"}),
    ("depthwise", (1, 3, 37, 3), {}),  # 16 pixels to a period
    ("depthwise", (1, 3, 70, 8), RELU),
    ("depthwise", (1, 3, 13, 20), RELU),
    ("depthwise", (1, 5, 9, 20), {"stride": 2, **RELU}),
    ("depthwise", (1, 11, 3, 16), {"size": (9, 1), **RELU}),
    ("depthwise", (1, 3, 4, 16), {"weights": -127}),
    ("depthwise", (1, 4, 6, 21), {"size": 5, **RELU}),
    ("depthwise", (1, 3, 4, 16), {"weights": np.tile([-128, -127], 72).reshape(1, 3, 3, 16)}),
    ("depthwise", (1, 3, 4, 4), {"weights": 127, "bias": [2**31 - 50000] * 4, "weight_scale": 2e-8, "scale": 1.0}),
    ("depthwise", (1, 4, 5, 4), {"multiplier": 2}),
    ("depthwise", (1, 4, 9, 6), {"multiplier": 5, "stride": 2, **RELU}),
]


def random_layer(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    shape = (pick(1, 1, 2), int(rng.integers(1, 6)), int(rng.integers(1, 14)), pick(*LANE_COUNTS))
    options = {"size": pick(1, 3, 3, (1, 4), (2, 3), 5), "stride": pick(1, 1, 2, (1, 3)), "dilation": pick(1, 1, 1, 2)}
    options |= pick({}, RELU, {"activation": "RELU"}, {"activation": "RELU_N1_TO_1"})
    if rng.random() < 0.45:
        return "depthwise", shape, options
    return "conv", shape, options | {"channels": int(rng.integers(1, 14))}


def rounding_layers(rng):
    """Powers of two make ties in both roundings. The scales run from tiny, through no shift at all, to a left shift."""
    for scales in ([2**-2, 2**-3, 2**-5, 2**-40], [0.5, 0.75, 0.25, 0.125], [1, 3.7, 0.5, 0.25]):
        for activation in ({"zero_point": 5}, {"zero_point": 5, "activation": "RELU"}, RELU):
            options = {"weight_scale": np.array(scales), "scale": 1.0, "bias": [-3, 0, 7, 1], **activation}
            yield "conv", (1, 5, 9, 2), {"channels": 4, "weights": rng.integers(-1, 2, (4, 1, 1, 2)), **options}
            yield "depthwise", (1, 5, 9, 4), {"weights": rng.integers(-1, 2, (1, 3, 3, 4)), **options}


@cache
def cases():
    rng, builder = np.random.default_rng(7), Builder(7)
    layers = [*AWKWARD, *rounding_layers(rng), *(random_layer(rng) for _ in range(70))]
    for method, shape, options in layers:
        getattr(builder, method)(builder.input(shape, scale=1.0 if "scale" in options else "auto"), **options)
    model = builder.build()
    (inputs,) = random_inputs(model, 1)
    for values in inputs[: len(AWKWARD)]:
        values[..., :2, :] = -128
    return layers, model, inputs, run_tflm(model, [inputs])[0]


@pytest.mark.parametrize(("compiler", "optimize"), [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-Os")])
def test_every_variant_matches(compiler, optimize):
    layers, model, inputs, expected = cases()
    trials, run = run_variants(model, inputs, "cortex-m55", compiler=compiler, optimize=optimize)
    wrong = [trial for trial in trials if trial.output != expected[trial.case].tobytes()]
    assert not [(trial.step.task.kernel, trial.step.band, layers[trial.case]) for trial in wrong]
    assert run.stack_bytes <= 1024
    kinds = "pixels copied_pixels patches taps accumulate depthwise depthwise9 depthwise_accumulate"
    assert {trial.step.task.kernel for trial in trials} >= {f"helium_{kind}" for kind in kinds.split()}


def test_estimates_are_within_15_percent():
    """The exceptions are images so small that most of each window is padding."""
    _, model, inputs, _ = cases()
    trials, _ = run_variants(model, inputs, "cortex-m55", profile=True)
    errors = [abs(t.estimated / t.counted - 1) for t in trials if t.step.task.kernel.startswith("helium")]
    assert np.quantile(errors, 0.9) < 0.15
    assert np.median(errors) < 0.05
