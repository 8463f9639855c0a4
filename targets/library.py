"""The device runtime in `runtime/`: which files a kernel needs, and the structs that its headers declare."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from planner.machine.processor import Processor
from targets.c_text import BANNER

SCALARS = ("int32_t", "uint32_t", "float")
_MACROS = {"CORTEX_M4": "dsp", "CORTEX_M55": "helium", "HOST": "host"}
_FEATURE_TESTS = {
    "dsp": ("defined(__ARM_FEATURE_DSP)", "the DSP extension (Cortex-M4, M7, M33)"),
    "helium": ("defined(__ARM_FEATURE_MVE)", "Helium (Cortex-M55, M85; -mfloat-abi=hard or softfp)"),
}


class Field(NamedTuple):
    name: str
    type: str
    length: int | None


@cache
def _source(name: str) -> str:
    return (files("targets") / "runtime" / name).read_text(encoding="utf-8")


@cache
def _names() -> list[str]:
    return sorted(entry.name for entry in (files("targets") / "runtime").iterdir())


@cache
def _declarations() -> dict[str, str]:
    """Each header without its comments."""
    return {name: re.sub(r"/\*.*?\*/", " ", _source(name), flags=re.S) for name in _names() if name.endswith(".h")}


def _find(pattern: str) -> Iterable[tuple[str, re.Match[str]]]:
    return ((name, match) for name, text in _declarations().items() for match in re.finditer(pattern, text))


@cache
def kernel_headers() -> dict[str, str]:
    return {match[1]: name for name, match in _find(r"\nint ap_(\w+)\(const ap_call \*call\);")}


@cache
def constants() -> dict[str, int]:
    """The enumerators whose values are plain numbers."""
    result = {}
    for _, match in _find(r"enum \{([^}]*)\}"):
        value = -1
        for name, given in re.findall(r"(AP_\w+)\s*(?:=\s*([^,]*))?", match[1]):
            if given and not re.fullmatch(r"-?\d+\s*", given):
                break
            value = result[name] = int(given) if given else value + 1
    return result


@cache
def _types() -> dict[str, str]:
    """A struct's body, or the type that a name stands for."""
    return {m[3]: m[1] or m[2] for _, m in _find(r"typedef (?:struct (\{[^{}]*\})|(\w+)) (ap_\w+);")}


@cache
def resolve(type_name: str) -> str | tuple[Field, ...]:
    """One of SCALARS, or a struct's fields."""
    if type_name in SCALARS:
        return type_name
    body = _types()[type_name]
    if not body.startswith("{"):
        return resolve(body)
    return tuple(
        Field(name, kind, (int(length) if length.isdigit() else constants()[length]) if length else None)
        for kind, names in re.findall(r"(\w+)\s+([^;]+);", body)
        for name, length in re.findall(r"(\w+)(?:\[(\w+)\])?", names)
    )


def renamed(text: str, prefix: str) -> str:
    """Each model, or set of models, has a runtime of its own name, so that any number link into one firmware."""
    return re.sub(r"\bAP_", f"{prefix.upper()}_RT_", re.sub(r"\bap_", f"{prefix}_rt_", text))


def runtime_files(kernels: Iterable[str], cpu: Processor, prefix: str) -> dict[str, bytes]:
    """The runner, those kernels, and all that they include."""
    texts = {"ap_config.h": _config(cpu)}
    pending = ["ap_runtime.h", *(kernel_headers()[kernel] for kernel in kernels)]
    while pending:
        name = pending.pop()
        if name not in texts and name in _names():
            texts[name] = _source(name)
            pending += [name.removesuffix(".h") + ".c", *re.findall(r'#\s*include "(.+?)"', texts[name])]
    return {renamed(name, prefix): (BANNER + renamed(text, prefix)).encode() for name, text in sorted(texts.items())}


def _config(cpu: Processor) -> str:
    lines = [
        "/* The processor that the plan and its weights were made for. */",
        "#ifndef AP_CONFIG_H",
        "#define AP_CONFIG_H",
        "",
    ]
    lines += [f"#define AP_CPU_{name} {int(cpu.instruction_sets[0] == each)}" for name, each in _MACROS.items()]
    if cpu.instruction_sets[0] in _FEATURE_TESTS:
        test, needs = _FEATURE_TESTS[cpu.instruction_sets[0]]
        lines += ["", f"#if !{test}", f'#error "planned with --cpu {cpu}, which needs {needs}"', "#endif"]
    lines += ["", "#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__"]
    lines += ['#error "the weights are laid out for a little-endian processor"', "#endif"]
    return "\n".join([*lines, "", "#endif", ""])
