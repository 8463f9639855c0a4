"""The verifier, given plans that are wrong by one byte."""

from dataclasses import replace

import numpy as np
import pytest

import planner
from planner.ir.errors import VerificationError
from planner.ir.graph import DType, Node, Tensor
from planner.ir.program import Executable, Operand, Port, Program, Space, Step
from planner.ir.task import Access, Copy, Sweep, Task
from planner.verify import verify, verify_state
from tests.support import Builder


def tensor(name, size=8, **fields):
    return Tensor(name, DType.INT8, (size,), **fields)


def step(reads, write, scratch=(), sweep=None, band=1, units=1, **fields):
    """Operands are (tensor, address of each row)."""
    node = Node("TEST", tuple(each for each, _ in reads), (write[0],))
    accesses = tuple(Access.by_rows(each, units, sweep) for each, _ in reads)
    task = Task(node, "test", {}, accesses, (Access.by_rows(write[0], units),), float, scratch_alignment=1, **fields)
    return Step(task, band, tuple(Operand(Space.ARENA, rows) for _, rows in (*reads, write)), scratch)


def program(steps, source, result, work_bytes=64, order=None, **fields):
    order = order or tuple(number for number, each in enumerate(steps) for _ in range(each.calls))
    return Program(tuple(steps), order, (Port(*source),), (Port(*result),), work_bytes, **fields)


A, B, C = map(tensor, "abc")


def holds_only_at(build, right, *wrong):
    verify(build(right))
    for value in wrong:
        with pytest.raises(VerificationError):
            verify(build(value))


def test_an_output_may_not_touch_its_input():
    for right, wrong in ((8, 9), (24, 23)):
        holds_only_at(lambda at: program([step([(A, (16,))], (B, (at,)))], (A, 16), (B, at)), right, wrong, 16)


def test_a_sweep_allows_exactly_its_distance():
    sweep = Sweep(columns=4, write_bytes=2, read_bytes=2, behind_bytes=2)
    assert sweep.distance_bytes == 4
    holds_only_at(lambda at: program([step([(A, (16,))], (B, (at,)), sweep=sweep)], (A, 16), (B, at)), 12, 13, 16, 17)


def test_rows_of_one_call_are_replaced_only_where_they_lie():
    def build(rows):
        first = step([(A, (16, 20))], (B, rows), sweep=Sweep(4, 1, 1, -1), band=2, units=2)
        return program([first], (A, 16), (B, rows[0]))

    holds_only_at(build, (16, 20), (15, 19), (12, 16), (20, 24))


def test_a_later_reader_sees_an_overwritten_byte():
    def build(at):
        steps = [step([(A, (0,))], (B, (at,)), sweep=Sweep(8, 1, 1, -1)), step([(A, (0,)), (B, (at,))], (C, (32,)))]
        return program(steps, (A, 0), (C, 32))

    holds_only_at(build, 8, 7, 0)


def test_rows_are_read_where_they_were_written():
    def build(at):
        steps = [step([(A, (0, 4))], (B, (20, 10)), units=2), step([(B, (20, at))], (C, (32, 36)), units=2)]
        return program(steps, (A, 0), (C, 32))

    holds_only_at(build, 10, 9, 11, 20)


def test_calls_come_once_and_after_what_they_read():
    steps = [step([(A, (0, 4))], (B, (8, 12)), units=2), step([(B, (8, 12))], (C, (16, 20)), units=2)]
    holds_only_at(lambda order: program(steps, (A, 0), (C, 16), order=order), (0, 1, 0, 1), (0, 1, 1, 0), (0, 0, 1))


def test_scratch_touches_neither_side():
    def build(at):
        return program([step([(A, (0,))], (B, (12,)), (at,), scratch_bytes=4)], (A, 0), (B, 12))

    holds_only_at(build, 8, 7, 9)


def test_kept_scratch_survives_between_calls():
    def build(at):
        first = step([(A, (0, 4))], (B, (8, 12)), (40, 40), units=2, scratch_bytes=4, keeps_scratch=True)
        second = step([(B, (8, 12))], (C, (16, 20)), (at, at), units=2, scratch_bytes=4)
        return program([first, second], (A, 0), (C, 16), order=(0, 1, 0, 1))

    holds_only_at(build, 44, 43)


def test_nothing_leaves_the_arena():
    holds_only_at(lambda size: program([step([(A, (0,))], (B, (8,)))], (A, 0), (B, 8), size), 16, 15)
    holds_only_at(lambda at: program([step([(A, (16,))], (B, (at,)))], (A, 16), (B, at)), 0, -1)


def test_rows_are_aligned_for_their_type():
    wide = Tensor("wide", DType.INT32, (2,))
    holds_only_at(lambda at: program([step([(A, (0,))], (wide, (at,)))], (A, 0), (wide, at)), 12, 13, 14)


def test_kept_inputs_are_checked_at_the_end():
    def build(at):
        steps = [step([(A, (0,))], (B, (32,))), step([(B, (32,))], (C, (at,)))]
        return program(steps, (A, 0), (C, at), keeps_inputs=True)

    holds_only_at(build, 8, 7)


def test_a_view_must_lie_on_its_source():
    half, node = tensor("half", 4), Node("SLICE", (), ())
    holds_only_at(lambda at: program([], (A, 0), (half, at), views=(Copy(node, A, half, 4, 3),)), 3, 2, 4)


def test_state_lies_beyond_the_work_and_apart():
    def placed(*offsets, arena_bytes=32):
        ports = tuple(Port(tensor("state", is_variable=True), offset) for offset in offsets)
        return [Executable("model", program([], (A, 0), (A, 0), 16), ports, arena_bytes, 4)]

    verify_state(placed(16, 24))
    for wrong in (placed(15, 24), placed(16, 23), placed(16, 24, arena_bytes=31)):
        with pytest.raises(VerificationError):
            verify_state(wrong)


def test_moving_any_row_of_a_streamed_plan_by_a_byte_is_caught():
    b = Builder(1)
    b.conv(b.depthwise(b.conv(b.input((1, 12, 6, 3)), 16, 3)), 2, 3, stride=2)
    good = planner.plan(b.build()).executables[0].program
    assert len(good.order) > 20
    rng = np.random.default_rng(0)
    for _ in range(40):
        number = int(rng.integers(len(good.steps)))
        chosen, slot = good.steps[number], int(rng.integers(2))
        rows = list(chosen.operands[slot].rows)
        rows[rng.integers(len(rows))] += int(rng.choice([-1, 1]))
        operands = list(chosen.operands)
        operands[slot] = Operand(Space.ARENA, tuple(rows))
        steps = (*good.steps[:number], replace(chosen, operands=tuple(operands)), *good.steps[number + 1 :])
        with pytest.raises(VerificationError):
            verify(replace(good, steps=steps))
