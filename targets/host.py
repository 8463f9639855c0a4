"""This machine's C compiler, which builds emitted sources into a shared library."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from planner.ir.errors import UnsupportedError

OPTIMISATION = ("-O2", "-ffp-contract=off")
"""A fused multiply-add would round differently from machine to machine."""
ZIG = (sys.executable, "-m", "ziglang", "cc")


def compiler() -> list[str]:
    """The command: `CC`, else `cc`, else Zig's from the `zig` extra."""
    return given_compiler() or own_compiler()


def given_compiler() -> list[str]:
    """The command in `CC`; empty if that is not set."""
    given = os.environ.get("CC", "").strip()
    if not given:
        return []
    try:
        command = [given] if shutil.which(given) else shlex.split(given)
    except ValueError as error:
        raise UnsupportedError(f"CC is {given!r}, which is not a command: {error}") from None
    if found := shutil.which(command[0]):
        return [str(Path(found).absolute()), *command[1:]]
    raise UnsupportedError(f"CC is {given!r}, and there is no such program; correct it or unset it")


def own_compiler() -> list[str]:
    if shutil.which("cc"):
        return ["cc"]
    if find_spec("ziglang"):
        return [*ZIG, "-mcpu=baseline"]
    raise UnsupportedError("this needs a C compiler; install GCC or Clang, or run: pip install 'arenaplan[zig]'")


def shared_library(files: Mapping[str, bytes], flags: Sequence[str] = ()) -> bytes:
    """Builds the `.c` files among `files`, which are by name. `ctypes.CDLL` loads the result from a file."""
    command = compiler()
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        sources = sorted(name for name in files if name.endswith(".c"))
        arguments = ["-std=c99", *OPTIMISATION, *flags, "-fPIC", "-shared", *sources, "-lm", "-o", "library.so"]
        done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
        library = Path(folder, "library.so")
        if done.returncode or not library.exists():
            raise UnsupportedError(
                f"{shlex.join(command)} could not build the runtime; set CC to GCC or Clang for this machine\n"
                f"{done.stderr[-2000:]}".strip()
            )
        return library.read_bytes()
