"""The DSP kernels that suit only some layers, on every layer that they accept, whether or not they are the fastest."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

import planner
from planner.kernels.dsp import convolution, dense, direct, lines, tiles
from planner.kernels.weighted import convolution as weighted
from targets.declarations import constants
from tests.support import Builder, moves, random_inputs, run_tflm
from tests.support.toolchain import require
from tests.support.variants import run_variants

RELU = {"activation": "RELU", "zero_point": -128}
KERNELS = {
    "conv_dsp_direct",
    "conv_dsp_tile",
    "conv_dsp_triples",
    "conv_dsp_signed_triples",
    "conv_dsp_narrow_tile",
    "conv_dsp_winograd",
    "dense_dsp",
    "dense_dsp_by_channel",
    *(f"depthwise_dsp_{sign}{stride}lines" for sign in ("", "signed_") for stride in ("", "strided_")),
}


def _random_kinds(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def ending():
        return pick(RELU, RELU, {}, {"activation": "RELU6"}, {"per_channel": False})

    def image(channels, batches=1):
        return batches, pick(3, 4, 7, 9, 14), pick(3, 4, 5, 8, 13, 25), channels

    for _ in range(16):
        window = {"stride": pick(1, 1, 2, 2, (1, 2), (2, 1), (3, 1)), "padding": pick("SAME", "SAME", "VALID")}
        yield "depthwise", image(pick(2, 4, 7, 8), pick(1, 1, 2)), window | ending() | {"multiplier": pick(1, 1, 1, 3)}
    for _ in range(20):
        window = {"size": pick(1, 1, 3, 3, (2, 5), (4, 1), (1, 2)), "stride": pick(1, 1, 2, (1, 3))}
        window |= {"dilation": pick(1, 1, 1, 2), "channels": pick(4, 6, 9)}
        yield "conv", image(pick(1, 2, 3, 4, 7, 8, 13, 28), pick(1, 1, 2)), window | ending()
    for _ in range(6):
        window = {"size": 3, "padding": pick("SAME", "VALID"), "channels": pick(8, 10)}
        yield "conv", (1, pick(6, 9, 11), pick(3, 4, 7, 12), pick(8, 12, 20)), window | ending()
    for shape, channels in (((1, 5, 21, 8), 14), ((1, 9, 11, 24), 22), ((1, 4, 15, 68), 8)):  # Winograd's tiles are cut
        yield "conv", shape, {"size": 3, "channels": channels} | ending()
    for channels, size in ((4, 3), (7, 5), (24, 1), (40, 5)):
        window = {"size": (size, 1), "stride": pick(1, 2), "dilation": pick(1, 2), "channels": pick(8, 11)}
        yield "conv", (2, 9, 1, channels), window | ending()
    for depth in (4, 7, 24, 29, 48, 170):
        yield "dense", (1, depth), {"units": pick(8, 13, 24), "per_channel": pick(False, True)} | ending()


def _extreme_kinds(rng):
    """Ties in both roundings, the least and the greatest shifts, and the largest transformed values."""
    multipliers = np.array([0.4999, 2**-2, 2**-3, 0.3, 0.1, 2**-31, 2**-32, 2**-40])
    bias = [*rng.integers(-50, 50, 5), 2**31 - 2**20, -(2**31) + 2**20, 10**9]
    for ending in ({"zero_point": 3}, RELU):
        scales = {"weight_scale": multipliers, "scale": 1.0, "bias": bias, **ending}
        for size, shape in ((1, (8, 1, 1, 4)), (3, (8, 3, 3, 8))):
            weights = rng.integers(-1, 2, shape) * (rng.random(shape) < 4 / np.prod(shape[1:]))
            yield "conv", (1, 8, 8, shape[3]), {"channels": 8, "size": size, "weights": weights, **scales}
        for stride in (1, 2):
            yield "depthwise", (1, 9, 9, 8), {"stride": stride, "weights": rng.integers(-1, 2, (1, 3, 3, 8)), **scales}
        yield "dense", (1, 4), {"units": 8, "per_channel": True, "weights": rng.integers(-1, 2, (8, 4)), **scales}
    for depth in (64, 65):  # sums at the limit of a field, and past it
        weights = np.repeat(rng.choice([-127, 127], (16, 1, 1, 1)), depth, 3)
        yield "conv", (1, 6, 9, depth), {"channels": 16, "weights": weights, "weight_scale": 1e-4, "scale": 1.0}
    options = {"weights": rng.choice([-128, 127], (8, 3, 3, 8)), "weight_scale": 5e-4, "scale": 1.0}
    yield "conv", (1, 8, 8, 8), {"channels": 8, "size": 3, **options}


@cache
def _cases():
    rng, builder = np.random.default_rng(0), Builder(seed=1)
    kinds = [*_random_kinds(rng), *_extreme_kinds(rng)]
    for method, shape, options in kinds:
        getattr(builder, method)(builder.input(shape, scale=1.0 if "scale" in options else "auto"), **options)
    model = builder.build()
    (inputs,) = random_inputs(model, 1)
    inputs[-1][...] = rng.choice([-128, 127], inputs[-1].shape)
    for values in inputs[-3:-1]:
        values[...] = rng.choice([-128, 127], (*values.shape[:3], 1))
    return kinds, model, inputs, run_tflm(model, [inputs])[0]


@pytest.mark.parametrize("build", [{}, {"optimize": "-O0"}, {"compiler": "clang", "optimize": "-Os"}], ids=str)
def test_each_matches_and_keeps_its_promises(build):
    kinds, model, inputs, expected = _cases()
    with (
        patch.object(convolution, "_ahead_of", lambda general, special, cpu: [*special, *general]),
        patch.object(weighted, "_ever_leaner", list),
    ):
        trials, run = run_variants(model, inputs, "cortex-m4", bands=(1, 3, 10), **build)
    wrong = [t for t in trials if t.output != expected[t.case].tobytes()]
    assert not [(t.step.task.kernel, t.step.band, *kinds[t.case]) for t in wrong]
    assert {trial.step.task.kernel for trial in trials} >= KERNELS
    assert {trial.step.task.params.get("by_columns") for trial in trials} >= {0, 1}
    assert run.stack_bytes <= 1024
    cuts = [_winograd_cuts(trial.step.task) for trial in trials if trial.step.task.kernel == "conv_dsp_winograd"]
    assert all(set(taken) == {False, True} for taken in zip(*cuts, strict=True))


def _winograd_cuts(task):
    """Whether a tile has several quads, a part of the columns, and a part of the channels."""
    params, conv = task.params, task.params["conv"]
    cuts_columns = params["tile_columns"] < conv["window"]["out_width"]
    return conv["tile"] > 1, cuts_columns, 4 * params["tile_blocks"] < conv["out_channels"]


@pytest.mark.parametrize(
    ("channels", "margins"), [(64, [[1, 1], [1, 1]]), (20, [[0, 0], [2, 1]]), (16, [[2, 2], [0, 2]])], ids=str
)
def test_winograd_fits_a_small_fast_arena_whatever_the_depth_and_padding(channels, margins):
    b = Builder()
    padded = moves.pad(b, b.input((1, 10, 14, channels)), [[0, 0], *margins, [0, 0]])
    model = b.build(b.conv(padded, 16, 3, padding="VALID"))
    plan = planner.plan(model, cpu="cortex-m4", arena={"fast": 4608, "slow": "1m"})
    tasks = {step.task.kernel: step.task for step in plan.executables[0].program.steps}
    assert tasks.keys() - {"copy"} == {"conv_dsp_winograd"}
    assert tasks["conv_dsp_winograd"].scratch_bytes <= 4608
    require("arm-none-eabi-gcc")
    require("qemu-system-arm")
    assert plan.check()


def test_the_compiler_agrees_with_the_headers():
    ours = {"AP_DENSE_STACK_BYTES": dense.STACK_BYTES}
    ours |= {"AP_NARROW_STACK_BYTES": tiles.NARROW_STACK_BYTES}
    ours |= {"AP_DIRECT_WORDS": direct.STACK_WORDS}
    ours |= {"AP_LINE_RUN": lines.RUNS[1], "AP_STRIDED_LINE_RUN": lines.RUNS[2]}
    assert {name: constants().get(name) for name in ours} == ours
