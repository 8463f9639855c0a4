"""A model's image file: a header, its layout as JSON, and the same data that the C target prints as a struct."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.ir.graph import Node, Tensor
from planner.ir.program import Executable, Port, Program, Step
from planner.ir.task import External
from targets.c_text import MARK
from targets.image import Image, build_image
from targets.python.shipped.loader import CHECKED_FROM, FORMAT_VERSION, HEADER, MAGIC

ALIGNMENT = 16
"""Of the file in memory, and of the data within it."""


@dataclass(frozen=True)
class ArenaImage:
    file: bytes
    checksum: int
    data_offset: int
    kernels: tuple[str, ...]
    arena_bytes: int
    row_bytes: int
    slides: bool = False


def arena_image(executable: Executable, image: Image) -> ArenaImage:
    customs: list[Node] = []
    if image.externals:
        image = build_image(replace(executable, program=_numbered(executable.program, customs)))
    program = executable.program
    inputs = _ports(program.inputs, executable.port_names.inputs)
    row_bytes = None
    if program.feeds_rows:
        fed = program.inputs[0].tensor
        inputs[0]["offset"], row_bytes = None, fed.size_bytes // fed.shape[1]
    layout = {
        "about": MARK,
        "arena_bytes": executable.arena_bytes,
        "alignment": executable.alignment,
        **({"arenas": [arena.size_bytes for arena in executable.arenas.each]} if executable.arenas else {}),
        "row_bytes": row_bytes,
        "inputs": inputs,
        "outputs": _ports(program.outputs, executable.port_names.outputs),
        "kernels": image.kernels,
        "customs": [_custom(customs[int(number)]) for number in image.externals],
    }
    # MicroPython reads UTF-8, but not a pair of \u escapes.
    text = json.dumps(layout, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    text += b" " * (-(struct.calcsize(HEADER) + len(text)) % ALIGNMENT)
    data_offset = struct.calcsize(HEADER) + len(text)
    file = bytearray(struct.pack(HEADER, MAGIC, 0, FORMAT_VERSION, data_offset + len(image.data), data_offset))
    file += text + image.data
    checksum = zlib.crc32(file[CHECKED_FROM:])
    struct.pack_into("<I", file, len(MAGIC), checksum)
    return ArenaImage(
        bytes(file), checksum, data_offset, image.kernels, executable.arena_bytes, row_bytes or 0, image.slides
    )


def _numbered(program: Program, customs: list[Node]) -> Program:
    """Python is told the shapes of a custom operator's tensors, so each use of one gets a number of its own."""

    def numbered(step: Step) -> Step:
        params = dict(step.task.params)
        for field, value in params.items():
            if isinstance(value, Program):
                params[field] = _numbered(value, customs)
            elif isinstance(value, External):
                params[field] = External(str(len(customs)))
                customs.append(step.task.node)
        return replace(step, task=replace(step.task, params=params))

    return replace(program, steps=tuple(map(numbered, program.steps)))


def _ports(ports: Sequence[Port], names: Mapping[int, str]) -> list[dict[str, object]]:
    entries = [_tensor(port.tensor) | {"offset": port.offset} for port in ports]
    for place, name in names.items():
        entries[place]["signature_name"] = name
    return entries


def _tensor(tensor: Tensor) -> dict[str, object]:
    """The scale is stored as bytes, because MicroPython does not read every decimal exactly."""
    return {
        "name": tensor.name,
        "shape": tensor.shape,
        "dtype": tensor.dtype.numpy.name,
        "size_bytes": tensor.size_bytes,
        "scale": np.array(tensor.scale if tensor.quantization else 0, "<f4").tobytes().hex(),
        "zero_point": tensor.zero_point,
        **({"axes": tensor.axes} if tensor.axes else {}),
    }


def _custom(node: Node) -> dict[str, object]:
    return {
        "name": node.options["custom_code"],
        "options": node.options["custom_options"].hex(),
        "input_count": len(node.inputs),
        "operands": [tensor and _tensor(tensor) for tensor in (*node.inputs, *node.outputs)],
    }
