"""Both resizes, to the bit, under every way of placing samples."""

import pytest

from tests.support import Builder, assert_matches, moves

PLACINGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
SIZES = [(10, 14), (5, 7), (1, 1), (3, 4), (13, 9), (20, 3)]


def resizes(op, dtypes):
    b = Builder()
    for dtype in dtypes:
        x = b.input((2, 5, 7, 5), dtype)
        for placing in PLACINGS:
            for size in SIZES:
                moves.resize(b, x, size, op, **placing)
    return b.build()


@pytest.mark.parametrize("board", ["host", "cortex-m55"])
def test_bilinear_matches_tflm(board):
    assert_matches(resizes("RESIZE_BILINEAR", ["int8"]), board=board, runs=2)


def test_float_bilinear_matches_tflm():
    assert_matches(resizes("RESIZE_BILINEAR", ["float32"]), runs=1, tolerance=0)


def test_bilinear_matches_litert_beyond_tflm():
    assert_matches(resizes("RESIZE_BILINEAR", ["int16", "uint8"]), "litert", runs=1)


def test_nearest_matches_tflm():
    assert_matches(resizes("RESIZE_NEAREST_NEIGHBOR", ["int8", "int16", "float32"]), runs=1, tolerance=0)


@pytest.mark.parametrize("op", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_a_narrower_output_overlaps_its_input(op):
    b = Builder()
    moves.resize(b, b.input((1, 1, 100, 7)), (1, 83), op, half_pixel_centers=True)
    assert assert_matches(b.build(), runs=1).to_json()["arena_bytes"] <= 700 + 32
