"""A model's image file: a header, its layout as JSON, and the same data that the C target prints as a struct."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from planner.ir.graph import Node, Tensor
from planner.ir.program import Executable, Port
from planner.kernels.control.custom import scratch_offset
from planner.ops.control.custom import custom_code, custom_options, is_described
from targets.c_text import MARK
from targets.image import Image
from targets.operators import built_in_operators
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
    slides: bool


def arena_image(executable: Executable, image: Image) -> ArenaImage:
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
        "customs": [_custom(external.node) for external in image.externals],
        **({"built_in": built_in} if (built_in := built_in_operators(executable)) else {}),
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


def _channels(tensor: Tensor) -> dict[str, object]:
    grid = tensor.quantization
    if grid is None or len(grid.scales) == 1:
        return {}
    return {"scales": np.array(grid.scales, "<f4").tobytes().hex(), "zero_points": grid.zero_points, "axis": grid.axis}


def _custom(node: Node) -> dict[str, object]:
    described = {
        "scratch": [scratch_offset(node), node.options.get("scratch_bytes")],
        "state_bytes": node.options.get("state_bytes"),
    }
    return (described if is_described(node) else {}) | {
        "name": custom_code(node),
        "options": custom_options(node).hex(),
        "input_count": len(node.inputs),
        "operands": [tensor and _tensor(tensor) | _channels(tensor) for tensor in (*node.inputs, *node.outputs)],
    }
