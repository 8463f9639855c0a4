"""Chooses what to run and what to hold it against, and names the first tensor on which they differ."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from passes.graph.list_updates import update_lists
from passes.graph.simplify import simplify
from passes.graph.variables import resolve_variables
from passes.memory.views import in_arena
from planner import schema
from planner.frontends.tflite.flatbuffer import read_graph
from planner.ir.errors import InputError, UnsupportedError, VerificationError
from planner.ir.graph import Graph, Model, Tensor
from planner.ir.program import Executable
from planner.machine.catalogue import GENERIC, HOST
from planner.machine.processor import Feature
from planner.options import Options
from planner.pipeline.check import runners
from planner.pipeline.check.runners import Inputs, Linked, Result, RunError, Runner, in_child
from planner.pipeline.check.samples import Samples, given_runs, random_runs
from planner.pipeline.check.traced import NAME, link
from planner.pipeline.native import MAX_ARENA_BYTES, compile_models
from planner.pipeline.output import Render
from planner.pipeline.progress import Progress
from planner.report.summary import Check, Summary
from targets.c import render_c
from targets.library import constants

FLOAT_TOLERANCE = 1e-4
"""Of a tensor's largest value. Integers must be equal."""
WHEEL = "TFLite Micro"
UNSHARED = "an unshared plan"
AMPLE_BYTES = 256 << 20


@dataclass(frozen=True)
class _Subject:
    """What is checked: each runner must give the reference's results."""

    about: str
    runners: tuple[Runner, ...]
    inner: tuple[int, ...] = ()
    """The tensors that can be seen besides the outputs, by their number in the model's file."""


def check(
    models: Sequence[Model],
    summary: Summary,
    executables: Sequence[Executable],
    files: Render,
    samples: Sequence[Samples],
    progress: Progress,
) -> list[Check]:
    if not models:
        raise InputError("a buffer list has no code for --check to run; its offsets are always verified")
    if samples and len(models) > 1:
        raise InputError("--check-input takes one model; several are checked on random inputs")
    graphs = [simplify(resolve_variables(update_lists(model.graph))) for model in models]
    nodes = (node for graph in graphs for each in graph.walk() for node in each.nodes)
    if custom := next((node for node in nodes if node.op == "CUSTOM"), None):
        raise UnsupportedError(f"--check cannot run {custom}, whose code you supply; leave the option out")
    runs = [given_runs(graph.inputs, samples) if samples else random_runs(graph.inputs) for graph in graphs]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        progress("building the check")
        if summary.options.target == "tflite":
            subjects = [_planned_file(models[0], summary, files(NAME))]
        else:
            subjects = list(_native(models, summary.options, executables, files, folder))
        progress("running the check")
        return [_checked(*each, folder) for each in zip(models, graphs, subjects, runs, strict=True)]


def _planned_file(model: Model, summary: Summary, files: Mapping[str, bytes]) -> _Subject:
    if not find_spec("tflite_micro"):
        raise UnsupportedError("--check runs this target on TFLite Micro; on Linux x86-64, install 'arenaplan[check]'")
    is_exact = summary.options.cpu.has(Feature.HOSTED)
    size = summary.arena_bytes if is_exact else summary.arena_bytes + AMPLE_BYTES
    runner = partial(
        runners.tflite_micro, file=files[f"{NAME}.tflite"], arena_bytes=size, outputs=len(model.graph.outputs)
    )
    return _Subject(
        "the planned file" if is_exact else "the planned file (in a larger arena, for this machine)", (runner,)
    )


def _built(models: Sequence[Model], options: Options, library: Path) -> list[Linked]:
    compiled = compile_models(models, options, lambda _: None)
    return link(render_c(compiled.executables, compiled.images, options.cpu, NAME), compiled.executables, library)


def _native(
    models: Sequence[Model],
    options: Options,
    executables: Sequence[Executable],
    files: Render,
    folder: Path,
) -> Iterator[_Subject]:
    is_portable, library = options.cpu in (GENERIC, HOST), folder / "planned.so"
    is_module = options.target == "python" and options.cpu.has(Feature.HOSTED)
    if is_portable and options.target == "c":
        linked = link(files(NAME), executables, library)
    else:
        linked = _built(models, options if is_portable else replace(options, cpu=GENERIC), library)
    if is_module:
        for name, data in files(NAME).items():
            (folder / name).write_bytes(data)
    about = "the emitted code" if is_portable else f"the --cpu {GENERIC} code ({options.cpu} code cannot run here)"
    for number, model in enumerate(linked):
        module = partial(runners.python_module, path=f"{folder / NAME}.py", number=number, feeds_rows=model.feeds_rows)
        code = partial(runners.c_code, model=model)
        yield _Subject(about, (code, module) if is_module else (code,), tuple(model.tensor_bytes))


def _why_not_wheel(model: Model, graph: Graph) -> str:
    if model.flatbuffer is None:
        return "the model is not a .tflite file"
    if not find_spec("tflite_micro"):
        return "the tflite-micro wheel is not installed"
    if str(read_graph(model.flatbuffer)) != str(model.graph):
        return "the file has other inputs or outputs than the plan"
    if update_lists(model.graph) is not model.graph:
        return f"{WHEEL} cannot run the loop, whose slices change size"
    shapes = {(each.index, t.index): t.shape for each in model.graph.walk() for t in each.tensors}
    made = ((each.index, tensor) for each in graph.walk() for node in each.nodes for tensor in node.outputs)
    if any(shapes.get((number, t.index), t.shape) != t.shape for number, t in made):
        return f"{WHEEL} trusts the file's shapes, and some are missing or stale"
    root = schema.open_model(model.flatbuffer)
    if any(root.Buffers(number).Offset() > 1 for number in range(root.BuffersLength())):
        return f"{WHEEL} misreads weights that are stored after the model"
    return ""


def _unshared(model: Model, graph: Graph, library: Path) -> Runner:
    """Every tensor is an output, so each is whole, has bytes of its own and stays to the end."""
    seen = {tensor.index for node in graph.nodes for tensor in node.outputs if in_arena(tensor)}
    stored = update_lists(model.graph)  # its variables are still handles, as the compiler expects
    # A variable's old value is kept too, so no delay line shifts in place.
    made = (t for node in stored.nodes for t in node.outputs if t.index in seen or node.op == "READ_VARIABLE")
    kept = replace(stored, outputs=(*stored.outputs, *(tensor for tensor in made if tensor not in stored.outputs)))
    [linked] = _built([replace(model, graph=kept)], Options(MAX_ARENA_BYTES, keep_inputs=True), library)
    return partial(runners.c_code, model=linked._replace(outputs=linked.outputs[: len(graph.outputs)]))


def _checked(model: Model, graph: Graph, subject: _Subject, runs: Sequence[Inputs], folder: Path) -> Check:
    """The wheel shows its inner tensors only in a mode that refuses some files, so it gets a second try without."""
    why_not = _why_not_wheel(model, graph)
    file = model.flatbuffer or b""
    wheel = partial(runners.tflite_micro, file=file, arena_bytes=AMPLE_BYTES, outputs=len(graph.outputs))
    for inner in () if why_not else dict.fromkeys([subject.inner, ()]):
        try:
            tensors = _compared(graph, subject, partial(wheel, inner=inner), WHEEL, runs)
            return Check(model.name, subject.about, WHEEL, len(runs), tensors)
        except RunError as error:
            why_not = f"{WHEEL} cannot run the model: {error}"
    try:
        tensors = _compared(graph, subject, _unshared(model, graph, folder / "unshared.so"), UNSHARED, runs)
    except RunError as error:
        raise VerificationError(f"the check failed, as {UNSHARED} does not run: {error}") from None
    return Check(model.name, subject.about, UNSHARED, len(runs), tensors, why_not)


def _compared(graph: Graph, subject: _Subject, reference: Runner, called: str, runs: Sequence[Inputs]) -> int:
    """Gives the number of tensors compared in each run. A RunError is the reference's."""
    compared: dict[Tensor, None] = {}
    with ExitStack() as children:
        theirs, *ours = (children.enter_context(in_child(runner)) for runner in (reference, *subject.runners))
        for number, inputs in enumerate(runs, 1):
            expected = theirs(inputs)
            for run in ours:
                failed = f"the check failed on input {number} of {len(runs)}"
                for tensor, got, wanted in _pairs(graph, _result(run, inputs, failed), expected):
                    compared[tensor] = None
                    if difference := _difference(tensor, got, wanted):
                        made = f", from {node}" if (node := graph.producer(tensor)) else ""
                        raise VerificationError(
                            f"{failed}: the first to differ from {called} is {tensor}{made}: {difference}"
                        )
    return len(compared)


def _result(run: Callable[[Inputs], Result], inputs: Inputs, failed: str) -> Result:
    try:
        result = run(inputs)
    except RunError as error:
        raise VerificationError(f"{failed}: {error}") from None
    if result.status:
        fault = "divide by zero" if result.status == constants()["AP_DIVISION_BY_ZERO"] else "index outside a tensor"
        raise InputError(f"the check's inputs make the model {fault}; give valid ones with --check-input")
    return result


def _pairs(graph: Graph, ours: Result, theirs: Result) -> Iterator[tuple[Tensor, bytes, bytes]]:
    """In the model's order, so that the first to differ has equal inputs."""
    for tensor in (tensor for node in graph.nodes for tensor in node.outputs):
        if tensor.index is not None and tensor.index in ours.inner and tensor.index in theirs.inner:
            yield tensor, ours.inner[tensor.index], theirs.inner[tensor.index]
    yield from zip(graph.outputs, ours.outputs, theirs.outputs, strict=True)


def _difference(tensor: Tensor, got: bytes, wanted: bytes) -> str:
    if len(got) != len(wanted):
        return f"it has {len(got):,} bytes, not {len(wanted):,}"
    ours, theirs = (np.frombuffer(data, tensor.dtype.numpy) for data in (got, wanted))
    wrong = ours != theirs
    if tensor.dtype.numpy.kind == "f":
        allowed = FLOAT_TOLERANCE * np.abs(theirs[np.isfinite(theirs)]).max(initial=1e-3)
        wrong = ~np.isclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True)
    if not wrong.any():
        return ""
    first = int(wrong.argmax())
    place = [int(index) for index in np.unravel_index(first, tensor.shape)]
    return f"{wrong.sum():,} of {wrong.size:,} values differ, and {place} is {ours[first]}, not {theirs[first]}"
