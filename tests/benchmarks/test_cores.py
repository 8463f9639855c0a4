"""The timing rules, on pairs of instructions whose cycles the manuals give."""

import pytest

from benchmarks.timing.cores import CORES
from benchmarks.timing.listing import Instruction


@pytest.mark.parametrize(
    ("cpu", "before", "this", "cycles"),
    [
        ("cortex-m0plus", "movs r0, #1", "ldr r1, [r2, #4]", 2),
        ("cortex-m0plus", "movs r0, #1", "push {r4-r7, lr}", 6),
        ("cortex-m3", "movs r0, #1", "mla r1, r2, r3, r1", 2),
        ("cortex-m4", "movs r0, #1", "mla r1, r2, r3, r1", 1),
        ("cortex-m4", "ldr r0, [r2]", "ldr r1, [r2, #4]", 1),
        ("cortex-m4", "ldr r0, [r2]", "ldr r1, [r0]", 2),
        ("cortex-m4", "movs r0, #1", "ldrd r0, r1, [r2]", 3),
        ("cortex-m33", "movs r0, #1", "ldrd r0, r1, [r2]", 2),
        ("cortex-m33", "ldr r0, [r2]", "adds r1, r1, r0", 2),
        ("cortex-m33", "ldr r0, [r2]", "adds r1, r1, r3", 1),
        ("cortex-m7", "ldr r0, [r2]", "smlad r1, r3, r4, r1", 0.5),
        ("cortex-m7", "smlad r5, r3, r4, r5", "smlad r1, r3, r4, r1", 1),
        ("cortex-m55", "vldrb.u8 q0, [r1]", "vmladava.s8 r0, q0, q1", 1),
        ("cortex-m85", "vldrb.u8 q0, [r1]", "vldrb.u8 q1, [r2]", 2),
        ("rv32", "lb a0,0(a1)", "mul a2,a0,a3", 2),
        ("rv32", "lb a0,0(a1)", "mulh a2,a4,a3", 5),
    ],
)
def test_an_instruction_after_another(cpu, before, this, cycles):
    assert CORES[cpu].cycles(*(Instruction(*text.split(" ", 1)) for text in (before, this))) == cycles
