"""The timing rules, on instructions whose cycles the manuals or published measurements give."""

import pytest

from benchmarks.timing.cores import CORES
from benchmarks.timing.listing import Instruction


def listed(text, address=0):
    """Instructions that lie in a row. Those whose names end in `.n` are short."""
    code = []
    for line in text.split("; "):
        name, _, operands = line.partition(" ")
        code.append(Instruction(name, operands, 2 if name.endswith(".n") else 4, address))
        address += code[-1].size
    return code


@pytest.mark.parametrize(
    ("cpu", "code", "cycles"),
    [
        ("cortex-m0plus", "movs r0, #1; ldr r1, [r2, #4]", 2),
        ("cortex-m0plus", "movs r0, #1; push {r4-r7, lr}", 6),
        ("cortex-m3", "movs r0, #1; mla r1, r2, r3, r1", 2),
        ("cortex-m3", "ldr r0, [r2], #4; ldr r1, [r3]", 1),
        ("cortex-m3", "ldr r0, [r2], #4; ldr r1, [r3], #4", 2),
        ("cortex-m3", "ldr r0, [r2]; str r1, [r3], #4", 2),
        ("cortex-m3", "movs r0, #1; str r1, [r3], #4", 1),
        ("cortex-m4", "movs r0, #1; mla r1, r2, r3, r1", 1),
        ("cortex-m4", "ldr r0, [r2]; ldr r1, [r2, #4]", 1),
        ("cortex-m4", "ldr r0, [r2]; ldr r1, [r0]", 2),
        ("cortex-m4", "ldr r0, [r2], #4; ldr r1, [r3], #4", 1),
        ("cortex-m4", "ldr r0, [r2], #4; ldr r1, [r2], #4", 2),
        ("cortex-m4", "movs r0, #1; ldrd r0, r1, [r2]", 3),
        ("cortex-m33", "movs r0, #1; ldrd r0, r1, [r2]", 2),
        ("cortex-m33", "movs r0, #1; ldmia r6!, {r0-r3}", 4),
        ("cortex-m33", "ldr r0, [r2]; adds r1, r1, r0", 2),
        ("cortex-m33", "ldr r0, [r2]; adds r0, #1", 2),
        ("cortex-m33", "ldr r0, [r2]; adds r1, r1, r3", 1),
        ("cortex-m33", "ldr r0, [r2]; str r0, [r3]", 1),
        ("cortex-m33", "smlad r1, r3, r4, r1; smlad r1, r5, r6, r1", 1),
        ("cortex-m33", "smlad r1, r3, r4, r1; adds r2, r2, r1", 2),
        ("cortex-m33", "sxtab16 r0, r1, r2; smlad r3, r0, r4, r3", 2),
        ("cortex-m33", "vldr s0, [r2]; vadd.f32 s1, s1, s0", 1),
        ("cortex-m33", "adds.n r3, r4; beq.n 40", 0),
        ("cortex-m55", "vldrb.u8 q0, [r1]; vmladava.s8 r0, q0, q1", 1),
        ("cortex-m55", "nop; vmaxv.s8 r0, q0", 8),
        ("rv32", "lb a0,0(a1); mul a2,a0,a3", 2),
        ("rv32", "lb a0,0(a1); mulh a2,a4,a3", 5),
        ("rv32", "lb a0,0(a1); sb a0,0(a2)", 2),
        ("rv32", "add a0,a0,a1; jr a0", 1),
    ],
)
def test_an_instruction_after_another(cpu, code, cycles):
    before, this = listed(code)
    assert CORES[cpu].cycles([before], [this]) == cycles


@pytest.mark.parametrize(
    ("cpu", "code", "cycles"),
    [
        ("cortex-m7", "ldr r0, [r2]; smlad r1, r3, r4, r1", 1),
        ("cortex-m7", "smlad r5, r3, r4, r5; smlad r5, r1, r2, r5", 2),
        ("cortex-m7", "mul r0, r0, r1", 2),
        ("cortex-m7", "mul r0, r1, r2; str r3, [r4]", 2),
        ("cortex-m7", "sxtb16 r0, r1; sxtb16 r2, r1, ror #8", 2),
        ("cortex-m7", "ldr r0, [r2], #4; ldr r1, [r3], #4", 1),
        ("cortex-m7", "ldr r0, [r0]", 2),
        ("cortex-m7", "ldrb r0, [r0]", 3),
        ("cortex-m7", "ldr r0, [r2]; mul r0, r0, r1", 2),
        ("cortex-m7", "add.w r0, r2; eor.w r6, r0, r6, ror #22; ldr.w r4, [lr, r0]; ldr.w r5, [lr, r1]", 2),
        ("cortex-m7", "vfma.f32 s0, s1, s2", 3),
        ("cortex-m7", "vfma.f32 s0, s1, s2; vfma.f32 s3, s1, s2; vfma.f32 s4, s1, s2", 3),
        ("cortex-m7", "vadd.f32 s0, s0, s1", 3),
        ("cortex-m85", "mul r0, r1, r2; str r3, [r4]", 1),
        ("cortex-m85", "str r0, [r1]; str r2, [r3]", 1),
        ("cortex-m85", "vadd.f32 s0, s0, s1", 2),
        ("cortex-m85", "vldrb.u8 q0, [r1]; vldrb.u8 q1, [r2]", 4),
        ("cortex-m85", "vldrb.u8 q0, [r1]; vmladava.s8 r0, q0, q1", 2),
        ("cortex-m85", "vmaxv.s8 r0, q0", 2),
    ],
)
def test_a_lap_of_a_stream_on_a_core_that_issues_two(cpu, code, cycles):
    lap = listed(code)
    assert CORES[cpu].rules(lap * 4, lap * 2) == 2 * cycles


@pytest.mark.parametrize(
    ("cpu", "loop", "start", "lap", "leaving"),
    [
        ("cortex-m4", "subs.n r7, #1; bne.n 0", 0, 4, 1),
        ("cortex-m33", "subs.n r7, #1; bne.n 0", 0, 3, 1),
        ("cortex-m33", "subs.n r7, #1; add.n r0, r1; bne.n 0", 0, 3, 1),
        ("cortex-m7", "subs.n r7, #1; bne.n 0", 0, 1, 7.5),
        ("rv32", "add a0,a0,-1; bnez a0,0", 0, 4, 1),
        ("rv32", "add a0,a0,-1; bnez a0,2", 2, 5, 1),
    ],
)
def test_a_loop_and_the_instruction_after_it(cpu, loop, start, lap, leaving):
    *body, after = listed(f"{loop}; nop", start)
    assert CORES[cpu].cycles(body, body) == lap
    assert CORES[cpu].cycles(body, [after]) == leaving
