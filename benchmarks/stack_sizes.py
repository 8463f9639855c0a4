"""Bounds the stack that each kernel takes, and rewrites the table behind the report's stack figure.

python -m benchmarks.stack_sizes [KERNEL...]
python -m benchmarks.stack_sizes --builds      # the deepest plan of each board, compiler and level

Frames are the compiler's own figures, and calls come from the disassembled objects. A call through a pointer may reach
any function whose address was taken on the way down to it.
"""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import parser_for
from benchmarks.timing.listing import Instruction
from planner.ir.arenas import UNNAMED, Arena, Arenas
from planner.machine.catalogue import PROCESSORS
from planner.machine.flash import RUNNER
from planner.machine.stack import UNPACK_FRAME, deepest_bytes
from targets.library import kernels_for, runtime_files
from tests.support.project import ROOT
from tests.support.toolchain import BOARDS, DEVICES, Board, compile_objects, tool_output

TABLE = ROOT / "planner" / "machine" / "stack_sizes.json"
LIBRARY_BYTES = 96
"""Allowed for a routine of the compiler's, such as a long division."""
SHORT_ROUTINE_BYTES = 48
"""For those that `_SHORT_ROUTINES` names."""
SEVERAL = Arenas((Arena("fast", 1 << 16, 1 << 16), Arena("slow", 1 << 20, 1 << 20)))

_ENTRY_POINTS = """
#include "ap_runtime.h"
typedef int reader(void *context, size_t row, void *destination);
extern const ap_kernel kernels[];
extern const ap_model image;
void net_rt_entry_init(ap_memory arena) { ap_reset(&image, kernels, arena); }
int net_rt_entry_invoke(ap_memory arena, reader *read_row, void *context) {
  const ap_session session = {&image, kernels, NULL, arena, read_row, context};
  return ap_invoke(&session);
}
int net_rt_entry_step(ap_memory arena, uint32_t *cursor, reader *read_row, void *context) {
  const ap_session session = {&image, kernels, NULL, arena, read_row, context};
  return ap_advance(&session, cursor);
}"""
"""As large as any model's."""
_ENTRIES = ("entry_init", "entry_invoke", "entry_step")
_SHORT_ROUTINES = re.compile(
    r"(__aeabi_)?mem|__aeabi_(u?idiv|lmul|l[al]s[lr]|f(add|sub|mul|cmp))|__gnu_thumb1|__\w+sf[23]"
)
_FUNCTION = re.compile(r"^Disassembly of section \.text\.(?:unlikely\.)?([\w.]+):$", re.MULTILINE)
_RELOCATION = re.compile(r"^\s+\w+: (R_\w+)\s+(?:\.text\.)?([A-Za-z_][\w.]*)", re.MULTILINE)
_THROUGH_POINTER = re.compile(r"\t(?:blx\w*\t|bx\w*\t(?!lr)|jalr\t(?!ra)\w+$)", re.MULTILINE)
_JUMP, _JUMP_TABLE = re.compile(r"\tjr\t(?!t1)\w+$", re.MULTILINE), re.compile(r"R_RISCV_HI20\s+\.L(?!C|ANCHOR)")
_CALLS = ("CALL", "JUMP", "JAL")
_KERNEL, _KERNEL_BYTES = "(a kernel)", 1 << 20
"""Stands for what the table of kernels holds. It is so large that the deepest chain ends in it."""


class Function(NamedTuple):
    frame_bytes: int
    calls: frozenset[str] = frozenset()
    takes: frozenset[str] = frozenset()
    """The symbols whose addresses it takes."""
    calls_pointer: bool = False


def functions_in(objects: Iterable[Path], board: Board) -> dict[str, Function]:
    """Those that are not linked by name have their object's name in front."""
    found = {}
    paths = {str(path): path for path in objects}
    listing = re.split(r"\n(\S+): +file format", tool_output(f"{board.prefix}objdump", "-dr", *paths))
    for file, text in zip(listing[1::2], listing[2::2], strict=True):
        path, frames = paths[file], defaultdict(int)
        usage = path.with_suffix(".su")
        for name, size in re.findall(r":([\w.]+)\t(\d+)", usage.read_text() if usage.exists() else ""):
            frames[_family(name)] = max(frames[_family(name)], int(size))
        sections = _FUNCTION.split(text)
        own = {name: name if _is_linked(name) else f"{path.name}:{name}" for name in sections[1::2]}
        for name, code in zip(sections[1::2], sections[2::2], strict=True):
            edges = [(kind, own.get(target, target)) for kind, target in _RELOCATION.findall(code)]
            calls = frozenset(target for kind, target in edges if any(word in kind for word in _CALLS))
            takes = frozenset(target for kind, target in edges if not any(word in kind for word in _CALLS))
            if _family(name) in frames:
                found[own[name]] = Function(frames[_family(name)], calls, takes, _calls_pointer(code))
            else:
                found[own[name]] = Function(_assembly_bytes(code), calls)
    return found


def _calls_pointer(code: str) -> bool:
    """On RISC-V, a switch jumps through a register too."""
    return bool(_THROUGH_POINTER.search(code)) or len(_JUMP.findall(code)) > len(_JUMP_TABLE.findall(code))


def _is_linked(name: str) -> bool:
    return name.startswith("net_rt_") and "." not in name


def _family(name: str) -> str:
    """The compiler's clones of a function share the largest frame."""
    return name.partition(".")[0]


def _assembly_bytes(code: str) -> int:
    """All that it pushes and reserves, as if it gave none of it back."""
    reserved = re.findall(r"\tsub\S*\tsp, (?:sp, )?#(\d+)", code)
    pushed = re.findall(r"\t(?:v?push\S*\t|stmdb\S*\tsp!, )(\{.*?\})", code)
    return sum(map(int, reserved)) + sum(4 * Instruction("push", listed).words for listed in pushed)


def deepest_chains(functions: dict[str, Function], kernels: Sequence[str]) -> dict[str, list[tuple[str, int]]]:
    """The frames that lie under any kernel, and those of each kernel, or of the runner's callees if more."""
    known = functions | {_KERNEL: Function(_KERNEL_BYTES)}

    @cache
    def chain(name: str, pointed: frozenset[str]) -> list[tuple[str, int]]:
        if name not in known:
            return [(name, SHORT_ROUTINE_BYTES if _SHORT_ROUTINES.match(name) else LIBRARY_BYTES)]
        function = known[name]
        pointed = (pointed | function.takes.intersection(known)) - {name}
        below = [chain(callee, pointed) for callee in sorted(function.calls - {name})]
        below += [chain(callee, frozenset()) for callee in sorted(pointed) if function.calls_pointer]
        return [(name, function.frame_bytes), *max(below, key=total_bytes, default=[])]

    def deepest(names: Iterable[str], *pointed: str) -> list[tuple[str, int]]:
        return max((chain(f"net_rt_{name}", frozenset(pointed)) for name in names), key=total_bytes)

    runner = deepest(_ENTRIES, _KERNEL)[:-1]
    between = [("(between calls)", total_bytes(deepest(_ENTRIES)) - total_bytes(runner))]
    chains = {kernel: max(deepest([kernel]), between, key=total_bytes) for kernel in kernels}
    return chains | {RUNNER: runner, UNPACK_FRAME: deepest(["unpack"], _KERNEL)[:-1]}


def total_bytes(chain: Iterable[tuple[str, int]]) -> int:
    return sum(size for _, size in chain)


def measure(
    board: str,
    compiler: str = "gcc",
    optimize: str = "-O2",
    kernels: Sequence[str] | None = None,
    slides: bool = False,
    arenas: Arenas = UNNAMED,
) -> dict[str, list[tuple[str, int]]]:
    """Of those kernels, or of all that the board's processor has."""
    cpu = PROCESSORS[BOARDS[board].cpu]
    kernels = kernels_for(cpu) if kernels is None else kernels
    with tempfile.TemporaryDirectory() as folder:
        entries = {"ap_entries.c": _ENTRY_POINTS}
        for name, data in runtime_files([*kernels, "unpack"], cpu, "net", entries, slides, arenas).items():
            (Path(folder) / name).write_bytes(data)
        objects = compile_objects(sorted(Path(folder).glob("*.c")), BOARDS[board], compiler, optimize)
    return deepest_chains(functions_in(objects, BOARDS[board]), kernels)


def table(only: Sequence[str] = ()) -> dict[str, dict[str, int]]:
    """Each processor's figures are the largest on any of its boards, with or without a window and named arenas."""
    result: dict[str, dict[str, int]] = defaultdict(dict)
    for board in DEVICES:
        cpu = PROCESSORS[BOARDS[board].cpu]
        sizes, kernels = result[cpu.measured_as], [name for name in kernels_for(cpu) if name in only or not only]
        for slides, arenas in ((False, UNNAMED), (False, SEVERAL), (True, UNNAMED), (True, SEVERAL)):
            for kernel, chain in measure(board, kernels=kernels, slides=slides, arenas=arenas).items():
                sizes[kernel] = max(total_bytes(chain), sizes.get(kernel, 0))
    return result


def worst_bytes(board: str, compiler: str, optimize: str, kernels: Sequence[str] | None = None) -> int:
    """Of a plan with those kernels or all, packed weights, a sliding window and named arenas."""
    chains = measure(board, compiler, optimize, kernels, slides=True, arenas=SEVERAL)
    sizes = {"unpack": 0} | {name: total_bytes(chain) for name, chain in chains.items()}
    return deepest_bytes(sizes.keys() - {RUNNER, UNPACK_FRAME}, sizes)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="measure only these, and keep the other figures")
    parser.add_argument("--builds", action="store_true")
    given = parser.parse_args(arguments)
    if unknown := set(given.kernels).difference(*map(kernels_for, PROCESSORS.values())):
        parser.error(f"there is no kernel {', '.join(sorted(unknown))}")
    if given.builds:
        for build in product(DEVICES, ("gcc", "clang"), ("-O0", "-Os", "-O2", "-O3")):
            print(*build, worst_bytes(*build), flush=True)
        return
    kept = json.loads(TABLE.read_text()) if given.kernels else {}
    merged = {cpu: kept.get(cpu, {}) | sizes for cpu, sizes in table(given.kernels).items()}
    TABLE.write_text(json.dumps(merged, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
