"""A counted loop streams: it holds a row of each sequence, and gives the bytes of the WHILE that it was."""

import random

import numpy as np
import pytest

import planner
from passes.graph.scan_loops import scan_loops
from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from tests.passes.graph.test_scans import scan
from tests.passes.sliding.test_hop import assert_slides
from tests.support import Builder, assert_matches, moves, random_inputs
from tests.support.stateful import assign, branch, handle, read
from tests.targets.c.test_steps import assert_steps_alike


def between_layers(turns, width=16):
    """A convolution widens each time step, a loop mixes the steps, and their mean is the result."""
    b = Builder()
    wide = b.conv(b.input((1, turns, 1, 1), "float32"), width, (3, 1))
    _, results = scan(b, b.reshape(wide, (turns, width)), turns)
    return b.build(b.pool(b.reshape(results, (1, turns, 1, width)), "MAX", (turns, 1), padding="VALID"))


def test_only_what_the_result_depends_on_is_left():
    b = Builder()
    _, results = scan(b, b.input((5, 3), "float32"), 5)
    assert str(scan_loops(simplify(load_bytes(b.build(results)).graph))).splitlines() == [
        "input %0: float32[5,3]",
        "%1: float32[5,3] = SCAN(%0, const[3])",
        "output %1",
    ]


@pytest.mark.parametrize(("board", "turns"), [("host", 100), ("cortex-m4", 100), ("host", 6000)])
def test_no_sequence_exists_whole(board, turns):
    plan = assert_matches(between_layers(turns), board=board, runs=2)
    assert plan.arena_bytes < 4 * turns + 1200, "the input, and a few rows of 64 bytes"


def test_fed_by_rows_the_arena_does_not_grow_with_the_turns():
    short, long = (assert_matches(between_layers(turns), feed_rows=True, runs=1) for turns in (50, 400))
    assert long.arena_bytes <= 1.05 * short.arena_bytes


@pytest.mark.parametrize("turns", [30, 6000])
def test_it_can_be_taken_in_steps(turns):
    model = between_layers(turns)
    assert_steps_alike(planner.plan(model), inputs=random_inputs(model, 1))


def test_it_can_end_a_sliding_window():
    assert_slides(between_layers(20), 3, arena="64k")


def test_it_runs_in_named_arenas():
    assert planner.plan(between_layers(40), arena={"fast": 400, "slow": "8k"}).check()


def test_a_loop_that_touches_a_variable_stays_a_while():
    b = Builder()
    values = [b.constant(np.int32(0)), b.input((4, 2), "float32")]

    def turn(g, count, rows):
        total = handle(g, "total")
        row = g.op("GATHER", [rows, count], (2,))
        assign(g, total, g.op("ADD", [row, read(g, total, row)]))
        return [g.op("ADD", [count, np.int32(1)]), rows]

    count, _ = counted(b, 4, values, turn)
    plan = assert_matches(b.build(count))
    assert "SCAN" not in [step.op for step in plan.summary.steps]


def counted(b, turns, values, turn):
    condition = branch(b, values, lambda g, count, *_: [g.op("LESS", [count, np.int32(turns)], g.tensor((), "bool"))])
    options = {"cond_subgraph_index": condition.index, "body_subgraph_index": branch(b, values, turn).index}
    return b.op("WHILE", values, [b.like(value) for value in values], **options)


def random_loop(seed):
    """Sequences, invariants, states and lists in any number, of which any may be constant, unread or the same."""
    rng, b = random.Random(seed), Builder(seed)
    turns, width = rng.choice([2, 3, 17, 40]), rng.choice([1, 3, 8])
    x, y = b.input((turns, width), "float32"), b.input((width,), "float32")

    def some(least, *choices):
        return [rng.choice(choices)() for _ in range(rng.randint(least, 3))]

    def constant(*shape):
        return lambda: b.constant(np.random.default_rng(seed).normal(size=shape).astype(np.float32))

    tall = [lambda: x, lambda: b.op("NEG", [x]), constant(turns, width)]
    flat = [lambda: y, lambda: b.op("ABS", [y]), constant(width)]
    flat.append(lambda: b.reshape(moves.strided(b, x, np.s_[turns - 1 :, :]), (width,)))
    sequences, invariants, states, lists = some(1, *tall), some(0, *flat), some(0, *flat), some(0, *tall)

    def turn(g, count, *ports):
        rest = iter(ports)
        rows, fixed, old, items = ([next(rest) for _ in kind] for kind in (sequences, invariants, states, lists))
        known = [*(g.op("GATHER", [each, count], (width,)) for each in rows), *fixed, *old]
        for _ in range(rng.randint(1, 4)):
            known.append(g.op("TANH", [g.op(rng.choice(["ADD", "SUB", "MUL"]), rng.choices(known, k=2))]))
        corner = g.op("CONCATENATION", [g.reshape(count, (1,)), [0]], (2,), axis=0)
        items = [g.op("DYNAMIC_UPDATE_SLICE", [i, g.reshape(rng.choice(known), (1, width)), corner]) for i in items]
        new = [g.op("NEG", [rng.choice(known)]) for _ in old]
        return [g.op("ADD", [count, np.int32(1)]), *rows, *fixed, *new, *items]

    results = counted(b, turns, [b.constant(np.int32(0)), *sequences, *invariants, *states, *lists], turn)
    return b.build(*(b.op("NEG", [result]) for result in rng.sample(results, rng.randint(1, len(results)))))


@pytest.mark.parametrize("seed", range(8))
def test_random_loops(seed):
    assert_matches(random_loop(seed), judge="litert", arena=(None, "1m")[seed % 2], runs=2)
