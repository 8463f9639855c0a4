import numpy as np
import pytest

import planner
from planner.ir.errors import InputError
from tests.support import Builder, assert_matches


def top_k(b, x, kept, index_type="int32"):
    shape = (*x.shape[:-1], kept)
    return b.op("TOPK_V2", [x, kept], [b.like(x, shape), b.tensor(shape, index_type)])


@pytest.mark.parametrize("board", ["host", "cortex-m0plus"])
def test_every_type_matches_litert(board):
    b = Builder()
    for dtype in ("int8", "uint8", "int16", "int32", "float32"):
        for shape, kept in [((1, 300), 37), ((2, 3, 9), 9), ((5,), 1), ((1, 4, 3, 6), 2)]:
            top_k(b, b.input(shape, dtype), kept)
    top_k(b, b.input((3, 50), "int8"), 7, "int16")
    assert_matches(b.build(), "litert", board, tolerance=0)


def test_the_first_of_equal_values_wins_even_among_zeros_of_either_sign():
    b = Builder()
    top_k(b, b.input((6,), "float32"), 5)
    values = np.float32([-0.0, -np.inf, 0.0, 2, -0.0, 2])
    order = np.int32([3, 5, 0, 2, 4])
    assert_matches(b.build(), lambda x: [x[order], order], inputs=[[values]])


def test_more_than_there_are_is_refused():
    b = Builder()
    top_k(b, b.input((2, 3)), 4)
    with pytest.raises(InputError, match="cannot take 4 values"):
        planner.plan(b.build())
