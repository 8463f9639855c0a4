"""Runs a layer's own kernel behind `ap_unpack`, so that its constants are packed in flash and never whole in RAM.

The layer is cut into blocks of output channels, and each is lowered as a layer of its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ir.program import Program
from planner.ir.task import Task, Work
from planner.kernels import lowerings
from planner.kernels.compact.formats import MAX_WORDS, Format, Packed, choose_format, packed_bytes, row_format
from planner.kernels.compact.nibbles import has_nibble_kernel, nibble_task
from planner.kernels.compact.parts import MAX_BLOCK_BYTES, channel_parts
from planner.kernels.compact.scratch import Block, live_reads, pixel_bytes_of, unpack_task
from planner.kernels.lowering import Lowering
from planner.machine.processor import Processor
from planner.ops.weighted import compact
from planner.options import Thrift

INPUT_PER_BLOCK = 4
"""A block may pass `MAX_BLOCK_BYTES` if the layer's input is this many times as large. If not, it stays expanded."""
RECORD_BYTES = 64
"""Of flash for each block: its `ap_block`, and the ends of its arrays."""
LEAST_SAVED_BYTES = 160
"""Beyond its records, which leaves room for the other tables of a packed layer."""
SLACK = 0.3
"""Unless flash is tight, a format may be larger than the smallest by this share, to unpack sooner."""
VARIANT_SLACK = 1.1
"""Of a block's kernels, the fastest is taken whose constants are within this many times the fewest."""


def packed_task(node: Node, lowering: Lowering, is_tight: bool) -> Task | None:
    """None if packing would not pay, or the layer's kernels cannot run so."""
    inner, parts, slack = _InWholeVectors(node, lowering), list(channel_parts(node)), 0 if is_tight else SLACK
    are_floats = node.input(compact.source_slot(node)).dtype is DType.FLOAT32
    ways = []
    if blocks := _blocks(node, [lowerings()[node.op](part, inner) for part in parts]):
        ways.append((blocks, choose_format(np.concatenate([block.words for block in blocks]), are_floats, slack)))
    expanded_bytes = sum(len(data) for block in blocks for data in block.contents)
    if (by_rows := _row_format(node)) and (blocks := _blocks(node, [_as_stored(part, inner) for part in parts])):
        ways.append((blocks, by_rows))
    packings = [(blocks, [chosen.pack(block.words) for block in blocks]) for blocks, chosen in ways]
    sizes = [_stored_bytes(*packing) for packing in packings]
    limit_bytes = min(min(sizes, default=0) * (1 + slack), expanded_bytes - LEAST_SAVED_BYTES)
    fitting = (packing for packing, size in zip(packings, sizes, strict=True) if size <= limit_bytes)
    packing = next(fitting, None)
    if packing is None:
        return None
    task = unpack_task(node, *packing)
    return _or_nibbles(task, lowering, limit_bytes) if has_nibble_kernel(node) else task


def _or_nibbles(unpacking: Task, lowering: Lowering, limit_bytes: float) -> Task:
    """Unpacking takes memory, which it repays only with a smaller format, or where enough vectors share a block."""
    direct, cpu = nibble_task(unpacking.node, lowering), lowering.cpu
    if sum(map(len, Block(direct).contents)) > limit_bytes:
        return unpacking
    is_faster = cpu.call_price(unpacking.cost, unpacking.units) < cpu.call_price(direct.cost, direct.units)
    return replace(unpacking, leaner=direct) if is_faster else direct


def _blocks(node: Node, lowered: Sequence[Sequence[Work]]) -> list[Block]:
    """One for the work of each part, or none if any cannot be a block."""
    if not all(len(work) == 1 for work in lowered):
        return []
    tasks = [_variant(work, len(lowered) > 1) for (work,) in lowered if isinstance(work, Task)]
    blocks = [Block(task) for task in tasks if task]
    if len(blocks) != len(lowered) or not all(_reads_alike(block.task, blocks[0].task) for block in blocks):
        return []
    source = node.input(compact.source_slot(node))
    limit_bytes = min(max(MAX_BLOCK_BYTES, source.size_bytes // INPUT_PER_BLOCK), 4 * MAX_WORDS)
    return blocks if all(0 < block.words.nbytes <= limit_bytes for block in blocks) else []


def _stored_bytes(blocks: Sequence[Block], packed: Sequence[Packed]) -> int:
    return packed_bytes(packed) + sum(RECORD_BYTES + sum(map(len, block.small)) for block in blocks)


def _row_format(node: Node) -> Format | None:
    weights = node.input(1)
    is_suited = node.op in ("CONV_2D", "FULLY_CONNECTED") and weights.dtype is DType.INT8
    return row_format(np.ascontiguousarray(node.constant(1)).reshape(weights.shape[0], -1)) if is_suited else None


def _as_stored(node: Node, lowering: Lowering) -> list[Work]:
    """Weights that seem computed keep the model's layout, in which each output channel is a row."""
    weights = node.input(1)
    unknown = replace(weights, data=None)

    def known(task: Task) -> Task:
        reads = tuple(replace(read, tensor=weights) if read.tensor is unknown else read for read in task.reads)
        return replace(task, reads=reads, leaner=task.leaner and known(task.leaner))

    work = lowerings()[node.op](node.substitute({weights: unknown}), lowering)
    return [known(item) if isinstance(item, Task) else item for item in work]


@dataclass(frozen=True)
class _InWholeVectors:
    """A dense layer that summed its input row by row would unpack all its weights for each row."""

    node: Node
    outer: Lowering

    @property
    def cpu(self) -> Processor:
        return self.outer.cpu

    @property
    def fast_bytes(self) -> int | None:
        return self.outer.fast_bytes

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


def _variant(task: Task, is_scattered: bool) -> Task | None:
    usable = []
    each: Task | None = task
    while each:
        usable += [each] * _can_be_wrapped(each, is_scattered)
        each = each.leaner
    sizes = [sum(array.nbytes for array in Block(each).arrays) for each in usable]
    return next((each for each, size in zip(usable, sizes, strict=True) if size <= VARIANT_SLACK * min(sizes)), None)


def _can_be_wrapped(task: Task, is_scattered: bool) -> bool:
    if any(read.tensor.is_constant and read.row_bytes != read.tensor.size_bytes for read in task.reads):
        return False
    write = task.writes[0]
    if task.keeps_scratch:
        return len(task.writes) == 1 and write.row_bytes == write.tensor.size_bytes
    is_by_rows = np.array_equal(write.first, np.arange(task.units)) and np.array_equal(write.end, write.first + 1)
    pixel_bytes = pixel_bytes_of(write.tensor)
    return not is_scattered or (len(task.writes) == 1 and is_by_rows and write.row_bytes % pixel_bytes == 0)


def _reads_alike(task: Task, other: Task) -> bool:
    def footprint(each: Task) -> list[object]:
        reads = live_reads(each)
        return [each.keeps_scratch, *((r.tensor, r.row_bytes, r.first.tobytes(), r.end.tobytes()) for r in reads)]

    return footprint(task) == footprint(other)
