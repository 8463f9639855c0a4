"""Runs a program under QEMU with `trace.c`, and prices what it ran by a core's rules."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.timing.cores import CORES, Core
from benchmarks.timing.listing import LOOP_END, Instruction, disassemble
from planner import Plan
from planner.ir.program import Executable
from planner.machine.catalogue import PROCESSORS
from planner.machine.pricing import Usage
from planner.machine.processor import Processor
from targets.c import render_c
from targets.image import Image, build_image
from tests.support import random_inputs
from tests.support.boards import execute, job
from tests.support.toolchain import BOARDS, DEVICES, Board, compile_objects, link, sections, tool_output

BUILT_FOR = {
    "generic": BOARDS["cortex-m4"],
    "cortex-m0plus": BOARDS["cortex-m0plus"],
    "cortex-m3": BOARDS["cortex-m3"],
    **dict.fromkeys(("cortex-m4", "cortex-m7", "cortex-m33"), BOARDS["cortex-m4"]),
    **dict.fromkeys(("cortex-m55", "cortex-m85"), BOARDS["cortex-m55"]),
    "rv32": BOARDS["rv32imc"],
}
"""The board that runs each processor's code."""
TIMED_BOARDS = [name for name in DEVICES if BUILT_FOR.get(BOARDS[name].cpu) == BOARDS[name]]
"""The tests' boards on which a plan for the board's own processor is timed."""

FETCHING = "(fetching code)"
"""Stands for a function: the misses of the code cache."""
_PLUGIN = Path(__file__).with_name("trace.c")
_EDGE, _ACCESS, _FETCH, _RUNNER = range(4)
_ENTRY = """
#include <stddef.h>
#include <stdint.h>
int __real_net_invoke(uint8_t *arena);
int net_invoke_rows(uint8_t *arena, int (*read_row)(void *, size_t, void *), void *context);
int do_nothing(void *context, size_t row, void *destination) { return (void)context, (void)row, (void)destination, 0; }
__attribute__((noinline)) void mark(volatile uint8_t *arena) { (void)*arena; }
int __wrap_net_invoke(uint8_t *arena) {
  mark(arena);
  const int status = INVOKE;
  mark(arena);
  return status;
}
"""


class Span(NamedTuple):
    """Bytes of the arena whose accesses a step counts."""

    start: int
    end: int
    role: int
    """Which of the accesses in a `Usage`, from the first."""


class Profile(NamedTuple):
    """Entries, each of which has a step, a function and the fields of a `Usage`."""

    steps: np.ndarray
    functions: np.ndarray
    usage: np.ndarray

    def where(self, kept: np.ndarray) -> "Profile":
        return Profile(*(column[kept] for column in self))

    def total(self) -> Usage:
        return Usage(*self.usage.sum(0).tolist())

    def by_step(self, count: int) -> np.ndarray:
        """[step, field]"""
        return np.stack([np.bincount(self.steps, column, count) for column in self.usage.T], 1)

    def by_function(self) -> dict[str, Usage]:
        return {str(name): self.where(self.functions == name).total() for name in np.unique(self.functions)}


@dataclass(frozen=True)
class Trace:
    code: dict[int, Instruction]
    records: np.ndarray
    """The lines of trace.txt."""

    @property
    def runner(self) -> list[str]:
        """The functions that make the calls."""
        return sorted({self.code[address].function for address in set(self._records(_RUNNER)[:, 1].tolist())})

    def profile(self, cpu: Processor) -> Profile:
        core = CORES[cpu.name]
        parts = self._running(core), self._accessing(core), self._fetching()
        return Profile(*map(np.concatenate, zip(*parts, strict=True)))

    def _records(self, kind: int) -> np.ndarray:
        return self.records[self.records[:, 0] == kind, 1:]

    def _running(self, core: Core) -> Profile:
        records = self._records(_EDGE)
        edges, which = np.unique(records[:, 1:5], axis=0, return_inverse=True)
        usage = np.array([Usage(edge[3], self._cycles(core, *edge)) for edge in edges.tolist()], float)
        functions = np.array([self.code[start].function for start in edges[:, 2].tolist()], object)
        return Profile(records[:, 0], functions[which], usage[which] * records[:, 5:6])

    def _block(self, address: int, length: int) -> Iterator[Instruction]:
        for _ in range(length):
            yield self.code[address]
            address += self.code[address].size

    def _cycles(self, core: Core, source: int, source_length: int, start: int, length: int) -> float:
        """Of a block, with the jump from the one before. The end of a low-overhead loop is skipped."""
        before, block = list(self._block(source, source_length)), list(self._block(start, length))
        last = before[-1]
        if last.named(LOOP_END) and start < last.address:
            body_end = self.code.get(last.address - 4) or self.code[last.address - 2]
            return core.rules([*before[:-2], body_end], block)
        return core.cycles(before, block)

    def _accessing(self, core: Core) -> Profile:
        """QEMU makes an access for each lane of a vector, where the core makes one for each beat."""
        records = self._records(_ACCESS)
        addresses, which = np.unique(records[:, 1], return_inverse=True)
        code = [self.code[address] for address in addresses.tolist()]
        is_vector = np.array([each.is_vector for each in code])[which]
        lanes_to_a_beat = np.array([_lanes_to_a_beat(each) for each in code])[which]
        misaligned = np.where(is_vector, records[:, 2] // 4, records[:, 2] * core.transfer_cycles)
        none = np.zeros(len(records))
        usage = np.column_stack([none, misaligned, records[:, 3], none, records[:, 4:] / lanes_to_a_beat[:, None]])
        return Profile(records[:, 0], np.array([each.function for each in code], object)[which], usage)

    def _fetching(self) -> Profile:
        records = self._records(_FETCH)
        usage = [Usage(flash_lines=jumps, prefetched_lines=runs) for jumps, runs in records[:, 1:3].tolist()]
        return Profile(records[:, 0], np.full(len(records), FETCHING, object), np.array(usage, float))


def _lanes_to_a_beat(access: Instruction) -> int:
    is_contiguous = access.is_vector and "q" not in access.operands.partition("[")[2]
    return max(access.lanes // 4, 1) if is_contiguous else 1


def builds(names: Sequence[str]) -> list[list[Processor]]:
    """Those processors, in sets that run the same code, so that one trace serves a set."""
    sets: dict[tuple, list[Processor]] = {}
    for cpu in map(PROCESSORS.__getitem__, names):
        sets.setdefault((BUILT_FOR[cpu.name], cpu.instruction_sets, cpu.features), []).append(cpu)
    return list(sets.values())


def trace(
    executable: Executable,
    cpu: Processor,
    inputs: Sequence[np.ndarray],
    compiler: str = "gcc",
    optimize: str = "-O2",
    spans: Sequence[Sequence[Span]] = (),
) -> Trace:
    """One inference. With `spans`, one list for each step, every call also starts with none of its code cached."""
    board, image, program = BUILT_FOR[cpu.name], build_image(executable), executable.program
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        firmware = _built(folder, executable, image, cpu, compiler, optimize)
        setup = [*_addresses(firmware, board, image, len(program.steps)), bool(spans)]
        for own in spans or [()] * len(program.steps):
            setup += [len(own), *(number for span in own for number in span)]
        (folder / "setup.txt").write_text(" ".join(str(int(number)) for number in setup))
        traced = replace(board, qemu=re.sub(r"-icount \S+", "", board.qemu), plugin=_PLUGIN)
        results = execute(traced, firmware, _job(executable, inputs), timeout_seconds=3600)
        status = int.from_bytes(results[:4], "little", signed=True)
        assert status == 0, f"inference returned {status}"
        return Trace(disassemble(firmware, board), np.loadtxt(folder / "trace.txt", np.int64))


def profile_plan(plan: Plan, model: bytes, compiler: str = "gcc", optimize: str = "-O2") -> Profile:
    """One inference on random inputs, on the processor that it was planned for."""
    cpu = plan.summary.options.cpu
    return trace(plan.executables[0], cpu, random_inputs(model, 1)[0], compiler, optimize).profile(cpu)


def modelled_cycles(plan: Plan, model: bytes) -> float:
    """Of such an inference, with the waits for flash."""
    return plan.summary.options.cpu.cycles(profile_plan(plan, model).total())


def _built(folder: Path, executable: Executable, image: Image, cpu: Processor, compiler: str, optimize: str) -> Path:
    """Rows that are fed, and custom operators, cost nothing: their code is the user's."""
    board, files = BUILT_FOR[cpu.name], render_c([executable], [image], cpu, "net")
    feeds_rows = executable.program.feeds_rows
    invoke = "net_invoke_rows(arena, do_nothing, NULL)" if feeds_rows else "__real_net_invoke(arena)"
    customs = sorted(set(re.findall(r"\bint (net_custom_\w+)", files["net.h"].decode())))
    entry = _ENTRY.replace("INVOKE", invoke) + "".join(f"int {custom}(void) {{ return 0; }}\n" for custom in customs)
    for file, data in (files | {"driver_entry.c": entry.encode()}).items():
        (folder / file).write_bytes(data)
    objects = compile_objects(sorted(folder.glob("*.c")), board, compiler, optimize)
    link(objects, board, folder / "net", "-Wl,--wrap=net_invoke")
    return folder / "net"


def _addresses(firmware: Path, board: Board, image: Image, steps: int) -> list[int]:
    """The plugin's ranges, and the size of a step's entry."""
    listing = re.findall(r"(?m)^(\w+) (\w+) \w (\S+)$", tool_output(f"{board.prefix}nm", "-S", firmware))
    symbols = {name: (int(start, 16), int(size, 16)) for start, size, name in listing}
    *_, table = (member for member in image.members if member.type == "ap_step")  # those of subgraphs come first
    first = symbols["image"][0] + table.offset
    spans = sections(board, firmware)
    flash = spans[".text"].start, spans[".rodata"].stop
    return [*flash, symbols["mark"][0], sum(symbols["mark"]), first, first + len(table.data), len(table.data) // steps]


def _job(executable: Executable, inputs: Sequence[np.ndarray]) -> bytes:
    """One run without results. Rows that are fed are left out."""
    first = int(executable.program.feeds_rows)
    ports = [(port.offset, port.tensor.size_bytes) for port in executable.program.inputs[first:]]
    return job(executable.arena_bytes, executable.alignment, ports, [inputs[first:]])
