"""The operators that only move items: right bytes, few rows, and costs that match QEMU's."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planner
from planner.ir.errors import InputError
from planner.kernels.movement.strides import Loop, lead
from planner.machine.catalogue import GENERIC
from tests.support import Builder, assert_matches, check_plan, moves
from tests.support.variants import kernel_instructions


def common_cases(b, x):
    """Forms that both judges run, on a tensor of shape [2, 6, 4, 12]."""
    s = np.s_
    for order in ([0, 3, 1, 2], [0, 2, 1, 3], [3, 2, 1, 0]):
        moves.transpose(b, x, order)
    for axis in range(4):
        moves.concatenate(b, [x, moves.split(b, x, axis, 2)[1], x], axis - 4)
    moves.split(b, x, 3, [1, 2, 3, 6])
    moves.split(b, x, 1, [5, 1])
    moves.pad(b, x, [(0, 0), (1, 2), (2, 0), (0, 0)])
    moves.pad(b, x, [(1, 0), (0, 0), (0, 1), (3, 18)], value=5)
    moves.box(b, x, [1, 2, 0, 0], [1, 3, -1, -1])
    moves.box(b, x, [0, 1, 1, 1], [2, 4, 2, 9])
    moves.strided(b, x, s[:, 1:-1:2, ::-1, 10:2:-3])
    moves.strided(b, x, s[-1, -100:100, 2, 4:])
    b.op("REVERSE_V2", [x, [1, 2]])


@pytest.mark.parametrize("board", ["host", "cortex-m0"])
def test_matches_tflm(board):
    b = Builder()
    for dtype in ("int8", "int16", "float32"):
        common_cases(b, b.input((2, 6, 4, 12), dtype))
    for dtype in ("int8", "float32"):
        x = b.input((2, 6, 4, 12), dtype)
        for axis in (0, 2, -1):
            moves.pack(b, moves.unpack(b, x, axis)[::-1][:3], axis)
        moves.pad(b, x, [(0, 1), (2, 5), (3, 1), (1, 0)], mode="REFLECT")
        moves.pad(b, x, [(0, 0), (6, 1), (0, 4), (0, 0)], mode="SYMMETRIC")
        moves.depth_to_space(b, x, 2)
        moves.space_to_depth(b, x, 2)
        moves.batch_to_space(b, moves.space_to_batch(b, x, [3, 2], [(0, 0), (0, 0)]), [2, 3], [(1, 0), (0, 2)])
        b.op("BROADCAST_TO", [b.reshape(x, (12, 1, 48)), [2, 12, 3, 48]], (2, 12, 3, 48))
        b.op("SQUEEZE", [b.op("EXPAND_DIMS", [x, -2], (2, 6, 4, 1, 12))], x.shape, squeeze_dims=[-2])
        b.op("FILL", [[3, 7], b.input((), dtype)], b.like(x, (3, 7)))
        b.op("ZEROS_LIKE", [x])
    assert_matches(b.build(), board=board, runs=1, tolerance=0, effort=0.05)


def test_matches_litert_beyond_tflm():
    b = Builder()
    for dtype in ("uint8", "int32", "int64"):
        common_cases(b, b.input((2, 6, 4, 12), dtype))
    x = b.input((2, 6, 4, 12))
    moves.tile(b, x, [2, 1, 3, 2])
    moves.upsample(b, x)
    moves.strided(b, x, np.s_[None, ..., 1:3, None, 5])
    moves.space_to_batch(b, x, [4, 3], [(1, 1), (5, 0)])
    moves.batch_to_space(b, moves.space_to_batch(b, b.input((1, 9, 5)), [4], [(2, 1)]), [4], [(1, 1)])
    moves.concatenate(b, [b.input((3, 5), "uint8"), b.input((3, 300), "uint8"), b.input((3, 2), "uint8")], 1)
    moves.concatenate(b, [b.input((3, 5), "bool"), b.constant(np.eye(3, dtype=bool))], 1)
    b.op("FILL", [[30, 33], 2.5], b.tensor((30, 33), "float32"))
    assert_matches(b.build(), "litert", runs=1, tolerance=0, effort=0.05)


@pytest.mark.parametrize(("seed", "dtype"), list(enumerate(["int8", "int8", "int8", "int8", "uint8", "float32"])))
def test_random_chains(seed, dtype):
    b = Builder(seed)
    x = b.input((1, 9, 7, 8), dtype)
    for _ in range(12):
        x = moves.random_move(b, x)
    assert_matches(b.build(x), "litert", runs=1, tolerance=0)


def streamed(layer):
    """The arena of a model in which an 8-channel image of 32 rows of 256 bytes exists only around `layer`."""
    b = Builder()
    x = layer(b, b.conv(b.input((1, 32, 32, 1)), 8))
    y = b.conv(x, 1, stride=max(x.shape[1] // 16, 1))
    return assert_matches(b.build(y), "litert", runs=1).to_json()["arena_bytes"]


LAYERS = {
    "split and join": lambda b, x: moves.concatenate(b, moves.split(b, x, 3, [3, x.shape[3] - 3])[::-1], 3),
    "pad": lambda b, x: moves.pad(b, x, [(0, 0), (2, 1), (1, 1), (0, 4)], value=3),
    "mirror": lambda b, x: moves.pad(b, x, [(0, 0), (1, 1), (1, 1), (0, 0)], mode="REFLECT"),
    "crop": lambda b, x: moves.strided(b, x, np.s_[:, 2:-3, 1::2]),
    "upsample": moves.upsample,
    "blocks": lambda b, x: moves.space_to_depth(b, moves.depth_to_space(b, x, 2), 4),
    "nearest": lambda b, x: moves.resize(b, x, (47, 50), "RESIZE_NEAREST_NEIGHBOR"),
    "bilinear": lambda b, x: moves.resize(b, x, (47, 50)),
    "gather": lambda b, x: b.op("GATHER", [x, [3, 0, 2, 2]], (*x.shape[:3], 4), axis=3),
}


@pytest.mark.parametrize("name", LAYERS)
def test_streams_by_rows(name):
    assert streamed(LAYERS[name]) < 1024 + 8 * 256


@pytest.mark.parametrize(
    "layer",
    [
        lambda b, x: moves.pad(b, x, [(0, 0), (0, 0), (0, 0), (1, 2)]),
        lambda b, x: moves.pad(b, x, [(0, 0), (0, 0), (3, 2), (0, 0)]),
        lambda b, x: moves.box(b, x, [0, 0, 0, 1], [1, 1, 50, 19]),
        lambda b, x: moves.concatenate(b, [b.constant(np.ones((1, 1, 50, 2), np.uint8)), x], 3),
    ],
)
def test_output_overlaps_its_dying_input(layer):
    b = Builder()
    x = b.input((1, 1, 50, 21), "uint8", scale=1.0, zero_point=0)
    y = layer(b, x)
    y.table.quantization = x.table.quantization
    for tensor in b.graph.tensors:
        tensor.quantization = x.table.quantization if tensor.type == x.table.type else None
    report = assert_matches(b.build(y), "litert", runs=1).to_json()
    assert report["arena_bytes"] <= max(port["size_bytes"] for port in report["inputs"] + report["outputs"]) + 64


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.builds(Loop, st.integers(1, 4), st.integers(0, 9), st.integers(0, 9)), max_size=3), st.integers(1, 5)
)
def test_lead_is_the_least_safe_distance(loops, run):
    turns = itertools.product(*(range(loop.times) for loop in reversed(loops)))
    places = np.array([np.dot(turn[::-1], np.reshape(loops, (-1, 3))[:, 1:]) for turn in turns])
    lowest_still_read = np.minimum.accumulate(places[::-1, 0])[::-1]
    assert lead(loops, run, run) == (places[:, 1] + run - lowest_still_read).max()


def test_rescaled_parts_are_joined_in_place():
    b = Builder()
    heads = [b.conv(b.input((1, side, side, 1), "uint8"), 24) for side in (12, 7, 1)]
    moves.concatenate(b, [*(b.reshape(x, (1, -1, 4)) for x in heads), b.input((1, 1, 4), "uint8")], 1)
    report = assert_matches(b.build(), "litert", runs=1).to_json()
    assert report["arena_bytes"] < 1.2 * report["outputs"][0]["size_bytes"]


def test_many_parts_cost_no_more_than_their_bytes():
    b = Builder()
    moves.pack(b, [b.input((2, 8), scale=None) for _ in range(200)], 1)
    (step,) = assert_matches(b.build(), "litert", runs=1).executables[0].program.steps
    assert kernel_instructions(step, GENERIC) < 200 * 2 * 150


def test_views_cost_nothing():
    b = Builder()
    x = b.input((1, 6, 4, 8))
    flat = b.op("SQUEEZE", [b.reshape(x, (1, -1, 8))], (24, 8))
    first, rest = moves.split(b, flat, 0, [4, 20])
    plan = assert_matches(b.build(b.op("EXPAND_DIMS", [first, 0], (1, 4, 8)), moves.strided(b, rest, np.s_[2:, :])))
    assert plan.to_json()["arena_bytes"] == 192
    assert not plan.executables[0].program.steps


@pytest.mark.parametrize("board", ["cortex-m4", "cortex-m55"])
def test_costs_are_near_qemu(board):
    b = Builder()
    for channels in (4, 12, 20, 64):
        x = b.input((1, 12, 16, channels))
        for layer in LAYERS.values():
            layer(b, x)
    model = b.build()
    plan = planner.plan(model, cpu=board, effort=0.05)
    run = check_plan(plan, model, "litert", board, runs=1, profile=True)
    for step, counted in zip(plan.executables[0].program.steps, run.step_instructions, strict=True):
        estimate = kernel_instructions(step, plan.summary.options.cpu)
        assert estimate == pytest.approx(counted, rel=0.15), step.task


NONSENSE = [
    ("TRANSPOSE", [[0, 1, 1, 3]], {}, "no permutation"),
    ("TRANSPOSE", [[0, 1, 2]], {}, "needs 4 values"),
    ("TRANSPOSE", [[0.0, 1.0, 2.0, 3.0]], {}, "needs integers"),
    ("TRANSPOSE", [], {}, "lacks input 1"),
    ("PAD", [[[0, 0], [-1, 0], [0, 0], [0, 0]]], {}, "must not be negative"),
    ("PAD", [[[0, 0], [2**31 - 1, 2**31 - 1], [0, 0], [0, 0]]], {}, "the limit for one tensor"),
    ("PADV2", [[[1, 1]] * 4, 1.0], {}, "cannot change a type"),
    ("MIRROR_PAD", [[[0, 0], [4, 0], [0, 0], [0, 0]]], {"mode": "REFLECT"}, "cannot mirror 4 of the 4"),
    ("CONCATENATION", [np.zeros((1, 3, 6, 8), np.int8)], {"axis": 3}, "their other sizes differ"),
    ("CONCATENATION", [], {"axis": 4}, "axis 4 is out of range"),
    ("PACK", [np.zeros(3, np.int8)], {}, "their shapes differ"),
    ("UNPACK", [], {"axis": 1}, "not one for each index"),
    ("SPLIT_V", [[5], 1], {}, "into sizes [5]"),
    ("SLICE", [[0, 2, 0, 0], [1, 3, 6, 8]], {}, "lies outside"),
    ("STRIDED_SLICE", [[0], [1], [0]], {}, "stride 0 is 0"),
    ("STRIDED_SLICE", [[0, 9], [1, 10], [1, 1]], {"shrink_axis_mask": 2}, "index 9 lies outside"),
    ("STRIDED_SLICE", [[0] * 5, [1] * 5, [1] * 5], {}, "do not suit"),
    ("SQUEEZE", [], {"squeeze_dims": [1]}, "whose size is not 1"),
    ("TILE", [[1, 1, -1, 1]], {}, "must not be negative"),
    ("BROADCAST_TO", [[1, 8, 6, 8]], {}, "cannot broadcast"),
    ("DEPTH_TO_SPACE", [], {"block_size": 3}, "no multiple"),
    ("SPACE_TO_DEPTH", [], {"block_size": 0}, "must be positive"),
    ("BATCH_TO_SPACE_ND", [[1, 1], [[3, 3], [0, 0]]], {}, "more than"),
    ("GATHER", [[0, 4]], {"axis": 1}, "the index [4] lies outside"),
    ("GATHER", [[0]], {"axis": 0, "batch_dims": 1}, "batch axes"),
    ("GATHER_ND", [[0] * 5], {}, "does not hold an index"),
    ("DYNAMIC_UPDATE_SLICE", [np.zeros((1, 5, 1, 1), np.int8), [0] * 4], {}, "does not fit"),
    ("RESIZE_BILINEAR", [[0, 4]], {}, "sides must be from 1"),
    ("RESIZE_BILINEAR", [[4, 4]], {"align_corners": True, "half_pixel_centers": True}, "contradict"),
]


@pytest.mark.parametrize(("op", "operands", "options", "cause"), NONSENSE)
def test_nonsense_is_refused(op, operands, options, cause):
    b = Builder()
    b.op(op, [b.input((1, 4, 6, 8)), *operands], **options)
    with pytest.raises(InputError, match=f"operator 0 {op}.*{re.escape(cause)}"):
        planner.plan(b.build())
