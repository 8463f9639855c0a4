"""Spends time to save memory wherever it peaks: first shorter rows, then recomputation and column strips.

The stages depend on the model alone. A budget goes through them until no later one could be faster, so a larger budget
neither fails where a smaller one fits, nor misses a faster plan that a smaller one finds.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, tee
from typing import NamedTuple

from passes.memory.channel_slices import slice_channels
from passes.memory.narrow_rows import narrow_rows
from passes.memory.recompute import Nodes, column_strips, recomputations
from passes.memory.views import in_arena
from passes.schedule.grouping import Group, Schedule
from passes.schedule.tradeoffs import NEAR_ENOUGH
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Graph, Node, Tensor
from planner.pipeline.budget import Choice
from planner.pipeline.graph_planner import GraphPlanner, Placed
from planner.pipeline.progress import silent

MAX_STAGES = 12
MAX_TRIALS = 240
"""Rewrites that are measured, at an effort of 1."""
MAX_SLOWDOWN = 4
"""No stage takes more than this many times the cycles."""
HOT = 0.85
"""Each stage relieves all the groups that come within this share of the peak."""
VALLEY = 0.5
MARGIN_TASKS = 12
"""A hot group is rewritten together with its neighbours, out to a cut below VALLEY of its peak or this many tasks."""
LEAST_GAIN = 0.02
"""The share of its peak that a rewrite must save."""
MAX_SLICINGS = 4
NEAR_PEAK = 0.95
"""Rows are shortened in the tasks during which this share of the peak is live."""
LEAST_SLICING_GAIN = 0.005


class Stages:
    """A graph's planners, each of which needs less memory than the one before."""

    def __init__(self, plain: GraphPlanner) -> None:
        self.plain = plain
        self._computing_once = _worth_placing([plain, *_slicings(plain)])
        self._later = _floored(plain, _Recomputer(plain).stages())

    @property
    def smallest(self) -> Placed:
        """It computes nothing twice."""
        return self._computing_once[-1].smallest

    def within(self, budget_bytes: int) -> Placed:
        """The smallest plan within 1% of the fastest that fits, or else the smallest of all."""
        if self.smallest.work_bytes <= budget_bytes and _is_as_fast_as(self.plain, self.smallest.cycles):
            return self.smallest
        choice = Choice(budget_bytes)
        for stage in self._computing_once:
            choice.consider(stage)
        self._later, later = tee(self._later)  # another budget goes through the same stages without a new search
        stages = [self.plain]
        while not (choice.best and _is_as_fast_as(stages[-1], choice.best.schedule.cycles)):
            if not (following := next(later, None)):
                break
            stages.append(following)
            choice.consider(following)
        placed = choice.best.placed if choice.best else self._least(stages[1:])
        if placed.planner in self._computing_once:
            return placed
        slowdown = placed.planner.flow.least_cycles / max(self.plain.flow.least_cycles, 1)
        return replace(placed, extra_work=max(slowdown - 1, 0.0))

    def _least(self, stages: list[GraphPlanner]) -> Placed:
        best = self.smallest
        for stage in reversed(stages):
            if stage.can_fit(best.work_bytes - 1):
                best = stage.smallest
        return best


def _is_as_fast_as(stage: GraphPlanner, cycles: int) -> bool:
    """Then the stages after it, which add work to it, have nothing to offer."""
    return cycles <= NEAR_ENOUGH * stage.flow.least_cycles


def _floored(plain: GraphPlanner, stages: Iterator[GraphPlanner]) -> Iterator[GraphPlanner]:
    """A budget that ends its search at one stage must not be slower than a smaller one that goes on to the next.

    That holds a plan back only where a rewrite is nearly free, and then by about 1%.
    """
    least_cycles = plain.flow.least_cycles
    for stage in stages:
        stage.floor_cycles = NEAR_ENOUGH * least_cycles
        least_cycles = max(least_cycles, stage.flow.least_cycles)
        yield stage


def _slicings(last: GraphPlanner) -> Iterator[GraphPlanner]:
    """Each has shorter rows near the peak than the last: narrowed, or in slices of channels.

    The last may save next to nothing, and yet be easier to place.
    """
    for _ in range(MAX_SLICINGS):
        peak_bytes = last.lean.peak_bytes
        if _is_at_its_ports(last.lean, LEAST_SLICING_GAIN):
            return
        near = _made_near_peak(last.lean)
        graphs = [graph for rewrite in (narrow_rows, slice_channels) if (graph := rewrite(last.graph, near))]
        if not graphs:
            return
        trials = [last.for_rewritten(graph) for graph in graphs]
        last = min(trials, key=lambda trial: trial.lean.peak_bytes)
        if last.lean.peak_bytes <= peak_bytes:
            yield last
        if not _saves(last.lean.peak_bytes, peak_bytes):
            return


def _saves(after_bytes: int, before_bytes: int) -> bool:
    return after_bytes <= before_bytes * (1 - LEAST_SLICING_GAIN)


def _worth_placing(stages: list[GraphPlanner]) -> list[GraphPlanner]:
    """Without the last, if its placement is no smaller than that of the one before. Both are placed only in doubt."""
    *earlier, last = stages
    if not earlier:
        return stages
    peak_bytes = earlier[-1].lean.peak_bytes
    lowers_peak = _saves(last.lean.peak_bytes, peak_bytes)
    if lowers_peak and last.smallest.work_bytes < peak_bytes:
        return stages
    before = earlier[-1].smallest.placement
    has_gaps = _saves(before.lower_bound, before.height)
    return stages if (lowers_peak or has_gaps) and _saves(last.smallest.work_bytes, before.height) else earlier


def _made_near_peak(lean: Schedule) -> set[Tensor]:
    near_bytes = NEAR_PEAK * lean.peak_bytes
    tensors: set[Tensor] = set()
    for group in lean.groups:
        for mode, peak_bytes in zip(group.modes, group.peaks, strict=True):
            if peak_bytes > near_bytes:
                tensors.update(mode.task.node.outputs)
    return tensors


def _is_at_its_ports(lean: Schedule, gain: float) -> bool:
    """The inputs or the outputs alone leave no room for that gain."""
    return max(lean.flow.cut_bytes[0], lean.flow.cut_bytes[-1]) > lean.peak_bytes * (1 - gain)


class _Rewrite(NamedTuple):
    nodes: Nodes
    peak_bytes: int
    cycles: int


class _Recomputer:
    """Makes the stages that compute something twice."""

    def __init__(self, plain: GraphPlanner) -> None:
        self._plain = plain
        self._trials = round(MAX_TRIALS * plain.options.effort)

    def stages(self) -> Iterator[GraphPlanner]:
        """Channels are sliced last, as their many small layers would hide what the other rewrites look for."""
        last = self._plain
        for _ in range(MAX_STAGES):
            last.progress("trading time for memory")
            if not (graph := self._relieved(last)):
                break
            stage = last.for_rewritten(graph)
            too_slow = stage.flow.least_cycles > MAX_SLOWDOWN * self._plain.flow.least_cycles
            if too_slow or stage.lean.peak_bytes > last.lean.peak_bytes * (1 - LEAST_GAIN / 2):
                break
            yield stage
            last = stage
        if last is not self._plain:
            yield from _slicings(last)

    def _relieved(self, planner: GraphPlanner) -> Graph | None:
        graph, lean = planner.graph, planner.lean
        if _is_at_its_ports(lean, LEAST_GAIN):
            return None
        nodes = list(graph.nodes)
        for first, end in sorted(_hot_regions(graph, lean), reverse=True):
            nodes[first:end] = self._best_rewrite(planner, _region(graph, first, end))
        return replace(graph, nodes=tuple(nodes)) if tuple(nodes) != graph.nodes else None

    def _best_rewrite(self, planner: GraphPlanner, region: Graph) -> Nodes:
        """Of the rewrites that save at least half as much as the best, the quickest."""
        if self._trials <= 0 or not all(map(_is_pure, region.nodes)):
            return region.nodes
        is_fed = planner.options.feed_rows and region.inputs[:1] == planner.graph.inputs[:1]
        resident = region.inputs[1:] if is_fed else region.inputs
        kept = [tensor for tensor in resident if planner.options.keep_inputs and tensor in planner.graph.inputs]

        def measure(nodes: Nodes) -> _Rewrite:
            self._trials -= 1
            graph = replace(region, nodes=nodes, outputs=(*region.outputs, *kept))
            trial = planner.for_part(graph, silent, is_fed)
            return _Rewrite(nodes, trial.lean.peak_bytes, trial.flow.least_cycles)

        peak_bytes = measure(region.nodes).peak_bytes
        paying = []
        for nodes in chain(recomputations(region), column_strips(region, peak_bytes)):
            try:
                rewrite = measure(nodes)
            except UnsupportedError:
                continue
            if rewrite.peak_bytes <= peak_bytes * (1 - LEAST_GAIN):
                paying.append(rewrite)
        if not paying:
            return region.nodes
        most_saved = peak_bytes - min(rewrite.peak_bytes for rewrite in paying)
        good = (rewrite for rewrite in paying if 2 * (peak_bytes - rewrite.peak_bytes) >= most_saved)
        return min(good, key=lambda rewrite: rewrite.cycles).nodes


def _is_pure(node: Node) -> bool:
    return node.op != "CUSTOM" and not node.subgraphs and not any(tensor.is_variable for tensor in node.reads)


def _hot_regions(graph: Graph, lean: Schedule) -> list[tuple[int, int]]:
    """Ranges of the graph's nodes that do not overlap, around the hottest groups first."""
    cuts = lean.flow.cut_bytes
    edges = [0, *(group.end for group in lean.groups)]
    position = {tensor: number for number, node in enumerate(graph.nodes) for tensor in node.outputs}
    modes = lean.modes
    regions: list[tuple[int, int]] = []

    def widened(group: Group, outwards: list[int]) -> int:
        """The first valley among those cuts, or else the lowest that is near."""
        near = [cut for cut in outwards if abs(cut - outwards[0]) <= MARGIN_TASKS]
        valleys = (cut for cut in near if cuts[cut] <= VALLEY * group.peak_bytes)
        return next(valleys, min(near, key=cuts.__getitem__))

    for number, group in sorted(enumerate(lean.groups), key=lambda entry: -entry[1].peak_bytes):
        if group.peak_bytes < HOT * lean.peak_bytes:
            break
        first_cut = widened(group, edges[number::-1])
        last_cut = widened(group, edges[number + 1 :])
        made = (tensor for mode in modes[first_cut:last_cut] for tensor in mode.task.node.outputs)
        places = [position[tensor] for tensor in made if tensor in position]
        if not places:
            continue
        first, end = min(places), max(places) + 1
        if all(other_end <= first or end <= other_first for other_first, other_end in regions):
            regions.append((first, end))
    return regions


def _region(graph: Graph, first: int, end: int) -> Graph:
    """Those nodes as a graph, whose outputs are all that is wanted after them."""
    nodes = graph.nodes[first:end]
    made = dict.fromkeys(tensor for node in nodes for tensor in node.outputs)
    read = dict.fromkeys(tensor for node in nodes for tensor in node.reads if in_arena(tensor) and tensor not in made)
    inputs = sorted(read, key=lambda tensor: tensor not in graph.inputs[:1])
    later = {*graph.outputs, *(tensor for node in graph.nodes[end:] for tensor in node.reads)}
    return Graph(nodes, tuple(inputs), tuple(tensor for tensor in (*inputs, *made) if tensor in later))
