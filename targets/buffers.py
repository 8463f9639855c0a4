"""Writes a buffer list back as CSV: the same rows, with their offsets filled in."""

import csv
import io
import re
from collections.abc import Sequence

_FORMULA = re.compile(r"[=@]|[+-](?![\d.,]*$)")


def render_buffers(columns: Sequence[str], rows: Sequence[Sequence[str]], offsets: Sequence[int]) -> bytes:
    """Keeps the order of rows and columns, and adds the column `offset` if there is none."""
    position = columns.index("offset") if "offset" in columns else len(columns)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for cells, offset in [(columns, "offset"), *zip(rows, offsets, strict=True)]:
        writer.writerow(map(_as_text, [*cells[:position], str(offset), *cells[position + 1 :]]))
    return text.getvalue().encode()


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell
