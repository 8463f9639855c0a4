"""Tells from a file's bytes whether arenaplan wrote it. No other file is ever replaced or removed.

Every release's files are recognised by what they already hold, so there is no list of them to lose.
"""

import re
import zlib

from planner.frontends import formats
from planner.ir.errors import InputError
from targets.c_text import MARK

_MARKED = re.compile(
    rb"""(?: /\*[ ] | \#[ ] | <!doctype[ ]html>\s*<!--[ ] | .{0,64}\{"about":" )""" + re.escape(MARK).encode(),
    re.DOTALL | re.VERBOSE,
)
"""How C, Python and build files, the page and an arena image begin."""
_CHECKSUM_BYTES = 4


def is_ours(data: bytes, suffix: str) -> bool:
    if _MARKED.match(data):
        return True
    if suffix == ".tflite":
        return _is_planned_model(data)
    if suffix == ".so":
        return _is_sealed_library(data)
    return suffix == ".csv" and _is_placed_list(data)


def _is_planned_model(data: bytes) -> bool:
    """It has our metadata entry. An offline plan alone may be another tool's."""
    from planner.pipeline.tflite.record import METADATA_NAME
    from targets.tflite.original import Original

    try:
        return formats.is_flatbuffer(data) and Original(data).metadata(METADATA_NAME) is not None
    except InputError:
        return False


def _is_sealed_library(data: bytes) -> bool:
    """It ends with the checksum that its loader checks."""
    library, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
    return bool(library) and zlib.crc32(library) == int.from_bytes(checksum, "little")


def _is_placed_list(data: bytes) -> bool:
    """A list has no room for a mark. Ours have every offset, and are byte for byte what we write for those rows."""
    from planner.frontends.buffers import parse_buffers
    from targets.buffers import render_buffers

    try:
        listed = parse_buffers(data.decode())
    except (InputError, UnicodeDecodeError):
        return False
    offsets = [buffer.offset for buffer in listed.problem.buffers if buffer.offset is not None]
    return len(offsets) == len(listed.rows) and render_buffers(listed.columns, listed.rows, offsets) == data
