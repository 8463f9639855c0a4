"""Rewrites that give the same bytes from less memory by computing something twice.

Each function offers candidates for a small graph, as the nodes that would replace its own. Which of them pay is
measured by the caller.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from passes.memory.bands import Run, cut_into_bands
from passes.memory.views import in_arena
from planner.ir.graph import Graph, Node, Tensor
from planner.ops import banding_along

Nodes = tuple[Node, ...]

MAX_CLONED = 8
TENSORS_TRIED = 3
STRIP_ENDS_TRIED = 3
STRIP_COUNTS = (2, 4)
COLUMNS = 2


def recomputations(graph: Graph) -> Iterator[Nodes]:
    """A large tensor that waits for a late reader is made again for it, from something smaller.

    This frees the tensor that squeeze-and-excite scales, and a U-Net's long skips.
    """
    position = {node: number for number, node in enumerate(graph.nodes)}
    waiting = [t for t in graph.tensors if graph.producer(t) and len(graph.readers(t)) > 1 and t not in graph.outputs]

    def burden(tensor: Tensor) -> int:
        readers = [position[reader] for reader in graph.readers(tensor)]
        return tensor.size_bytes * (max(readers) - min(readers))

    for tensor in sorted(waiting, key=burden, reverse=True)[:TENSORS_TRIED]:
        late = max(position[reader] for reader in graph.readers(tensor))
        for chain in islice(_chains(graph, tensor, position), 2):
            again = {t: replace(t, name=f"{t.name} (again)", index=None) for node in chain for t in node.outputs}
            clones = (node.substitute(again) for node in chain)
            reader = graph.nodes[late].substitute({tensor: again[tensor]})
            yield (*graph.nodes[:late], *clones, reader, *graph.nodes[late + 1 :])


def _chains(graph: Graph, tensor: Tensor, position: dict[Node, int]) -> Iterator[list[Node]]:
    """Ever longer runs of the tensor's ancestors, each of which starts from fewer bytes than the one before."""
    chain: list[Node] = []
    sources, least_bytes = [tensor], tensor.size_bytes
    while len(chain) < MAX_CLONED and (made := [node for t in sources if (node := graph.producer(t))]):
        chain.insert(0, max(made, key=position.__getitem__))
        sources = [t for t in dict.fromkeys((*sources, *chain[0].reads)) if in_arena(t) and t not in chain[0].outputs]
        if (size_bytes := sum(t.size_bytes for t in sources)) < least_bytes:
            least_bytes = size_bytes
            yield list(chain)


def column_strips(graph: Graph, limit_bytes: int) -> Iterator[Nodes]:
    """A run of layers takes a strip of columns at a time, so its rows are shorter. Only the seams are computed twice.

    The run's inputs and outputs are held whole, so each must be smaller than the limit.
    """
    cuttable = [
        len(node.outputs) == 1 and len(node.output.shape) == 4 and banding_along(node, COLUMNS) for node in graph.nodes
    ]
    first = next((number for number, layer in enumerate(cuttable) if layer), len(cuttable))
    runs = []
    for end in range(first + 2, len(graph.nodes) + 1):
        if not cuttable[end - 1]:
            break
        if (run := Run.of(graph, first, end, COLUMNS)) and sum(t.size_bytes for t in run.outputs) < limit_bytes:
            runs.append((end, run))
    shrinking: list[tuple[int, Run]] = []
    for end, run in runs:
        if not shrinking or _output_bytes(run) < _output_bytes(shrinking[-1][1]):
            shrinking.append((end, run))
    for end, run in shrinking[:STRIP_ENDS_TRIED]:
        for count in (count for count in STRIP_COUNTS if count <= run.height):
            strips = cut_into_bands(run, run.even_edges(count))
            made = {tensor for node in strips for tensor in node.outputs}
            # Sliced first, an input dies as the strips are made, and each strip then dies row by row.
            strips = tuple(sorted(strips, key=lambda node: node.op != "SLICE" or node.input(0) in made))
            yield (*graph.nodes[:first], *strips, *graph.nodes[end:])


def _output_bytes(run: Run) -> int:
    return sum(tensor.size_bytes for tensor in run.outputs)
