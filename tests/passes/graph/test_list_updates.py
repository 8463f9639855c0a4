"""The converter's way to store a loop's results is planned with fixed shapes, and nothing else is mistaken for it."""

import pytest

import planner
from passes.graph.list_updates import update_lists
from planner.frontends import load_bytes
from planner.ir.errors import InputError
from tests.support import Builder, assert_matches

TURNS = 5


def looping(dtype="float32", step=1, tail_start=(0, 0)):
    """Stores twice each item of its input in a list, as `TensorListSetItem` does."""
    b = Builder()
    x, items = (b.input((TURNS, 2, 3), dtype, 0.1 if dtype == "int8" else None, 0) for _ in range(2))
    values = [b.constant(0), items, x]
    condition, g = b.subgraph(), b.subgraph()
    turn, *_ = (condition.input(t.shape, t.dtype, t.scale, t.zero_point) for t in values)
    condition.outputs(condition.op("LESS", [turn, TURNS], condition.tensor((), "bool")))
    turn, items, x = (g.input(t.shape, t.dtype, t.scale, t.zero_point) for t in values)

    def vector(first, rest):
        return g.op("CONCATENATION", [g.reshape(first, (1,)), list(rest)], (3,))

    item = g.reshape(g.op("GATHER", [x, turn], (2, 3)), (1, 2, 3))
    head = g.op("SLICE", [items, [0, 0, 0], vector(turn, (-1, -1))], (1, 1, 1))
    tail = g.op("SLICE", [items, vector(g.op("ADD", [turn, step]), tail_start), [-1, -1, -1]], (1, 2, 3))
    head.table.shapeSignature = tail.table.shapeSignature = [-1, -1, -1]
    stored = g.op("CONCATENATION", [head, g.op("ADD", [item, item]), tail], items.shape)
    g.outputs(g.op("ADD", [turn, 2]), stored, x)
    options = {"cond_subgraph_index": condition.index, "body_subgraph_index": g.index}
    return b.build(b.op("WHILE", values, [b.like(value) for value in values], **options)[1])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_list_is_updated_where_it_lies(dtype):
    assert_matches(looping(dtype), "litert")


def test_the_slices_become_one_update():
    graph = load_bytes(looping()).graph
    before, after = (str(each.nodes[0].subgraphs[1]) for each in (graph, update_lists(graph)))
    assert before.count(" SLICE(") == 2 and "%13: float32[5,2,3] = CONCATENATION(%7, %12, %11)" in before
    assert " SLICE(" not in after and "%8: float32[5,2,3] = DYNAMIC_UPDATE_SLICE(%1, %6, %7)" in after


def test_the_check_does_not_ask_tflite_micro(run, tmp_path):
    (tmp_path / "loop.tflite").write_bytes(looping())
    status, report, _ = run("loop.tflite", "--check")
    assert status == 0 and "slices change size" in " ".join(report.split())


@pytest.mark.parametrize("change", [{"step": 2}, {"tail_start": (1, 0)}])
def test_other_slices_are_dynamic(change):
    with pytest.raises(InputError, match="SLICE is dynamic"):
        planner.plan(looping(**change))
