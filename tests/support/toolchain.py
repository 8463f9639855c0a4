"""The boards, and how C is built for each. Objects are cached by content, so a kernel is compiled only once."""

import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest

from planner.machine.catalogue import PROCESSORS, RISC_V
from tests.support.project import ROOT

_DRIVER = Path(__file__).parent / "device"
_CACHE = ROOT / "build" / "objects"
_STRICT = "-std=c99 -Wall -Wextra -Werror -Wvla -ffunction-sections -fdata-sections"


class BuildError(Exception):
    """The compiler's or linker's complaint."""


@dataclass(frozen=True)
class Board:
    cpu: str
    """The `--cpu` to plan for."""
    flags: str
    prefix: str = ""
    """Of its GNU tools."""
    clang_target: str = ""
    qemu: str = ""
    ticks_per_instruction: float = 1
    code_start: int = 0
    ram_start: int = 0
    gcc_flags: str = ""
    plugin: Path | None = None
    """The source of a QEMU plugin that watches every run."""


def _flags(cpu: str) -> str:
    return PROCESSORS[cpu].emulation.flags


# With shift=7 each instruction takes 128 ns of virtual time, which the boards' timers count at 25, 20 or 16 MHz.
_ARM = "qemu-system-arm -icount shift=7,sleep=off -M"
_RAM_BYTES = 4 << 20
BOARDS = {
    "host": Board("generic", "-fsanitize=address,undefined -fno-sanitize-recover=all -g1"),
    "cortex-m4": Board(
        "cortex-m4",
        _flags("cortex-m4"),
        "arm-none-eabi-",
        "thumbv7em-none-eabihf",
        f"{_ARM} mps2-an386",
        ticks_per_instruction=3.2,
        code_start=0x100,
        ram_start=0x2000_0000,
    ),
    "cortex-m55": Board(
        "cortex-m55",
        _flags("cortex-m55"),
        "arm-none-eabi-",
        "thumbv8.1m.main-none-eabihf",
        f"{_ARM} mps3-an547",
        ticks_per_instruction=2.56,
        code_start=0x6000_0000,
        ram_start=0x2100_0000,
        plugin=_DRIVER / "vector_alignment.c",
    ),
    "cortex-m0": Board(
        "generic",
        "-mcpu=cortex-m0 -mthumb -mfloat-abi=soft",
        "arm-none-eabi-",
        "thumbv6m-none-eabi",
        f"{_ARM} microbit -global nrf51-soc.sram-size={_RAM_BYTES} -global nrf51-soc.flash-size={_RAM_BYTES}",
        ticks_per_instruction=2.048,
        code_start=0x100,
        ram_start=0x2000_0000,
    ),
    "rv32imc": Board(
        "rv32",
        _flags("rv32"),
        "riscv64-unknown-elf-",
        "riscv32-unknown-elf",
        "qemu-system-riscv32 -icount shift=0,sleep=off -M virt -bios none -cpu rv32,a=off,f=off,d=off",
        code_start=0x8000_0000,
        ram_start=0x8100_0000,
        gcc_flags=RISC_V.gcc_flags,
    ),
}
BOARDS["cortex-m0plus"] = replace(BOARDS["cortex-m0"], cpu="cortex-m0plus")
BOARDS["cortex-m3"] = replace(
    BOARDS["cortex-m4"],
    cpu="cortex-m3",
    flags=_flags("cortex-m3"),
    clang_target="thumbv7m-none-eabi",
    qemu=BOARDS["cortex-m4"].qemu.replace("an386", "an385"),
)
DEVICES = [name for name, board in BOARDS.items() if board.qemu]
BOARDS["trapping-m4"] = replace(
    BOARDS["cortex-m4"], cpu="generic", flags=f"{BOARDS['cortex-m4'].flags} -DTRAP_UNALIGNED"
)


def require(program: str) -> str:
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def tool_output(program, *arguments, **options) -> str:
    done = subprocess.run([require(program), *arguments], capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise BuildError(done.stderr)
    return done.stdout


@cache
def compiler_command(board: Board, compiler: str) -> tuple[str, ...]:
    gcc = (f"{board.prefix}gcc", *board.flags.split(), *board.gcc_flags.split())
    if compiler == "gcc":
        return gcc
    if not board.qemu:
        return (compiler, "-fsanitize=undefined", "-fsanitize-trap=undefined")  # needs none of Clang's libraries
    headers = tool_output(*gcc, "-M", "-xc", "-", input="#include <math.h>").split()
    libc = next(Path(header).parent for header in headers if header.endswith("/math.h"))
    return (compiler, f"--target={board.clang_target}", *board.flags.split(), "-idirafter", str(libc))


@cache
def _version(program: str) -> str:
    return tool_output(program, "--version")


def with_includes(source: Path) -> str:
    """The text of a file and of every file beside it that it includes."""
    texts, pending = {}, [source]
    while pending:
        path = pending.pop()
        if path not in texts and path.exists():
            texts[path] = path.read_text()
            pending += [path.parent / name for name in re.findall(r'#\s*include "(.+?)"', texts[path])]
    return "".join(texts.values())


def compile_objects(sources, board: Board, compiler: str = "gcc", optimize: str = "-O2") -> list[Path]:
    """One compiler run for all the sources that are not yet in the cache. Each object has its `.su` beside it."""
    command = (*compiler_command(board, compiler), *_STRICT.split(), *optimize.split(), "-fstack-usage", "-c")
    objects = {}
    for source in sources:
        key = hashlib.sha256(f"{_version(command[0])}{command}{with_includes(source)}".encode()).hexdigest()
        objects[source] = _CACHE / f"{key[:24]}-{source.stem}.o"
    if missing := [source for source, path in objects.items() if not path.exists()]:
        staging = _CACHE / str(os.getpid())
        staging.mkdir(parents=True, exist_ok=True)
        try:
            tool_output(*command, *missing, cwd=staging)
            for source in missing:
                for usage in staging.glob(f"{source.stem}.su"):
                    usage.replace(objects[source].with_suffix(".su"))
                (staging / f"{source.stem}.o").replace(objects[source])
        finally:
            shutil.rmtree(staging)
    return list(objects.values())


def link(objects, board: Board, program: Path, *flags: str) -> None:
    """Links a model's objects with the driver."""
    platform = "driver_bare_metal.c" if board.qemu else "driver_host.c"
    driver = compile_objects([_DRIVER / "driver.c", _DRIVER / platform], board, optimize="-O1 -ffreestanding")
    if board.qemu:
        layout = {"code_start": board.code_start, "ram_start": board.ram_start, "ram_bytes": _RAM_BYTES}
        flags += tuple(f"-Wl,--defsym={name}={value}" for name, value in layout.items())
        flags += ("-nostartfiles", "-Wl,--gc-sections", "-T", str(_DRIVER / "bare_metal.ld"))
    tool_output(*compiler_command(board, "gcc"), *flags, *driver, *objects, "-lm", "-o", program)


@cache
def qemu_plugin(source: Path) -> Path:
    (compiled,) = compile_objects([source], Board("host", "-fPIC -Wno-unused-parameter"))
    library, staged = compiled.with_suffix(".so"), compiled.with_suffix(f".{os.getpid()}")
    tool_output("gcc", "-shared", compiled, "-o", staged)
    return staged.replace(library)


def sections(board: Board, program: Path) -> dict[str, range]:
    """The addresses of each."""
    rows = re.findall(r"^(\.\S+) +(\d+) +(\d+)", tool_output(f"{board.prefix}size", "-A", program), re.MULTILINE)
    return {name: range(int(start), int(start) + int(size)) for name, size, start in rows}
