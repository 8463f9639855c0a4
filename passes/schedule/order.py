"""Chooses the order of operators: the lowest peak of whole live tensors, then the least held over time.

A beam search over the sets of operators already run. It is exhaustive wherever a graph has few parallel branches. Where
many small jobs are ready at once, as in an unrolled recurrent network, it is short-sighted, so the order that runs each
job as late as it can competes with it, and so does the given order.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import networkx as nx

from planner.ir.graph import DType, Graph, Node
from planner.ops.families import CIRCULAR_BUFFER

BEAM_WIDTH = 24
BRANCHES = 8
LOOK_AHEAD = 4
"""What is live after a prefix is taken to stay so for this many more jobs."""


@dataclass(frozen=True)
class Job:
    """Something to be ordered, with the values that it touches by number."""

    reads: Collection[int]
    writes: Collection[int]
    state: Collection[Hashable] = ()
    """Jobs that name the same state keep their order."""
    is_barrier: bool = False
    """It keeps its order with every job that names any state, and with other barriers."""


class _Prefix(NamedTuple):
    """The start of an order."""

    peak: int
    area: int
    """The live bytes after each job, summed."""
    live: int
    done: int
    """The jobs that have run, as a bit mask."""
    ready: tuple[int, ...]
    last: int
    parent: "_Prefix | None"

    @property
    def score(self) -> tuple[int, int]:
        return self.peak, self.area


def order(graph: Graph) -> Graph:
    numbers = {t: i for i, t in enumerate(t for t in graph.tensors if not t.is_constant and not t.is_variable)}

    def job(node: Node) -> Job:
        return Job(
            reads=[numbers[tensor] for tensor in node.reads if tensor in numbers],
            writes=[numbers[tensor] for tensor in node.outputs if tensor in numbers],
            state=[tensor for tensor in node.reads if tensor.is_variable],
            is_barrier=bool(node.subgraphs)
            or node.op in ("CUSTOM", CIRCULAR_BUFFER)
            or DType.RESOURCE in (t.dtype for t in node.reads),
        )

    sizes = [tensor.size_bytes for tensor in numbers]
    kept = [numbers[tensor] for tensor in graph.outputs if tensor in numbers]
    chosen = best_order([job(node) for node in graph.nodes], sizes, kept)
    return replace(graph, nodes=tuple(graph.nodes[i] for i in chosen))


def best_order(jobs: Sequence[Job], sizes: Sequence[int], kept: Iterable[int]) -> list[int]:
    """A permutation of `jobs`, which are given in an order that works. Values in `kept` never die."""
    search = _Prefixes(jobs, sizes, set(kept))
    given = reduce(search.extend, range(len(jobs)), search.start)
    on_demand = reduce(search.extend, _on_demand(search.before), search.start)
    beam = [search.start]
    for _ in jobs:
        longer: dict[int, _Prefix] = {}
        for prefix in beam:
            for option in search.options(prefix):
                if option.done not in longer or option.score < longer[option.done].score:
                    longer[option.done] = option
        ranked = sorted(longer.values(), key=lambda prefix: (prefix.peak, prefix.area + LOOK_AHEAD * prefix.live))
        beam = ranked[:BEAM_WIDTH]
    best = min(given, beam[0], on_demand, key=lambda prefix: prefix.score)
    backwards = []
    while best.parent:
        backwards.append(best.last)
        best = best.parent
    return backwards[::-1]


def _on_demand(before: list[list[int]]) -> list[int]:
    """Depth first from the results. Of the jobs that one waits for, that with the longest history comes first."""
    depths: list[int] = []
    for earlier in before:
        depths.append(1 + max((depths[job] for job in earlier), default=0))
    results = sorted(set(range(len(before))).difference(*before))
    waits: nx.DiGraph[int] = nx.DiGraph()
    waits.add_node(len(before))
    for job, earlier in enumerate([*before, results]):
        waits.add_edges_from((job, each) for each in sorted(earlier, key=lambda each: -depths[each]))
    return list(nx.dfs_postorder_nodes(waits, len(before)))[:-1]


class _Prefixes:
    """Makes longer prefixes from shorter ones. Sets of jobs are bit masks."""

    def __init__(self, jobs: Sequence[Job], sizes: Sequence[int], kept: set[int]) -> None:
        readers = [0] * len(sizes)
        for i, job in enumerate(jobs):
            for value in job.reads:
                readers[value] |= 1 << i
        self.before = _predecessors(jobs)
        self.waits_for = [sum(1 << j for j in before) for before in self.before]
        self.successors: list[list[int]] = [[] for _ in jobs]
        for i, before in enumerate(self.before):
            for j in before:
                self.successors[j].append(i)
        self.written = [sum(sizes[value] for value in job.writes) for job in jobs]
        self.mortal = [[(readers[v], sizes[v]) for v in {*job.reads, *job.writes} - kept] for job in jobs]
        """For each job, the readers and the size of each value that may die with it."""
        largest_job = max((sum(sizes[value] for value in {*job.reads, *job.writes}) for job in jobs), default=0)
        wanted = {value for value in range(len(sizes)) if readers[value] or value in kept}
        inputs = wanted.difference(*(job.writes for job in jobs))
        input_bytes = sum(sizes[value] for value in inputs)
        ready = tuple(i for i, mask in enumerate(self.waits_for) if not mask)
        self.start = _Prefix(peak=largest_job, area=0, live=input_bytes, done=0, ready=ready, last=-1, parent=None)

    def extend(self, prefix: _Prefix, job: int) -> _Prefix:
        done = prefix.done | 1 << job
        during = prefix.live + self.written[job]
        live = during - sum(size for readers, size in self.mortal[job] if not readers & ~done)
        at = prefix.ready.index(job)
        unlocked = tuple(i for i in self.successors[job] if not self.waits_for[i] & ~done)
        ready = unlocked + prefix.ready[:at] + prefix.ready[at + 1 :]
        return _Prefix(max(prefix.peak, during), prefix.area + live, live, done, ready, job, prefix)

    def options(self, prefix: _Prefix) -> list[_Prefix]:
        """A job that frees memory without raising the peak can only be right, so it is the sole option."""
        options = []
        for job in dict.fromkeys((*prefix.ready[:BRANCHES], min(prefix.ready))):
            option = self.extend(prefix, job)
            if option.live <= prefix.live and option.peak == prefix.peak:
                return [option]
            options.append(option)
        return options


def _predecessors(jobs: Sequence[Job]) -> list[list[int]]:
    writer = {value: i for i, job in enumerate(jobs) for value in job.writes}
    last_user: dict[Hashable, int] = {}
    barrier: list[int] = []
    result = []
    for i, job in enumerate(jobs):
        before = {writer[value] for value in job.reads if value in writer}
        if job.is_barrier:
            before.update(barrier, last_user.values())
            barrier, last_user = [i], {}
        elif job.state:
            before.update(barrier, (last_user[name] for name in job.state if name in last_user))
            last_user.update(dict.fromkeys(job.state, i))
        result.append(sorted(before))
    return result
