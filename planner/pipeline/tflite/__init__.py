"""Plans a model for unmodified TFLite Micro: rewrite, place, write, then check and describe the file as written."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from passes.graph.simplify import simplify
from passes.graph.walk import Rewrite
from passes.schedule.order import order
from passes.tflm.forms import check_kernels, lean, runnable, with_layouts
from passes.tflm.small_weights import small_weights, stays_in_file
from passes.tflm.tiling import macs
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Graph, Model, Node, Shape, Tensor
from planner.machine.processor import Feature
from planner.options import Options
from planner.pipeline.output import Render
from planner.pipeline.progress import AfterPass, Progress
from planner.pipeline.tflite.candidates import best_candidate
from planner.pipeline.tflite.describe import describe, validity
from planner.pipeline.tflite.record import Record, fingerprint, read_record
from planner.pipeline.tflite.stored import StoredFile
from planner.report.summary import Summary
from planner.tflm.mistakes import corrected
from planner.tflm.needs import Build
from targets.tflite.sources import render_files
from targets.tflite.writer import write_model

MAX_EXTRA_WORK = 0.25


def plan_tflite(model: Model, options: Options, progress: Progress, after: AfterPass) -> tuple[Summary, Render]:
    """A file that is already planned with these options is kept as it is."""
    if options.cpu.has(Feature.HOSTED) and options.kernels != "reference":
        raise InputError(f"--cpu {options.cpu} means the tflite-micro wheel, which has only --kernels reference")
    if model.flatbuffer is None:
        raise UnsupportedError("--target tflite rewrites a .tflite file, and this model is not one; use --target c")
    stored = StoredFile(model.flatbuffer, Build(options.cpu, options.kernels))
    record = read_record(stored.original)
    if record and record.is_tiled and _shapes(stored.graphs[0].inputs) != _shapes(model.graph.inputs):
        raise InputError("this model is already cut into bands for its input shape; resize the one it was planned from")
    is_current = record is not None and record.options == fingerprint(options) and not _is_edited(model, stored)
    if record is None or not is_current or not stored.is_sound(options.keep_inputs):
        rewritten = partial(_rewritten, model, stored, record, options, progress, after)
        stored, record = rewritten(expands=False)
        if options.budget_bytes is not None and record.min_arena_bytes > options.budget_bytes and _came_compact(model):
            stored, record = min((stored, record), rewritten(expands=True), key=lambda each: each[1].min_arena_bytes)
    progress("verifying")
    written = stored.verified(options.keep_inputs)
    interpreter = written.layout.interpreter
    extra_work = max(macs(list(interpreter.needs)) / record.macs - 1, 0.0) if record.macs else 0.0
    summary = _with_record(describe(model, written, options, len(stored.file), extra_work), record)
    remarks = validity(interpreter, options)
    return summary, lambda name: render_files(name, stored.file, interpreter, summary.arena_bytes, remarks)


def _rewritten(
    model: Model,
    stored: StoredFile,
    earlier: Record | None,
    options: Options,
    progress: Progress,
    after: AfterPass,
    expands: bool,
) -> tuple[StoredFile, Record]:
    """The passes, in order. If it `expands` compact weights in the file, they take no room in the arena."""

    def each(rewrite: Rewrite, graphs: Sequence[Graph]) -> list[Graph]:
        result = [rewrite(graph) for graph in graphs]
        after(rewrite.__name__, result)
        return result

    simple = _simplified(model.graph, stored.graphs, expands)
    after("simplify", simple)
    graphs = each(runnable, each(corrected, simple))
    check_kernels(graphs)
    progress("ordering")
    unordered = each(lean, each(with_layouts, graphs))
    unordered = unordered if expands else each(small_weights, unordered)
    ordered = each(order, unordered)

    nodes = [node for graph in graphs for node in graph.nodes]
    was_tiled = earlier is not None and earlier.is_tiled
    uncut_macs = earlier.macs if earlier and was_tiled else macs(nodes)
    incoming = None if _is_edited(model, stored) else stored.placement_for(graphs)
    allowed_macs = _allowed_macs(nodes, uncut_macs)
    best, least_bytes = best_candidate(unordered, ordered, incoming, allowed_macs, options, progress)
    after("tile", list(best.layout.interpreter.graphs))

    status, solver = best.placement.status, best.placement.solver
    record = Record(fingerprint(options), uncut_macs, best.is_tiled or was_tiled, least_bytes, status, solver)
    progress("writing")
    file = write_model(stored.original, best.layout.interpreter, best.footprint.offsets, record.metadata)
    return StoredFile(file, stored.build), record


def _allowed_macs(nodes: Sequence[Node], uncut_macs: int) -> int:
    """How many bands may still add. The limit holds whether or not one counts the transposed convolutions."""
    work, forward = macs(nodes), macs([node for node in nodes if node.op != "TRANSPOSE_CONV"])
    return max(int(uncut_macs * (1 + MAX_EXTRA_WORK)) - work, 0) * forward // max(work, 1)


def _with_record(summary: Summary, record: Record) -> Summary:
    """Adds what the search knew, and the file's offsets do not show."""
    placement = replace(summary.placement, solver=record.solver)
    if record.status == "optimal" and summary.fits:
        placement = replace(placement, status="optimal")
    return replace(summary, placement=placement, min_arena_bytes=min(record.min_arena_bytes, summary.arena_bytes))


def _is_edited(model: Model, stored: StoredFile) -> bool:
    """Whether an option for its ports, such as --input-shape, has changed the graph since it was read."""
    return str(stored.graphs[0]) != str(model.graph)


def _came_compact(model: Model) -> bool:
    nodes = [node for graph in model.graph.walk() for node in graph.nodes]
    return any(map(stays_in_file, nodes)) or any(tensor.came_compact for node in nodes for tensor in node.reads)


def _shapes(tensors: Sequence[Tensor]) -> list[Shape]:
    return [tensor.shape for tensor in tensors]


def _simplified(main: Graph, stored: Sequence[Graph], expands: bool) -> list[Graph]:
    stays = (lambda _: False) if expands else stays_in_file
    found: dict[int, Graph] = {}
    for root in (main, *stored[1:]):
        for graph in simplify(root, stays).walk() if root.index not in found else ():
            if _shapes(found.setdefault(graph.index, graph).inputs) != _shapes(graph.inputs):
                raise UnsupportedError(f"subgraph {graph.index} is called with several shapes, and a file stores one")
    return [found[index] for index in range(len(stored))]
