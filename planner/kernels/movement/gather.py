"""Kernels that pick slices by index. No index makes one leave its operands."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node
from planner.ir.task import Access, Param, Task, Work
from planner.kernels.lowering import Lowering, for_each, unit_cost
from planner.kernels.movement.pieces import lower_pieces
from planner.kernels.movement.runs import line_counts, run_alignment
from planner.kernels.rows import rising_access
from planner.ops.arguments import require_same_type
from planner.ops.movement.gather import Gather, Gatherer
from planner.ops.movement.pieces import Piece


def _lower(op: Gatherer, node: Node, lowering: Lowering) -> Sequence[Work]:
    gather = op.parse(node)
    source = gather.source
    if not source.count:
        raise InputError(f"{node} picks from {source}, which is empty")
    picks = gather.known_picks()
    if node.op == "EMBEDDING_LOOKUP" and source.dtype in (DType.INT8, DType.INT4) and node.output.dtype == "float32":
        return [_dequantizing_task(gather)]
    require_same_type(node, source, node.output)
    if picks is not None and (piece := _as_slice(gather, picks)):
        return lower_pieces(node, [piece], lowering)
    return [_task(gather, lowering)]


def _as_slice(gather: Gather, picks: Array) -> Piece | None:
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


def _task(gather: Gather, lowering: Lowering) -> Task:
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
    per_line = counts("gather_runs", lines=1, index_values=gather.depth) + line_counts(runs, run_bytes, alignment)
    cost = unit_cost("gather_runs") + Cost(per_unit=per_line * lines)
    reads = read, Access.whole(gather.indices, units)
    return Task(gather.node, "gather_runs", params, reads, (write,), cost)


def _dequantizing_task(gather: Gather) -> Task:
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
    return Task(node, "embedding", params, reads, (write,), unit_cost("embedding", elements=columns))


LOWERINGS = for_each(Gatherer, _lower)
