"""Runs a layer's own kernel behind `ap_unpack`, so that its constants are packed in flash and never whole in RAM.

The layer is cut into blocks of output channels, and each is lowered as a layer of its own. Nothing here knows how a
kernel lays its constants out: each array is moved to a place in the scratch, which stands in for the image.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ir.program import Program
from planner.ir.task import Access, Callee, Param, Records, Task
from planner.kernels import lowerings
from planner.kernels.compact.formats import MAX_WORDS, Packed, pack_blocks
from planner.kernels.lowering import Lowering
from planner.kernels.params import Params
from planner.machine.processor import Processor
from planner.ops.weighted import compact
from planner.options import Thrift

INNER_CALL_BYTES = 128
"""`AP_INNER_CALL_BYTES`."""
OPERAND_BYTES = 12
"""Of an `ap_operand`."""
ALIGNMENT = 8
BLOCK_WEIGHTS = (1024, 2048)
"""The least and the most in a block, if its channels allow. Between those, it has one for so many activations:"""
ACTIVATIONS_PER_WEIGHT = 8
MAX_BLOCK_BYTES = 16 << 10
"""A layer that cannot be cut this small stays expanded, unless its input is several times as large as the block."""
INPUT_PER_BLOCK = 4
RECORD_BYTES = 64
"""Of flash for each block: its `ap_block`, and the ends of its arrays."""
LEAST_SAVED_BYTES = 160
"""Beyond its records, which leaves room for the other tables of a packed layer."""
SLACK = 0.3
"""Unless flash is tight, a format may be larger than the smallest by this share, to unpack sooner."""
VARIANT_SLACK = 1.1
"""Of a block's kernels, the fastest is taken whose constants are within this many times the fewest."""
PACKED_SHARE = 0.25
"""An array is packed if it has this share of the bytes of its block's largest."""


def packed_task(node: Node, lowering: Lowering, is_tight: bool) -> Task | None:
    """None if packing would not pay, or the layer's kernels cannot run so."""
    inner = _InWholeVectors(node, lowering)
    lowered = [lowerings()[node.op](part, inner) for part in _parts(node)]
    if not all(len(work) == 1 for work in lowered):
        return None
    tasks = [_variant(work, len(lowered) > 1) for (work,) in lowered if isinstance(work, Task)]
    blocks = [_Block(task) for task in tasks if task]
    if len(blocks) != len(lowered) or not all(_reads_alike(block.task, blocks[0].task) for block in blocks):
        return None
    source = node.input(compact.source_slot(node))
    limit_bytes = min(max(MAX_BLOCK_BYTES, source.size_bytes // INPUT_PER_BLOCK), 4 * MAX_WORDS)
    if not all(0 < block.words.nbytes <= limit_bytes for block in blocks):
        return None
    words = [block.words for block in blocks]
    packed, packed_bytes = pack_blocks(words, source.dtype is DType.FLOAT32, 0 if is_tight else SLACK)
    if sum(each.nbytes for each in words) - packed_bytes - RECORD_BYTES * len(blocks) < LEAST_SAVED_BYTES:
        return None
    return _task(node, blocks, packed)


@dataclass(frozen=True)
class _InWholeVectors:
    """A dense layer that summed its input row by row would unpack all its weights for each row."""

    node: Node
    outer: Lowering

    @property
    def cpu(self) -> Processor:
        return self.outer.cpu

    def thrift(self, node: Node) -> Thrift:
        return self.outer.thrift(node) & ~Thrift.PACKED_WEIGHTS | Thrift.SMALL_CONSTANTS

    def repeated_bytes(self, node: Node) -> int:
        return 0

    def affords_table(self, node: Node, size_bytes: int) -> bool:
        return False

    def rows(self, tensor: Tensor) -> int:
        rows = self.outer.rows(tensor)
        if self.node.op != "FULLY_CONNECTED":
            return rows
        return math.gcd(rows, tensor.count // self.node.input(1).shape[-1])

    def is_resident(self, tensor: Tensor) -> bool:
        return self.outer.is_resident(tensor)

    def plan(self, subgraph: Graph) -> Program:
        return self.outer.plan(subgraph)


def _parts(node: Node) -> Iterator[Node]:
    """The layer for each block of its output channels."""
    weights, source, output = node.input(1), node.input(compact.source_slot(node)), node.output
    channels, axis = output.shape[-1], compact.channel_axis(node, weights)
    size = _block_channels(weights, channels, source.count + output.count) if _is_divisible(node) else channels
    if size >= channels:
        yield node
        return
    for first in range(0, channels, size):
        kept = np.arange(first, min(first + size, channels))
        new = {weights: weights.channels(kept, axis), output: output.channels(kept)}
        if bias := node.optional(compact.bias_slot(node)):
            new[bias] = replace(bias, shape=(channels,), data=np.ravel(np.asarray(bias.data))).channels(kept)
        yield node.substitute(new)


def _is_divisible(node: Node) -> bool:
    """Whether each output channel reads the whole input, with constants of its own."""
    if node.op not in ("CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV", "BATCH_MATMUL"):
        return False
    weights, bias = node.input(1), node.optional(compact.bias_slot(node))
    if node.op == "CONV_2D" and node.input(0).shape[-1] != weights.shape[-1]:
        return False
    return bias is None or (bias.is_constant and bias.count == node.output.shape[-1])


def _block_channels(weights: Tensor, channels: int, activations: int) -> int:
    """In eights or fours, which the kernels take at a time, unless that would make too large a block."""
    depth = weights.count // channels
    wanted = int(np.clip(activations // ACTIVATIONS_PER_WEIGHT, *BLOCK_WEIGHTS))
    fitting = wanted // depth * (2 if weights.dtype.item_bytes == 1 else 1)
    if fitting >= 8:
        return fitting // 8 * 8
    return next((size for size in (4, 2) if size * depth * weights.dtype.item_bytes <= MAX_BLOCK_BYTES), 1)


def _variant(task: Task, is_scattered: bool) -> Task | None:
    usable = []
    each: Task | None = task
    while each:
        usable += [each] * _can_be_wrapped(each, is_scattered)
        each = each.leaner
    sizes = [sum(array.nbytes for array in _Block(each).arrays) for each in usable]
    return next((each for each, size in zip(usable, sizes, strict=True) if size <= VARIANT_SLACK * min(sizes)), None)


def _can_be_wrapped(task: Task, is_scattered: bool) -> bool:
    if any(read.tensor.is_constant and read.row_bytes != read.tensor.size_bytes for read in task.reads):
        return False
    write = task.writes[0]
    if task.keeps_scratch:
        return len(task.writes) == 1 and write.row_bytes == write.tensor.size_bytes
    is_by_rows = np.array_equal(write.first, np.arange(task.units)) and np.array_equal(write.end, write.first + 1)
    pixel_bytes = _pixel_bytes(write.tensor)
    return not is_scattered or (len(task.writes) == 1 and is_by_rows and write.row_bytes % pixel_bytes == 0)


def _live_reads(task: Task) -> list[Access]:
    return [read for read in task.reads if not read.tensor.is_constant]


def _reads_alike(task: Task, other: Task) -> bool:
    def footprint(each: Task) -> list[object]:
        reads = _live_reads(each)
        return [each.keeps_scratch, *((r.tensor, r.row_bytes, r.first.tobytes(), r.end.tobytes()) for r in reads)]

    return footprint(task) == footprint(other)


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
class _Block:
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


def _places(blocks: Sequence[_Block], packed: Sequence[Packed], shared: list[bytes], alignment: int) -> _Places:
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


def _record(block: _Block, packed: Packed, shared: list[bytes], places: _Places) -> Params:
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


def _pixel_bytes(tensor: Tensor) -> int:
    return tensor.shape[-1] * tensor.dtype.item_bytes


def _task(node: Node, blocks: Sequence[_Block], packed: Sequence[Packed]) -> Task:
    tasks, first, is_scattered = [block.task for block in blocks], blocks[0].task, len(blocks) > 1
    shared = [data for data in blocks[0].small if all(data in block.small for block in blocks)]
    alignment = max(ALIGNMENT, *(max(task.scratch_alignment, task.writes[0].alignment) for task in tasks))
    places = _places(blocks, packed, shared, alignment)
    span = first.units if first.keeps_scratch else 1
    reads, writes = _accesses(node, tasks, first.units // span)
    pixel_bytes = _pixel_bytes(node.output)
    pixels = writes[0].row_bytes // pixel_bytes
    records, start_bytes = [], 0
    for block, own in zip(blocks, packed, strict=True):
        size_bytes = _pixel_bytes(block.task.node.output)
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
        return tuple(_live_reads(first)), first.writes
    reads = []
    for own in zip(*map(_live_reads, tasks), strict=True):
        read = replace(own[0], alignment=max(each.alignment for each in own), sweep=None)
        if first.keeps_scratch:
            read = replace(read, first=read.first.min(keepdims=True), end=read.end.max(keepdims=True))
        reads.append(read)
    alignment = first.writes[0].alignment if len(tasks) == 1 else 1
    return tuple(reads), (replace(Access.by_rows(node.output, units), alignment=alignment),)
