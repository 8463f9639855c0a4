"""Plans a model for unmodified TFLite Micro: rewrite, place, write, then check and describe the file as written."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from passes.simplify import simplify
from passes.tflm_forms import check_kernels, runnable
from passes.tiling import macs
from planner.frontends.flatbuffer import read_graph
from planner.ir import schema
from planner.ir.errors import InputError, UnsupportedError, VerificationError
from planner.ir.graph import Graph, Model, Node, Tensor
from planner.ir.options import Cpu, Options
from planner.machine.tflm import Interpreter
from planner.machine.tflm_kernels import Build
from planner.pipeline.tflite_report import describe, validity
from planner.pipeline.tflite_search import Candidate, following, search
from planner.report.summary import Summary
from planner.verify.tflm import OfflinePlan, verify_offline_plan
from targets.tflite.original import Original
from targets.tflite.sources import render_files
from targets.tflite.writer import read_plan, write_model

RECORD_METADATA = "arenaplan"
MAX_EXTRA_WORK = 0.25


@dataclass(frozen=True)
class _Record:
    """What a planned file remembers, so that planning it again neither changes it nor adds work a second time."""

    options: str
    macs: int
    is_tiled: bool
    min_arena_bytes: int
    status: str
    solver: str


def plan_tflite(
    model: Model, options: Options, progress: Callable[[str], None]
) -> tuple[Summary, Callable[[str], dict[str, bytes]]]:
    """Gives the summary, and a function from a name to the files to write."""
    if options.cpu is Cpu.HOST and options.kernels != "reference":
        raise InputError("--cpu host means the tflite-micro wheel, which has only --kernels reference")
    build = Build(options.cpu, options.kernels)
    file, original = model.flatbuffer, Original(model.flatbuffer)
    stored = read_subgraphs(file)
    record = _read_record(original)
    is_edited = str(stored[0]) != str(model.graph)
    if record and record.is_tiled and _shapes(stored[0].inputs) != _shapes(model.graph.inputs):
        raise InputError("this model is already cut into bands for its input shape; resize the one it was planned from")
    is_current = record is not None and record.options == _fingerprint(options) and not is_edited
    if record is None or not is_current or not _holds(stored, read_plan(original), build, options.keep_inputs):
        graphs = _prepared(model.graph, stored)
        nodes = [node for graph in graphs for node in graph.nodes]
        work, forward = macs(nodes), macs([node for node in nodes if node.op != "TRANSPOSE_CONV"])
        base = record.macs if record and record.is_tiled else work
        # The limit holds whether or not one counts the transposed convolutions.
        allowed = max(int(base * (1 + MAX_EXTRA_WORK)) - work, 0) * forward // max(work, 1)
        incoming = None if is_edited else _incoming(stored, read_plan(original), graphs, build)
        best, least = search(graphs, incoming, allowed, options, progress)
        is_tiled = best.is_tiled or bool(record and record.is_tiled)
        record = _Record(_fingerprint(options), base, is_tiled, least, best.placement.status, best.placement.solver)
        progress("writing")
        metadata = {RECORD_METADATA: json.dumps(asdict(record)).encode()}
        file = write_model(original, best.layout.interpreter, best.footprint.offsets, metadata)
        stored, original = read_subgraphs(file), Original(file)
    progress("verifying")
    written = _checked(stored, read_plan(original), build, options.keep_inputs)
    interpreter = written.layout.interpreter
    work = macs(list(interpreter.needs))
    summary = describe(model, written, options, len(file), max(work / record.macs - 1, 0.0) if record.macs else 0.0)
    is_proved = summary.placement.status == "optimal" or record.status == "optimal"
    placement = replace(summary.placement, solver=record.solver)
    if is_proved and summary.fits:
        placement = replace(placement, status="optimal")
    summary = replace(summary, placement=placement, min_arena_bytes=min(record.min_arena_bytes, summary.arena_bytes))
    return summary, lambda name: render_files(
        name, file, interpreter, summary.arena_bytes, validity(interpreter, options)
    )


def read_subgraphs(file: bytes) -> list[Graph]:
    """All of them, in the file's order, whether or not the first calls them."""
    found: dict[int, Graph] = {}
    count = schema.generated("Model").Model.GetRootAs(file, 0).SubgraphsLength()
    for index in range(count):
        if index not in found:
            found = {graph.index: graph for graph in read_graph(file, index).walk()} | found
    return [found[index] for index in range(count)]


def _shapes(tensors: Sequence[Tensor]) -> list[tuple[int, ...]]:
    return [tensor.shape for tensor in tensors]


def _fingerprint(options: Options) -> str:
    return " ".join(f"{name}={value}" for name, value in asdict(options).items() if name != "int8_io")


def _read_record(original: Original) -> _Record | None:
    try:
        record = _Record(**json.loads(original.metadata(RECORD_METADATA) or b""))
    except (TypeError, ValueError, RecursionError):
        return None
    return (
        record if all(type(getattr(record, name)) is kind for name, kind in _Record.__annotations__.items()) else None
    )


def _prepared(main: Graph, stored: Sequence[Graph]) -> list[Graph]:
    found: dict[int, Graph] = {}
    for root in (main, *stored[1:]):
        for graph in simplify(root).walk() if root.index not in found else ():
            if _shapes(found.setdefault(graph.index, graph).inputs) != _shapes(graph.inputs):
                raise UnsupportedError(f"subgraph {graph.index} is called with several shapes, and a file stores one")
    graphs = [runnable(found[index]) for index in range(len(stored))]
    check_kernels(graphs)
    return graphs


def _incoming(
    stored: Sequence[Graph], entries: list[list[int]] | None, graphs: Sequence[Graph], build: Build
) -> Candidate | None:
    """The offsets that TFLite Micro gives the user's file, if they hold for the simplified graphs."""
    try:
        check_kernels(stored)
        before = Interpreter(stored, build)
        offsets = before.footprint(_plan_of(before, entries) if entries else {}).offsets
        entries = [[-1] * (1 + max((tensor.index or 0 for tensor in graph.tensors), default=0)) for graph in stored]
        for graph in stored:
            for tensor in graph.tensors:
                entries[graph.index][tensor.index or 0] = offsets.get(tensor, -1)
        return _checked(graphs, entries, build, keep_inputs=False)
    except (InputError, VerificationError, LookupError):
        return None


def _holds(graphs: Sequence[Graph], entries: list[list[int]] | None, build: Build, keep_inputs: bool) -> bool:
    """Another tool may have changed the file since it was planned."""
    try:
        check_kernels(graphs)
        _checked(graphs, entries, build, keep_inputs)
    except (InputError, VerificationError):
        return False
    return True


def _plan_of(interpreter: Interpreter, entries: Sequence[Sequence[int]]) -> dict[Tensor, int]:
    tables = zip(interpreter.tensor_tables, entries, strict=True)
    return {t: own[t.index] for table, own in tables for t in table if t.index is not None and t in interpreter.lives}


def _checked(graphs: Sequence[Graph], entries: list[list[int]] | None, build: Build, keep_inputs: bool) -> Candidate:
    if entries is None:
        raise VerificationError("the file has no offline plan for its tensors")
    interpreter = Interpreter(graphs, build)
    footprint = interpreter.footprint(_plan_of(interpreter, entries))
    scratch: dict[Node, list[range]] = {}
    for node, size_bytes, offset in footprint.scratch:
        scratch.setdefault(node, []).append(range(offset, offset + size_bytes))
    verify_offline_plan(OfflinePlan(graphs, entries, scratch, footprint.head_bytes), keep_inputs)
    return following(interpreter, footprint, "incoming")
