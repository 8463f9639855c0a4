"""A model's source file: its image, the table of its kernels, and its entry points."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planner.ir.program import Executable
from targets.c.header import invoke_declaration, memory_parameter
from targets.c_text import BANNER, comment, real, values_text
from targets.image import Image, Member, Reference, Value
from targets.library import CONFIG, kernel_headers, prefixed


class Joint(NamedTuple):
    """An image that several models share, and which of them this is. The first one's file holds it."""

    image: Image
    number: int


def source_text(
    name: str,
    prefix: str,
    image: Image,
    executable: Executable,
    functions: Mapping[str, str],
    joint: Joint | None = None,
) -> str:
    """`name` is that of the header and the runtime, and `prefix` that of the entry points."""
    printed = joint.image if joint and not joint.number else image
    runtime = f"{name}_rt"
    headers = [
        CONFIG,
        *sorted(
            {
                "ap_runtime.h",
                *["ap_history.h"] * printed.slides,
                *(kernel_headers()[kernel] for kernel in printed.kernels),
            }
        ),
    ]
    lines = [f'#include "{name}.h"', "", *(f'#include "{prefixed(header, name)}"' for header in headers), ""]
    lines += [f"#undef {prefix}_invoke /* it is the model's, whatever the runtime calls its own */", ""]
    address = f"{runtime}_images[{joint.number}]" if joint else "&image"
    if not (joint and joint.number):
        lines += _image_lines(printed)
    if joint:
        lines += [f"extern const void *const {runtime}_images[];", ""]
    if joint and not joint.number:
        models = ", ".join(f"&image.{member.name}" for member in printed.members if member.type == "ap_model")
        lines += [f"const void *const {runtime}_images[] = {{{models}}};", ""]
    tables = {
        "kernel": [f"{runtime}_{kernel}" for kernel in image.kernels],
        "external": [functions[op] for op in image.externals],
    }
    for kind, entries in tables.items():
        if entries:
            lines += [f"static const {runtime}_{kind} {kind}s[] = {{", *(f"  {entry}," for entry in entries), "};", ""]
    memory, feeds_rows = memory_parameter(executable), executable.program.feeds_rows
    session = [address, *(f"{kind}s" if entries else "NULL" for kind, entries in tables.items()), memory.name]
    session += ["read_row", "context"] if feeds_rows else ["NULL", "NULL"]
    lines += [
        f"void {prefix}_init({memory.declaration}) {{ {runtime}_reset({address}, {session[1]}, {memory.name}); }}",
        "",
    ]
    lines += [f"{invoke_declaration(prefix, executable)} {{"]
    lines += [f"  const {runtime}_session session = {{{', '.join(session)}}};"]
    return BANNER + "\n".join([*lines, f"  return {runtime}_invoke(&session);", "}", ""])


def _image_lines(image: Image) -> list[str]:
    lines = ["typedef struct {", *(_declaration(member) for member in image.members), "} image_layout;", ""]
    lines += ["#define AT(member) offsetof(image_layout, member)", "", "static const image_layout image = {"]
    about = ""
    for member in image.members:
        if member.about != about:
            about = member.about
            lines.append(f"  {comment(about)}")
        lines.append(f"  .{member.name} = {_initialiser(member)},")
    return [*lines, "};", ""]


def _declaration(member: Member) -> str:
    length = f"[{len(member.value)}]" if isinstance(member.value, np.ndarray | list) else ""
    return f"  {member.type} {member.name}{length};"


def _initialiser(member: Member) -> str:
    if isinstance(member.value, np.ndarray):
        return f"{{\n{values_text(member.value, '    ')}  }}"
    if isinstance(member.value, list):
        return "{\n" + "".join(f"    {_text(item)},\n" for item in member.value) + "  }"
    return _text(member.value)


def _text(value: Value) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f".{name} = {_text(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(_text, value)) + "}"
    if isinstance(value, Reference):
        return f"AT({value.member.name})" + (
            f" {'-' if value.byte < 0 else '+'} {abs(value.byte)}" if value.byte else ""
        )
    return real(value) if isinstance(value, float) else str(value)
