"""Expand a sparse constant to its dense values.

The schema stores a tree with one level for each traversed dimension. A dense level gives every parent all its
children; a compressed level lists them. Blocked dimensions are split in two levels, the block and the place in it.
"""

import math
from typing import Any

import numpy as np

from planner import schema
from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Array, Tensor


def densify(tensor: Tensor, stored: Array, sparsity: Any, decoder: schema.Decoder) -> Array:
    rank = len(tensor.shape)
    order = decoder.vector(sparsity, "TraversalOrder")
    blocked = decoder.vector(sparsity, "BlockMap")
    depth = rank + len(blocked)
    _require(tensor, tensor.count <= limits.MAX_SPARSE_ELEMENTS, f"over {limits.MAX_SPARSE_ELEMENTS:,} elements")
    _require(tensor, sorted(order) == list(range(depth)) and sparsity.DimMetadataLength() == depth, "a wrong order")
    _require(tensor, len(set(blocked) & set(range(rank))) == len(blocked), "a wrong block map")
    levels = {axis: sparsity.DimMetadata(level) for level, axis in enumerate(order)}

    extents = list(tensor.shape)
    strides = [math.prod(tensor.shape[axis + 1 :]) for axis in range(rank)]
    for block, axis in enumerate(blocked):
        size = levels[rank + block].DenseSize()
        _require(tensor, size > 0 and extents[axis] % size == 0, f"blocks of {size} along axis {axis}")
        extents.append(size)
        strides.append(strides[axis])
        extents[axis] //= size
        strides[axis] *= size

    places = np.zeros(1, np.int64)
    for axis, level in levels.items():
        places = _descend(tensor, places, level, extents[axis], strides[axis])
    _require(tensor, len(stored) >= len(places), f"{len(stored)} values for {len(places)} places")
    dense = np.zeros(tensor.count, stored.dtype)
    dense[places] = stored[: len(places)]
    return dense


def _descend(tensor: Tensor, parents: Array, level: Any, extent: int, stride: int) -> Array:
    """The flat offsets of one level's entries, from those of the level above."""
    if schema.enum_names("DimensionType").get(level.Format()) == "DENSE":
        return (parents[:, None] + np.arange(extent) * stride).ravel()
    segments = _indices(tensor, level.ArraySegmentsType(), level.ArraySegments())
    indices = _indices(tensor, level.ArrayIndicesType(), level.ArrayIndices())
    _require(tensor, len(segments) == len(parents) + 1, f"{len(segments)} segment ends for {len(parents)} rows")
    counts: Array = np.diff(segments.astype(np.int64))
    in_order = segments[0] == 0 and segments[-1] == len(indices) and ((counts >= 0) & (counts <= extent)).all()
    _require(tensor, in_order, "segments out of order")
    _require(tensor, ((indices >= 0) & (indices < extent)).all(), f"an index outside its dimension of {extent}")
    places: Array = np.repeat(parents, counts) + indices.astype(np.int64) * stride
    return places


def _indices(tensor: Tensor, kind: int, position: Any) -> Array:
    table = schema.enum_names("SparseIndexVector").get(kind, "NONE")
    _require(tensor, table != "NONE" and position is not None, "a compressed level without indices")
    reader = schema.open_table(table, position)
    return np.asarray(reader.ValuesAsNumpy()) if reader.ValuesLength() else np.zeros(0, np.int32)


def _require(tensor: Tensor, condition: object, fault: str) -> None:
    if not condition:
        raise InputError(f"{tensor} is sparse, with {fault}; convert the model again without sparsity")
