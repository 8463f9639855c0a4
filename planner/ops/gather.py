"""Operators that pick slices by index.

Constant indices are checked here. Others are checked by the kernel, which ends the inference with AP_BAD_INDEX. No
index makes a kernel leave its operands.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ir.task import Access, Indices, Param, Task, Work
from planner.ops.arguments import axis_within, index_tensor, require_same_type
from planner.ops.definition import Lowering, Op
from planner.ops.move_kernel import line_instructions, rising_access, run_alignment
from planner.ops.movement import Piece, lower_pieces


@dataclass(frozen=True)
class _Gather:
    """The source is [batches, blocks, *limits, inner] and the output [batches, blocks, picks, inner]."""

    node: Node
    source: Tensor
    indices: Tensor
    batch_axes: int
    axis: int
    """The first of those that an index counts along."""
    depth: int
    """How many numbers make an index."""
    pick_shape: Shape

    @property
    def shape(self) -> Shape:
        return (*self.source.shape[: self.axis], *self.pick_shape, *self.source.shape[self.axis + self.depth :])

    @property
    def limits(self) -> Shape:
        return self.source.shape[self.axis : self.axis + self.depth]

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The output's batches, blocks, picks and inner."""
        shape = self.source.shape
        groups = shape[: self.batch_axes], shape[self.batch_axes : self.axis], shape[self.axis + self.depth :]
        batches, blocks, inner = map(math.prod, groups)
        return batches, blocks, math.prod(self.pick_shape), inner

    def known_picks(self) -> Indices | None:
        """For each batch entry, the numbers of the slices that it takes, if they are constant."""
        if not self.indices.is_constant:
            return None
        values = np.asarray(self.indices.data, np.int64).reshape(-1, self.depth)
        outside = ((values < 0) | (values >= self.limits)).any(axis=1)
        if outside.any():
            raise InputError(f"{self.node}: the index {values[outside][0].tolist()} lies outside {self.source}")
        return np.asarray(np.ravel_multi_index(tuple(values.T), self.limits)).reshape(self.sizes[0], -1)


def _gather(node: Node) -> _Gather:
    source, indices = node.input(0), index_tensor(node, 1)
    axis, batch_axes = (
        axis_within(node, node.options.get("axis", 0), len(source.shape)),
        node.options.get("batch_dims", 0),
    )
    batch_axes += len(indices.shape) if batch_axes < 0 else 0
    if not 0 <= batch_axes <= axis or source.shape[:batch_axes] != indices.shape[:batch_axes]:
        raise InputError(f"{node}: {source} and {indices} do not share {batch_axes} batch axes before axis {axis}")
    return _Gather(node, source, indices, batch_axes, axis, 1, indices.shape[batch_axes:])


def _gather_nd(node: Node) -> _Gather:
    source, indices = node.input(0), index_tensor(node, 1)
    if not indices.shape or not 0 < indices.shape[-1] <= len(source.shape):
        raise InputError(f"{node}: the last axis of {indices} does not hold an index into {source}")
    return _Gather(node, source, indices, 0, 0, indices.shape[-1], indices.shape[:-1])


def _embedding(node: Node) -> _Gather:
    source, indices = node.input(1), index_tensor(node, 0)
    if len(source.shape) < 2 or len(indices.shape) != 1:
        raise InputError(f"{node} needs a list of indices and a table of rank 2 or more, not {indices} and {source}")
    return _Gather(node, source, indices, 0, 0, 1, indices.shape)


def _fold(gather: _Gather) -> list[Array] | None:
    if not gather.source.is_constant or gather.source.dtype != gather.node.output.dtype or 0 in gather.shape:
        return None
    picks, (batches, blocks, _, inner) = gather.known_picks(), gather.sizes
    if picks is None:
        return None
    slices = np.asarray(gather.source.data).reshape(batches, blocks, -1, inner)
    return [np.take_along_axis(slices, picks[:, None, :, None], axis=2)]


def _lower(gather: _Gather, lowering: Lowering) -> Sequence[Work]:
    node, source = gather.node, gather.source
    if not source.count:
        raise InputError(f"{node} picks from {source}, which is empty")
    picks = gather.known_picks()
    if node.op == "EMBEDDING_LOOKUP" and source.dtype in (DType.INT8, DType.INT4) and node.output.dtype == "float32":
        return [_dequantizing_task(gather)]
    require_same_type(node, source, node.output)
    if picks is not None and (piece := _as_slice(gather, picks)):
        return lower_pieces(node, [piece], lowering)
    return [_task(gather, lowering)]


def _as_slice(gather: _Gather, picks: Indices) -> Piece | None:
    """Evenly rising indices are a strided slice."""
    batches, blocks, count, inner = gather.sizes
    first = int(picks[0, 0])
    step = int(picks[0, 1]) - first if count > 1 else 1
    if step < 1 or np.any(picks != first + step * np.arange(count)):
        return None
    grouped, wanted = (batches * blocks, -1, inner), slice(first, first + step * count, step)
    return Piece(
        gather.source,
        gather.node.output,
        take=lambda items: items.reshape(grouped)[:, wanted],
        put=lambda items: items.reshape(grouped),
    )


def _task(gather: _Gather, lowering: Lowering) -> Task:
    """A unit is the blocks in one row of the source. If there is only one block, it is a share of the picks."""
    source, output, (batches, blocks, picks, inner) = gather.source, gather.node.output, gather.sizes
    given_rows = 1 if source.is_constant else lowering.rows(source)
    source_rows = math.gcd(given_rows, batches * blocks)
    shares = next((size for size in gather.pick_shape[:-1] if size > 1), picks if inner > 1 else 1)
    shares = shares if batches * blocks == 1 else 1
    units, run_bytes = source_rows * shares, inner * source.dtype.item_bytes
    params: dict[str, Param] = {
        "limits": gather.limits,
        "depth": gather.depth,
        "index_bytes": gather.indices.dtype.item_bytes,
        "run_bytes": run_bytes,
        "block_bytes": source.size_bytes // (batches * blocks),
        "batch_blocks": blocks,
        "row_blocks": batches * blocks // source_rows,
        "shares": shares,
        "share_picks": picks // shares,
    }
    rows, alignment = np.arange(units) // shares, run_alignment(run_bytes)
    read = replace(rising_access(source, source.count // source_rows, rows, rows + 1), alignment=alignment)
    write = replace(Access.by_rows(output, units), alignment=alignment)
    lines = picks // shares * -(-batches // source_rows)
    runs = output.count / (inner * units * lines)
    per_line = 38 + 12 * gather.depth + line_instructions(lowering.cpu, runs, run_bytes, alignment)
    reads = read, Access.whole(gather.indices, units)
    return Task(gather.node, "gather_runs", params, reads, (write,), lambda n: 35 + n * (65 + lines * per_line))


def _dequantizing_task(gather: _Gather) -> Task:
    node, table, (_, _, units, columns) = gather.node, gather.source, gather.sizes
    quantization = table.quantization
    if quantization is None or any(quantization.zero_points) or (len(quantization.scales) > 1 and quantization.axis):
        raise UnsupportedError(f"{node} from {table}, without zero points of 0 and one scale in all or for each row")
    params: dict[str, Param] = {
        "rows": table.shape[0],
        "columns": columns,
        "index_bytes": gather.indices.dtype.item_bytes,
        "scales": np.array(quantization.scales, np.float32),
        "scale_stride": int(len(quantization.scales) > 1),
    }
    reads, write = (Access.whole(table, units), Access.whole(gather.indices, units)), Access.by_rows(node.output, units)
    return Task(node, "embedding", params, reads, (write,), lambda n: 50 + n * (32 + 7 * columns))


def _gatherer(name: str, parse: Callable[[Node], _Gather], types: str = "any") -> Op:
    return Op(
        name,
        infer=lambda node: [parse(node).shape],
        lower=lambda node, lowering: _lower(parse(node), lowering),
        fold=lambda node: _fold(parse(node)),
        types=types,
    )


OPS = (
    _gatherer("GATHER", _gather),
    _gatherer("GATHER_ND", _gather_nd),
    _gatherer("EMBEDDING_LOOKUP", _embedding, "any; int8 or int4 to float32"),
)
