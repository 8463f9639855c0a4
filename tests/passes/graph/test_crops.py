"""Rows that no slice keeps are never computed."""

import numpy as np
import pytest

from passes.graph.crops import crop_to_reads
from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches, moves
from tests.support.random_graphs import _Grower


def made(model, op):
    return [node.output.shape for node in crop_to_reads(simplify(load_bytes(model).graph)).nodes if node.op == op]


def test_the_last_step_needs_only_its_receptive_field():
    b = Builder()
    x = b.conv(b.input((1, 1, 100, 4)), 8, (1, 3))
    x = b.add(x, b.conv(x, 8, (1, 3), dilation=(1, 4)))
    x = b.dense(b.reshape(x, (1, 100, 8)), 5, keep_dims=True)
    model = b.build(moves.strided(b, x, np.s_[:, 99:, :]))
    assert made(model, "CONV_2D") == [(1, 1, 5, 8), (1, 1, 1, 8)]
    assert made(model, "FULLY_CONNECTED") == [(1, 1, 5)]
    assert_matches(model)


def test_an_image_is_cropped_along_both_axes():
    b = Builder()
    x = b.pool(b.conv(b.input((1, 20, 20, 3)), 4, 3), "AVERAGE", 3, 1, "SAME")
    model = b.build(b.op("SLICE", [x, [0, 0, 8, 0], [1, 5, 6, 4]], (1, 5, 6, 4)))
    assert made(model, "CONV_2D") == [(1, 6, 8, 4)]
    assert_matches(model)


def test_a_part_of_a_concatenation_that_nothing_keeps_is_dropped():
    b = Builder()
    x = b.input((1, 4, 3, 2))
    parts = [b.conv(x, 2, scale=x.scale, zero_point=x.zero_point) for _ in range(3)]
    model = b.build(moves.strided(b, moves.concatenate(b, parts, 1), np.s_[:, 7:, :, :]))
    assert made(model, "CONV_2D") == [(1, 1, 3, 2), (1, 4, 3, 2)]
    assert_matches(model)


def test_a_tensor_that_is_also_read_whole_stays_whole():
    b = Builder()
    x = b.conv(b.input((1, 9, 3, 2)), 2, 3)
    assert made(b.build(moves.strided(b, x, np.s_[:, 7:, :, :]), b.pool(x)), "CONV_2D") == [(1, 9, 3, 2)]


@pytest.mark.parametrize("seed", range(16))
def test_random_layers_before_random_slices(seed):
    grower = _Grower(Builder(seed))
    b, kinds = grower.b, ("conv", "depthwise", "pool", "residual", "skip", "join", "pad", "view", "excite")
    tensors = [b.input((1, grower.pick(9, 20), grower.pick(1, 12), 3))]
    for _ in range(4):
        tensors.append(getattr(grower, grower.pick(*kinds))(tensors[-1], tensors))
    for x in (tensors[-1], grower.pick(*tensors[1:])):
        begin = [0, *(int(b.rng.integers(size)) for size in x.shape[1:3]), 0]
        shape = (
            1,
            *(int(b.rng.integers(size - start)) + 1 for size, start in zip(x.shape[1:3], begin[1:3], strict=True)),
            x.shape[3],
        )
        b.op("SLICE", [x, begin, list(shape)], shape)
    assert_matches(b.build(), runs=1)
