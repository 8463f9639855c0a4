"""Builds emitted C so that every tensor can be seen, though most never exist whole.

The weights, tables, runner and kernels are compiled as they are. Only each model's list of kernels changes: every
entry also calls an observer, which copies out the rows that the call has just written.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from planner.ir.program import Executable, Program, Space, Step
from planner.pipeline.check.runners import Linked, Write
from targets.host import shared_library

NAME = "net"

_KERNELS = re.compile(rf"static const {NAME}_rt_kernel kernels\[\] = \{{([^}}]*)\}};")
_WRAPPER = """
static int traced_{kernel}(const {name}_rt_call *call) {{
  const int status = {kernel}(call);
  if (!status && call->base[{upper}_RT_ARENA] == call->session->arena) observer(); /* not within a subgraph */
  return status;
}}
"""


def link(files: Mapping[str, bytes], executables: Sequence[Executable], library: Path) -> list[Linked]:
    """`files` are those of the C target, under `NAME`. The library is written to that path."""
    sources = [name for name in files if name.endswith(".c") and not name.startswith(f"{NAME}_rt_")]
    traced = {name: _KERNELS.sub(_wrapped, files[name].decode()).encode() for name in sources}
    library.write_bytes(shared_library({**files, **traced, "observer.c": b"void (*observer)(void);\n"}))
    return [_linked(each, library, name.removesuffix(".c")) for each, name in zip(executables, sources, strict=True)]


def _wrapped(table: re.Match[str]) -> str:
    kernels = re.findall(r"\w+", table[1])
    wrappers = "".join(_WRAPPER.format(kernel=kernel, name=NAME, upper=NAME.upper()) for kernel in kernels)
    entries = ", ".join(f"traced_{kernel}" for kernel in kernels)
    return f"extern void (*observer)(void);\n{wrappers}\n{table[0].replace(table[1], entries)}"


def _linked(executable: Executable, library: Path, prefix: str) -> Linked:
    program = executable.program
    writes = [list(_writes(program.steps[step], call)) for step, call in program.calls()]
    sizes = _whole_tensors(program, writes)
    return Linked(
        str(library),
        prefix,
        executable.arena_bytes,
        [port.offset for port in program.inputs],
        [slice(port.offset, port.offset + port.tensor.size_bytes) for port in program.outputs],
        program.feeds_rows,
        [[write for write in own if write.tensor in sizes] for own in writes],
        sizes,
    )


def _writes(step: Step, call: int) -> Iterator[Write]:
    units = step.units_of(call)
    for access, operand in zip(step.task.writes, step.operands[len(step.task.reads) :], strict=True):
        if operand.space is Space.ARENA and access.tensor.index is not None:
            for row in (row for unit in units for row in range(access.first[unit], access.end[unit])):
                start = access.offset_bytes + row * access.row_bytes
                yield Write(access.tensor.index, start, operand.rows[row], access.row_bytes)


def _whole_tensors(program: Program, writes: Sequence[Sequence[Write]]) -> dict[int, int]:
    """The sizes of those whose every byte some call writes, in the order of their steps."""
    pieces: dict[int, dict[int, int]] = {}
    for write in (write for own in writes for write in own):
        pieces.setdefault(write.tensor, {})[write.start] = write.size_bytes
    tensors = (access.tensor for step in program.steps for access in step.task.writes)
    return {
        tensor.index: tensor.size_bytes
        for tensor in tensors
        if tensor.index in pieces and sum(pieces[tensor.index].values()) == tensor.size_bytes
    }
