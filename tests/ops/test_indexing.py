"""Gathers and boxes, with indices that are constant or known only at run time."""

import numpy as np
import pytest

import planner
from tests.support import Builder, InvokeError, assert_matches, random_inputs, run_plan


def matches_with(b, indices, judge):
    """`indices` gives the values of some inputs, by tensor."""
    model = b.build()
    inputs = random_inputs(model, 1)
    for tensor, values in indices.items():
        inputs[0][b.graph.inputs.index(tensor.index)] = np.array(values, tensor.dtype)
    return assert_matches(model, judge, inputs=inputs, tolerance=0)


@pytest.mark.parametrize(
    ("judge", "dtype", "index_dtype"),
    [("tflm", "int8", "int32"), ("tflm", "float32", "int32"), ("litert", "int16", "int64")],
)
def test_gathers(judge, dtype, index_dtype):
    b, given = Builder(), {}
    x = b.input((2, 5, 4, 3), dtype)

    def both(values):
        unknown = b.input(np.shape(values), index_dtype, scale=None)
        given[unknown] = values
        return b.constant(values, index_dtype), unknown

    for axis, values in [(0, [1, 0, 1]), (1, [[4, 0], [2, 2]]), (1, [0, 2, 4]), (2, 3), (-1, [2, 0])]:
        for indices in both(values):
            b.op("GATHER", [x, indices], np.take(np.empty(x.shape), values, axis).shape, axis=axis)
    for indices in both([[3, 0, 1], [2, 2, 0]]):
        b.op("GATHER", [x, indices], (2, 5, 3, 3), axis=2, batch_dims=1)
    for values, shape in [([[1, 4], [0, 0], [1, 2]], (3, 4, 3)), ([[[1, 4, 3, 2]], [[0, 1, 2, 0]]], (2, 1))]:
        for indices in both(values):
            b.op("GATHER_ND", [x, indices], shape)
    table = b.constant(b.rng.integers(-99, 99, (7, 20)), dtype, scale=x.scale)
    for indices in both([[6, 0, 3, 3]]):
        b.op("GATHER", [table, indices], (1, 4, 20))
    matches_with(b, given, judge)


def test_embeddings():
    b = Builder()
    indices, values = b.input((4,), "int32"), b.rng.integers(-127, 128, (7, 9))
    for table in (b.constant(values, "float32"), b.constant(values, "int8", scale=0.37)):
        b.op("EMBEDDING_LOOKUP", [indices, table], b.tensor((4, 9), "float32"))
    table = b.constant(values, "int8", scale=0.5)
    b.op("EMBEDDING_LOOKUP", [indices, table], b.like(table, (4, 9)))
    matches_with(b, {indices: [6, 0, 2, 6]}, "tflm")


def test_boxes():
    b, given = Builder(), {}
    for dtype in ("int8", "float32"):
        for size, corner in [((2, 2, 3), [1, 3, 2]), ((1, 5, 6), [2, 0, 0]), ((3, 1, 6), [0, 4, 0])]:
            x, start, outside = b.input((3, 5, 6), dtype), b.input((3,), "int32"), b.input((3,), "int32")
            given |= {start: corner, outside: [7, -2, 99]}
            part = b.op("SLICE", [x, start, list(size)], size)
            for place in (start, outside, [1, 9, -1]):
                b.op("DYNAMIC_UPDATE_SLICE", [x, b.op("REVERSE_V2", [part, [2]]), place])
    matches_with(b, given, "tflm")


def test_update_works_in_place():
    b = Builder()
    start = b.input((2,), "int32")
    b.op("DYNAMIC_UPDATE_SLICE", [b.input((100, 16), "float32"), b.input((1, 16), "float32"), start])
    assert matches_with(b, {start: [41, 0]}, "tflm").to_json()["arena_bytes"] < 6400 + 100


@pytest.mark.parametrize(
    ("op", "index"),
    [
        ("GATHER", [0, 5]),
        ("GATHER_ND", [-1, 0]),
        ("GATHER", [2**32, 0]),
        ("SLICE", [4, 0]),
        ("EMBEDDING_LOOKUP", [0, 5]),
    ],
)
def test_a_bad_index_ends_the_inference(op, index):
    b = Builder()
    x, indices = b.input((5, 3), zero_point=0), b.input((2,), "int64")
    if op == "EMBEDDING_LOOKUP":
        b.op(op, [indices, x], b.tensor((2, 3), "float32"))
    else:
        b.op(op, [x, indices, [2, 3]] if op == "SLICE" else [x, indices], (2, 3))
    with pytest.raises(InvokeError, match="returned -1"):
        run_plan(planner.plan(b.build()), [[np.zeros((5, 3), np.int8), np.array(index, np.int64)]])
