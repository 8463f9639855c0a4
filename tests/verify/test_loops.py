"""The verifier, given loops that are wrong by one byte, one slot or one turn."""

from dataclasses import replace

import pytest

import planner
from planner.ir.errors import VerificationError
from planner.ir.program import Loop, Operand, Pace, Ring, Space
from planner.verify import verify
from tests.passes.schedule.test_loops import model, wavenet
from tests.verify.test_replay import A, B, C, holds_only_at, program, step


def relay(slots=3, ring_at=8, lag=2, laps=10, output_at=16, scratch_at=24):
    """A's bytes go one by one through a ring, and into C `lag` laps later."""
    ring = Ring(ring_at, 1, slots)
    first = step([(A, range(8))], (B, ring), units=8)
    second = step([(B, ring)], (C, range(output_at, output_at + 8)), (scratch_at,), units=8, scratch_bytes=2)
    loop = Loop(0, 2, laps + 1, {0: Pace(1), 1: Pace(1 + lag)})
    return program([first, second], (A, 0), (C, output_at), 32, (0, 1), loops=(loop,))


def test_a_ring_holds_all_that_waits():
    holds_only_at(lambda slots: relay(slots=slots), 3, 2)


def test_a_reader_follows_its_writer():
    holds_only_at(lambda lag: relay(lag=lag), 0, -1, 3)


def test_a_loop_has_laps_for_all_its_calls():
    holds_only_at(lambda laps: relay(laps=laps), 10, 9)


def test_a_ring_lies_apart_from_what_is_live():
    holds_only_at(lambda at: relay(ring_at=at), 8, 7, 14, 30)


def test_scratch_lies_apart_from_what_is_live():
    holds_only_at(lambda at: relay(scratch_at=at), 11, 10, 15, 23, 31)


def test_an_output_may_follow_the_input_that_it_replaces():
    verify(relay(output_at=0))
    holds_only_at(lambda at: relay(ring_at=16, output_at=at), 2, 3)


def test_each_ring_of_a_real_plan_is_needed_where_it_is():
    (executable,) = planner.plan(model(wavenet, 2000)).executables
    good, tried = executable.program, 0
    for number, each in enumerate(good.steps):
        for slot, operand in enumerate(each.operands):
            if isinstance(ring := operand.rows, Ring) and ring.slots > 1:
                for wrong in (replace(ring, phase=(ring.phase + 1) % ring.slots), replace(ring, slots=ring.slots - 1)):
                    operands = (*each.operands[:slot], Operand(Space.ARENA, wrong), *each.operands[slot + 1 :])
                    steps = (*good.steps[:number], replace(each, operands=operands), *good.steps[number + 1 :])
                    with pytest.raises(VerificationError):
                        verify(replace(good, steps=steps))
                    tried += 1
    assert tried > 20
