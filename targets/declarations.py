"""What the runtime's headers declare: its kernels, its structs and its numbers. They are the only declaration."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

RUNTIME_FOLDER = Path(__file__).with_name("runtime")
SCALARS = ("int32_t", "uint32_t", "float")


class Field(NamedTuple):
    name: str
    type: str
    length: int | None


@cache
def runtime_text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _declarations() -> dict[Path, str]:
    """Each header without its comments."""
    return {
        path: re.sub(r"/\*.*?\*/", " ", runtime_text(path), flags=re.S) for path in sorted(RUNTIME_FOLDER.rglob("*.h"))
    }


def _find(pattern: str) -> Iterable[tuple[str, re.Match[str]]]:
    return ((path.name, match) for path, text in _declarations().items() for match in re.finditer(pattern, text))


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
