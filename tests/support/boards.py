"""Runs a plan's emitted C: on the host under sanitizers, or as bare-metal firmware under QEMU.

The arena has exactly the reported size and starts full of junk. Under QEMU it has no more than the reported alignment,
guard bytes surround it, and instructions and stack are counted.
"""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support.toolchain import BOARDS, Board, compile_objects, link, qemu_plugin, require, sections

_QEMU_FLAGS = "-display none -monitor none -serial none -nic none -semihosting -kernel"


class InvokeError(Exception):
    """`net_invoke` returned this status."""

    def __init__(self, status: int):
        super().__init__(f"inference returned {status}")
        self.status = status


@dataclass(frozen=True)
class Run:
    """outputs[run][slot], and the last run's figures, which are 0 on the host. Flash includes library routines."""

    outputs: list
    instructions: int = 0
    stack_bytes: int = 0
    code_bytes: int = 0
    flash_bytes: int = 0
    step_instructions: tuple[int, ...] = ()
    """With `profile`, those inside each step's kernel. The total and the stack then include the profiler's."""


def job(arena_bytes: int, alignment: int, ports, inputs, results=(), fed_rows: int = 0) -> bytes:
    """What driver.c reads: a `job_header`, the ports, then each run's inputs. One that is fed by rows comes last.

    `ports` and `results` are pairs of an offset and a size in bytes.
    """
    for values in inputs:
        assert [np.asarray(value).nbytes for value in values] == [size_bytes for _, size_bytes in ports]
    first = int(fed_rows > 0)
    row_bytes = ports[0][1] // fed_rows if fed_rows else 0
    words = [arena_bytes, alignment, len(inputs), len(ports) - first, len(results), fed_rows, row_bytes]
    words += [number for port in (*ports[first:], *results) for number in port]
    records = (np.asarray(value).tobytes() for values in inputs for value in (*values[first:], *values[:first]))
    return np.array(words, "<u4").tobytes() + b"".join(records)


def _places(ports) -> list[tuple[int, int]]:
    return [(port["offset"], port["size_bytes"]) for port in ports]


def _profiler(program, folder: Path) -> list[str]:
    """Linker flags that send every kernel call through the driver's `timed_call`, by wrappers written here."""
    kernels = sorted({f"net_rt_{step.task.kernel}" for step in program.steps})
    lines = ["int timed_call(int (*kernel)(const void *), const void *call);"]
    for kernel in kernels:
        lines.append(f"int __real_{kernel}(const void *call);")
        lines.append(f"int __wrap_{kernel}(const void *call) {{ return timed_call(__real_{kernel}, call); }}")
    (folder / "driver_wrappers.c").write_text("\n".join(lines) + "\n")
    return [f"-Wl,--wrap={kernel}" for kernel in kernels]


def execute(board: Board, program: Path, job: bytes, timeout_seconds: int = 300) -> bytes:
    """What the driver writes for that job. The program runs in its own folder."""
    (program.parent / "job.bin").write_bytes(job)
    command = [*board.qemu.split(), *_QEMU_FLAGS.split(), program] if board.qemu else [program]
    if board.qemu:
        require(command[0])
    if board.plugin:
        command += ["-plugin", qemu_plugin(board.plugin)]
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    options = {"cwd": program.parent, "env": environment, "stdin": subprocess.DEVNULL, "timeout": timeout_seconds}
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, f"exit {done.returncode}: {(done.stdout + done.stderr).decode(errors='replace')}"
    return (program.parent / "results.bin").read_bytes()


def _take(stream: bytearray, dtype, shape):
    size_bytes = np.dtype(dtype).itemsize * int(np.prod(shape))
    values = np.frombuffer(bytes(stream[:size_bytes]), dtype).reshape(shape)
    del stream[:size_bytes]
    return values


def run_plan(
    plan, inputs, board="host", compiler="gcc", optimize=None, extra_c="", profile=False, wrapped=False, link_flags=()
) -> Run:
    """Runs inputs[run][slot] after one `net_init`. `extra_c` is linked in too, and may include "net.h".

    If `wrapped`, the driver calls its `__wrap_net_invoke` or `__wrap_net_invoke_rows`.
    """
    device, report, options = BOARDS[board], plan.to_json(), plan.summary.options
    fed_rows = report["inputs"][0]["shape"][1] if options.feed_rows else 0
    kept = range(int(options.feed_rows), len(report["inputs"])) if options.keep_inputs else ()
    results = report["outputs"] + [report["inputs"][slot] for slot in kept]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plan.write(folder, name="net")
        if extra_c:
            (folder / "extra.c").write_text(extra_c)
        flags = _profiler(plan.executables[0].program, folder) if profile else []
        flags.append(f"-Wl,--{'wrap' if wrapped else 'undefined'}=net_invoke{'_rows' if fed_rows else ''}")
        flags += link_flags
        optimize = optimize or ("-O2" if device.qemu else "-O0")
        flags += [flag for flag in optimize.split() if flag.startswith("-flto")]
        link(compile_objects(sorted(folder.glob("*.c")), device, compiler, optimize), device, folder / "net", *flags)
        alignment = int(re.search(r"#define NET_ARENA_ALIGNMENT +(\d+)", (folder / "net.h").read_text())[1])
        work = job(report["arena_bytes"], alignment, _places(report["inputs"]), inputs, _places(results), fed_rows)
        stream = bytearray(execute(device, folder / "net", work))
        sizes = {name: len(span) for name, span in sections(device, folder / "net").items()} if device.qemu else {}

    outputs = []
    for values in inputs:
        status, ticks, stack_bytes, timed_calls = map(int, _take(stream, "<i4", 4))
        if status:
            raise InvokeError(status)
        call_ticks = _take(stream, "<u4", timed_calls)
        outputs.append([_take(stream, port["dtype"], port["shape"]) for port in report["outputs"]])
        for slot in kept:
            after = _take(stream, "u1", report["inputs"][slot]["size_bytes"])
            assert after.tobytes() == np.asarray(values[slot]).tobytes(), f"input {slot} was not kept"
    step_ticks = np.bincount([step for step, _ in plan.executables[0].program.calls()], call_ticks) if profile else ()
    return Run(
        outputs,
        instructions=round(ticks % 2**32 / device.ticks_per_instruction),
        stack_bytes=stack_bytes,
        code_bytes=sizes.get(".text", 0),
        flash_bytes=sizes.get(".text", 0) + sizes.get(".rodata", 0),
        step_instructions=tuple(round(total / device.ticks_per_instruction) for total in step_ticks),
    )
