"""A model's source file: its image, the table of its kernels, and its entry points."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from planner.ir.program import Executable
from planner.kernels.timing import Layer
from targets.c.customs import Customs
from targets.c.header import invoke_declaration, memory_parameter, step_declaration
from targets.c.profile import profile_definitions
from targets.c_text import BANNER, comment, real, values_text
from targets.declarations import kernel_headers
from targets.image import Image
from targets.library import CONFIG, prefixed
from targets.members import WEIGHTS, Member, Reference, Value


class Joint(NamedTuple):
    """An image that several models share, and which of them this is. The first one's file holds it."""

    image: Image
    number: int


def source_text(
    name: str,
    prefix: str,
    image: Image,
    executable: Executable,
    customs: Customs,
    layers: Sequence[Layer],
    joint: Joint | None = None,
    is_first: bool = True,
) -> str:
    """`name` is that of the header and the runtime, and `prefix` that of the entry points."""
    runtime = f"{name}_rt"
    holds_joint = joint is not None and joint.number == 0
    printed = joint.image if joint and holds_joint else image
    lines = list(_includes(name, printed))
    lines += [f"#undef {prefix}_invoke /* it is the model's, whatever the runtime calls its own */", ""]
    address = f"{runtime}_images[{joint.number}]" if joint else "&image"
    if holds_joint or not joint:
        lines += _image_lines(name, prefix, printed)
    if joint:
        lines += [f"extern const void *const {runtime}_images[];", ""]
    if holds_joint:
        models = ", ".join(f"&image.{member.name}" for member in printed.members if member.type == "ap_model")
        lines += [f"const void *const {runtime}_images[] = {{{models}}};", ""]
    lines += customs.taken_names() if is_first else ()
    lines += customs.adapters(image.externals)
    tables = {
        "kernel": [f"{runtime}_{kernel}" for kernel in image.kernels],
        "external": customs.table(image.externals),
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
    calls = {
        invoke_declaration(prefix, executable): "invoke(&session)",
        step_declaration(name, prefix, executable): "advance(&session, cursor->words)",
    }
    for declaration, call in calls.items():
        lines += [f"{declaration} {{", f"  const {runtime}_session session = {{{', '.join(session)}}};"]
        lines += [f"  return {runtime}_{call};", "}", ""]
    return BANNER + "\n".join([*lines, *profile_definitions(name, prefix, address, layers), ""])


def _includes(name: str, image: Image) -> Iterator[str]:
    headers = {"ap_runtime.h", *(kernel_headers()[kernel] for kernel in image.kernels)}
    if image.slides:
        headers.add("ap_history.h")
    yield from (f'#include "{name}.h"', "")
    yield from (f'#include "{prefixed(header, name)}"' for header in (CONFIG, *sorted(headers)))
    yield ""


def _image_lines(name: str, prefix: str, image: Image) -> Iterator[str]:
    """One struct, or two if the weights have a section of their own. Offsets then reach from one into the other, by a
    distance that only the linker knows."""
    weights = [member for member in image.members if member.kind == WEIGHTS]
    tables = [member for member in image.members if member.kind != WEIGHTS]
    tables_section, weights_section = f"{name.upper()}_TABLES_SECTION", f"{name.upper()}_WEIGHTS_SECTION"
    yield from (f"#if defined({tables_section})", f"#define PLACED __attribute__((section({tables_section})))")
    yield from ("#else", "#define PLACED", "#endif", "", "#define AT(member) offsetof(image_layout, member)", "")
    yield f"#if !defined({weights_section})"
    yield from ("typedef struct {", *map(_declaration, image.members), "} image_layout;", "")
    yield from ("#define WEIGHTS_AT AT", "", "PLACED static const image_layout image = {", "#else")
    yield from ("typedef struct {", *map(_declaration, tables), "  const void *keeps_weights;", "} image_layout;", "")
    yield from ("typedef struct {", "  uint32_t before[4];", *map(_declaration, weights), "  uint32_t after[4];")
    yield from ("} weights_layout;", "", f"extern const weights_layout {prefix}_weights;")
    yield f"/* Your linker script must say: {prefix}_distance = {prefix}_weights - {prefix}_tables; */"
    yield f"extern const uint8_t {prefix}_distance[];"
    yield f"#define WEIGHTS_AT(member) (uint32_t){prefix}_distance + offsetof(weights_layout, member)"
    yield from (f"#define image {prefix}_tables", "", "PLACED __attribute__((used)) const image_layout image = {")
    yield from (f"  .keeps_weights = &{prefix}_weights,", "#endif", *_initialisers(tables))
    yield from (f"#if defined({weights_section})", "};", "")
    yield f"__attribute__((used, section({weights_section}))) const weights_layout {prefix}_weights = {{"
    yield from ("  .before = {0},", "#endif", *_initialisers(weights), "};", "")


def _initialisers(members: Sequence[Member]) -> Iterator[str]:
    about = ""
    for member in members:
        if member.about != about:
            about = member.about
            yield f"  {comment(about)}"
        yield f"  .{member.name} = {_initialiser(member)},"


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
        start = f"{'WEIGHTS_AT' if value.member.kind == WEIGHTS else 'AT'}({value.member.name})"
        return start + (f" {'-' if value.byte < 0 else '+'} {abs(value.byte)}" if value.byte else "")
    return real(value) if isinstance(value, float) else str(value)
