"""The task of `ap_unpack`: each constant of a block's task moves to a place in the scratch, which stands in for the
image. Nothing here knows how a kernel lays its constants out.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array, Node, Tensor
from planner.ir.task import Access, Callee, Param, Records, Task
from planner.kernels.compact.formats import Packed
from planner.kernels.params import Params

INNER_CALL_BYTES = 128
"""`AP_INNER_CALL_BYTES`."""
OPERAND_BYTES = 12
"""Of an `ap_operand`."""
ALIGNMENT = 8
PACKED_SHARE = 0.25
"""An array is packed if it has this share of the bytes of its block's largest."""


def live_reads(task: Task) -> list[Access]:
    return [read for read in task.reads if not read.tensor.is_constant]


def _moved(value: Param, place: Callable[[Array], int]) -> Param:
    """With a place for each array."""
    if isinstance(value, np.ndarray):
        return place(value)
    if isinstance(value, Mapping):
        return {name: _moved(item, place) for name, item in value.items()}
    return [_moved(item, place) for item in value] if isinstance(value, Sequence) else value


def _aligned(size_bytes: int) -> int:
    return size_bytes + -size_bytes % ALIGNMENT


def _bytes_of(array: Array) -> bytes:
    return array.tobytes().ljust(_aligned(array.nbytes), b"\0")


@dataclass(frozen=True)
class Block:
    task: Task

    @cached_property
    def arrays(self) -> list[Array]:
        """Its constants, in its parameters and among its operands."""
        found: list[Array] = []

        def note(array: Array) -> int:
            found.append(array)
            return 0

        _moved(self.task.params, note)
        return found + [np.asarray(read.tensor.data) for read in self.task.reads if read.tensor.is_constant]

    @cached_property
    def contents(self) -> list[bytes]:
        return list(dict.fromkeys(map(_bytes_of, self.arrays)))

    @cached_property
    def large(self) -> list[bytes]:
        least_bytes = PACKED_SHARE * max(map(len, self.contents), default=0)
        return [data for data in self.contents if len(data) >= least_bytes]

    @cached_property
    def small(self) -> list[bytes]:
        return [data for data in self.contents if data not in self.large]

    @cached_property
    def words(self) -> Array:
        """What is packed."""
        return np.frombuffer(b"".join(self.large), np.uint32)


class _Places(NamedTuple):
    """Where each part of the scratch starts, and where it ends."""

    shared: int
    packed: int
    plain: int
    scratch: int
    row: int
    end: int


def _places(blocks: Sequence[Block], packed: Sequence[Packed], shared: list[bytes], alignment: int) -> _Places:
    tasks = [block.task for block in blocks]
    sizes = (
        INNER_CALL_BYTES + OPERAND_BYTES * max(len(task.reads + task.writes) for task in tasks),
        sum(map(len, shared)),
        max(each.unpacked_bytes for each in packed),
        max(sum(len(data) for data in block.small if data not in shared) for block in blocks),
        max(task.scratch_bytes for task in tasks),
        max(task.writes[0].row_bytes for task in tasks) if len(tasks) > 1 else 0,
    )
    places = _Places(*np.cumsum([size + -size % alignment for size in sizes]).tolist())
    return places if len(tasks) > 1 else places._replace(row=0)


def _plain(contents: list[bytes], place: int) -> Params:
    """An `ap_plain`."""
    words = np.frombuffer(b"".join(contents), np.uint32)
    return {"source": words if words.size else None, "place": place, "size_bytes": words.nbytes}


def _record(block: Block, packed: Packed, shared: list[bytes], places: _Places) -> Params:
    """An `ap_block`, but for its place among the channels."""
    task, own = block.task, [data for data in block.small if data not in shared]
    starts: dict[bytes, int] = {}
    for start, contents in ((places.shared, shared), (places.packed, block.large), (places.plain, own)):
        starts |= zip(contents, np.cumsum([start, *map(len, contents)]).tolist(), strict=False)

    def place(array: Array) -> int:
        return starts[_bytes_of(array)]

    operands = [place(np.asarray(read.tensor.data)) if read.tensor.is_constant else 0 for read in task.reads]
    operands += [places.row] * len(task.writes)
    return {
        "kernel": Callee(task.kernel),
        "params": Records(f"ap_{task.kernel}_params", [{n: _moved(v, place) for n, v in task.params.items()}]),
        "operands": np.array(operands, np.uint32),
        "operand_count": len(operands),
        "packed": packed.params(),
        "plain": _plain(own, places.plain),
    }


def pixel_bytes_of(tensor: Tensor) -> int:
    return tensor.shape[-1] * tensor.dtype.item_bytes


def unpack_task(node: Node, blocks: Sequence[Block], packed: Sequence[Packed]) -> Task:
    tasks, first, is_scattered = [block.task for block in blocks], blocks[0].task, len(blocks) > 1
    shared = [data for data in blocks[0].small if all(data in block.small for block in blocks)]
    alignment = max(ALIGNMENT, *(max(task.scratch_alignment, task.writes[0].alignment) for task in tasks))
    places = _places(blocks, packed, shared, alignment)
    span = first.units if first.keeps_scratch else 1
    reads, writes = _accesses(node, tasks, first.units // span)
    pixel_bytes = pixel_bytes_of(node.output)
    pixels = writes[0].row_bytes // pixel_bytes
    records, start_bytes = [], 0
    for block, own in zip(blocks, packed, strict=True):
        size_bytes = pixel_bytes_of(block.task.node.output)
        records.append(_record(block, own, shared, places) | {"start_bytes": start_bytes, "size_bytes": size_bytes})
        start_bytes += size_bytes
    params: Params = {
        "blocks": Records("ap_block", records),
        "shared": _plain(shared, places.shared),
        "packed_place": places.packed,
        "scratch_place": places.scratch,
        "row_place": places.row,
        "span": span,
        "output": len(reads),
        "pixels": pixels,
        "pixel_bytes": pixel_bytes,
    }
    plain_bytes = sum(len(data) for block in blocks for data in block.small if data not in shared)
    copying = counts("unpack", calls=1, blocks=len(blocks), plain_bytes=plain_bytes + sum(map(len, shared)))
    cost = Cost(sum((each.counts() for each in packed), copying))
    if is_scattered or span > 1:
        cost += Cost(per_unit=sum((task.cost.counts(span) for task in tasks), Counts()))
    else:
        cost += first.cost
    if is_scattered:
        cost += Cost(per_unit=counts("unpack", rows=len(tasks), runs=len(tasks) * pixels, bytes=writes[0].row_bytes))
    return Task(node, "unpack", params, reads, writes, cost, places.end, alignment)


def _accesses(node: Node, tasks: Sequence[Task], units: int) -> tuple[tuple[Access, ...], tuple[Access, ...]]:
    """A kernel that carries sums runs all its units as one. With several blocks, each reads the input again."""
    first = tasks[0]
    if len(tasks) == 1 and not first.keeps_scratch:
        return tuple(live_reads(first)), first.writes
    reads = []
    for own in zip(*map(live_reads, tasks), strict=True):
        read = replace(own[0], alignment=max(each.alignment for each in own), sweep=None)
        if first.keeps_scratch:
            read = replace(read, first=read.first.min(keepdims=True), end=read.end.max(keepdims=True))
        reads.append(read)
    alignment = first.writes[0].alignment if len(tasks) == 1 else 1
    return tuple(reads), (replace(Access.by_rows(node.output, units), alignment=alignment),)
