"""Spends time to save memory wherever it peaks: first channel slices, then recomputation and column strips.

The stages depend on the model alone. A budget takes the first that fits, so it pays for no more than it needs, and a
larger budget never fails where a smaller one fits.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, tee

from passes.memory.channel_slices import slice_channels
from passes.memory.recompute import Nodes, column_strips, recomputations
from passes.memory.views import in_arena
from passes.schedule.grouping import Group, Schedule
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Graph, Node
from planner.pipeline.graph_planner import GraphPlanner, Placed

MAX_STAGES = 12
MAX_TRIALS = 240
"""Rewrites that are measured, at an effort of 1."""
MAX_SLOWDOWN = 4
"""No stage takes more than this many times the instructions."""
HOT = 0.85
"""Each stage relieves all the groups that come within this share of the peak."""
VALLEY = 0.5
MARGIN_TASKS = 12
"""A hot group is rewritten together with its neighbours, out to a cut below VALLEY of its peak or this many tasks."""
LEAST_GAIN = 0.02
"""The share of its peak that a rewrite must save."""
MAX_SLICINGS = 4
NEAR_PEAK = 0.95
"""Channels are sliced in the tasks during which this share of the peak is live."""
LEAST_SLICING_GAIN = 0.01


class Stages:
    """A graph's searches, each of which needs less memory than the one before."""

    def __init__(self, plain: GraphPlanner) -> None:
        self.plain = plain
        self._computing_once = [plain, *_slicings(plain)]
        self._later = _Tactics(plain).stages()

    @property
    def smallest(self) -> Placed:
        """It computes nothing twice."""
        return self._computing_once[-1].smallest

    def within(self, budget_bytes: int) -> Placed:
        """The fastest plan of the first stage that fits, or else the smallest of all."""
        if self.smallest.work_bytes <= budget_bytes:
            # Only smallest plans decide what fits. A lucky fit below them could fail again at a larger budget.
            hopeful = (stage for stage in self._computing_once if stage.lean.peak_bytes <= budget_bytes)
            tries = (stage.within(budget_bytes) for stage in hopeful)
            first = next((placed for placed in tries if placed.work_bytes <= budget_bytes), self.smallest)
            return min(first, self.smallest, key=lambda placed: placed.arena_map.schedule.instructions)
        best = self._recomputing(budget_bytes)
        if best is self.smallest:
            return best
        extra_work = best.arena_map.schedule.flow.least_instructions / max(self.plain.flow.least_instructions, 1)
        return replace(best, extra_work=max(extra_work - 1, 0.0))

    def _recomputing(self, budget_bytes: int) -> Placed:
        stages = []
        self._later, later = tee(self._later)  # another budget goes through the same stages without a new search
        for stage in later:
            stages.append(stage)
            if _may_reach(stage, budget_bytes) and stage.smallest.work_bytes <= budget_bytes:
                return stage.within(budget_bytes)
        best = self.smallest
        for stage in reversed(stages):
            if _may_reach(stage, best.work_bytes) and stage.smallest.work_bytes < best.work_bytes:
                best = stage.smallest
        return best


def _slicings(last: GraphPlanner) -> Iterator[GraphPlanner]:
    for _ in range(MAX_SLICINGS):
        peak_bytes = last.lean.peak_bytes
        pairs = (pair for group in last.lean.groups for pair in zip(group.modes, group.peaks, strict=True))
        near = {t for mode, peak in pairs if peak > NEAR_PEAK * peak_bytes for t in mode.task.node.outputs}
        if _is_at_its_ports(last.lean, LEAST_SLICING_GAIN) or not (graph := slice_channels(last.graph, near)):
            return
        last = GraphPlanner(graph, last.options, last.progress)
        if last.lean.peak_bytes > peak_bytes * (1 - LEAST_SLICING_GAIN):
            return
        yield last


def _is_at_its_ports(lean: Schedule, gain: float) -> bool:
    """The inputs or the outputs alone leave no room for that gain."""
    return max(lean.flow.cut_bytes[0], lean.flow.cut_bytes[-1]) > lean.peak_bytes * (1 - gain)


def _may_reach(stage: GraphPlanner, work_bytes: int) -> bool:
    """Placing is slow, and seldom ends below the simulated peak."""
    return stage.lean.peak_bytes * (1 - LEAST_GAIN) <= work_bytes


class _Tactics:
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
            stage = GraphPlanner(graph, last.options, last.progress)
            too_slow = stage.flow.least_instructions > MAX_SLOWDOWN * self._plain.flow.least_instructions
            if too_slow or stage.lean.peak_bytes > last.lean.peak_bytes * (1 - LEAST_GAIN / 2):
                break
            yield stage
            last = stage
        if last is not self._plain:
            yield from _slicings(last)

    def _relieved(self, search: GraphPlanner) -> Graph | None:
        graph, lean = search.graph, search.lean
        if _is_at_its_ports(lean, LEAST_GAIN):
            return None
        nodes = list(graph.nodes)
        for first, end in sorted(_hot_regions(graph, lean), reverse=True):
            nodes[first:end] = self._best_rewrite(search, _region(graph, first, end))
        return replace(graph, nodes=tuple(nodes)) if tuple(nodes) != graph.nodes else None

    def _best_rewrite(self, search: GraphPlanner, region: Graph) -> Nodes:
        """Of the rewrites that save at least half as much as the best, the quickest."""
        fed = search.options.feed_rows and region.inputs[:1] == search.graph.inputs[:1]
        options = replace(search.options, feed_rows=fed, keep_inputs=False)
        kept = [t for t in region.inputs[fed:] if search.options.keep_inputs and t in search.graph.inputs]

        def measure(nodes: Nodes) -> tuple[int, int]:
            self._trials -= 1
            trial = GraphPlanner(
                replace(region, nodes=nodes, outputs=(*region.outputs, *kept)), options, lambda _: None
            )
            return trial.lean.peak_bytes, trial.flow.least_instructions

        if self._trials <= 0 or not all(map(_is_pure, region.nodes)):
            return region.nodes
        peak_bytes, _ = measure(region.nodes)
        gains = []
        for nodes in chain(recomputations(region), column_strips(region, peak_bytes)):
            try:
                new_peak_bytes, instructions = measure(nodes)
            except UnsupportedError:
                continue
            if new_peak_bytes <= peak_bytes * (1 - LEAST_GAIN):
                gains.append((peak_bytes - new_peak_bytes, instructions, nodes))
        most = max((gain for gain, _, _ in gains), default=0)
        good = [(instructions, nodes) for gain, instructions, nodes in gains if 2 * gain >= most]
        return min(good, key=lambda entry: entry[0], default=(0, region.nodes))[1]


def _is_pure(node: Node) -> bool:
    return node.op != "CUSTOM" and not node.subgraphs and not any(tensor.is_variable for tensor in node.reads)


def _hot_regions(graph: Graph, lean: Schedule) -> list[tuple[int, int]]:
    """Ranges of the graph's nodes that do not overlap, around the hottest groups first."""
    cuts, edges = lean.flow.cut_bytes, [0, *(group.end for group in lean.groups)]
    position = {tensor: number for number, node in enumerate(graph.nodes) for tensor in node.outputs}
    modes, regions = lean.modes, list[tuple[int, int]]()

    def widened(group: Group, outwards: list[int]) -> int:
        near = [cut for cut in outwards if abs(cut - outwards[0]) <= MARGIN_TASKS]
        return next((cut for cut in near if cuts[cut] <= VALLEY * max(group.peaks)), min(near, key=cuts.__getitem__))

    for number, group in sorted(enumerate(lean.groups), key=lambda entry: -max(entry[1].peaks)):
        if max(group.peaks) < HOT * lean.peak_bytes:
            break
        tasks = modes[widened(group, edges[number::-1]) : widened(group, edges[number + 1 :])]
        places = [position[t] for mode in tasks for t in mode.task.node.outputs if t in position]
        if places and all(end <= min(places) or max(places) < first for first, end in regions):
            regions.append((min(places), max(places) + 1))
    return regions


def _region(graph: Graph, first: int, end: int) -> Graph:
    """Those nodes as a graph, whose outputs are all that is wanted after them."""
    nodes = graph.nodes[first:end]
    made = dict.fromkeys(tensor for node in nodes for tensor in node.outputs)
    read = dict.fromkeys(tensor for node in nodes for tensor in node.reads if in_arena(tensor) and tensor not in made)
    inputs = sorted(read, key=lambda tensor: tensor not in graph.inputs[:1])
    later = {*graph.outputs, *(tensor for node in graph.nodes[end:] for tensor in node.reads)}
    return Graph(nodes, tuple(inputs), tuple(tensor for tensor in (*inputs, *made) if tensor in later))
