"""The geometry of a broadcasting operator, as `ap_broadcast` walks it.

Neighbouring axes on which the same inputs broadcast are merged. The outer axes then count units, the innermost is a
*span* that a kernel's loop runs over, and the one before it repeats that span.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.ir.graph import Shape, Tensor
from planner.ir.task import Access, Records
from planner.kernels.params import Params
from planner.kernels.rows import in_step, split_rows

_MAX_INPUTS = 3
_SHORT_SPAN = 96
"""Constants are repeated up to this many elements, to make a span worth the cost of starting it."""


@dataclass(frozen=True)
class _Axis:
    size: int
    moves: tuple[bool, ...]
    """For each input, whether it has this axis rather than broadcasting along it."""


@dataclass(frozen=True)
class Broadcast:
    reads: tuple[Access, ...]
    write: Access
    params: Params
    amounts: dict[str, int]
    """The work in a unit. `broadcast_elements` are those of spans along which some input stands still."""

    @staticmethod
    def of(inputs: Sequence[Tensor], output: Tensor, rows: int) -> "Broadcast":
        outer, inner = _cut(_merged_axes(inputs, output.shape), rows)
        inputs, inner = _lengthen_span(inputs, inner)
        filler = _Axis(1, (True,) * len(inputs))
        *blocks, repeat, span = [filler] * (2 - len(inner)) + inner
        units = _extent(outer)
        reads, strides, per_row, per_repeat = [], [], [], []
        for slot, tensor in enumerate(inputs):
            in_rows = next((i for i, axis in enumerate(outer) if not axis.moves[slot]), len(outer))
            units_per_row = _extent(outer[in_rows:])
            row = np.arange(units) // units_per_row
            sweep = in_step(tensor, output, output.count // units) if tensor.count == output.count else None
            reads.append(Access(tensor, tensor.size_bytes * units_per_row // units, row, row + 1, sweep=sweep))
            *block_bytes, repeat_bytes, _ = _strides([*outer[in_rows:], *blocks, repeat, span], slot, tensor)
            strides.append([0] * in_rows + block_bytes)
            per_row.append(units_per_row)
            per_repeat.append(repeat_bytes)

        table = np.zeros((len(outer) + len(blocks), 1 + _MAX_INPUTS), np.int32)
        table[:, : 1 + len(inputs)] = np.transpose([[axis.size for axis in outer + blocks], *strides])
        while len(table) and not table[0, 1:].any():
            table = table[1:]
        route: Params = {
            "inputs": len(inputs),
            "units_per_row": per_row,
            "repeat_bytes": per_repeat,
            "axes": np.ascontiguousarray(table[::-1]) if len(table) else None,
            "axis_count": len(table),
            "blocks": _extent(blocks),
            "repeats": repeat.size,
        }
        params: Params = {
            "route": Records("ap_broadcast_route", [route]),
            "input": [{"step": int(moves)} for moves in span.moves],
            "count": span.size,
            "span_bytes": span.size * output.dtype.item_bytes,
        }
        spans, elements = _extent(blocks) * repeat.size, output.count // units
        moving = elements if all(span.moves) else 0
        amounts = {"axis_steps": _extent(blocks) * (1 + len(table)), "spans": spans}
        amounts |= {"elements": moving, "broadcast_elements": elements - moving}
        return Broadcast(tuple(reads), Access.by_rows(output, units), params, amounts)


def _extent(axes: Sequence[_Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def _merged_axes(inputs: Sequence[Tensor], shape: Shape) -> list[_Axis]:
    padded = [(1,) * (len(shape) - len(tensor.shape)) + tensor.shape for tensor in inputs]
    axes: list[_Axis] = []
    for size, *sizes in zip(shape, *padded, strict=True):
        moves = tuple(own == size for own in sizes)
        if size > 1:
            before = axes.pop().size if axes and axes[-1].moves == moves else 1
            axes.append(_Axis(before * size, moves))
    return axes


def _cut(axes: Sequence[_Axis], rows: int) -> tuple[list[_Axis], list[_Axis]]:
    """The axes that count units, and those within a unit."""
    pieces = list(zip(axes, split_rows(rows, [axis.size for axis in axes]), strict=True))
    outer = [replace(axis, size=cut) for axis, cut in pieces if cut > 1]
    return outer, [replace(axis, size=axis.size // cut) for axis, cut in pieces if cut < axis.size]


def _lengthen_span(inputs: Sequence[Tensor], inner: list[_Axis]) -> tuple[Sequence[Tensor], list[_Axis]]:
    """Repeats a short per-channel constant, so that a span covers several pixels."""
    if len(inner) < 2 or not all(inner[-1].moves):
        return inputs, inner
    *blocks, repeat, span = inner
    tiled = [tensor for tensor, moves in zip(inputs, repeat.moves, strict=True) if not moves]
    if not all(tensor.is_constant and tensor.count == span.size for tensor in tiled):
        return inputs, inner
    factor = max(n for n in range(1, max(_SHORT_SPAN // span.size, 1) + 1) if repeat.size % n == 0)

    def tile(tensor: Tensor) -> Tensor:
        data = np.tile(np.ravel(np.asarray(tensor.data)), factor)
        return replace(tensor, shape=data.shape, data=data, index=None)

    inputs = [tile(tensor) if tensor in tiled else tensor for tensor in inputs]
    return inputs, [*blocks, replace(repeat, size=repeat.size // factor), replace(span, size=span.size * factor)]


def _strides(axes: Sequence[_Axis], slot: int, tensor: Tensor) -> list[int]:
    """The bytes by which an input advances along each axis."""
    strides, stride_bytes = [], tensor.dtype.item_bytes
    for axis in reversed(axes):
        strides.append(stride_bytes if axis.moves[slot] else 0)
        stride_bytes *= axis.size if axis.moves[slot] else 1
    return strides[::-1]
