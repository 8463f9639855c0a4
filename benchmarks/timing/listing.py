"""A firmware's instructions, as its disassembly spells them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

from tests.support.toolchain import Board, tool_output

T = TypeVar("T")

LOAD, STORE = "ldr(?:s?[bh])?", "str[bh]?"
MANY = "v?(?:ldm|stm)(?:ia|db)?|v?push|v?pop"
IF_THEN = "it[te]*"
LOOP_END = "le(?:tp)?"
BRANCH = "b|cbn?z"
MULTIPLY = r"muls?|ml[as]|[su]m[ulm]\w+|umaal"
DIVIDE = "[su]div"
EXTEND, EXTEND_AND_ADD = "[su]xt(?:[bh]|b16)", "[su]xta(?:[bh]|b16)"
PACKED_SUM = "[su]h?(?:add|sub)(?:8|16)"
SATURATING_SUM = "u?qd?(?:add|sub)(?:8|16)?"

_NO_RESULT = rf"{STORE}|strd|vst\w+|cm[pn]|tst|teq|vcmpe?|vpt\w*|{BRANCH}|bl?x?|{MANY}"
_TWO_RESULTS = r"ldrd|[su]mull|[su]ml[as]l\w*|umaal|vr?ml[as]ldav\w*|[al]s[lr]l"
_ADDS_TO_RESULT = r"[su]ml[as]l\w*|umaal|vn?ml[as]\w*|vfn?m[as]\w*|vaddl?va"
_ADDS_TO_LAST = r"ml[as]|sm?ml[as]\w*"
_SHORT_FORM = "(?:ad[dc]|sub|sbc|and|orr|eor|bic|mul|ls[lr]|asr|ror)s?"
"""With two operands, these read the first too."""
_REGISTER = re.compile(r"\b(?:[rsdq]\d+|sl|fp|ip|sp|lr)\b")
_CONDITION = "(?:eq|ne|cs|cc|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_LABEL = re.compile(r"[0-9a-f]+ <(.+)>:")
_ROW = re.compile(r" *([0-9a-f]+):\t([0-9a-f]{4}(?: ?[0-9a-f]{4})?) *\t(\S+)\t?([^@;<]*)")


@cache
def _is_named(name: str, pattern: str) -> bool:
    return re.fullmatch(rf"(?:{pattern}){_CONDITION}(?:\.\S+)?", name) is not None


@dataclass(frozen=True)
class Instruction:
    name: str
    operands: str = ""
    size: int = 4
    address: int = 0
    function: str = ""

    def named(self, pattern: str) -> bool:
        return _is_named(self.name, pattern)

    def looked_up(self, table: Mapping[str, T], default: T) -> T:
        """What the first pattern that names it stands for."""
        return next((value for pattern, value in table.items() if self.named(pattern)), default)

    @property
    def words(self) -> int:
        """How many words a register list moves."""
        items = re.findall(r"([a-z]+)(\d*)(?:-[a-z](\d+))?", self.operands.partition("{")[2])
        lengths = ((bank, int(last) - int(first) + 1 if last else 1) for bank, first, last in items)
        return sum(length * (2 if bank == "d" else 1) for bank, length in lengths)

    @cached_property
    def target(self) -> str:
        return self.operands.partition(",")[0]

    @cached_property
    def results(self) -> list[str]:
        """The registers that it writes, apart from a base and a list."""
        count = 0 if self.named(_NO_RESULT) else 2 if self.named(_TWO_RESULTS) else 1
        return self._data_registers[:count]

    @cached_property
    def accumulators(self) -> list[str]:
        """The registers to which it adds a product."""
        if self.named(_ADDS_TO_RESULT):
            return self.results
        return self._data_registers[-1:] if self.named(_ADDS_TO_LAST) else []

    @cached_property
    def sources(self) -> list[str]:
        """The registers that it reads, apart from accumulators, an address and a list."""
        if self.named(_SHORT_FORM) and self.operands.count(",") == 1:
            return self._data_registers
        later = self._data_registers[len(self.results) :]
        return later[:-1] if self.named(_ADDS_TO_LAST) and not self.named(_ADDS_TO_RESULT) else later

    @cached_property
    def _data_registers(self) -> list[str]:
        return _REGISTER.findall(re.split(r"(?:^| )\[|{", self.operands)[0])

    @cached_property
    def address_registers(self) -> list[str]:
        return re.findall(r"[a-z]\w+", self.operands.partition("[")[2].partition("]")[0])

    @property
    def updated(self) -> str | None:
        """The base register that this access writes back."""
        found = re.search(r"\[([a-z]\w+)[^\]]*\][!,]", self.operands)
        return found[1] if found else None

    @property
    def shifts_operand(self) -> bool:
        """Beside its own work, which a shift that is spelt as a move has none of."""
        has_shift = re.search(r", (?:ls[lr]|asr|ror) #", self.operands) is not None
        return has_shift and not self.address_registers and not self.named("movs?")

    @property
    def branches_back(self) -> bool:
        return self.named(BRANCH) and int(self.operands.split()[-1], 16) <= self.address

    @property
    def is_vector(self) -> bool:
        return self.name.startswith("v") and re.search(r"\bq\d", self.operands) is not None

    @property
    def lanes(self) -> int:
        return 128 // int(re.findall(r"\d+$", self.name)[0])

    @property
    def gathers(self) -> bool:
        """Or scatters, by a vector of offsets."""
        return self.is_vector and re.search(r"\[[^q]\w+, q", self.operands) is not None


def disassemble(firmware: Path, board: Board) -> dict[int, Instruction]:
    """By address."""
    machine = ["-m", "armv8.1-m.main"] if "v8.1m" in board.clang_target else []
    code, function = {}, ""
    for line in tool_output(f"{board.prefix}objdump", "-d", "-j", ".text", *machine, firmware).splitlines():
        if row := _ROW.match(line):
            address, size = int(row[1], 16), len(row[2]) // 4 * 2
            code[address] = Instruction(row[3], row[4].strip(), size, address, function)
        elif label := _LABEL.fullmatch(line):
            function = label[1]
    return code
