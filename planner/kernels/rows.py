"""The rows that a kernel works in, and how it reads them."""

import math
from collections.abc import Sequence

import numpy as np

from planner.ir.graph import Tensor
from planner.ir.task import Access, Indices, Sweep
from planner.kernels.lowering import Lowering

_MANY_ROWS = 1024
_ENOUGH_ROW_BYTES = 64


def rows_of(tensor: Tensor, lowering: Lowering) -> int:
    """The rows to work in. Thousands of short ones are joined, to a length that does not depend on their number."""
    rows = lowering.rows(tensor)
    most = min(_ENOUGH_ROW_BYTES * rows // max(tensor.size_bytes, 1), rows // 2) if rows >= _MANY_ROWS else 1
    return next((rows // joined for joined in range(most, 1, -1) if rows % joined == 0), rows)


def split_rows(rows: int, sizes: Sequence[int]) -> list[int]:
    """How many ways to cut each of these axes, so that the pieces are contiguous and as near as can be to `rows`."""
    cuts = []
    for size in sizes:
        cuts.append(math.gcd(rows, size))
        rows = rows // size if cuts[-1] == size else 1
    return cuts


def in_step(source: Tensor, output: Tensor, columns: int) -> Sweep | None:
    """For a kernel that is done with elements 0 to c of an input row when it writes element c of the output row.

    A C compiler may reorder accesses of two types, unless one is a character type or the store depends on the load.
    """
    read_bytes, write_bytes = source.dtype.item_bytes, output.dtype.item_bytes
    if read_bytes != write_bytes and min(read_bytes, write_bytes) > 1:
        return None
    return Sweep(columns, write_bytes, read_bytes, -read_bytes)


def rising_access(source: Tensor, row_items: int, first: Indices, end: Indices) -> Access:
    """A read of at least those rows whose bounds never fall: a row that a later unit wants stays in the range."""
    first, end = np.minimum.accumulate(first[::-1])[::-1], np.maximum.accumulate(end)
    return Access(source, row_items * source.dtype.item_bytes, np.minimum(first, end), end)
