"""Stacked recurrent layers run a time step at a time, as fused operators and as loops."""

import numpy as np
import pytest

from passes.graph.scans import fuse_scans
from passes.graph.simplify import simplify
from planner.frontends import load_bytes
from tests.support import Builder, assert_matches, moves
from tests.support.stateful import branch
from tests.support.weighted import lstm

STEPS = 40


@pytest.mark.parametrize(("dtype", "board"), [("float32", "host"), ("int8", "host"), ("int8", "cortex-m4")])
@pytest.mark.parametrize("steps", [STEPS, 5000])
def test_stacked_lstms_hold_no_sequence(dtype, board, steps):
    b = Builder()
    x = b.input((1, steps, 2), dtype)
    last = moves.strided(b, lstm(b, lstm(b, x, 12), 12), np.s_[:, steps - 1 :, :])
    plan = assert_matches(b.build(last), board=board, runs=2, tolerance=1e-4 if dtype == "float32" else None)
    assert plan.arena_bytes < 1.2 * plan.summary.inputs[0].tensor.size_bytes + 500


def scan(b, sequence, turns=STEPS, step=1):
    """Each entry of its result is a running mix of the sequence's entries."""
    width = sequence.shape[1]
    values = [b.constant(np.int32(0)), sequence, b.constant(np.zeros(width, np.float32))]
    values.append(b.constant(np.ones(sequence.shape, np.float32)))

    def goes_on(g, turn, *_):
        return [g.op("LESS", [turn, np.int32(turns)], g.tensor((), "bool"))]

    def turn(g, turn, entries, state, results):
        new = g.op("TANH", [g.op("SUB", [g.op("GATHER", [entries, turn], (width,)), state])])
        corner = g.op("CONCATENATION", [g.reshape(turn, (1,)), [0]], (2,), axis=0)
        results = g.op("DYNAMIC_UPDATE_SLICE", [results, g.reshape(new, (1, width)), corner])
        return [g.op("ADD", [turn, np.int32(step)]), entries, new, results]

    options = {
        "cond_subgraph_index": branch(b, values, goes_on).index,
        "body_subgraph_index": branch(b, values, turn).index,
    }
    return b.op("WHILE", values, [b.like(value) for value in values], **options)[2:]


def loops(model):
    graph = fuse_scans(simplify(load_bytes(model).graph))
    return [sum(t.count > 8 for t in node.outputs) for node in graph.nodes if node.op == "WHILE"]


def test_three_loops_become_one_that_carries_only_its_input():
    b = Builder()
    results = b.input((STEPS, 8), "float32")
    for _ in range(3):
        state, results = scan(b, b.reshape(results, results.shape))
    model = b.build(b.op("SLICE", [results, [STEPS - 1, 0], [1, 8]], (1, 8)), state)
    assert loops(model) == [1]
    assert assert_matches(model, judge="litert").arena_bytes < 2.5 * STEPS * 8 * 4


@pytest.mark.parametrize(
    "case", ["fewer turns", "every other turn", "also an output", "state read between", "first entry"]
)
def test_loops_that_must_stay_as_they_are(case):
    b = Builder()
    state, results = scan(b, b.input((STEPS, 8), "float32"))
    extra = {"also an output": lambda: results, "state read between": lambda: b.op("NEG", [state])}.get(
        case, lambda: state
    )()
    if case == "first entry":
        last = b.op("SLICE", [results, [0, 0], [1, 8]], (1, 8))
    else:
        last = scan(b, results, STEPS - (case == "fewer turns"), 1 + (case == "every other turn"))[1]
    model = b.build(last, extra)
    assert set(loops(model)) == {2} and len(loops(model)) == (1 if case == "first entry" else 2)
    assert_matches(model, judge="litert")
