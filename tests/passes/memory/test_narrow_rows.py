"""Strided layers drop their columns first, the bytes stay the same, and the rows that wait are shorter."""

import pytest

from passes.graph.simplify import simplify
from passes.memory.narrow_rows import narrow_rows
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches, moves


def narrowed(model):
    graph = simplify(load_bytes(model).graph)
    return narrow_rows(graph, graph.tensors)


def is_narrowed(plan):
    return any("(narrowed)" in use.tensor.name for use in plan.summary.tensors)


def residual_block(b, x):
    main = b.conv(b.conv(x, 12, 3, stride=2), 12, 3)
    return b.add(main, b.conv(x, 12, stride=2))


def test_before_and_after():
    b = Builder()
    x = b.input((1, 7, 9, 4))
    assert str(narrowed(b.build(b.pool(x, size=3, stride=2), b.conv(x, 8, stride=2)))).split("\n")[1:-1] == [
        "%1: int8[1,7,4,4] = MAX_POOL_2D(%0)",
        "%2: int8[1,3,4,4] = MAX_POOL_2D(%1)",
        "%3: int8[1,4,5,4] = STRIDED_SLICE(%0, const[4], const[4], const[4])",
        "%4: int8[1,4,5,8] = CONV_2D(%3, const[8,1,1,4], const[8])",
    ]


def test_what_would_not_be_exact_or_shorter_stays():
    b = Builder()
    x = b.input((1, 8, 8, 4))
    b.pool(x, "AVERAGE"), b.pool(x, size=3, stride=1), b.conv(x, 8, 3, stride=2), b.conv(x, 4, stride=2)
    assert narrowed(b.build()) is None


@pytest.mark.parametrize(
    ("dtype", "pool"),
    [
        ("int8", {"size": 3, "stride": 2, "padding": "SAME", "activation": "RELU6"}),
        ("int16", {"size": (4, 2), "stride": (2, 3)}),
        ("float32", {"size": 3, "stride": 2}),
    ],
)
def test_a_pool_waits_on_narrow_rows(dtype, pool):
    b = Builder()
    wide = b.conv(b.input((1, 11, 20, 1), dtype), 6)
    assert is_narrowed(assert_matches(b.build(b.conv(b.pool(wide, **pool), 1)), runs=2))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_padding_with_the_lowest_value_folds_into_a_pool(dtype):
    b = Builder()
    x = b.conv(b.input((1, 12, 14, 1), dtype), 6)
    margins = [(0, 0), (1, 1), (1, 1), (0, 0)]
    for value in (-128 if dtype == "int8" else float("-inf"), 0):
        b.conv(b.pool(moves.pad(b, x, margins, value), size=3, stride=2), 1)
    assert [step.op for step in assert_matches(b.build(), runs=2).summary.steps].count("PADV2") == 1


def test_a_shortcut_waits_before_it_is_widened():
    b = Builder()
    x = residual_block(b, b.conv(b.conv(b.input((1, 25, 15, 1)), 4, 3), 4, 3))
    assert is_narrowed(assert_matches(b.build(b.op("MEAN", [x, [1, 2]], (1, 12))), runs=2))


def test_slices_that_narrow_their_rows_run_in_step():
    """Were one slice to run ahead by the pool's stride, a second row of the input would wait for the others."""
    b = Builder()
    x = b.conv(b.input((1, 8, 24, 1)), 16)
    plan = assert_matches(b.build(b.dense(b.pool(b.conv(x, 32, 3, padding="VALID")), 2)), runs=2)
    assert is_narrowed(plan)
    assert plan.arena_bytes < 3 * 24 * 16 + 22 * 32
