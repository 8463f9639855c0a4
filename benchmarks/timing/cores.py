"""How long each core takes over an instruction, given the one before it. Waits for memory are counted apart.

The rules see two instructions at a time, so they know no longer dependency, bus contention or mispredicted branch.
docs/cycles.md says where each set comes from.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.timing.listing import Instruction

LOAD, STORE = "ldr(?:s?[bh])?", "str[bh]?"
MANY = "v?(?:ldm|stm)(?:ia|db)?|v?push|v?pop"
IF_THEN = "it[te]*"
LOOP_END = "le(?:tp)?"
_NO_RESULT = f"{STORE}|strd|cm[pn]|tst|teq|cbn?z"
_MULTIPLY = r"muls?|ml[as]|[su]m[ulm]\w+|umaal"
_PACKED = r"[su]xta?[bh]16|[su]xta[bh]|pkh..|[su]sat(?:16)?|(?:[suq]|[su]h|uq)(?:add|sub)(?:8|16)|qd?(?:add|sub)|sel"
_SLOW = {"[su]div": 7, "tb[bh]": 3, "vdiv|vsqrt": 14, "vn?ml[as]|vfn?m[as]": 3}


def _listed(this: Instruction, cycles: dict[str, float]) -> float:
    return next((count for pattern, count in cycles.items() if this.named(pattern)), 1)


def _uses_result(before: Instruction, this: Instruction) -> bool:
    reads_first = this.named(f"{_NO_RESULT}|vstr|vcmpe?") and before.target == this.target
    return not before.named(_NO_RESULT) and (reads_first or before.target in this.later_registers)


def cortex_m0plus(before: Instruction, this: Instruction) -> float:
    return 1 + this.words if this.named(MANY) else 2 if this.named(f"{LOAD}|{STORE}|bl") else 1


def cortex_m4(before: Instruction, this: Instruction) -> float:
    """A load's second cycle hides the next access, unless that access must wait for its address."""
    waits = not before.named(_NO_RESULT) and before.target in this.address_registers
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
    return _listed(this, _SLOW)


def cortex_m3(before: Instruction, this: Instruction) -> float:
    """The M4's pipeline with a slower multiplier, whose long forms end early on small values."""
    multiplies = {"ml[as]": 2, "[su]mull": 4, "[su]mlal": 5}
    return _listed(this, multiplies) if this.named(_MULTIPLY) else cortex_m4(before, this)


def cortex_m33(before: Instruction, this: Instruction) -> float:
    """A load stalls only its immediate user."""
    stall = before.named(f"{LOAD}|vldr") and _uses_result(before, this)
    if this.named(MANY):
        return 1 + this.words
    if this.named(IF_THEN):
        return before.size > 2
    return stall + _listed(this, {"ldrd|strd": 2, **_SLOW})


def _single_unit(this: Instruction) -> str | None:
    """The unit that it needs, of those of which a dual-issue core has only one."""
    units = (f"{STORE}|vstr", _MULTIPLY, _PACKED, r"v(?!ldr)\w+")
    return next((unit for unit in units if this.named(unit)), None)


def cortex_m7(before: Instruction, this: Instruction) -> float:
    """Two instructions issue together unless they need the same unit, or one needs the other's result."""
    if this.named(MANY):
        return (this.words + 1) // 2
    if (cycles := _listed(this, _SLOW)) > 1:
        return cycles
    accumulates = this.named(_MULTIPLY) and before.named(_MULTIPLY) and before.target == this.target
    if _uses_result(before, this) and not accumulates:
        return 2 if before.named(rf"{LOAD}|{_MULTIPLY}|v\w+") else 1
    shares_unit = _single_unit(this) is not None and _single_unit(this) == _single_unit(before)
    return 1 if shares_unit or this.named("ldrd|strd") else 0.5


def helium_pipe(this: Instruction) -> str | None:
    """The pipe that a vector instruction holds for two cycles, or None for a scalar one."""
    if not this.name.startswith("v") or not re.search(r"\bq\d", this.operands):
        return None
    if re.match("v(ld|st)", this.name):
        return "memory"
    multiplies = re.match(r"v(q?r?d?m(ul|l[as])|rml|fm|cmp|pt|addl?v|cvt)", this.name) or ".f" in this.name
    return "multiply" if multiplies else "integer"


def _helium(before: Instruction, this: Instruction) -> float:
    gathers = helium_pipe(this) == "memory" and re.search(r"\[[^q]\w+, q", this.operands)
    if gathers or re.match("v(max|min)a?v", this.name):
        return 64 // int(re.findall(r"\d+$", this.name)[0])
    return 1 + (helium_pipe(this) == helium_pipe(before))


def cortex_m55(before: Instruction, this: Instruction) -> float:
    if helium_pipe(this):
        return _helium(before, this)
    if this.named(MANY):
        return (this.words + 1) // 2 + 1
    if this.named(IF_THEN):
        return before.size > 2
    return _listed(this, {LOOP_END: 0, "[su]div": 7, "vdiv|vsqrt": 14})


def cortex_m85(before: Instruction, this: Instruction) -> float:
    """The M55's two beats a cycle for vectors, and the M7's dual issue for the rest."""
    if helium_pipe(this):
        return _helium(before, this)
    return 0 if this.named(LOOP_END) else cortex_m7(before, this)


def rv32(before: Instruction, this: Instruction) -> float:
    """A four-stage pipeline. A jump leaves it a cycle sooner than a taken branch."""
    reads_first = this.named(r"s[bhw]|b\w+|jr|jalr") and before.target == this.target
    stall = before.named("l[bh]u?|lw") and (reads_first or before.target in this.later_registers)
    return stall + _listed(this, {"mulhs?u?": 5, "divu?|remu?": 19, "j|jal|jalr|jr|ret": 0})


class Core(NamedTuple):
    cycles: Callable[[Instruction, Instruction], float]
    jump_cycles: float
    """What a taken branch adds."""


CORES = {
    "generic": Core(cortex_m4, 2),
    "cortex-m0plus": Core(cortex_m0plus, 1),
    "cortex-m3": Core(cortex_m3, 2),
    "cortex-m4": Core(cortex_m4, 2),
    "cortex-m7": Core(cortex_m7, 0.5),
    "cortex-m33": Core(cortex_m33, 1),
    "cortex-m55": Core(cortex_m55, 2),
    "cortex-m85": Core(cortex_m85, 0.5),
    "rv32": Core(rv32, 2),
}
"""By `--cpu`."""
