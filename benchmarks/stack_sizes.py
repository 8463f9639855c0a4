"""Bounds the stack that each kernel takes, and rewrites the table behind the report's stack figure.

python -m benchmarks.stack_sizes

Frames are the compiler's own figures, and calls come from the objects' relocations. A function whose address is taken
counts as called from the deepest point below the one that takes it.
"""

import json
import re
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

from planner.machine.catalogue import PROCESSORS
from planner.machine.flash import RUNNER
from planner.machine.processor import Processor
from planner.machine.stack import UNPACK_FRAME
from targets.library import kernels_for
from tests.support.project import ROOT
from tests.support.runtime import write_runtime
from tests.support.toolchain import BOARDS, DEVICES, compile_objects, tool_output

TABLE = ROOT / "planner" / "machine" / "stack_sizes.json"
ASSEMBLY_BYTES = 172
"""The largest frame in assembly."""
LIBRARY_BYTES = 96
"""Allowed for a routine of the compiler's, such as a long division, or for `memmove`."""
ENTRY_BYTES = 48
"""A model's `invoke`, with its session."""

_RELOCATION = re.compile(r"^\w+ +\w+ (R_\w+) +\w+ +(?:\.text\.)?([A-Za-z_][\w.]*)", re.MULTILINE)
_CALLS = ("CALL", "JUMP", "JAL")


def measure(cpu: Processor, board: str, compiler: str = "gcc", optimize: str = "-O2") -> dict[str, int]:
    """The bytes that the runner takes, and that each kernel takes below it."""
    with tempfile.TemporaryDirectory() as folder:
        objects = compile_objects(write_runtime(Path(folder), cpu), BOARDS[board], compiler, optimize)
    frames, calls, pointers = defaultdict(int), defaultdict(set), defaultdict(set)
    for path in objects:
        usage = path.with_suffix(".su")
        for name, size in re.findall(r":([\w.]+)\t(\d+)", usage.read_text() if usage.exists() else ""):
            frames[_key(path, name)] = max(frames[_key(path, name)], int(size))
        for section in tool_output("readelf", "-rW", path).split("Relocation section '")[1:]:
            if owner := re.match(r"\.rela?\.text\.(?:unlikely\.)?([\w.]+)", section):
                for kind, name in _RELOCATION.findall(section):
                    edges = calls if any(word in kind for word in _CALLS) else pointers
                    edges[owner[1], _key(path, owner[1])].add((name, _key(path, name)))

    @cache
    def depth(function: tuple[str, str]) -> int:
        name, key = function
        if key not in frames:
            return ASSEMBLY_BYTES if name.startswith("net_rt_") else LIBRARY_BYTES
        called = [depth(each) for each in calls[function] - {function}]
        taken = [depth(each) for each in pointers[function] - {function} if each[1] in frames or _is_linked(each[0])]
        return frames[key] + max(called, default=0) + max(taken, default=0)

    sizes = {kernel: depth((f"net_rt_{kernel}",) * 2) for kernel in ("invoke", *kernels_for(cpu))}
    return {RUNNER: ENTRY_BYTES + sizes.pop("invoke"), UNPACK_FRAME: frames["net_rt_unpack"]} | sizes


def _is_linked(name: str) -> bool:
    return name.startswith("net_rt_")


def _key(path: Path, name: str) -> str:
    """Of a frame. The compiler's clones of a function share the largest."""
    name = name.partition(".")[0]
    return name if _is_linked(name) else f"{path.name}:{name}"


def table() -> dict[str, dict[str, int]]:
    """Each processor's figures are the largest on any of its boards."""
    result: dict[str, dict[str, int]] = defaultdict(dict)
    for board in DEVICES:
        cpu = PROCESSORS[BOARDS[board].cpu]
        sizes = result[cpu.measured_as]
        sizes |= {kernel: max(size, sizes.get(kernel, 0)) for kernel, size in measure(cpu, board).items()}
    return result


if __name__ == "__main__":
    TABLE.write_text(json.dumps(table(), indent=1, sort_keys=True) + "\n")
