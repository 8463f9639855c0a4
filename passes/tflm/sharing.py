"""Lets tensors share bytes in the two ways that no kernel can get wrong, and states the placement problem.

A reshape, slice or concatenation may copy bytes onto themselves, which changes nothing in whatever order it goes. An
elementwise operator may write each result over an operand that nothing reads later. Every tensor keeps the lifetime
that TFLite Micro gives it, so the run-time planner keeps scratch off all of them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from planner.ir.graph import Node, Tensor
from planner.ops.families import RESHAPES
from planner.ops.movement.concatenation import joined_axis
from planner.solver.problem import Buffer, Part, Placement, Problem
from planner.tflm.arena import ALIGNMENT, Interpreter, aligned

MAX_GROUP_TENSORS = 128

ELEMENTWISE = ("ADD", "SUB", "MUL", "RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH", "QUANTIZE")

Group = dict[Tensor, int]
"""Tensors that move as one, each with its offset among them."""


class _CopiedRun(NamedTuple):
    source: Tensor
    source_start: int
    target_start: int
    size_bytes: int


@dataclass(frozen=True, eq=False)
class Layout:
    interpreter: Interpreter
    groups: tuple[Group, ...]
    buffers: tuple[Buffer, ...]
    """One for each group."""

    def problem(self, scratch: Iterable[tuple[Node, int]] | None = None) -> Problem:
        """By default each operator's scratch is one hole, in which the run-time planner is sure to fit it all."""
        steps = self.interpreter.steps
        if scratch is None:
            scratch = [(node, size) for node in steps if (size := self.interpreter.scratch_bytes(node))]
        holes = (
            Buffer(f"scratch of {node}", (Part(steps[node].start, steps[node].stop, 0, aligned(size)),), ALIGNMENT)
            for node, size in scratch
        )
        return Problem((*self.buffers, *holes))

    def plan(self, placement: Placement) -> dict[Tensor, int]:
        bases = zip(self.groups, placement.offsets, strict=False)
        return {tensor: base + start for group, base in bases for tensor, start in group.items()}


def share(interpreter: Interpreter, plan: Mapping[Tensor, int] | None = None, crops: bool = True) -> Layout:
    """Given a finished plan, it shares only what that does.

    Without `crops`, a slice that lies within a concatenation is a real copy, which leaves its source free to move.
    """
    sharing = _Sharing(interpreter)
    for source, target, distance in sharing.wishes(crops):
        if plan is None or plan[target] - plan[source] == distance:
            sharing.join(source, target, distance)
    groups = tuple({id(group): group for group in sharing.groups.values()}.values())
    buffers = (
        Buffer(max(group, key=lambda tensor: tensor.size_bytes).name, _parts(group, interpreter.lives), ALIGNMENT)
        for group in groups
    )
    return Layout(interpreter, groups, tuple(buffers))


def overwritable(node: Node) -> list[Tensor]:
    """The operands that an operator's output may lie over, once they are dead."""
    if node.op not in ELEMENTWISE:
        return []
    output = node.output
    return [t for t in node.reads if t.count == output.count and t.dtype.item_bytes >= output.dtype.item_bytes]


def _copies(node: Node) -> list[_CopiedRun]:
    """The contiguous runs that make up the output; none unless it is such a copy."""
    if node.op in RESHAPES:
        return [_CopiedRun(node.input(0), 0, 0, node.output.size_bytes)]
    if node.op == "SLICE" and node.input(1).is_constant:
        source, shape = node.input(0), node.output.shape
        axis = next((axis for axis, size in enumerate(shape) if size > 1), len(shape))
        if shape[axis + 1 :] == source.shape[axis + 1 :]:
            items = sum(int(at) * math.prod(source.shape[i + 1 :]) for i, at in enumerate(node.constant(1).flat))
            return [_CopiedRun(source, items * source.dtype.item_bytes, 0, node.output.size_bytes)]
    copies: list[_CopiedRun] = []
    if node.op == "CONCATENATION" and math.prod(node.output.shape[: joined_axis(node)]) == 1:
        for source in node.reads:
            copies.append(_CopiedRun(source, 0, sum(copy.size_bytes for copy in copies), source.size_bytes))
    return copies


class _Sharing:
    def __init__(self, interpreter: Interpreter) -> None:
        self._lives = interpreter.lives
        self._results = {tensor for graph in interpreter.graphs for tensor in graph.outputs}
        self.groups: dict[Tensor, Group] = {tensor: {tensor: 0} for tensor in self._lives}
        # A subgraph with several callers writes its tensors again within their lifetimes.
        nodes = [node for graph, uses in interpreter.uses.items() if uses == 1 for node in graph.nodes]
        self._producers = {node.output: node for node in nodes if node.outputs and node.output in self._lives}
        self._copies = {tensor: _copies(node) for tensor, node in self._producers.items()}

    def wishes(self, crops: bool) -> Iterator[tuple[Tensor, Tensor, int]]:
        """A source, a target and how far the target should start above it. Those that save most come first."""
        for target in sorted(self._copies, key=lambda tensor: self._producers[tensor].op != "CONCATENATION"):
            if not crops and self._producers[target].op == "SLICE" and len(self.groups[target]) > 1:
                continue
            for copy in self._copies[target]:
                if copy.source in self._lives:
                    yield copy.source, target, copy.source_start - copy.target_start
        for target, node in self._producers.items():
            sources = [source for source in overwritable(node) if source in self._lives]
            for source in sorted(sources, key=lambda tensor: len(self.groups[tensor])):
                if self._takes_over(source, target):
                    yield source, target, 0

    def join(self, source: Tensor, target: Tensor, distance: int) -> None:
        """Unless it is unsafe, or the group would be larger than its largest tensor."""
        ours, theirs = self.groups[source], self.groups[target]
        if ours is theirs or distance % ALIGNMENT or len(ours) + len(theirs) > MAX_GROUP_TENSORS:
            return
        shift = ours[source] + distance - theirs[target]
        group = {tensor: start - min(shift, 0) for tensor, start in ours.items()}
        group |= {tensor: start + max(shift, 0) for tensor, start in theirs.items()}
        if max(start + t.size_bytes for t, start in group.items()) > max(tensor.size_bytes for tensor in group):
            return
        if not any(self._clash(one, other, group) for one in ours for other in theirs):
            self.groups.update(dict.fromkeys(group, group))

    def _takes_over(self, source: Tensor, target: Tensor) -> bool:
        dies_there = self._lives[source].stop == self._lives[target].start + 1
        return dies_there and source not in self._results and source in overwritable(self._producers[target])

    def _clash(self, one: Tensor, other: Tensor, group: Group) -> bool:
        old, new = (one, other) if self._lives[one].start <= self._lives[other].start else (other, one)
        if self._lives[new].start >= self._lives[old].stop:
            return False
        if new in self._producers and group[old] == group[new] and self._takes_over(old, new):
            return False
        written = [(0, new.size_bytes)]
        if self._copies.get(new):
            written = [
                (copy.target_start, copy.size_bytes)
                for copy in self._copies[new]
                if group.get(copy.source) != group[new] + copy.target_start - copy.source_start
            ]
        gap = group[old] - group[new]
        return any(start < gap + old.size_bytes and gap < start + size for start, size in written)


def _parts(group: Group, lives: Mapping[Tensor, range]) -> tuple[Part, ...]:
    """The bytes that the group's tensors cover, as rectangles that do not overlap."""
    born: defaultdict[int, list[Tensor]] = defaultdict(list)
    for tensor in group:
        born[lives[tensor].start].append(tensor)
    parts, live = [], list[Tensor]()
    since: dict[tuple[int, int], int] = {}
    for time in sorted({*born, *(lives[tensor].stop for tensor in group)}):
        live = [tensor for tensor in live if lives[tensor].stop > time] + born[time]
        spans: list[tuple[int, int]] = []
        for start, end in sorted((group[t], group[t] + aligned(t.size_bytes)) for t in live):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        parts += [Part(lower, time, a, b - a) for (a, b), lower in since.items() if (a, b) not in spans]
        since = {span: since.get(span, time) for span in spans}
    return tuple(parts)
