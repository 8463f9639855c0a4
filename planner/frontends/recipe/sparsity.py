"""The sparsity table of a recipe's operand: the one that it spells out, or the one that `make_sparse` asks for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Array, show_shape
from planner.schema import Table


def as_written(sparsity: Any) -> Table:
    levels = [
        _compressed(level.array_segments.dim, level.array_indices.dim) if level.format else _dense(level.dense_size)
        for level in sparsity.dim_metadata
    ]
    return _parameters(sparsity.traversal_order.dim, sparsity.block_map.dim, levels)


def compress(values: Array, filled_bytes: limits.Allowance) -> tuple[Array, Table]:
    """The values that are not zero, and their places along the last axis."""
    if not values.ndim or not 0 < values.size <= limits.MAX_SPARSE_ELEMENTS:
        raise InputError(
            f"make_sparse needs a shape of 1 to {limits.MAX_SPARSE_ELEMENTS:,} elements, "
            f"not {show_shape(values.shape)}; remove it"
        )
    kept = values.reshape(-1, values.shape[-1]) != 0
    filled_bytes.spend(4 * (len(kept) + int(kept.sum())))  # an int32 for each row and each value
    segments = np.pad(kept.sum(axis=1, dtype=np.int32).cumsum(dtype=np.int32), (1, 0))
    indices = np.broadcast_to(np.arange(kept.shape[1], dtype=np.int32), kept.shape)[kept]
    levels = [*map(_dense, values.shape[:-1]), _compressed(segments, indices)]
    return values.ravel()[kept.ravel()], _parameters(range(values.ndim), (), levels)


def _parameters(order: Sequence[int], blocked: Sequence[int], levels: list[Table]) -> Table:
    return Table("SparsityParameters", {"traversal_order": order, "block_map": blocked, "dim_metadata": levels})


def _dense(size: int) -> Table:
    return Table("DimensionMetadata", {"format": "DENSE", "dense_size": size})


def _compressed(segments: Sequence[int] | Array, indices: Sequence[int] | Array) -> Table:
    values = {
        "format": "SPARSE_CSR",
        "array_segments_type": "Int32Vector",
        "array_segments": Table("Int32Vector", {"values": segments}),
        "array_indices_type": "Int32Vector",
        "array_indices": Table("Int32Vector", {"values": indices}),
    }
    return Table("DimensionMetadata", values)
