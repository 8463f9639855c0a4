"""Runs each model's subject beside its references, and names the first tensor on which they differ."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from passes.graph.compact_weights import decode_weights
from passes.graph.list_updates import update_lists
from passes.graph.shipped_operators import adopt_shipped
from passes.graph.simplify import simplify
from passes.graph.variables import resolve_variables
from planner.frontends.open_model import OpenModel
from planner.ir.errors import InputError, UnsupportedError, VerificationError
from planner.ir.graph import DType, Graph, Model, Tensor
from planner.ir.program import Executable
from planner.pipeline.check.references import (
    WHEEL,
    NoReferenceError,
    Reference,
    computed_from,
    unshared_reference,
    wheel_references,
)
from planner.pipeline.check.runners import Inputs, Result, RunError
from planner.pipeline.check.samples import Samples, given_runs, random_runs
from planner.pipeline.check.sliding import sliding
from planner.pipeline.check.subjects import Subject, Workshop
from planner.pipeline.check.tolerance import Tolerance, is_float
from planner.pipeline.check.unwritten import as_written
from planner.pipeline.output import Render
from planner.pipeline.progress import Progress
from planner.pipeline.sliding import stored_time_axis
from planner.report.summary import Check, Summary
from targets.declarations import constants

TIMEOUT_SECONDS = 120.0


def check(
    models: Sequence[Model],
    summary: Summary,
    executables: Sequence[Executable],
    files: Render,
    samples: Sequence[Samples],
    progress: Progress,
    timeout_seconds: float | None = None,
) -> list[Check]:
    if not models:
        raise InputError("a buffer list has no code for --check to run; its offsets are always verified")
    if samples and len(models) > 1:
        raise InputError("--check-input takes one model; several are checked on random inputs")
    if timeout_seconds is not None and not 0 < timeout_seconds < math.inf:
        raise InputError(f"--check-timeout must be a number of seconds above 0, not {timeout_seconds:g}")
    graphs = [adopt_shipped(simplify(resolve_variables(decode_weights(update_lists(model.graph))))) for model in models]
    nodes = (node for graph in graphs for each in graph.walk() for node in each.nodes)
    if custom := next((node for node in nodes if node.op == "CUSTOM"), None):
        raise UnsupportedError(f"--check cannot run {custom}, whose code you supply; leave the option out")
    runs: list[Sequence[Inputs]] = [
        given_runs(graph.inputs, samples) if samples else random_runs(graph.inputs) for graph in graphs
    ]
    with tempfile.TemporaryDirectory() as temporary:
        workshop = Workshop(Path(temporary), timeout_seconds or TIMEOUT_SECONDS)
        progress("building the check")
        subjects = workshop.subjects(models, summary, executables, files)
        progress("running the check")
        for number, graph in enumerate(graphs if (hop := summary.options.hop) else ()):
            axis = stored_time_axis(graph, summary.options)
            subjects[number], runs[number] = sliding(subjects[number], graph.inputs[0], runs[number], hop or 0, axis)
        return [_checked(*each, workshop) for each in zip(models, graphs, subjects, runs, strict=True)]


def _checked(model: Model, graph: Graph, subject: Subject, runs: Sequence[Inputs], workshop: Workshop) -> Check:
    used: list[Reference] = []
    compared: set[Tensor] = set()
    why_not = ""
    try:
        wheel, compared = _against_wheel(model, graph, subject, runs, workshop.timeout_seconds)
        used.append(wheel)
    except NoReferenceError as error:
        why_not = str(error)
    if not used or used[0].unknown:
        used.append(unshared_reference(model, graph, workshop.unshared))
        try:
            compared |= _compared(graph, subject, used[-1], runs)
        except RunError as error:
            raise VerificationError(f"the check failed, as {used[-1].name} does not run: {error}") from None
    _require_numbers(graph, compared)
    if isinstance(model, OpenModel):
        return _with_onnxruntime(model, subject, runs, workshop, used[0].name, len(compared))
    names = " and ".join(reference.name for reference in used)
    return Check(
        model.name, subject.about, names, len(runs), len(compared), why_not, subject.why_not_shipped, used[0].remark
    )


def _with_onnxruntime(
    model: OpenModel, subject: Subject, runs: Sequence[Inputs], workshop: Workshop, earlier: str, tensors: int
) -> Check:
    """The `earlier` reference vouches for the plan, and this one for how the model was read."""
    from planner.pipeline.check.layerwise import ONNXRUNTIME, against_onnxruntime

    check = Check(model.name, subject.about, earlier, len(runs), tensors, why_not_shipped=subject.why_not_shipped)
    try:
        layers = against_onnxruntime(model, subject.runners[0], runs, workshop.unshared, workshop.timeout_seconds)
    except NoReferenceError as error:
        return replace(check, why_not_tflite_micro=str(error))
    return replace(check, reference=f"{ONNXRUNTIME}, layer by layer, and {earlier}", tensors=max(layers, tensors))


def _against_wheel(
    model: Model, graph: Graph, subject: Subject, runs: Sequence[Inputs], timeout_seconds: float
) -> tuple[Reference, set[Tensor]]:
    for reference in wheel_references(model, graph, subject.inner, timeout_seconds):
        try:
            return reference, _compared(graph, subject, reference, runs)
        except RunError as error:
            why_not = f"{WHEEL} cannot run the model: {error}"
    raise NoReferenceError(why_not)


def _require_numbers(graph: Graph, compared: set[Tensor]) -> None:
    """Any code at all can give NaN, so agreeing on it shows nothing."""
    for tensor in graph.outputs:
        if tensor.count and tensor not in compared:
            raise InputError(
                f"the check compared nothing in {tensor}: on each input it is all NaN, or follows floats that "
                "rounded to another step; give other inputs with --check-input"
            )
    if not compared:
        raise InputError("the check compared nothing, since the model's outputs are empty")


def _compared(graph: Graph, subject: Subject, reference: Reference, runs: Sequence[Inputs]) -> set[Tensor]:
    """Gives the tensors in which some number was compared. A RunError is the reference's."""
    compared: set[Tensor] = set()
    diverged: set[Tensor] = set()
    has_state = any(tensor.is_variable for each in graph.walk() for tensor in each.tensors)
    tolerance = Tolerance(graph, has_state)
    with ExitStack() as children:
        theirs, *ours = (children.enter_context(closing(runner(runs))) for runner in (reference.run, *subject.runners))
        for number, inputs in enumerate(runs, start=1):
            failed = f"the check failed on input {number} of {len(runs)}"
            results = [_result(each, failed) for each in ours]
            expected = _valid(next(theirs))
            if any(result.status != expected.status for result in results):
                raise VerificationError(f"{failed}: only one of the plan and {reference.name} waits for more input")
            seen = [pair for result in results if not result.status for pair in _pairs(graph, result, expected)]
            pairs = list(as_written(graph, seen))
            given = {port: values.tobytes() for port, values in zip(graph.inputs, inputs, strict=True)}
            float_errors = tolerance.allowed(given | {tensor: wanted for tensor, _, wanted in pairs})
            for tensor, got, wanted in pairs:
                if tensor.index in reference.unknown or tensor in diverged:
                    continue
                is_rounded = _is_rounded_from_floats(graph, tensor)
                allowed_steps = int(is_rounded or tensor.index in reference.estimates)
                shown, wanted = _pruned(tensor, wanted, subject.kept_channels.get(tensor.index))
                allowed = float_errors[tensor] if is_float(tensor) else allowed_steps
                if difference := _difference(shown, got, wanted, allowed):
                    made = f", from {node}" if (node := graph.producer(tensor)) else ""
                    raise VerificationError(
                        f"{failed}: the first to differ from {reference.name} is {tensor}{made}: {difference}"
                    )
                if is_rounded and got != wanted:
                    diverged |= computed_from(graph, tensor)
                if not np.isnan(np.frombuffer(wanted, tensor.dtype.numpy)).all():
                    compared.add(tensor)
            if not has_state:
                diverged.clear()
    return compared


def _is_rounded_from_floats(graph: Graph, tensor: Tensor) -> bool:
    """A float that was computed may differ in its last bits, and so round to the next step."""
    node = graph.producer(tensor)
    if node is None or node.op != "QUANTIZE" or node.input(0).dtype is not DType.FLOAT32:
        return False
    source = graph.producer(node.input(0))
    return source is not None and source.op != "DEQUANTIZE"


def _result(results: Iterator[Result], failed: str) -> Result:
    try:
        return _valid(next(results))
    except RunError as error:
        raise VerificationError(f"{failed}: {error}") from None


def _valid(result: Result) -> Result:
    if result.status in (0, constants()["AP_NOT_READY"]):
        return result
    faults = {"AP_DIVISION_BY_ZERO": "divide by zero", "AP_BAD_INDEX": "index outside a tensor"}
    for name, fault in faults.items():
        if result.status == constants()[name]:
            raise InputError(f"the check's inputs make the model {fault}; give valid ones with --check-input")
    raise RunError(f"the inference returned {result.status}")


def _pairs(graph: Graph, ours: Result, theirs: Result) -> Iterator[tuple[Tensor, bytes, bytes]]:
    """In the model's order, so that the first to differ has equal inputs."""
    for tensor in (tensor for node in graph.nodes for tensor in node.outputs):
        if tensor.index is not None and tensor.index in ours.inner and tensor.index in theirs.inner:
            yield tensor, ours.inner[tensor.index], theirs.inner[tensor.index]
    yield from zip(graph.outputs, ours.outputs, theirs.outputs[: len(graph.outputs)], strict=True)


def _pruned(tensor: Tensor, values: bytes, kept: tuple[int, ...] | None) -> tuple[Tensor, bytes]:
    """The channels that the plan computes."""
    if kept is None:
        return tensor, values
    whole = np.frombuffer(values, tensor.dtype.numpy).reshape(-1, tensor.shape[-1])
    return tensor.channels(np.array(kept)), whole[:, kept].tobytes()


def _difference(tensor: Tensor, got: bytes, wanted: bytes, allowed: float) -> str:
    if len(got) != len(wanted):
        return f"it has {len(got):,} bytes, not {len(wanted):,}"
    ours, theirs = (np.frombuffer(data, tensor.dtype.numpy) for data in (got, wanted))
    wrong = ~np.isclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True) if allowed else ours != theirs
    if not wrong.any():
        return ""
    first = int(wrong.argmax())
    place = [int(index) for index in np.unravel_index(first, tensor.shape)]
    return f"{wrong.sum():,} of {wrong.size:,} values differ, and {place} is {ours[first]}, not {theirs[first]}"
