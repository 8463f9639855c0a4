"""Tall streams: their tables and their rings do not grow with their height, and they give the same bytes."""

import numpy as np
import pytest

import planner
from passes.schedule import tall
from planner.ir.program import Ring
from tests.support import Builder, assert_matches
from tests.support.random_graphs import random_graph


def dilated(b, x):
    for dilation in (1, 4, 16, 64):
        x = b.add(x, b.conv(x, x.shape[3], (3, 1), dilation=(dilation, 1), activation="RELU"))
    return x


def wavenet(b, rows, dtype="int8"):
    x = dilated(b, b.conv(b.input((1, rows, 1, 1), dtype), 8, (3, 1)))
    x = b.conv(b.pool(x, "MAX", (4, 1), stride=(4, 1)), 8, (3, 1))
    return b.op("MEAN", [x, [1, 2]], (1, 8))


def floating(b, rows):
    return wavenet(b, rows, "float32")


def strided(b, rows):
    x = b.conv(b.input((1, rows, 1, 2)), 8, (10, 1), stride=(5, 1), padding="VALID")
    for stride in (3, 2):
        x = b.conv(b.depthwise(x, (5, 1), stride=(stride, 1)), 8)
    return b.op("MEAN", [x, [1, 2]], (1, 8))


def hourglass(b, rows):
    skip = b.conv(b.input((1, rows, 2, 2)), 4, 3)
    x = b.conv(b.pool(skip, "AVERAGE", (2, 1), stride=(2, 1)), 4, 3)
    x = b.add(skip, b.op("RESIZE_NEAREST_NEIGHBOR", [x, [rows, 2]], (1, rows, 2, 4)))
    return b.op("MEAN", [x, [1, 2]], (1, 4))


def stretched(b, rows):
    x = b.conv(b.input((1, rows // 4, 1, 2)), 4, (3, 1))
    x = b.op("RESIZE_BILINEAR", [x, [rows // 2, 1]], (1, rows // 2, 1, 4), half_pixel_centers=True)
    x = b.op("RESIZE_NEAREST_NEIGHBOR", [x, [rows // 4, 1]], (1, rows // 4, 1, 4))
    return b.conv(x, 4, (3, 1)) if rows < 19_200 else b.op("MEAN", [x, [1, 2]], (1, 4))


def pooled(b, rows):
    return b.pool(b.conv(b.input((1, rows, 1, 1)), 8, (3, 1)), "MAX", (rows, 1))


def cropped(b, rows):
    source = b.input((1, rows, 1, 4))
    x = b.conv(b.conv(source, 16, (9, 1), padding="VALID"), 16, (9, 1), padding="VALID")
    side = b.conv(source, 16)
    x = b.add(x, b.op("SLICE", [side, [0, 16, 0, 0], list(x.shape)], x.shape))
    return b.op("MEAN", [x, [1, 2]], (1, 16))


KINDS = [wavenet, floating, strided, hourglass, stretched, pooled, cropped]


def model(kind, rows):
    b = Builder()
    return b.build(kind(b, rows))


@pytest.mark.parametrize("kind", KINDS)
def test_a_taller_stream_takes_no_more_flash_or_rings(kind):
    short, long = (planner.plan(model(kind, rows), feed_rows=True, cpu="cortex-m4") for rows in (19_200, 57_600))
    assert long.arena_bytes == short.arena_bytes < 7000
    assert sum(long.summary.flash.values()) <= sum(short.summary.flash.values()) + 256
    assert long.summary.flash["tables"] < 4000


@pytest.mark.parametrize("kind", KINDS)
def test_a_tall_stream_gives_the_same_bytes(kind):
    plan = assert_matches(model(kind, 18_000), runs=1, tolerance=1e-4 if kind is floating else None)
    (program,) = (executable.program for executable in plan.executables)
    assert program.loops
    assert any(isinstance(operand.rows, Ring) for step in program.steps for operand in step.operands)


def test_a_tall_output_takes_the_place_of_its_input():
    b = Builder()
    x = b.input((1, 20_000, 1, 8))
    plan = assert_matches(b.build(dilated(b, x)), runs=1)
    assert plan.arena_bytes < 1.1 * 20_000 * 8


def test_a_loop_makes_each_call_once_and_in_order():
    (executable,) = planner.plan(model(strided, 18_000)).executables
    calls = np.array(list(executable.program.calls()))
    assert len(calls) > 10 * len(executable.program.order)
    for number, step in enumerate(executable.program.steps):
        assert calls[calls[:, 0] == number, 1].tolist() == list(range(step.calls))


@pytest.fixture
def all_is_tall(monkeypatch):
    for name, value in {"TALL_ROWS": 4, "FEW_ROWS": 0, "LEAST_CALL_BYTES": 1}.items():
        monkeypatch.setattr(tall, name, value)


@pytest.mark.usefixtures("all_is_tall")
def test_any_graph_can_be_paced():
    """Planning verifies each read."""
    plans = [planner.plan(random_graph(seed), effort=0.05, arena=(None, 3000)[seed % 2]) for seed in range(60)]
    assert sum(bool(plan.executables[0].program.loops) for plan in plans) > 40


@pytest.mark.usefixtures("all_is_tall")
@pytest.mark.parametrize("seed", range(4))
def test_paced_graphs_give_the_same_bytes(seed):
    assert_matches(random_graph(seed), runs=1, keep_inputs=seed == 1)
