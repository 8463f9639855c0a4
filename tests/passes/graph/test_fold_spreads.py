"""Transposed convolutions that do not spread rows run as plain ones, with the same bytes."""

import pytest

from tests.support import Builder, assert_matches
from tests.support.weighted import transposed


def kernels(plan):
    return [step.task.kernel for step in plan.executables[0].program.steps]


@pytest.mark.parametrize("board", ["host", "cortex-m4", "cortex-m55"])
def test_they_become_convolutions(board):
    b = Builder(1)
    image, line = b.input((2, 4, 3, 5)), b.input((1, 1, 7, 4))
    for size in ((3, 3), (4, 2), (5, 5)):
        transposed(b, image, 3, size, (1, 1))
        transposed(b, image, 1, size, (1, 1), "VALID", bias=False)
    transposed(b, image, 2, (3, 4), (1, 2), activation="RELU")
    for size, stride in ((2, 2), (3, 2), (4, 2), (5, 2), (7, 3), (8, 4)):
        transposed(b, line, 3, (1, size), (1, stride))
    transposed(b, line, 3, (1, 6), (1, 2), "VALID")
    assert "layer_s8" not in kernels(assert_matches(b.build(), board=board, runs=2))


def test_the_others_stay():
    b = Builder(2)
    line = b.input((1, 1, 7, 4))
    transposed(b, line, 3, (2, 2), (2, 2))
    transposed(b, line, 3, (1, 2), (1, 3))
    transposed(b, line, 3, (1, 3), (1, 2), "VALID")
    assert kernels(assert_matches(b.build(), runs=1)) == ["layer_s8"] * 3
