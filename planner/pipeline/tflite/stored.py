"""A .tflite file as TFLite Micro will find it, and whether the offsets that it gives are sound."""

from collections.abc import Sequence

from passes.tflm.forms import check_kernels
from planner import schema
from planner.frontends.tflite.flatbuffer import read_graph
from planner.ir.errors import InputError, VerificationError
from planner.ir.graph import Graph, Node, Tensor
from planner.pipeline.tflite.candidates import Candidate, following
from planner.tflm.arena import UNPLANNED, Interpreter
from planner.tflm.mistakes import mistake_in
from planner.tflm.needs import Build
from planner.tflm.replay import OfflinePlan, verify_offline_plan
from targets.tflite.original import Original
from targets.tflite.writer import read_plan

Entries = Sequence[Sequence[int]]
"""An offline plan: for each subgraph, the offset of each tensor by its index."""


def read_subgraphs(file: bytes) -> list[Graph]:
    """All of them, in the file's order, whether or not the first calls them."""
    found: dict[int, Graph] = {}
    count = schema.open_model(file).SubgraphsLength()
    for index in range(count):
        if index not in found:
            found = {graph.index: graph for graph in read_graph(file, index).walk()} | found
    return [found[index] for index in range(count)]


class StoredFile:
    def __init__(self, file: bytes, build: Build) -> None:
        self.file, self.build = file, build
        self.original = Original(file)
        self.graphs = read_subgraphs(file)

    def verified(self, keep_inputs: bool) -> Candidate:
        """Its offline plan. Raises `VerificationError` if that is missing or wrong."""
        entries = read_plan(self.original)
        if entries is None:
            raise VerificationError("the file has no offline plan for its tensors")
        return _verified(self.graphs, entries, self.build, keep_inputs)

    def is_sound(self, keep_inputs: bool) -> bool:
        """Whether it runs as it is. Another tool may have changed it since it was planned."""
        try:
            check_kernels(self.graphs)
            self.verified(keep_inputs)
        except (InputError, VerificationError):
            return False
        return not any(mistake_in(node) for graph in self.graphs for node in graph.nodes)

    def placement_for(self, simplified: Sequence[Graph]) -> Candidate | None:
        """The offsets that TFLite Micro gives this file, if they hold for its simplified graphs too."""
        entries = read_plan(self.original)
        try:
            check_kernels(self.graphs)
            interpreter = Interpreter(self.graphs, self.build)
            offsets = interpreter.footprint(_by_tensor(interpreter, entries) if entries else {}).offsets
            complete = []
            for graph in self.graphs:
                by_index = {tensor.index or 0: offsets.get(tensor, UNPLANNED) for tensor in graph.tensors}
                complete.append([by_index.get(index, UNPLANNED) for index in range(1 + max(by_index, default=0))])
            return _verified(simplified, complete, self.build, keep_inputs=False)
        except (InputError, VerificationError, LookupError):
            return None


def _by_tensor(interpreter: Interpreter, entries: Entries) -> dict[Tensor, int]:
    tables = zip(interpreter.tensor_tables, entries, strict=True)
    return {t: own[t.index] for table, own in tables for t in table if t.index is not None and t in interpreter.lives}


def _verified(graphs: Sequence[Graph], entries: Entries, build: Build, keep_inputs: bool) -> Candidate:
    interpreter = Interpreter(graphs, build)
    footprint = interpreter.footprint(_by_tensor(interpreter, entries))
    scratch: dict[Node, list[range]] = {}
    for node, size_bytes, offset in footprint.scratch:
        scratch.setdefault(node, []).append(range(offset, offset + size_bytes))
    verify_offline_plan(OfflinePlan(graphs, entries, scratch, footprint.head_bytes), keep_inputs)
    return following(interpreter, footprint, "incoming")
