"""The Cortex-M7 and M85, which issue two instructions a cycle, in order, once their units and operands are free.

The figures are those of Arm's scheduling models for LLVM, and of published measurements on chips where the two differ.
Times count from the stage in which the ALU reads. Flags, memory banks and the store buffer are taken never to stall.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchmarks.timing.listing import (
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

_EARLY = -1
"""When addresses are formed, and operands are shifted."""
_STORED = 2
"""When a store needs its data."""


class Timing(NamedTuple):
    units: str = ""
    """Those that it takes, apart by spaces. `a|b` is whichever is free sooner."""
    latency: int = 1
    accumulates: int = 0
    """When it reads its accumulator."""
    stages: range = range(1)
    """It runs in the first of these in which its operands are there."""
    holds: int = 1
    """The cycles for which it keeps its units."""
    opens: bool = False
    """It cannot be the second of a pair."""
    closes: bool = False
    """It cannot be the first."""
    alone: int = 0
    """The cycles in which nothing else issues."""
    is_free: bool = False
    """It issues beside any pair."""


_PLAIN = "(?:add|sub|mov|lsl|lsr|asr|ror)s?|(?:add|sub|mov)w|movt|cm[pn]"
_LOGIC = "(?:and|orr|eor|bic|orn|mvn)s?"
_PACKED = f"{EXTEND}|{PACKED_SUM}|sel|clz"
_SHIFTED = f"{EXTEND_AND_ADD}|pkh..|bf[ci]"
_BITS = "[su]bfx|rev(?:16|sh)?|rbit"
_SATURATE = "[su]sat(?:16)?"
_FUSED, _CHAINED = "vfn?m[as]", "vn?ml[as]"

_M7 = {
    "ldr": Timing(),
    LOAD: Timing(latency=2),
    STORE: Timing("multiply_or_store"),
    "ldrd|strd|vmrs": Timing(alone=1),
    "tb[bh]": Timing(alone=2),
    DIVIDE: Timing(alone=7),
    MULTIPLY: Timing("multiply_or_store", 2, accumulates=1),
    _PACKED: Timing(opens=True),
    SATURATING_SUM: Timing(latency=2, opens=True),
    f"{_SHIFTED}|{_BITS}": Timing("shifter", opens=True),
    _SATURATE: Timing("shifter", 2, opens=True),
    _PLAIN: Timing(stages=range(_EARLY, 1)),
    "vldr": Timing("port0|port1"),
    "vstr": Timing("multiply_or_store port0|port1"),
    "vdiv": Timing(alone=16),
    "vsqrt": Timing(alone=14),
    _FUSED: Timing("float port0 port1", 5, accumulates=2),
    _CHAINED: Timing("float port0 port1", 6, accumulates=3),
    "vmov": Timing("port0|port1", 3),
    r"v\w+": Timing("float port0|port1", 3),
}
_M85 = {
    "ldr|vldr": Timing("load0|load1"),
    LOAD: Timing("load0|load1", 2),
    f"{STORE}|vstr": Timing("store0|store1"),
    "ldrd": Timing("load0 load1"),
    "strd": Timing("store0 store1"),
    "tb[bh]|vmrs|vmsr": Timing(alone=1),
    DIVIDE: Timing(alone=7),
    MULTIPLY: Timing("multiply", 2, accumulates=1),
    _PACKED: Timing("special"),
    SATURATING_SUM: Timing("special", 2),
    _SHIFTED: Timing("special shifter"),
    _SATURATE: Timing("special shifter", 2),
    _PLAIN: Timing(stages=range(_EARLY, 2)),
    _LOGIC: Timing(stages=range(2)),
    _BITS: Timing(stages=range(_EARLY, 1)),
    "[al]s[lr]l|cs(?:el|inc|inv|neg|etm?)": Timing("late", stages=range(1, 2)),
    f"{LOOP_END}|{IF_THEN}|nop": Timing(is_free=True),
    "vdiv|vsqrt": Timing(alone=14),
    _FUSED: Timing("special", 4, accumulates=2),
    _CHAINED: Timing("special", 5, accumulates=3),
    "vn?mul": Timing("special", 3),
    r"vadd|vsub|vcvt\w?|vrint\w": Timing("special", 2),
    r"v\w+": Timing("special"),
}
_M85_VECTORS = {
    r"vld\d.*": Timing("load0 load1", 4),
    "vld.*": Timing("load0 load1"),
    "vst.*": Timing("store0 store1"),
    r"vr?ml[as]l?dav.*|vaddl?v.*|vfm[as].*": Timing("multiplier", 4, accumulates=2),
    r"v(?:max|min)a?v.*": Timing("adder", 4, accumulates=2),
    r"vmul.*\.f\d+": Timing("multiplier", 3),
    r"vq?r?d?m(?:ul|l[as]).*|vcvt.*|vrint.*": Timing("multiplier", 2),
    r"v(?:abs|neg|maxnm|minnm).*\.f\d+": Timing("multiplier"),
    "vcmp.*|vpt.*": Timing("comparer"),
    r"v(?:q|r|qr)sh.*|vqmov.*|v[id]w?dup.*|.*\.f\d+": Timing("adder", 2),
    "v(?:and|bic|eor|or[rn]|mvn|mov(?![ln])|psel|rev|cl[sz]).*": Timing("adder|multiplier"),
    ".*": Timing("adder"),
}


def _scalar(this: Instruction, table: dict[str, Timing]) -> Timing:
    if this.named(MANY):
        return Timing(alone=(this.words + 1) // 2)
    timing = this.looked_up(table, Timing())
    return Timing("shifter") if this.shifts_operand and not timing.units and not timing.opens else timing


def _cortex_m85(this: Instruction) -> Timing:
    if this.gathers:
        return Timing(alone=1 + this.lanes // 2)
    if this.is_vector:
        return this.looked_up(_M85_VECTORS, Timing())._replace(holds=2, closes=True)
    return _scalar(this, _M85)


class DualIssue(NamedTuple):
    timing: Callable[[Instruction], Timing]
    loaded_factor_latency: int
    """The least cycles from a load to a multiply by what it loaded."""

    def __call__(self, before: Sequence[Instruction], block: Sequence[Instruction]) -> float:
        pipeline = _Pipeline(self)
        start = pipeline.run(before)
        return pipeline.run(block) - start


cortex_m7 = DualIssue(lambda this: _scalar(this, _M7), 2)
cortex_m85 = DualIssue(_cortex_m85, 1)


class _Pipeline:
    def __init__(self, core: DualIssue) -> None:
        self._core = core
        self._slot = 0  # the next that is free, at two to a cycle
        self._ready: dict[str, int] = defaultdict(lambda: _EARLY)  # by register
        self._ready_as_factor: dict[str, int] = defaultdict(int)
        self._free: dict[str, int] = defaultdict(int)  # by unit

    def run(self, code: Sequence[Instruction]) -> float:
        """The cycles so far."""
        for this in code:
            timing = self._core.timing(this)
            if not timing.is_free:
                self._issue(this, timing)
        return self._slot / 2

    def _issue(self, this: Instruction, timing: Timing) -> None:
        units = [min(choices.split("|"), key=self._free.__getitem__) for choices in timing.units.split()]
        operands = self._operands_ready(this, timing)
        soonest = (self._slot + bool(timing.opens or timing.alone)) // 2
        cycle = max(soonest, operands - timing.stages[-1], *(self._free[unit] for unit in units))

        if timing.alone or timing.closes:
            self._slot = 2 * (cycle + max(timing.alone, 1))
        else:
            self._slot = max(self._slot, 2 * cycle) + 1
        self._free.update(dict.fromkeys(units, cycle + timing.holds))
        for register in this.results:
            self._ready[register] = max(cycle + timing.stages[0], operands) + timing.latency
            self._ready_as_factor[register] = cycle + self._core.loaded_factor_latency * this.named(f"{LOAD}|ldrd")
        if this.updated:
            self._ready[this.updated] = cycle

    def _operands_ready(self, this: Instruction, timing: Timing) -> int:
        """The first cycle in which it could start, if it runs in the ALU's stage."""
        reads = [(register, _EARLY) for register in this.address_registers]
        reads += [(register, timing.accumulates) for register in this.accumulators]
        reads += [(register, _STORED if this.address_registers else 0) for register in this.sources]
        if "shifter" in timing.units:
            reads += [(register, _EARLY) for register in this.sources[-1:]]
        times = [self._ready[register] - stage for register, stage in reads]
        if this.named(MULTIPLY):
            times += [self._ready_as_factor[register] for register in this.sources]
        return max(times, default=_EARLY)
