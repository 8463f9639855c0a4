"""Measures the code that each kernel brings into firmware, and rewrites the table behind the report's flash figure.

python -m benchmarks.code_sizes
"""

import json
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.tables import parser_for
from planner.machine.catalogue import GENERIC, PROCESSORS
from planner.machine.flash import RUNNER
from planner.machine.processor import Processor
from targets.library import kernels_for
from tests.support.project import ROOT
from tests.support.runtime import write_runtime
from tests.support.toolchain import BOARDS, Board, compile_objects, compiler_command, tool_output

TABLE = ROOT / "planner" / "machine" / "code_sizes.json"
BOARD_OF = {
    GENERIC: BOARDS["cortex-m4"],
    PROCESSORS["cortex-m0plus"]: BOARDS["cortex-m0plus"],
    PROCESSORS["cortex-m3"]: BOARDS["cortex-m3"],
    PROCESSORS["cortex-m4"]: BOARDS["cortex-m4"],
    PROCESSORS["cortex-m55"]: BOARDS["cortex-m55"],
    PROCESSORS["rv32"]: BOARDS["rv32imc"],
}
_INPUT_SECTION = re.compile(r"^ (\.(?:text|s?rodata)\S*)\s+0x\w+\s+(0x\w+) (\S+)", re.MULTILINE)


def runtime_objects(cpu: Processor) -> list[Path]:
    with tempfile.TemporaryDirectory() as folder:
        return compile_objects(write_runtime(Path(folder), cpu), BOARD_OF[cpu])


def linked_sections(objects: Sequence[Path], board: Board, kernels: Iterable[str]) -> dict[tuple[str, str], int]:
    """The bytes of each (file, section) that the runner and those kernels need."""
    roots = [f"-Wl,--require-defined=net_rt_{name}" for name in ("reset", *kernels)]
    with tempfile.TemporaryDirectory() as folder:
        flags = "-nostartfiles", "-Wl,--gc-sections,--entry=net_rt_invoke,--print-map", "-o", f"{folder}/net"
        flags += ("-Wl,--defsym=__flash_size=1M",)  # picolibc's own script has room for too few kernels
        listing = tool_output(*compiler_command(board, "gcc"), *flags, *roots, *objects, "-lm")
    kept = listing.partition("Linker script and memory map")[2]
    return {(file, section): int(size, 16) for section, size, file in _INPUT_SECTION.findall(kept)}


def measure(cpu: Processor) -> dict[str, int]:
    objects = runtime_objects(cpu)
    runner = linked_sections(objects, BOARD_OF[cpu], ())
    sizes, users = {}, defaultdict(list)
    for kernel in sorted(kernels_for(cpu)):
        for section, size in linked_sections(objects, BOARD_OF[cpu], [kernel]).items():
            if section not in runner:
                sizes[section] = size
                users[section].append(kernel)
    table = Counter({RUNNER: sum(runner.values())})
    for section, size in sizes.items():
        table[" ".join(users[section])] += size
    return dict(+table)


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    TABLE.write_text(json.dumps({cpu.name: measure(cpu) for cpu in BOARD_OF}, indent=1, sort_keys=True) + "\n")
