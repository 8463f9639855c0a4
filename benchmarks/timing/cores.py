"""How long each core takes over a block of instructions, given the block before. Waits for memory are counted apart.

The rules of the cores that issue singly see two instructions at a time, so they know no longer dependency. None knows
of bus contention. docs/cycles.md says where each set comes from.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from benchmarks.timing.dual_issue import cortex_m7, cortex_m85
from benchmarks.timing.listing import (
    BRANCH,
    DIVIDE,
    EXTEND,
    EXTEND_AND_ADD,
    IF_THEN,
    LOAD,
    LOOP_END,
    MANY,
    MULTIPLY,
    PACKED_SUM,
    SATURATING_SUM,
    STORE,
    Instruction,
)

Rules = Callable[[Sequence[Instruction], Sequence[Instruction]], float]
"""The cycles of the second block, when it follows the first."""

_SLOW = {DIVIDE: 7, "tb[bh]": 3, "vdiv|vsqrt": 14, "vn?ml[as]|vfn?m[as]": 3}
_M33_TWO_STAGES = f"{LOAD}|ldrd|{MULTIPLY}|{PACKED_SUM}|{SATURATING_SUM}|{EXTEND_AND_ADD}|pkh..|vadd|vsub|vn?mul"


def _in_pairs(rule: Callable[[Instruction, Instruction], float]) -> Rules:
    return lambda before, block: sum(rule(*pair) for pair in pairwise([before[-1], *block]))


def _cortex_m0plus(before: Instruction, this: Instruction) -> float:
    return 1 + this.words if this.named(MANY) else 2 if this.named(f"{LOAD}|{STORE}|bl") else 1


def _cortex_m4(before: Instruction, this: Instruction) -> float:
    """A load's second cycle hides the next access, unless that access must wait for its address."""
    waits = not before.named(f"{STORE}|strd|cm[pn]|tst|teq|cbn?z") and before.target in this.address_registers
    chained = before.named(LOAD) and not waits and before.updated not in this.address_registers
    late = waits and not before.named(LOAD)
    if this.named(f"{LOAD}|vldr"):
        return 2 - chained + late + (this.target == "pc")
    if this.named(f"{STORE}|vstr"):
        return 1 + late + (len(this.address_registers) > 1 and not chained)
    if this.named("ldrd|strd"):
        return 3 + late
    if this.named(MANY):
        return 1 + this.words
    if this.named(IF_THEN):
        return before.size > 2
    return this.looked_up(_SLOW, 1)


def _cortex_m3(before: Instruction, this: Instruction) -> float:
    """As the M4, but no load hides an access that updates its base. Long multiplies end early on small values."""
    if this.named(MULTIPLY):
        return this.looked_up({"ml[as]": 2, "[su]mull": 4, "[su]mlal": 5}, 1)
    if this.updated and this.named(f"{LOAD}|{STORE}"):
        follows_update = before.named(STORE) and before.updated == this.updated
        if before.named(LOAD) or follows_update:
            return 2
    return _cortex_m4(before, this)


def _cortex_m33(before: Instruction, this: Instruction) -> float:
    """A short branch issues beside a short instruction, unless it is taken by flags from that one, as a loop's is."""
    stall = _stalls_m33(before, this)
    if this.named(MANY):
        return this.words
    if this.named(IF_THEN):
        return before.size > 2
    if this.named(BRANCH) and before.size == this.size == 2:
        return stall + (this.branches_back and before.named(r"cm[pn]|tst|\w+s"))
    return stall + this.looked_up({"ldrd|strd|muls": 2, **_SLOW}, 1)


def _stalls_m33(before: Instruction, this: Instruction) -> bool:
    """What takes two stages stalls its immediate user, unless that only stores or accumulates the result."""
    takes_two = before.named(_M33_TWO_STAGES) or before.shifts_operand
    if not takes_two or before.named(f"muls|{EXTEND}"):
        return False
    needed = this.address_registers or this.sources
    if this.named(EXTEND_AND_ADD) and not before.named(LOAD):
        needed = needed[-1:]
    return any(register in needed for register in before.results[-1:])


def _helium_pipe(this: Instruction) -> str | None:
    """The pipe that a vector instruction holds for two cycles, or None for a scalar one."""
    if not this.is_vector:
        return None
    if re.match("v(ld|st)", this.name):
        return "memory"
    multiplies = re.match(r"v(q?r?d?m(ul|l[as])|rml|fm|cmp|pt|addl?v|cvt)", this.name) or ".f" in this.name
    return "multiply" if multiplies else "integer"


def _cortex_m55(before: Instruction, this: Instruction) -> float:
    if this.is_vector:
        if this.gathers or re.match("v(max|min)a?v", this.name):
            return this.lanes // 2
        return 1 + (_helium_pipe(this) == _helium_pipe(before))
    if this.named(MANY):
        return (this.words + 1) // 2 + 1
    if this.named(IF_THEN):
        return before.size > 2
    return this.looked_up({LOOP_END: 0, DIVIDE: 7, "vdiv|vsqrt": 14}, 1)


def _rv32(before: Instruction, this: Instruction) -> float:
    """A four-stage pipeline. A jump leaves it a cycle sooner than a taken branch, and so needs its address sooner."""
    no_result = r"s[bhw]|b\w+|j|jr|jalr|ret"
    registers = re.findall(r"[a-z]\w+", this.operands)
    reads = registers if this.named(no_result) else registers[1:]
    is_late = before.named("l[bh]u?|lw") or (this.named("jr|jalr|ret") and not before.named(no_result))
    stall = is_late and before.target in (["ra"] if this.named("ret") else reads)
    straddles = _jumped(before, this) and this.size == 4 and this.address % 4 != 0
    return stall + straddles + this.looked_up({"mulhs?u?": 5, "divu?|remu?": 19, "j|jal|jalr|jr|ret": 0}, 1)


def _jumped(before: Instruction, this: Instruction) -> bool:
    return this.address != before.address + before.size


class Core(NamedTuple):
    rules: Rules
    jump_cycles: float
    """What a taken branch adds."""
    loop_exit_cycles: float = 0
    """What a branch back adds when it is not taken, on a core that predicts that it is."""
    transfer_cycles: float = 1
    """For each further transfer of a scalar access that is misaligned."""

    def cycles(self, before: Sequence[Instruction], block: Sequence[Instruction]) -> float:
        """With the branch between them."""
        if _jumped(before[-1], block[0]):
            return self.rules(before, block) + self.jump_cycles
        if self.loop_exit_cycles and before[-1].branches_back:
            return self.rules(before, block) + self.loop_exit_cycles
        return self.rules(before, block)


CORES = {
    "generic": Core(_in_pairs(_cortex_m4), 2),
    "cortex-m0plus": Core(_in_pairs(_cortex_m0plus), 1),
    "cortex-m3": Core(_in_pairs(_cortex_m3), 2),
    "cortex-m4": Core(_in_pairs(_cortex_m4), 2),
    "cortex-m7": Core(cortex_m7, 0, loop_exit_cycles=7, transfer_cycles=2),
    "cortex-m33": Core(_in_pairs(_cortex_m33), 1),
    "cortex-m55": Core(_in_pairs(_cortex_m55), 2),
    "cortex-m85": Core(cortex_m85, 0, loop_exit_cycles=6, transfer_cycles=0.5),
    "rv32": Core(_in_pairs(_rv32), 2),
}
"""By `--cpu`."""
