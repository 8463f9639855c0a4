"""Chooses among orders, tilings and placements for TFLite Micro, by the whole arena that each needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from passes.tflm.forms import keeping_inputs, with_separate_pads, with_shared_indices, with_standard_padding
from passes.tflm.sharing import Layout, share
from passes.tflm.tiling import Tiling, anchors, tiled, tilings
from planner.ir.graph import Graph, Tensor
from planner.options import Options
from planner.pipeline.progress import Progress
from planner.solver import lower_bound, pack, solve, validate
from planner.solver.problem import Buffer, Placement, Problem, Status
from planner.solver.validate import collisions
from planner.tflm.arena import ALIGNMENT, Footprint, Interpreter, aligned
from planner.tflm.needs import Build

TILINGS_PLACED = 8
HEIGHTS_TRIED = 6
LEAST_PEAK_SHARE = 0.8
PAD_GROWTHS = (1, 2)
MARGIN_PER_MISS = 0.004
"""Each tiling that misses the budget makes the next one need this much more of it to spare."""


@dataclass(frozen=True, eq=False)
class Candidate:
    layout: Layout
    problem: Problem
    placement: Placement
    footprint: Footprint
    extra_macs: int = 0
    is_tiled: bool = False

    @property
    def arena_bytes(self) -> int:
        return self.footprint.arena_bytes


_Way = tuple[Tiling, Layout]
"""A tiling, and the form of the model that it cuts."""


def custom_bytes(options: Options) -> int:
    return aligned(options.custom_op_bytes or 0)


def following(interpreter: Interpreter, footprint: Footprint, solver: str) -> Candidate:
    """The problem that finished offsets solve."""
    layout = share(interpreter, footprint.offsets)
    scratch = [request for request in footprint.scratch if request.size_bytes]
    problem = layout.problem((request.node, request.size_bytes) for request in scratch)
    bases = (min(footprint.offsets[tensor] for tensor in group) for group in layout.groups)
    offsets, bound = (*bases, *(request.offset for request in scratch)), lower_bound(problem)
    status: Status = "optimal" if bound == footprint.head_bytes else "feasible"
    return Candidate(layout, problem, Placement(offsets, footprint.head_bytes, bound, status, solver), footprint)


def best_candidate(
    graphs: Sequence[Graph],
    ordered: Sequence[Graph],
    incoming: Candidate | None,
    allowed_macs: int,
    options: Options,
    progress: Progress,
) -> tuple[Candidate, int]:
    """The plan to write, and the smallest arena of any. Under a budget it is the one that fits with the least work.

    `graphs` have their operators in the file's order, and `ordered` in the order with the lowest peak.
    """
    maker = _CandidateMaker(options, progress)
    orders = [graphs] if all(a.nodes == b.nodes for a, b in zip(graphs, ordered, strict=True)) else [graphs, ordered]
    if options.keep_inputs:
        orders, incoming = [[keeping_inputs(main), *others] for main, *others in orders], None
    whole = [_packed(maker.shared(each)) for each in orders]
    progress("tiling")
    main, *others = _least(whole).layout.interpreter.graphs
    padded = {len(graph.nodes): graph for graph in (with_separate_pads(main, growth) for growth in PAD_GROWTHS)}
    bases = [each.layout for each in whole]
    bases += [maker.shared([graph, *others]) for count, graph in padded.items() if count > len(main.nodes)]
    cautious, bold = _ways(bases, allowed_macs)
    best, count = _least(whole), math.ceil(TILINGS_PLACED * options.effort)
    for tiling, base in _unique(cautious[:count] + bold[:count]):
        best = _least([best, *maker.banded(tiling, base, best.arena_bytes)])
    given = [incoming] if incoming and options.solver == "auto" else []
    smallest = _least([maker.solved(best), *given])
    chosen = smallest
    if options.budget_bytes is not None and smallest.is_tiled:
        room = options.budget_bytes - custom_bytes(options)
        tried = maker.by_work(_least(whole), given, _unique(cautious + bold), room)
        fitting = (candidate for candidate in tried if candidate.arena_bytes <= room)
        chosen = next(fitting, smallest) if smallest.arena_bytes <= room else smallest
        chosen = min(chosen, smallest, key=lambda candidate: (candidate.extra_macs, candidate.is_tiled))
    return chosen, min(smallest.arena_bytes, chosen.arena_bytes) + custom_bytes(options)


def _least(candidates: Sequence[Candidate]) -> Candidate:
    return min(
        candidates, key=lambda candidate: (candidate.arena_bytes, candidate.extra_macs, candidate.placement.height)
    )


def _ways(bases: Sequence[Layout], allowed_macs: int) -> tuple[list[_Way], list[_Way]]:
    """The cautious ones and the others, smallest first. After the first survey, hopelessly low peaks are skipped."""
    found: tuple[list[_Way], list[_Way]] = [], []
    least_peak = 1
    for base in bases:
        for ways, cautious in zip(found, (True, False), strict=True):
            ways += ((tiling, base) for tiling in tilings(base, allowed_macs, cautious, least_peak))
            ways.sort(key=lambda way: way[0][:2])
            least_peak = max(int(ways[0][0].peak_bytes * LEAST_PEAK_SHARE), 1) if ways else least_peak
    return found


def _unique(ways: list[_Way]) -> list[_Way]:
    return list({(tiling.identity, base): (tiling, base) for tiling, base in ways}.values())


def _packed(layout: Layout) -> Candidate:
    problem = layout.problem()
    placement = pack(problem)
    return Candidate(layout, problem, placement, layout.interpreter.footprint(layout.plan(placement)))


def _placed(candidate: Candidate, placement: Placement) -> Candidate:
    footprint = candidate.layout.interpreter.footprint(candidate.layout.plan(placement))
    return replace(candidate, placement=placement, footprint=footprint)


def _anchored(candidate: Candidate, on_top: dict[Tensor, bool], limit_bytes: int) -> Placement:
    """Holds those tensors against the ends of the arena, and bisects on its height."""
    best, buffers = candidate.placement, candidate.problem.buffers
    sides = {i: on_top[t] for i, group in enumerate(candidate.layout.groups) for t in group if t in on_top}
    low, height = best.lower_bound, min(best.height - ALIGNMENT, limit_bytes // ALIGNMENT * ALIGNMENT)
    for _ in range(HEIGHTS_TRIED):
        if not low <= height < best.height:
            break
        held = {i: replace(buffers[i], offset=(height - buffers[i].size) * top) for i, top in sides.items()}
        held = _without_collisions(held)
        tried = pack(Problem(tuple(held.get(i, buffer) for i, buffer in enumerate(buffers))))
        if tried.height < best.height:
            best = replace(best, offsets=tried.offsets, height=tried.height)
        if tried.height > height:
            low = height + ALIGNMENT
        height = (low + min(best.height, limit_bytes)) // 2 // ALIGNMENT * ALIGNMENT
    return best


def _without_collisions(held: dict[int, Buffer]) -> dict[int, Buffer]:
    buffers = tuple(held.values())
    pairs = collisions(Problem(buffers), [buffer.offset or 0 for buffer in buffers])
    losers = {max(first, second) for _, first, second in pairs}
    return {i: held[i] for number, i in enumerate(held) if number not in losers}


class _CandidateMaker:
    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress

    def _interpreter(self, graphs: Sequence[Graph]) -> Interpreter:
        build = Build(self._options.cpu, self._options.kernels)
        return Interpreter([with_shared_indices(graph) for graph in graphs], build)

    def shared(self, graphs: Sequence[Graph]) -> Layout:
        return share(self._interpreter(graphs))

    def banded(self, tiling: Tiling, base: Layout, limit_bytes: int) -> Iterator[Candidate]:
        """Its placements, as long as they may come out within the limit and lower than the last."""
        main, *others = base.interpreter.graphs
        main = with_standard_padding(tiled(main, tiling))
        interpreter = self._interpreter([keeping_inputs(main) if self._options.keep_inputs else main, *others])
        layouts = {len(layout.groups): layout for layout in (share(interpreter, crops=c) for c in (False, True))}
        for layout in layouts.values():
            if lower_bound(layout.problem()) + interpreter.tail_bytes <= limit_bytes:
                free = _packed(layout)
                placed = _placed(free, _anchored(free, dict(anchors(tiling)), limit_bytes - interpreter.tail_bytes))
                limit_bytes = min(limit_bytes, placed.arena_bytes - ALIGNMENT)
                yield replace(placed, extra_macs=tiling.extra_macs, is_tiled=True)

    def solved(self, candidate: Candidate, room: int | None = None) -> Candidate:
        options = self._options
        capacity = None if room is None else room - aligned(candidate.footprint.tail_bytes)
        self._progress("placing")
        placement = solve(
            candidate.problem, capacity, solver=options.solver, effort=options.effort, progress=self._progress
        )
        validate(candidate.problem, placement.offsets, placement.height)
        is_better = placement.height <= candidate.placement.height or options.solver != "auto"
        return _placed(candidate, placement) if is_better else candidate

    def by_work(self, whole: Candidate, given: list[Candidate], ways: list[_Way], room: int) -> Iterator[Candidate]:
        """Those that may fit, from the least added work up."""
        if whole.placement.lower_bound + whole.footprint.tail_bytes <= room:
            yield _least([self.solved(whole, room), *given])
        yield from given
        margin = 0
        for tiling, base in sorted(ways, key=lambda way: (way[0].extra_macs, way[0].bands, way[0].estimate_bytes)):
            if tiling.estimate_bytes + margin <= room:
                margin += int(room * MARGIN_PER_MISS) + 1
                for candidate in self.banded(tiling, base, room):
                    fits = candidate.arena_bytes <= room
                    yield self.solved(candidate, room) if fits and self._options.solver != "auto" else candidate
