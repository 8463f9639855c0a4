"""Builds the files that a target writes, byte for byte as they are, into a program that shows every tensor.

The driver in `harness/` is linked beside them. The files that call the runner are compiled through a two-line file
that renames that one call, so that `harness/observer.h` comes between; nothing reads or edits their text.
"""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files as package_files
from pathlib import Path

from planner.ir.errors import UnsupportedError
from planner.ir.program import Executable
from planner.machine.emulation import Emulation
from planner.pipeline.check.benches import Bench, NoBenchError
from planner.pipeline.check.runners import ANSWERS_FILE, SCRIPT_FILE, Inputs, Result, Runner, supervised
from planner.pipeline.check.script import Script

NAME = "net"
"""The harness is written for files of this name."""

_BRIDGE, _MICROPYTHON_MODULE = f"{NAME}_rt_bridge.c", f"{NAME}_rt_module.c"
_MICROPYTHON_CONFIG = "#define MICROPY_FLOAT_IMPL 1\n#define MICROPY_FLOAT_IMPL_DOUBLE 2\n"
"""All that the kernels ask of MicroPython's headers: this is a port with single-precision floats."""
_STACK_BYTES = 64 << 10
_NO_ROOM = "the emulated board has too little memory"
_SHOWN_CHARACTERS = 2000


def build(
    files: Mapping[str, bytes], executables: Sequence[Executable], bench: Bench, folder: Path, timeout_seconds: float
) -> list[tuple[Runner, Script]]:
    """For each model. `files` are those of the C target, or of the Python target for a board, under `NAME`."""
    scripts = [Script(executable, number) for number, executable in enumerate(executables)]
    folder = Path(tempfile.mkdtemp(dir=folder))
    is_python = _BRIDGE in files
    emitted = [name for name in files if name.endswith(".c") and name != _MICROPYTHON_MODULE]
    callers = [_BRIDGE] if is_python else [name for name in emitted if not name.startswith(f"{NAME}_rt_")]
    harness = {entry.name: entry.read_text("utf-8") for entry in (package_files(__package__) / "harness").iterdir()}
    harness |= {f"observed_{name}": f'#define {NAME}_rt_invoke check_invoke\n#include "{name}"\n' for name in callers}
    harness |= {
        "check_config.h": _config(executables, callers, scripts[0].starts),
        "py/mpconfig.h": _MICROPYTHON_CONFIG,
    }
    link_flags = list(bench.link_flags)
    if bench.emulation:
        harness["board.ld"] = _addresses(bench.emulation, scripts) + harness["board.ld"]
        harness["libc_p.a"] = "INPUT(-lc)\n"  # -pg asks for a profiled C library, which few toolchains have
        link_flags += ["-T", str(folder / "board.ld"), f"-L{folder}"]
    for name, data in {**files, **{name: text.encode() for name, text in harness.items()}}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)

    sources: dict[str, Sequence[str]] = {f"observed_{name}" if name in callers else name: () for name in emitted}
    for name in ("driver.c", "python_entries.c" if is_python else "c_entries.c"):
        sources[name] = (*bench.driver_flags, "-w", "-fno-lto")  # the user's warnings are not for these
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(partial(_object, bench), (folder / name for name in sources), sources.values()))
    program = folder / "program.exe"
    _compile(bench, [*objects, *link_flags, "-o", str(program)])
    return [(partial(_run, [*bench.emulator, str(program)], script, timeout_seconds), script) for script in scripts]


def _config(executables: Sequence[Executable], callers: Sequence[str], starts: Sequence[int]) -> str:
    """A model has no more kernels than steps."""
    steps = max(sum(len(program.steps) for program in executable.program.walk()) for executable in executables)
    kernels = " ".join(f"each({number})" for number in range(steps + 1))
    models = " ".join(f"each({number}, {name.removesuffix('.c')})" for number, name in enumerate(callers))
    arenas = ", ".join(f"(first) - {starts[0] - start}" for start in starts)
    memory = f"((uint8_t *const[]){{{arenas}}})" if executables[0].arenas else "(first)"
    return (
        f"#define CHECK_MEMORY(first) {memory}\n"
        f"#define CHECK_KERNELS(each) {kernels}\n"
        f"#define CHECK_MODELS(each) {models}\n"
        f"#define CHECK_FEEDS_ROWS {int(executables[0].program.feeds_rows)}\n"
    )


def _addresses(emulation: Emulation, scripts: Sequence[Script]) -> str:
    symbols = {
        "vectors_address": emulation.vectors_address,
        "ram_start": emulation.ram.start,
        "ram_end": emulation.ram.stop,
        "free_bytes": max(script.memory_bytes for script in scripts) + _STACK_BYTES,
    }
    return "".join(f"check_{name} = {value:#x};\n" for name, value in symbols.items())


def _object(bench: Bench, source: Path, flags: Sequence[str]) -> str:
    path = str(source.with_suffix(".o"))
    _compile(bench, [*flags, "-c", str(source), "-o", path])
    return path


def _compile(bench: Bench, arguments: Sequence[str]) -> None:
    """In the user's folder, from which the paths in their flags count."""
    done = subprocess.run([*bench.compiler, *arguments], capture_output=True, text=True, errors="replace")
    if _NO_ROOM in done.stderr:
        raise NoBenchError(_NO_ROOM)
    if done.returncode:
        raise UnsupportedError(
            f"--check could not build the code with {shlex.join(bench.compiler)}; look at CC and CFLAGS\n"
            f"{done.stderr[:_SHOWN_CHARACTERS]}".strip()
        )


def _run(
    command: Sequence[str], script: Script, timeout_seconds: float, runs: Sequence[Inputs]
) -> Generator[Result, None, None]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with (folder / SCRIPT_FILE).open("wb") as file:
            file.writelines(script.text(runs))
        ending = supervised(command, folder, timeout_seconds)
        with (folder / ANSWERS_FILE).open("rb") as answers:
            yield from script.results(answers, ending)
