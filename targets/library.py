"""The device runtime in `runtime/`: which files a kernel needs, and what they are called in a plan.

The folders are `core`, one for each kernel family, and in `arch` one for each instruction set. A processor sees one
file of each name, so they are emitted flat. Each plan has a runtime of its own name, so that any number share a folder
and link into one firmware. Only file names change for that: macros in the generated `config.h` prefix what is linked.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from planner.ir.arenas import UNNAMED, Arenas
from planner.machine.processor import Processor
from targets.c_text import BANNER
from targets.declarations import RUNTIME_FOLDER, kernel_headers, runtime_text

CONFIG = "ap_config.h"

_INCLUDE = '#include "ap_'
_RUNNER_TYPES = ("ap_call", "ap_external", "ap_kernel", "ap_session")
"""With `AP_ARENA`, what code outside the runtime needs to call the runner. They are prefixed like what is linked."""
_LINKED = re.compile(r"^(?!static|typedef)\w[\w *]*\b(ap_\w+)(?:\([^;{]*\)|\[\])?;|^AP_\w+\((ap_\w+),", re.MULTILINE)
"""A declaration that is not static, or a function that a macro such as `AP_ASSEMBLY` defines."""


@cache
def _paths(cpu: Processor) -> dict[str, Path]:
    """The files that a processor sees, by name."""
    shared = sorted(RUNTIME_FOLDER.glob("*/*.[ch]"))
    own = [
        path
        for each in reversed(cpu.instruction_sets)
        for path in sorted((RUNTIME_FOLDER / "arch" / each).glob("*.[ch]"))
    ]
    return {path.name: path for path in (*shared, *own)}


def kernels_for(cpu: Processor) -> list[str]:
    """Those that its instruction sets can run."""
    return sorted(kernel for kernel, header in kernel_headers().items() if header in _paths(cpu))


def prefixed(name: str, prefix: str) -> str:
    """What a file or a symbol of the runtime is called in the plan of that name."""
    return f"{prefix}_rt_{name.removeprefix('ap_')}"


def runtime_files(
    kernels: Iterable[str],
    cpu: Processor,
    prefix: str,
    extra: Mapping[str, str] | None = None,
    slides: bool = False,
    arenas: Arenas = UNNAMED,
) -> dict[str, bytes]:
    """The runner, those kernels, and all that they include. `extra` files join them, or replace their namesakes."""
    paths, texts = _paths(cpu), dict(extra or {})
    pending = [
        "ap_runtime.h",
        "ap_arch.h",
        *["ap_history.h"] * slides,
        *(kernel_headers()[kernel] for kernel in kernels),
    ]
    while pending:
        name = pending.pop()
        if name not in texts and name in paths:
            texts[name] = runtime_text(paths[name])
            pending += [name.removesuffix(".h") + ".c", *re.findall(r'#include "(.+?)"', texts[name])]
    linked = {declared or defined for text in texts.values() for declared, defined in _LINKED.findall(text)}
    texts[CONFIG] = _config(cpu, prefix, linked, slides, arenas)
    return {prefixed(name, prefix): _emitted(name, text, prefix) for name, text in sorted(texts.items())}


def _emitted(name: str, text: str, prefix: str) -> bytes:
    """A source file sees the configuration before anything else."""
    first = [f'#include "{CONFIG}"'] if name.endswith(".c") else []
    own = f'#include "{prefixed("", prefix)}'
    lines = [*first, *text.splitlines()]
    lines = [own + line.removeprefix(_INCLUDE) if line.startswith(_INCLUDE) else line for line in lines]
    return (BANNER + "\n".join([*lines, ""])).encode()


def _config(cpu: Processor, prefix: str, linked: Iterable[str], slides: bool, arenas: Arenas) -> str:
    lines = [
        "/* The processor that the plan and its weights were made for, and the names that its runtime links by. */",
        "#ifndef AP_CONFIG_H",
        "#define AP_CONFIG_H",
        "",
        '#include "ap_arch.h"',
        "",
        "#if !AP_ARCH_IS_PRESENT",
        f'#error "planned with --cpu {cpu}, which needs {cpu.instruction_sets[0]} instructions: check -mcpu"',
        "#endif",
        "",
        "#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__",
        '#error "the weights are laid out for a little-endian processor"',
        "#endif",
        "",
        f"#if defined({prefix.upper()}_KERNELS_SECTION)",
        f"#define AP_HOT_SECTION {prefix.upper()}_KERNELS_SECTION",
        "#define AP_HOT __attribute__((section(AP_HOT_SECTION)))",
        "#else",
        "#define AP_HOT /* marks the loops in which layers spend their time */",
        "#endif",
        "",
        f"#define AP_SLIDES {int(slides)}",
        f"#define AP_ARENAS {len(arenas)}",
        *[f"#define AP_OFFSET_BITS {arenas.offset_bits}"] * bool(arenas),
        f"#define AP_ARENA {prefix.upper()}_RT_ARENA",
        *(f"#define {name} {prefixed(name, prefix)}" for name in sorted({*_RUNNER_TYPES, *linked})),
    ]
    return "\n".join([*lines, "", "#endif", ""])
