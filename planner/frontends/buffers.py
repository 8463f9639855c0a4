"""Reads a buffer list: a CSV file with the columns id, lower, upper and size, and optionally alignment and offset.

The header is the first row that has those four names, in any order and case, and it decides the delimiter. A value
that could mean two things is refused, with its line.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from planner.ir.errors import InputError
from planner.solver.problem import Buffer, Part, Problem
from planner.solver.validate import collisions

MAX_FILE_BYTES = 32 << 20
MAX_BUFFERS = 100_000
MAX_BYTES = 1 << 40
MAX_TIME = (1 << 63) - 1
MAX_TITLE_LINES = 50

REQUIRED = ("id", "lower", "upper", "size")
COLUMNS = (*REQUIRED, "alignment", "offset")
DELIMITERS = ",;\t|"

_DECIMAL = re.compile(r"([+-]?\d{1,30})(?:[.,]00?)?")
_SCIENTIFIC = re.compile(r"([+-]?\d)(?:[.,](\d{1,30}))?[eE]\+?(\d{1,2})")
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]{1,30}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([\s_',.])\d{3}(?:\1\d{3}){0,8}")


@dataclass(frozen=True)
class BufferList:
    problem: Problem
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    """The cells of each buffer's row, those of unknown columns included."""


def read_buffers(path: Path) -> BufferList:
    """Raises InputError, naming the line, if the file is not a sound buffer list."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB for a buffer list")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the buffer list: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8; save the buffer list as CSV in UTF-8") from error
    return parse_buffers(text)


def parse_buffers(text: str) -> BufferList:
    header_line, delimiter, columns = _find_header(text)
    buffers: list[Buffer] = []
    rows: list[tuple[str, ...]] = []
    lines: dict[str, int] = {}
    for line, cells in _records(text, delimiter, header_line):
        try:
            if any(cells[len(columns) :]):
                raise InputError(f"{len(cells)} cells under a header of {len(columns)}")
            row = (cells + [""] * len(columns))[: len(columns)]
            buffer = _buffer(dict(zip(columns, row, strict=True)), delimiter)
            if buffer.name in lines:
                raise InputError(f"id {buffer.name!r} is already used on line {lines[buffer.name]}")
            if len(buffers) == MAX_BUFFERS:
                raise InputError(f"the list is over the limit of {MAX_BUFFERS:,} buffers")
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        lines[buffer.name] = line
        buffers.append(buffer)
        rows.append(tuple(row))
    _check_total(buffers, lines)
    _check_fixed(buffers, lines)
    return BufferList(Problem(tuple(buffers)), columns, tuple(rows))


def _find_header(text: str) -> tuple[int, str, tuple[str, ...]]:
    """Gives the header's line number, the delimiter and the column names."""
    missing = list(REQUIRED)
    for line, content in enumerate(islice(io.StringIO(text), MAX_TITLE_LINES), 1):
        for delimiter in DELIMITERS:
            cells = [cell.strip().strip('"').strip() for cell in content.split(delimiter)]
            absent = [name for name in REQUIRED if name not in map(str.lower, cells)]
            if not absent:
                _, cells = next(_records(content, delimiter, 0))
                return line, delimiter, _columns(cells, line)
            missing = min(missing, absent, key=len)
    raise InputError(f"no column {', '.join(missing)}: a buffer list starts with the header {','.join(REQUIRED)}")


def _columns(cells: list[str], line: int) -> tuple[str, ...]:
    columns = [cell.lower() if cell.lower() in COLUMNS else cell for cell in cells]
    while not columns[-1]:
        columns.pop()
    for name in COLUMNS:
        if columns.count(name) > 1 or (name in REQUIRED and name not in columns):
            raise InputError(f"line {line}: the header must have the column {name} once")
    return tuple(columns)


def _records(text: str, delimiter: str, skipped_lines: int) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the trimmed cells of each row that is not blank."""
    lines = islice(io.StringIO(text), skipped_lines, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield skipped_lines + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {skipped_lines + reader.line_num}: {error}") from error


def _buffer(row: dict[str, str], delimiter: str) -> Buffer:
    def number(column: str, least: int, most: int) -> int:
        value = _integer(row[column], delimiter)
        if value is None:
            raise InputError(f"{column} is {row[column]!r}; write a whole number in plain digits")
        if not least <= value <= most:
            raise InputError(f"{column} is {value}, but must be from {least} to {most}")
        return value

    if not row["id"]:
        raise InputError("the id is empty")
    lower, upper = number("lower", -MAX_TIME, MAX_TIME), number("upper", -MAX_TIME, MAX_TIME)
    if upper <= lower:
        raise InputError(f"upper ({upper}) must be over lower ({lower}): a buffer is live up to, but not at, upper")
    size = number("size", 0, MAX_BYTES)
    alignment = number("alignment", 1, MAX_BYTES) if row.get("alignment") else 1
    offset = number("offset", 0, MAX_BYTES) if row.get("offset") else None
    if offset is not None and offset % alignment:
        raise InputError(f"offset {offset} is not a multiple of the alignment, {alignment}")
    return Buffer(row["id"], (Part(lower, upper, 0, size),), alignment, offset)


def _integer(cell: str, delimiter: str) -> int | None:
    if plain := _DECIMAL.fullmatch(cell):
        return int(plain[1])
    if _HEXADECIMAL.fullmatch(cell):
        return int(cell, 16)
    if scientific := _SCIENTIFIC.fullmatch(cell):
        fraction, exponent = scientific[2] or "", int(scientific[3])
        has_every_digit = len(fraction) >= exponent and not fraction[exponent:].strip("0")
        return int(scientific[1] + fraction[:exponent]) if has_every_digit else None
    if grouped := _GROUPED.fullmatch(cell):
        mark = grouped[1]
        may_be_decimal = mark in ",." and mark != delimiter and cell.count(mark) == 1
        return None if may_be_decimal else int(cell.replace(mark, ""))
    return None


def _check_total(buffers: list[Buffer], lines: dict[str, int]) -> None:
    """A spreadsheet's row of totals reads as a buffer, and would double the arena."""
    sizes = sum(buffer.size for buffer in buffers)
    for buffer in buffers:
        if _TOTAL.fullmatch(buffer.name) and len(buffers) > 2 and 2 * buffer.size == sizes:
            raise InputError(
                f"line {lines[buffer.name]}: {buffer.name!r} looks like a row of totals;"
                " delete it, or rename it if it is a buffer"
            )


def _check_fixed(buffers: list[Buffer], lines: dict[str, int]) -> None:
    fixed = tuple(buffer for buffer in buffers if buffer.offset is not None)
    for time, *pair in collisions(Problem(fixed), [buffer.offset or 0 for buffer in fixed]):
        first, second = (fixed[index].name for index in sorted(pair))
        raise InputError(
            f"line {lines[second]}: the fixed offset of {second!r} collides at time {time} with that of {first!r}"
            f" on line {lines[first]}; clear one of them to have it placed"
        )
