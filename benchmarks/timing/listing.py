"""A firmware's instructions, as its disassembly spells them."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from tests.support.toolchain import Board, tool_output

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
    def later_registers(self) -> list[str]:
        """Those after the first operand."""
        return re.findall(r"[a-z]\w+", self.operands.partition(",")[2])

    @cached_property
    def address_registers(self) -> list[str]:
        return re.findall(r"[a-z]\w+", self.operands.partition("[")[2].partition("]")[0])

    @property
    def updated(self) -> str | None:
        """The base register that this access writes back."""
        return self.address_registers[0] if re.search(r"\](!|,)", self.operands) else None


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
