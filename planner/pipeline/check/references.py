"""What a plan is held against. A model gets the first references that can run it, until every tensor has one.

TFLite Micro shares no code with arenaplan. An unshared plan shares the portable kernels, but nothing of the plan.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import networkx as nx
import numpy as np

from passes.graph.compact_weights import without_densify
from passes.graph.list_updates import update_lists
from passes.graph.mediapipe import without_mediapipe_operators
from passes.graph.ports import unturned
from passes.graph.simplify import simplify
from passes.graph.tensor_lists import has_lists
from passes.memory.views import in_arena
from passes.tflm.small_weights import stays_in_file
from planner import schema
from planner.frontends.tflite.flatbuffer import read_graph
from planner.frontends.tflite.signatures import with_first_subgraph
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, Graph, Model, Tensor
from planner.machine.catalogue import HOST
from planner.ops.detection.postprocess import classes_per_box
from planner.ops.families import DETECTION
from planner.pipeline.check import runners
from planner.pipeline.check.runners import Inputs, Result, Runner, in_child
from planner.pipeline.tflite.stored import read_subgraphs
from planner.tflm.arena import Interpreter
from planner.tflm.mistakes import corrected, estimates, mistake_in
from planner.tflm.needs import BUILTINS, Build
from targets.tflite.original import Original
from targets.tflite.writer import read_plan, write_unplanned

WHEEL = "TFLite Micro"
UNSHARED = "an unshared plan"
AMPLE_BYTES = 256 << 20


@dataclass(frozen=True)
class Reference:
    name: str
    run: Runner
    remark: str = ""
    estimates: frozenset[int | None] = frozenset()
    """The tensors that it gives only to within a step, by their numbers in the model's file."""
    unknown: frozenset[int | None] = frozenset()
    """Those computed from an estimate, which it cannot judge."""


class NoReferenceError(Exception):
    """Why TFLite Micro cannot judge a model."""


def has_wheel() -> bool:
    return find_spec("tflite_micro") is not None


def computed_from(graph: Graph, tensor: Tensor) -> set[Tensor]:
    return {each for each in nx.descendants(graph.network, tensor) if isinstance(each, Tensor)}


def wheel_references(model: Model, graph: Graph, inner: Sequence[int], timeout_seconds: float) -> Iterator[Reference]:
    """The wheel shows its inner tensors only in a mode that refuses some files, so a second try goes without them."""
    file = _usable_file(model, graph)
    stored = read_subgraphs(file)
    graphs = [without_densify(each) for each in stored]
    remark = ""
    if _has_stale_shapes(model, graph):
        if len(graphs) > 1:
            raise NoReferenceError(f"{WHEEL} trusts the file's shapes, and some are missing or stale")
        graphs = [simplify(graphs[0], stays=lambda node: stays_in_file(node) or mistake_in(node) is not None)]
        remark = "after repairing the file's shapes"
    numbers = {tensor: tensor for tensor in inner}
    forms = (f"{node.op} {mistake.about}" for each in graphs for node in each.nodes if (mistake := mistake_in(node)))
    if listed := "; ".join(dict.fromkeys(forms)):
        remark = f"after rewriting what it gets wrong: {listed}"
        file, numbers = _corrected_file(file, graphs, inner)
    elif graphs != list(stored):
        file, numbers = _corrected_file(file, graphs, inner)
    inexact = list(estimates(graphs[0]))
    unknown = frozenset(later.index for tensor in inexact for later in computed_from(graphs[0], tensor))
    has_state = any(node.op == "ASSIGN_VARIABLE" for each in graphs for node in each.nodes)
    if (inexact and has_state) or any(any(estimates(each)) for each in graphs[1:]):
        raise NoReferenceError(f"{WHEEL} gets this wrong: {listed}")
    for shown in (numbers, {}) if numbers else ({},):
        outputs = len(graph.outputs)
        function = partial(runners.tflite_micro, file=file, arena_bytes=AMPLE_BYTES, outputs=outputs, inner=shown)
        run = partial(_in_file_order, in_child(function, timeout_seconds), graph)
        yield Reference(WHEEL, run, remark, frozenset(t.index for t in inexact), unknown)


def in_model_order(port: Tensor, values: Array) -> Array:
    """Undoes --channels-last."""
    return np.ascontiguousarray(values.transpose(np.argsort(port.axes))) if port.axes else values


def _in_file_order(run: Runner, graph: Graph, runs: Sequence[Inputs]) -> Generator[Result, None, None]:
    """Runs the file on the values of a graph whose ports may have their channels last."""

    def taken(port: Tensor, data: bytes) -> bytes:
        if not port.axes:
            return data
        values = np.frombuffer(data, port.dtype.numpy).reshape(np.take(port.shape, np.argsort(port.axes)))
        return values.transpose(port.axes).tobytes()

    with closing(run([list(map(in_model_order, graph.inputs, inputs)) for inputs in runs])) as results:
        for result in results:
            yield result._replace(outputs=list(map(taken, graph.outputs, result.outputs)))


def _corrected_file(file: bytes, graphs: Sequence[Graph], inner: Sequence[int]) -> tuple[bytes, dict[int, int]]:
    """Also the new number of each inner tensor."""
    if missing := {node.op for graph in graphs for node in graph.nodes} - {*BUILTINS, "CUSTOM"}:
        raise NoReferenceError(f"{WHEEL} has no kernel for {', '.join(sorted(missing))}")
    try:
        interpreter = Interpreter([corrected(graph) for graph in graphs], Build(HOST, "reference"))
    except UnsupportedError as error:
        raise NoReferenceError(str(error)) from None
    numbers = {tensor.index: number for number, tensor in enumerate(interpreter.tensor_tables[0])}
    return write_unplanned(Original(file), interpreter), {
        tensor: numbers[tensor] for tensor in inner if tensor in numbers
    }


def _usable_file(model: Model, graph: Graph) -> bytes:
    if model.flatbuffer is None:
        raise NoReferenceError("the model is not a .tflite file")
    if not has_wheel():
        raise NoReferenceError("the tflite-micro wheel is not installed")
    stored = read_graph(model.flatbuffer, model.graph.index)
    if has_lists(stored):
        raise NoReferenceError(f"{WHEEL} cannot run Flex operators")
    if without_mediapipe_operators(stored) is not stored:
        raise NoReferenceError(f"{WHEEL} cannot run MediaPipe's operators")
    if str(stored) != str(unturned(model.graph)):
        raise NoReferenceError("the file has other inputs or outputs than the plan")
    if update_lists(model.graph) is not model.graph:
        raise NoReferenceError(f"{WHEEL} cannot run the loop, whose slices change size")
    for node in (node for each in graph.walk() for node in each.nodes if node.op == DETECTION):
        if classes_per_box(node) > 1:
            raise NoReferenceError(f"{WHEEL} misplaces the results of {node}, which gives a box several classes")
    root = schema.open_model(model.flatbuffer)
    if any(root.Buffers(number).Offset() > 1 for number in range(root.BuffersLength())):
        raise NoReferenceError(f"{WHEEL} misreads weights that are stored after the model")
    return _signature_first(model.flatbuffer, model, graph)


def _has_stale_shapes(model: Model, graph: Graph) -> bool:
    """The converter stores such shapes for a dynamic batch, and none for detections. The wheel would trust them."""
    shapes = {(each.index, t.index): t.shape for each in model.graph.walk() for t in each.tensors}
    made = ((each.index, tensor) for each in graph.walk() for node in each.nodes for tensor in node.outputs)
    return any(shapes.get((number, t.index), t.shape) != t.shape for number, t in made if t.index is not None)


def _signature_first(file: bytes, model: Model, graph: Graph) -> bytes:
    is_set_up = any(node.op == "CALL_ONCE" for node in model.graph.nodes)
    if not is_set_up and any(t.is_shared and t.data is not None for part in graph.walk() for t in part.tensors):
        raise NoReferenceError(f"{WHEEL} runs one signature, and another gives the variables their first values")
    if graph.index and read_plan(Original(file)):
        raise NoReferenceError(f"{WHEEL} runs only the first subgraph of a planned file")
    return with_first_subgraph(file, graph.index) if graph.index else file


def unshared_reference(model: Model, graph: Graph, built: Callable[[Model], Runner]) -> Reference:
    """Every tensor is an output, so each is whole, has bytes of its own and stays to the end."""
    seen = {tensor.index for node in graph.nodes for tensor in node.outputs if in_arena(tensor)}
    stored = update_lists(model.graph)  # its variables are still handles, as the compiler expects
    # A variable's old value is kept too, so no delay line shifts in place.
    made = (t for node in stored.nodes for t in node.outputs if t.index in seen or node.op == "READ_VARIABLE")
    kept = replace(stored, outputs=(*stored.outputs, *(tensor for tensor in made if tensor not in stored.outputs)))
    return Reference(UNSHARED, built(replace(model, graph=kept)))
