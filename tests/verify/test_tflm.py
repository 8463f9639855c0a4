"""The check of offline plans refuses each kind of wrong plan, and accepts its nearest right one."""

import pytest

from planner.ir.errors import VerificationError
from planner.pipeline.tflite.stored import read_subgraphs
from planner.tflm.replay import OfflinePlan, verify_offline_plan
from tests.support import Builder


def verify(b, offsets, scratch=(), head_bytes=1024, keep_inputs=False):
    """`offsets` are by tensor, and `scratch` is that of the last operator."""
    graphs = read_subgraphs(b.build())
    by_table = {id(tensor.table): offset for tensor, offset in offsets.items()}
    entries = [[by_table.get(id(table), -1) for table in graph.tensors] for graph in b.model.subgraphs]
    verify_offline_plan(OfflinePlan(graphs, entries, {graphs[0].nodes[-1]: scratch}, head_bytes), keep_inputs)


def refuses(b, offsets, message, **options):
    with pytest.raises(VerificationError, match=message):
        verify(b, offsets, **options)


def test_one_shared_byte_is_too_many():
    for size, check in ((32, verify), (33, lambda *plan: refuses(*plan, "last written by operator 0"))):
        b = Builder()
        x = b.input((1, size))
        check(b, {x: 0, b.dense(x, 4): 32})


def test_offsets_are_aligned_and_inside_the_head():
    b = Builder()
    x = b.input((1, 32))
    y = b.dense(x, 4)
    for offset in (40, -1, 1024):
        refuses(b, {x: 0, y: offset}, "may not be at")


def test_in_place_only_for_elementwise_operators_on_dead_operands():
    b = Builder()
    x = b.input((4, 16))
    y = b.op("RELU", [x])
    verify(b, {x: 0, y: 0})
    refuses(b, {x: 16, y: 0}, "RELU needs")
    refuses(b, {x: 0, y: 0}, "the caller needs", keep_inputs=True)
    b.graph.outputs = []
    z = b.op("TRANSPOSE", [y, [1, 0]], (16, 4))
    refuses(b, {x: 0, y: 0, z: 0}, "TRANSPOSE needs")
    b.outputs(z, x)
    refuses(b, {x: 0, y: 0, z: 64}, "the end of subgraph 0")


def test_not_in_place_when_widening_or_broadcasting():
    b = Builder()
    x = b.input((16,))
    refuses(b, {x: 0, b.op("QUANTIZE", [x], b.tensor((16,), "int16", 1.0)): 0}, "QUANTIZE needs")
    b = Builder()
    x, small = b.input((4, 16)), b.input((16,))
    y = b.add(x, small)
    verify(b, {x: 0, small: 64, y: 0})
    refuses(b, {x: 0, small: 64, y: 64}, "ADD needs")


def test_copies_may_only_land_on_themselves():
    b = Builder()
    x, other = b.input((4, 16)), b.input((1, 16))
    rows = b.op("SLICE", [x, [1, 0], [2, 16]], (2, 16))
    joined = b.op("CONCATENATION", [other, rows], (3, 16))
    verify(b, {x: 0, other: 64, rows: 16, joined: 0})
    refuses(b, {x: 0, other: 64, rows: 0, joined: 128}, "SLICE needs")
    refuses(b, {x: 0, other: 64, rows: 16, joined: 16}, "CONCATENATION needs")
    b.outputs(joined, x)
    refuses(b, {x: 0, other: 64, rows: 16, joined: 0}, "the end of subgraph 0")


def test_a_strided_piece_is_no_view():
    b = Builder()
    x = b.input((4, 16))
    refuses(b, {x: 0, b.op("SLICE", [x, [0, 0], [2, 8]], (2, 8)): 0}, "SLICE needs")


def test_scratch_keeps_off_tensors_and_itself():
    b = Builder()
    x = b.input((4, 16))
    plan = {x: 0, b.op("MEAN", [x, [0]], (16,)): 64}
    verify(b, plan, [range(80, 96), range(96, 100)])
    for scratch in ([range(63, 64)], [range(79, 96)], [range(80, 97), range(96, 100)], [range(1020, 1025)]):
        refuses(b, plan, "scratch", scratch=scratch)


def test_a_branch_may_not_spoil_what_its_caller_needs_later():
    b = Builder()
    branch = b.subgraph()
    inner = branch.input((16,))
    result = branch.op("NEG", [inner])
    branch.outputs(result)
    flag, x, later = b.input((1,), "bool"), b.input((16,)), b.input((16,))
    y = b.op("IF", [flag, x], b.like(x), then_subgraph_index=1, else_subgraph_index=1)
    plan = {flag: 0, x: 16, later: 32, y: 48, inner: 64, result: 80, b.add(y, later): 0}
    verify(b, plan)
    refuses(b, plan | {result: 32}, "ADD needs")
    refuses(b, plan | {result: 48}, "needs")
    refuses(b, plan | {inner: 16}, "needs")


def test_state_has_no_offset_under_either_of_its_entries():
    b = Builder()
    branch = b.subgraph()
    state = branch.variable((16,))
    result = branch.op("NEG", [state])
    branch.outputs(result)
    flag = b.input((1,), "bool")
    y = b.op("IF", [flag], b.tensor((16,)), then_subgraph_index=1, else_subgraph_index=1)
    refuses(b, {flag: 0, y: 16, result: 32}, "state")
