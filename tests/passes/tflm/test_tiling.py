"""Bands give the same bytes as the layers that they replace, wherever they are cut."""

from dataclasses import replace

import numpy as np
import pytest

import planner
from passes.graph.simplify import simplify
from passes.memory.bands import Run, cut_into_bands
from passes.tflm.bands import standard_bands
from passes.tflm.sharing import share
from passes.tflm.tiling import macs, tiled, tilings
from planner.frontends import load_bytes
from planner.machine.catalogue import HOST
from planner.solver import lower_bound
from planner.tflm.arena import Interpreter
from planner.tflm.needs import Build
from tests.support import Builder, assert_same, check_plan, random_inputs, run_tflm
from tests.support.judges import head_and_tail
from tests.support.planned_files import assert_runs, inverted_residuals


def random_layers(b, x, count):
    def pick(*choices):
        return choices[b.rng.integers(len(choices))]

    for _ in range(count):
        side = min(x.shape[1:3])
        size, stride = pick(1, 2, 3, 4, 5) if side > 9 else 1, pick(1, 1, 2, 3) if side > 16 else 1
        window = {"size": size, "stride": stride, "padding": pick("SAME", "SAME", "VALID")}
        match pick("conv", "depthwise", "pool", "pad", "skip", "fork", "scale", "grow"):
            case "conv":
                x = b.conv(x, pick(3, 8, 16), dilation=pick(1, 2), **window)
            case "depthwise":
                x = b.depthwise(x, **window)
            case "pool":
                x = b.pool(x, pick("MAX", "AVERAGE"), **window)
            case "pad":
                pairs = [[0, 0], *b.rng.integers(0, 5, (2, 2)).tolist(), [0, 0]]
                x = b.op("PAD", [x, pairs], tuple(np.sum(pairs, axis=1) + x.shape))
            case "skip":
                x = b.add(x, b.depthwise(x, size))
            case "fork":
                parts = [x, b.pool(x, size=size, stride=1, padding="SAME")]
                x = b.op("CONCATENATION", parts, (*x.shape[:3], 2 * x.shape[3]), axis=3)
            case "scale":
                x = b.add(b.input((1, 1, 1, x.shape[3]), x.dtype), x, op="MUL")
            case "grow" if side < 30:
                shape = (1, 2 * x.shape[1], 2 * x.shape[2], x.shape[3])
                x = b.op("RESIZE_NEAREST_NEIGHBOR", [x, shape[1:3]], shape, half_pixel_centers=pick(False, True))
        yield x


def random_model(seed, dtype="int8"):
    """With an output in the middle as well as at the end."""
    b = Builder(seed)
    x = b.conv(b.input((1, *b.rng.integers(17, 50, 2), 3), dtype), 8)
    results = list(random_layers(b, x, 6))
    return b.build(*dict.fromkeys([results[-1], *results[2:3] * (seed % 2)]))


def cut_at_random(model, seed, standard):
    loaded, rng = load_bytes(model), np.random.default_rng(seed)
    graph = simplify(loaded.graph)
    run = Run.of(graph, 0, len(graph.nodes), axis=1 + seed // 2 % 2, standard=standard)
    edges = sorted({0, run.height, *rng.integers(0, run.height, rng.integers(2, 16)).tolist()})
    cut = standard_bands if run.standard else cut_into_bands
    banded = replace(graph, nodes=cut(run, edges, backwards=seed % 3 == 0))
    assert str(simplify(banded)) == str(banded)
    return replace(loaded, graph=banded)


def assert_bands_run(model, seed):
    plan = planner.plan(cut_at_random(model, seed, standard=True), target="tflite", cpu="host", arena="1g", effort=0.01)
    inputs = random_inputs(model, 1)
    assert_same(run_tflm(plan.files("net")["net.tflite"], inputs, plan.arena_bytes), run_tflm(model, inputs), 0)


@pytest.mark.parametrize("seed", range(24))
def test_standard_bands_run_on_tflite_micro(seed):
    assert_bands_run(random_model(seed, ("int8", "int8", "int8", "int16", "float32")[seed % 5]), seed)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_bands_with_explicit_padding_run_as_c(seed):
    model = random_model(seed)
    check_plan(planner.plan(cut_at_random(model, seed, standard=False), effort=0.01), model, runs=1)


@pytest.mark.parametrize("seed", range(100, 112))
def test_the_search_keeps_the_bytes_and_the_limit_on_work(seed):
    assert assert_runs(random_model(seed))[0].summary.extra_work <= 0.25


def resized(op, factor, **options):
    def layer(b, x):
        shape = (1, factor * x.shape[1], factor * x.shape[2], x.shape[3])
        return b.op(op, [x, shape[1:3]], shape, **options)

    return layer


def transposed(size, stride, padding):
    def layer(b, x):
        shape, values = (1, stride * x.shape[1], stride * x.shape[2], 4), b.rng.integers(-127, 128, (4, size, size, 4))
        weights = b.constant(values.astype(x.dtype), scale=x.scale and [0.002] * 4)
        options = {"stride_h": stride, "stride_w": stride, "padding": padding}
        return b.op("TRANSPOSE_CONV", [shape, weights, x], b.like(x, shape), **options)

    return layer


UPSAMPLINGS = {
    "nearest 4": resized("RESIZE_NEAREST_NEIGHBOR", 4),
    "bilinear 1": resized("RESIZE_BILINEAR", 1, half_pixel_centers=True),
    **{f"bilinear {n}": resized("RESIZE_BILINEAR", n) for n in (2, 4)},
    **{f"bilinear {n} centred": resized("RESIZE_BILINEAR", n, half_pixel_centers=True) for n in (2, 8)},
    **{f"transposed {k}/{n}": transposed(k, n, "SAME") for k, n in ((1, 2), (2, 2), (3, 1), (3, 2), (4, 2), (7, 3))},
    **{f"transposed {k}/2 valid": transposed(k, 2, "VALID") for k in (2, 3)},
    "shuffle": lambda b, x: b.op("DEPTH_TO_SPACE", [x], (1, 2 * x.shape[1], 2 * x.shape[2], 1), block_size=2),
}


@pytest.mark.parametrize("name", UPSAMPLINGS)
def test_upsampling_is_cut_exactly(name):
    for seed, dtype in ((0, "int8"), (1, "float32"), (2, "int8")):
        b = Builder(seed)
        model = b.build(b.depthwise(UPSAMPLINGS[name](b, b.input((1, 9, 7, 4), dtype))))
        assert_bands_run(model, seed)
    check_plan(planner.plan(cut_at_random(model, seed, standard=False), effort=0.01), model, runs=1)


@pytest.mark.parametrize("layer", [resized("RESIZE_BILINEAR", 3), resized("RESIZE_BILINEAR", 2, align_corners=True)])
def test_a_resize_that_bands_would_change_is_not_cut(layer):
    b = Builder()
    layer(b, b.input((1, 9, 7, 4)))
    assert Run.of(load_bytes(b.build()).graph, 0, 1, axis=1) is None


def test_bands_shrink_the_scratch_of_a_transposed_convolution():
    b = Builder()
    model = b.build(b.conv(transposed(2, 2, "SAME")(b, b.input((1, 48, 48, 4))), 1))
    assert assert_runs(model)[0].arena_bytes * 4 < sum(head_and_tail(model))


def test_a_network_that_only_narrows_is_cut_where_it_pays():
    b = Builder()
    x = b.pool(b.conv(b.input((1, 64, 64, 1)), 16, 3))
    for channels in (24, 32, 48):
        x = b.conv(x, channels, 3, stride=2)
    model = b.build(x)
    assert assert_runs(model)[0].arena_bytes * 2 < sum(head_and_tail(model))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_bands_of_a_widening_convolution_compute_nothing_twice(dtype):
    b = Builder()
    y = b.conv(b.pool(b.conv(b.input((1, 48, 40, 1), dtype), 32, (4, 3), dilation=2), size=8), 64, 3)
    plan, file = assert_runs(b.build(y))
    assert plan.summary.extra_work == 0
    *bands, last = (node for node in load_bytes(file).graph.nodes if node.op == "CONV_2D")
    assert len(bands) > 2 and last.options["padding"] == "SAME"


def test_what_needs_a_whole_tensor_is_not_cut():
    b = Builder()
    x = b.conv(b.input((1, 8, 8, 4)), 4)
    b.add(x, b.op("MEAN", [x, [1, 2]], (1, 1, 1, 4), keep_dims=True), op="MUL")
    graph = simplify(load_bytes(b.build()).graph)
    assert Run.of(graph, 0, 3, axis=1) is None
    assert Run.of(graph, 0, 1, axis=1) and Run.of(graph, 2, 3, axis=1)


def test_the_estimates_are_close_and_the_work_is_exact():
    graph, build = simplify(load_bytes(inverted_residuals()).graph), Build(HOST, "reference")
    whole = Interpreter([graph], build)
    ways = tilings(share(whole), macs(graph.nodes) // 4)
    assert len(ways) > 10
    for way in ways[::5]:
        banded = Interpreter([tiled(graph, way)], build)
        assert macs(banded.graphs[0].nodes) - macs(graph.nodes) == way.extra_macs
        assert lower_bound(share(banded).problem()) + banded.tail_bytes == pytest.approx(way.estimate_bytes, rel=0.08)
