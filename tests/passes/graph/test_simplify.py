"""Shapes are inferred, constants folded and dead operators dropped."""

import numpy as np
import pytest

from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from planner.ir.errors import InputError
from tests.support import Builder, moves, run_litert


def simplified(b, *outputs):
    return simplify(load_bytes(b.build(*outputs)).graph)


@pytest.mark.parametrize(
    ("source", "operands", "options", "stored", "expected"),
    [
        ((1, 1, 10), [[-1, 5]], {"new_shape": [5, 2]}, (5, 2), (2, 5)),
        ((1, 1, 10), [], {"new_shape": [-1, 10]}, (), (1, 10)),
        ((1, 1, 10), [[[5], [2]]], {"new_shape": [2, 5]}, (1, 10), (2, 5)),
        ((1, 50), [[-1, 10]], {}, (1, 10), (5, 10)),
        ((1, 10), [[-1, 10]], {}, (-1, 10), (1, 10)),
        ((1, 1), [np.zeros(0, np.int32)], {}, (1,), ()),
        ((1, 1), [], {"new_shape": [0]}, (0,), ()),
        ((2, 3), [], {}, (3, 2), (3, 2)),
    ],
)
def test_reshape_finds_its_target(source, operands, options, stored, expected):
    b = Builder()
    b.op("RESHAPE", [b.input(source), *operands], stored, **options)
    assert simplified(b).outputs[0].shape == expected


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ((10,), [-1, -1], "only one -1"),
        ((10,), [3, 4], "10 elements, and the target has 12"),
        ((10,), [3, -1], "no multiple of 3"),
        ((10,), [-2, -5], "only negative size"),
        ((0, 4), [0, -1], "ambiguous"),
    ],
)
def test_an_impossible_reshape_is_refused(source, target, cause):
    b = Builder()
    b.op("RESHAPE", [b.input(source), target])
    with pytest.raises(InputError, match=f"operator 0 RESHAPE.*{cause}"):
        simplified(b)


def test_a_keras_flatten_folds_and_dead_operators_go():
    b = Builder()
    x = b.input((2, 3, 4))
    batch = moves.strided(b, b.op("SHAPE", [x], b.tensor((3,), "int32"), out_type="INT32"), (0,))
    moves.transpose(b, x, [2, 1, 0])
    y = b.op("RESHAPE", [x, moves.pack(b, [batch, b.constant(-1)], 0)], (1, 1))
    assert str(simplified(b, y)).splitlines() == [
        "input %0: int8[2,3,4]",
        "%1: int8[2,12] = RESHAPE(%0, const[2])",
        "output %1",
    ]


def test_folded_values_match_litert():
    b = Builder()
    x = b.constant(b.rng.integers(-99, 99, (1, 3, 4, 2)), "int32")
    moves.transpose(b, moves.pad(b, x, [(0, 0), (1, 0), (0, 1), (0, 0)], mode="SYMMETRIC"), [3, 1, 2, 0])
    moves.concatenate(b, moves.split(b, moves.tile(b, x, [1, 2, 1, 1]), 2, [1, 3])[::-1], 2)
    b.op("GATHER", [x, [3, 0]], (1, 3, 2, 2), axis=2)
    b.op("DYNAMIC_UPDATE_SLICE", [x, moves.box(b, x, [0, 0, 1, 0], [1, 2, 2, 1]), [0, 1, 7, 1]])
    b.op("FILL", [[2, 3], 1.5], b.tensor((2, 3), "float32"))
    b.op("RANGE", [0.1, 2.0, 0.3], b.tensor((7,), "float32"))
    b.op("RANGE", [9, -2, -4], b.tensor((3,), "int32"))
    b.op("RANK", [x], ())
    b.op("BROADCAST_ARGS", [[4, 1, 3], [2, 1]], b.tensor((3,), "int32"))
    graph = simplified(b)
    assert not graph.nodes
    for ours, theirs in zip(graph.outputs, run_litert(b.build(), [[]])[0], strict=True):
        np.testing.assert_array_equal(ours.data, theirs, strict=True)


def test_a_large_fill_stays_out_of_flash():
    b = Builder()
    b.op("FILL", [[100, 100], 1.5], b.tensor((100, 100), "float32"))
    assert [node.op for node in simplified(b).nodes] == ["FILL"]


def test_folding_has_a_limit():
    b = Builder()
    b.op("RANGE", [0, 50_000_000, 1], b.tensor((1,), "int32"))
    with pytest.raises(InputError, match="bytes of folded constants"):
        simplified(b)


@pytest.mark.parametrize(
    ("op", "count"), [("RESHAPE", 2), ("TILE", 4), ("TRANSPOSE", 4), ("PAD", 8), ("RESIZE_BILINEAR", 2)]
)
def test_what_is_dynamic_is_refused_by_name(op, count):
    b = Builder()
    b.op(op, [b.input((1, 2, 3, 4)), b.input((count,), "int32", name="sizes")])
    with pytest.raises(InputError, match=f"operator 0 {op} is dynamic.*tensor 1 'sizes'"):
        simplified(b)
