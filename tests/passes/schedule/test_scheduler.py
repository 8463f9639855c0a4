"""The scheduler on tasks written by hand, so that no kernel's choice or price decides what is expected."""

import numpy as np

from passes.lower import Lowered
from passes.memory.views import share
from passes.schedule.addressing import program_of
from passes.schedule.arena_map import ArenaMap
from passes.schedule.flow import Flow
from passes.schedule.grouping import Group, Schedule, fastest, smallest
from passes.schedule.interleave import Interleaving
from passes.schedule.lifetimes import lifetimes
from planner.ir.cost import Cost
from planner.ir.graph import DType, Node, Tensor
from planner.ir.task import Access, Sweep, Task
from planner.machine.catalogue import GENERIC
from planner.solver import solve
from planner.verify import verify

ROWS = 4
WORK = 10_000


def tensor(name, row_bytes):
    return Tensor(name, DType.INT8, (ROWS, row_bytes))


def task(op, source, target, behind=0, sweep=None):
    """Each output row reads its own input row, and `behind` rows before it."""
    rows = np.arange(ROWS)
    read = Access(source, source.shape[1], np.maximum(rows - behind, 0), rows + 1, sweep=sweep)
    return Task(Node(op, (source,), (target,)), op.lower(), {}, (read,), (Access.by_rows(target, ROWS),), Cost())


def flow_of(*tasks):
    return Flow(share(Lowered(tasks, tasks[0].node.inputs, tasks[-1].node.outputs, GENERIC)))


def bulge(behind=0):
    """Rows of 4 bytes widen to 40, and narrow to 2."""
    x, wide, y = tensor("x", 4), tensor("wide", 40), tensor("y", 2)
    return flow_of(task("WIDEN", x, wide), task("NARROW", wide, y, behind))


def row_by_row(flow):
    """The whole flow as one group, with a call for each row."""
    modes = tuple(ladder[0] for ladder in flow.ladders)
    interleaving = Interleaving(flow, 0, modes)
    list(interleaving.run())
    return Schedule(flow, (Group(0, modes, tuple(interleaving.order), tuple(interleaving.peaks)),))


def lines(value):
    return str(value).splitlines()


def test_a_flow_has_cuts_and_ladders():
    assert lines(bulge()) == [
        "cut 16 bytes",
        "v1 = WIDEN(v0): widen/1 widen/2 widen/4",
        "cut 160 bytes",
        "v2 = NARROW(v1): narrow/1 narrow/2 narrow/4",
        "cut 8 bytes",
    ]


def test_a_window_holds_back_the_floor_of_its_value():
    (reading,) = bulge(behind=1).ladders[1][0].readings
    assert reading.needs == [40, 80, 120, 160]
    assert reading.floors == [0, 0, 40, 80, 160]


def test_rows_are_pulled_one_at_a_time():
    (group,) = row_by_row(bulge()).groups
    assert group.order == (0, 1) * ROWS
    assert group.peaks == (16 + 40, 12 + 40 + 2)


def test_a_window_keeps_one_more_row():
    assert row_by_row(bulge(behind=1)).groups[0].peaks == (12 + 80 + 2, 8 + 80 + 4)


def test_the_smallest_schedule_streams_across_the_wide_cut():
    assert lines(smallest(bulge(), WORK)) == ["WIDEN*4 NARROW*4: peak 56 bytes"]


def test_spare_memory_buys_fewer_calls():
    lean = smallest(bulge(), WORK)
    assert lines(fastest(lean, 56, WORK)) == lines(lean)
    assert lines(fastest(lean, 100, WORK)) == ["WIDEN*2 NARROW*2: peak 96 bytes"]
    assert lines(fastest(lean, 176, WORK)) == ["WIDEN*1: peak 176 bytes", "NARROW*1: peak 168 bytes"]


def test_ports_stay_contiguous_and_inner_rows_lie_apart():
    assert lines(lifetimes(row_by_row(bulge()))) == [
        "'x' [0:4]@0-2 [4:8]@0-4 [8:12]@0-6 [12:16]@0-8",
        "'wide' [0:40]@1-3",
        "'wide' [40:80]@3-5",
        "'wide' [80:120]@5-7",
        "'wide' [120:160]@7-9",
        "'y' [0:2]@2-10 [2:4]@4-10 [4:6]@6-10 [6:8]@8-10",
    ]


def test_rows_computed_in_place_share_a_buffer():
    in_place = Sweep(columns=1, write_bytes=4, read_bytes=4, behind_bytes=-4)
    flow = flow_of(task("MAP", tensor("x", 4), tensor("y", 4), sweep=in_place))
    assert lines(ArenaMap(row_by_row(flow)).problem) == ["buffer 0 'x' align 1: [0:16]@0-6"]


def test_a_row_that_trails_its_input_becomes_an_overlap():
    trailing = Sweep(columns=4, write_bytes=1, read_bytes=1, behind_bytes=0)
    flow = flow_of(task("BLUR", tensor("x", 4), tensor("y", 4), sweep=trailing))
    overlaps = lines(ArenaMap(row_by_row(flow)).problem)[2:]
    assert overlaps == [f"overlap (1, {row}) trails (0, {row}) by 1" for row in range(ROWS)]


def test_a_placement_becomes_a_program():
    arena_map = ArenaMap(row_by_row(bulge()))
    placement = solve(arena_map.problem, None)
    program = program_of(arena_map, placement)
    verify(program)
    widen, narrow = program.steps
    assert widen.operands[1].rows == narrow.operands[0].rows == placement.offsets[1:5]
    assert lines(program)[-2:] == ["order 0 1 0 1 0 1 0 1", "work 56 bytes"]
