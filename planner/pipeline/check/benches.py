"""A bench is a compiler and something that runs what it builds: this machine, or an emulator of the plan's processor.

The user's `CC` and `CFLAGS` come first, since the check is there to find what they do to the code.
"""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from sys import executable as python

from planner.ir.errors import InputError
from planner.machine.catalogue import PROCESSORS
from planner.machine.emulation import Emulation
from planner.machine.processor import Processor
from planner.pipeline.check import unicorn_board
from targets import host

_QEMU_FLAGS = "-display none -monitor none -serial none -nic none -semihosting -kernel"
_HOSTED_MACROS = frozenset({"__unix__", "__APPLE__", "_WIN32"})
_DEFAULT_OPTIMISATION = "-O2"
_BARE_LINK = ("-nostartfiles", "-static", "-Wl,--gc-sections", "-lm")
_ZIG_LINK = ("-static", "-Wl,--gc-sections", "-Wl,--entry=check_start", "-lm")
"""Zig links its own start code whatever it is told, and takes no entry point from a linker script."""


@dataclass(frozen=True)
class Bench:
    compiler: tuple[str, ...]
    """With its flags."""
    link_flags: tuple[str, ...] = ("-lm",)
    driver_flags: tuple[str, ...] = ("-DCHECK_ON_HOST",)
    emulator: tuple[str, ...] = ()
    """The command, which the program's path completes."""
    emulation: Emulation | None = None
    about: str = ""
    """For the report. Nothing need be said of this machine."""


class NoBenchError(Exception):
    """Why a processor's code cannot run here, and what would help."""


def host_bench() -> Bench:
    """A `CC` that builds for a board is passed over."""
    given = host.given_compiler()
    is_cross = given and (macros := _macros(given)) and not macros & _HOSTED_MACROS
    command = host.own_compiler() if is_cross else host.compiler()
    return Bench((*command, "-std=c99", *host.OPTIMISATION))


def board_bench(cpu: Processor) -> Bench | None:
    """None if the code is for this machine. Raises `NoBenchError` if a tool is missing."""
    flags = _given_flags()
    cpu = next((each for each in PROCESSORS.values() if _is_named(each, flags)), cpu)
    if not (emulation := cpu.emulation):
        return None
    toolchain, emulator = _toolchain(emulation, flags), _emulator(emulation)
    if not toolchain or not emulator:
        raise NoBenchError(_advice(emulation, bool(toolchain), bool(emulator)))
    (compiler_name, compiler, libraries), (emulator_name, command, driver_flags) = toolchain, emulator
    about = f"built by {shlex.join([compiler_name, *flags])} and run on {emulator_name}'s {cpu}"
    return Bench((*compiler, _DEFAULT_OPTIMISATION, *flags), libraries, driver_flags, command, emulation, about)


def _given_flags() -> list[str]:
    try:
        return shlex.split(os.environ.get("CFLAGS", ""))
    except ValueError as error:
        raise InputError(f"CFLAGS is {os.environ['CFLAGS']!r}, which is not a list of flags: {error}") from None


def _is_named(cpu: Processor, flags: Sequence[str]) -> bool:
    """Firmware may be built for another processor than the plan's, one that runs the same kernels."""
    names = [flag.partition("+")[0] for flag in flags]
    return cpu.emulation is not None and cpu.emulation.flags.split()[0] in names


def _output(command: Sequence[str], source: str = "") -> str:
    """Nothing if it fails."""
    done = subprocess.run(command, input=source, capture_output=True, text=True, errors="replace")
    return "" if done.returncode else done.stdout


def _macros(compiler: Sequence[str], source: str = "") -> set[str]:
    definitions = _output([*compiler, "-dM", "-E", "-xc", "-"], source).splitlines()
    return {line.split()[1] for line in definitions if line.startswith("#define ")}


def _toolchain(emulation: Emulation, flags: Sequence[str]) -> tuple[str, list[str], tuple[str, ...]] | None:
    """Its name, its command and its flags for linking. A `CC` that cannot build for the processor is passed over."""
    architecture, given = emulation.architecture, host.given_compiler()
    names_processor = any(flag.startswith(("-mcpu=", "-march=")) for flag in [*given, *flags])
    processor = [] if names_processor else emulation.flags.split()
    gcc = [architecture.gcc, *architecture.gcc_flags.split()]
    zig_flags = [] if names_processor else emulation.zig_flags.split()
    zig_link = (*_ZIG_LINK, *emulation.zig_link_flags.split())
    if given:
        name, macros = Path(given[0]).name, _macros(given)
        if any(Path(word).stem in ("zig", "ziglang") for word in given):
            return "zig", [*given, *zig_flags], zig_link
        is_for_board = architecture.macro in macros and not macros & _HOSTED_MACROS
        if "__clang__" in macros:
            target = [] if is_for_board else [f"--target={architecture.clang_target}"]
            clang = [*given, *target, *processor, "-Qunused-arguments"]  # the same flags compile and link
            if _macros([*clang, *_abi(flags), *_search_paths(flags)], "#include <math.h>\n"):
                return name, clang, _BARE_LINK
            if shutil.which(architecture.gcc):
                headers, libraries = _borrowed_library([*gcc, *(processor or _abi([*given, *flags]))])
                return name, [*clang, *headers], libraries
            raise NoBenchError(f"{name} has no C library for it; add --sysroot to CFLAGS, or install {gcc[0]}")
        if is_for_board:
            return name, [*given, *architecture.gcc_flags.split(), *processor], _BARE_LINK
    if shutil.which(architecture.gcc):
        return architecture.gcc, [*gcc, *processor], _BARE_LINK
    if find_spec("ziglang") and not names_processor:
        return "zig", [*host.ZIG, *zig_flags], zig_link
    return None


def _abi(flags: Sequence[str]) -> list[str]:
    """Those that choose among a toolchain's libraries."""
    return [f for f in flags if f.startswith(("-mcpu=", "-march=", "-mabi=", "-mfloat-abi=", "-mfpu=", "-mthumb"))]


def _search_paths(flags: Sequence[str]) -> list[str]:
    """Without the flags that make a compiler write files."""
    return [flag for flag in flags if not flag.startswith(("-M", "--coverage", "-save-temps", "-Werror"))]


def _borrowed_library(gcc: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    """Flags by which a Clang that has no C library for the board compiles and links with GCC's."""
    headers = _output([*gcc, "-M", "-xc", "-"], "#include <math.h>\n").split()
    folders = [str(Path(header).parent) for header in headers if Path(header).name == "math.h"]
    archives = [_output([*gcc, f"-print-file-name=lib{name}.a"]).strip() for name in ("m", "c", "gcc")]
    return [f"-idirafter{folder}" for folder in folders], ("-nostdlib", "-fuse-ld=lld", "-Wl,--gc-sections", *archives)


def _emulator(emulation: Emulation) -> tuple[str, tuple[str, ...], tuple[str, ...]] | None:
    """Its name, its command and what the driver must know of it. QEMU is first, as it models more of the faults."""
    architecture = emulation.architecture
    if qemu := shutil.which(architecture.qemu):
        return "QEMU", (str(Path(qemu).absolute()), *emulation.qemu_flags.split(), *_QEMU_FLAGS.split()), ()
    if emulation.unicorn_model and find_spec("unicorn"):
        board = json.dumps([*architecture.unicorn, emulation.unicorn_model, emulation.ram.start, emulation.ram.stop])
        mailbox = f"-DCHECK_MAILBOX={unicorn_board.MAILBOX_ADDRESS}"
        return "Unicorn", (python, "-P", unicorn_board.__file__, board), (mailbox,)
    return None


def _advice(emulation: Emulation, has_compiler: bool, has_emulator: bool) -> str:
    architecture, extra = emulation.architecture, "'arenaplan[emulate]'"
    if emulation.unicorn_model and not has_emulator:
        return f"pip install {extra}"
    missing = [] if has_emulator else [architecture.qemu]
    if not has_compiler:
        missing.append(f"{architecture.gcc} or {extra}")
    return f"install {', and '.join(missing)}"
