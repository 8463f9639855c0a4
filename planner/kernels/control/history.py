"""A sliding window's history is read and written by row copies, whose operands have a span of a ring spliced in."""

import math
from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.graph import Node, Tensor
from planner.ir.history import Span, Splice
from planner.ir.task import Access, Task
from planner.kernels.lowering import Lower, Lowering
from planner.ops.control.history import RECALL, REMEMBER, recalled_at, remembered_row_bytes, span_of


def grain_bytes(span: Span, at_byte: int) -> int:
    """A row of this size, or of a size that divides it, never lies across an end of the span or of its ring."""
    history = span.history
    return math.gcd(history.kept_bytes, history.turn_bytes, span.start, span.size_bytes, at_byte)


def spliced(access: Access, own: Tensor, span: Span, at_byte: int) -> Access:
    """For a tensor that is `own` with the span put in at that byte: the same access, on those two."""
    row, rows = at_byte // access.row_bytes, span.size_bytes // access.row_bytes
    first, end = (edges - np.clip(edges - row, 0, rows) for edges in (access.first, access.end))
    alignment, splice = access.row_alignment, Splice(span, row, access.first, access.end)
    return replace(access, tensor=own, first=first, end=end, alignment=alignment, splice=splice)


def _row_copy(node: Node, read: Access, write: Access) -> list[Task]:
    cost = Cost(per_unit=counts("copy", calls=1, bytes=read.row_bytes))
    return [Task(node, "copy", {"size_bytes": read.row_bytes}, (read,), (write,), cost)]


def _empty(like: Tensor) -> Tensor:
    return Tensor(like.name, like.dtype, (0,))


def _lower_recall(node: Node, lowering: Lowering) -> list[Task]:
    target, span, at_byte = node.output, span_of(node), recalled_at(node)
    row_bytes = math.gcd(grain_bytes(span, at_byte), target.size_bytes // lowering.rows(target))
    write = Access.by_rows(target, target.size_bytes // row_bytes)
    return _row_copy(node, spliced(write, node.optional(0) or _empty(target), span, at_byte), write)


def _lower_remember(node: Node, lowering: Lowering) -> list[Task]:
    value, span = node.input(0), span_of(node)
    row_bytes = math.gcd(grain_bytes(span, 0), remembered_row_bytes(node))
    read = Access.by_rows(value, value.size_bytes // row_bytes)
    return _row_copy(node, read, spliced(read, _empty(value), span, 0))


LOWERINGS: dict[str, Lower] = {RECALL: _lower_recall, REMEMBER: _lower_remember}
