"""Pads and batch detours fold into convolutions exactly where the bytes stay the same."""

import pytest

from passes.graph.fold_padding import fold_padding
from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches, moves

AROUND = [(0, 0), (1, 2), (2, 0), (0, 0)]


def remaining(model):
    return [node.op for node in fold_padding(simplify(load_bytes(model).graph)).nodes if node.op != "RESHAPE"]


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_pads_fold(dtype):
    b = Builder()
    x = b.input((2, 7, 6, 4), dtype)
    b.conv(moves.pad(b, x, AROUND), 5, 3, stride=2, padding="VALID")
    b.depthwise(moves.pad(b, x, AROUND, value=x.zero_point), 5, dilation=2)
    b.conv(moves.pad(b, moves.pad(b, x, AROUND), AROUND), 3, 5, padding="VALID")
    causal = moves.pad(b, b.input((1, 20, 4), dtype), [(0, 0), (2, 0), (0, 0)])
    b.conv(b.reshape(causal, (1, 1, 22, 4)), 6, (1, 3), padding="VALID")
    model = b.build()
    assert remaining(model) == ["CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D", "CONV_2D"]
    assert_matches(model, runs=1)


def test_other_pads_stay():
    b = Builder()
    x = b.input((1, 7, 6, 4))
    b.conv(moves.pad(b, x, AROUND, value=x.zero_point + 1), 5, 3)
    b.conv(moves.pad(b, x, [(0, 0), (1, 1), (0, 0), (0, 2)]), 5, 3)
    b.conv(moves.pad(b, x, AROUND), 5, 1)
    b.conv(b.reshape(moves.pad(b, x, AROUND), (1, 8, 10, 4)), 5, 3)
    b.pool(moves.pad(b, x, AROUND), size=3)
    model = b.build()
    assert remaining(model).count("PAD") + remaining(model).count("PADV2") == 5
    assert_matches(model, runs=1)


def test_a_causal_pad_folds_into_a_dilation():
    b = Builder()
    line = moves.space_to_batch(b, moves.pad(b, b.input((1, 20, 4)), [(0, 0), (4, 0), (0, 0)]), [4], [(0, 0)])
    y = b.conv(b.reshape(line, (4, 1, 6, 4)), 5, (1, 2), padding="VALID")
    moves.batch_to_space(b, b.reshape(y, (4, 5, 5)), [4], [(0, 0)])
    model = b.build()
    assert remaining(model) == ["CONV_2D"]
    assert_matches(model, runs=1)


def test_batch_detours_become_dilations():
    """TFLite Micro pads a detour with 0 instead of the zero point, so the judge is LiteRT."""
    b = Builder()
    batched = moves.space_to_batch(b, b.input((2, 9, 8, 4)), [2, 3], [(2, 3), (3, 4)])
    moves.batch_to_space(b, b.depthwise(batched, 3, padding="VALID"), [2, 3], [(0, 1), (0, 1)])
    line = moves.space_to_batch(b, b.input((1, 21, 4)), [4], [(8, 3)])
    y = b.conv(b.reshape(line, (4, 1, 8, 4)), 5, (1, 3), padding="VALID")
    moves.batch_to_space(b, b.reshape(y, (4, 6, 5)), [4], [(0, 3)])
    model = b.build()
    assert remaining(model) == ["DEPTHWISE_CONV_2D", "CONV_2D"]
    assert_matches(model, "litert", runs=1)
