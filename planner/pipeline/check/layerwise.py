"""Holds an ONNX model against onnxruntime, a layer at a time.

Two correct integer runtimes drift apart by many steps over a deep model. So the model is cut between its layers, and
onnxruntime computes each piece from *our* values of the pieces before it. One piece may differ by one rounding.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from planner.frontends.onnx import OnnxSource
from planner.frontends.onnx.pieces import Cut, cut_model, cuts_of, is_dynamic, with_outputs
from planner.frontends.onnx.sessions import session
from planner.frontends.open_model import OpenModel
from planner.ir.errors import VerificationError
from planner.ir.graph import Array, DType, Model, Tensor
from planner.pipeline.check.references import NoReferenceError, in_model_order
from planner.pipeline.check.runners import Inputs, Result, RunError, Runner, in_child
from planner.pipeline.check.tolerance import FLOAT_SHARE

ONNXRUNTIME = "onnxruntime"
DYNAMIC_SHARE = 0.05
"""Inside a dynamically quantised layer, a value that is near a tie may round either way."""
DIFFERING_SHARE = 0.05
"""Of the values of a convolution or matrix product, whose exact sums leave only near ties to differ."""
_FEW_VALUES = 2
_LEAST_MAGNITUDE = 1e-2
"""onnxruntime's Sigmoid is only good to about 1e-7, however small its result."""
_JITTER = 2.0**-22
_JITTER_FACTOR = 8
"""A piece may also differ by this many times what a change in its inputs' last bits does to onnxruntime's result."""


def against_onnxruntime(
    model: OpenModel, subject: Runner, runs: Sequence[Inputs], built: Callable[[Model], Runner], timeout_seconds: float
) -> int:
    """Gives the number of tensors compared. The outputs are the subject's; `built` runs a plan that shows the rest."""
    if not find_spec("onnxruntime"):
        raise NoReferenceError("onnxruntime is not installed; install 'arenaplan[onnxruntime]'")
    assert isinstance(model.source, OnnxSource)
    file, cuts = model.source.file, cuts_of(model.source.file)
    shapes = [in_model_order(port, np.empty(port.shape)).shape for port in model.graph.inputs]
    shown = OnnxSource(with_outputs(file, cuts)).graph(shapes, builtins_only=model.flatbuffer is not None)
    inputs = [_as_stated(values, model.graph.inputs, shown.inputs) for values in runs]
    ours = _values(built(Model(model.name, shown)), inputs, shown.outputs)
    for values, outputs in zip(ours, _values(subject, runs, model.graph.outputs), strict=True):
        values[: len(outputs)] = _as_stated(outputs, model.graph.outputs, shown.outputs)
    slots = {tensor.name: slot for slot, tensor in enumerate(shown.outputs)}
    seen = [shown.outputs[slots[cut.name]] for cut in cuts]
    fed = [[*given, *(values[slots[cut.name]] for cut in cuts)] for given, values in zip(inputs, ours, strict=True)]
    reference = partial(_onnxruntime, model=cut_model(file, replace(shown, nodes=(), outputs=tuple(seen))))
    try:
        theirs = _values(in_child(reference, timeout_seconds), [*fed, *map(_jittered, fed)], seen)
    except RunError as error:
        raise NoReferenceError(f"{ONNXRUNTIME} cannot run the model: {error}") from None
    share = DYNAMIC_SHARE if is_dynamic(file) else FLOAT_SHARE
    for number, (cut, tensor) in enumerate(zip(cuts, seen, strict=True)):
        got = np.stack([each[slots[cut.name]] for each in ours])
        wanted, nearby = np.split(np.stack([each[number] for each in theirs]), 2)
        if difference := _difference(cut, tensor, got, wanted, _allowed(tensor, wanted, nearby, share)):
            raise VerificationError(
                f"the check failed: the first to differ from {ONNXRUNTIME} is {cut.name!r}, from {cut.maker}: "
                f"{difference}"
            )
    return len(cuts)


def _onnxruntime(runs: Sequence[Inputs], model: bytes) -> Iterator[Result]:
    runner = session(model)
    names = [port.name for port in runner.get_inputs()]
    for inputs in runs:
        yield Result([values.tobytes() for values in runner.run(None, dict(zip(names, inputs, strict=True)))], {})


def _values(runner: Runner, runs: Sequence[Inputs], tensors: Sequence[Tensor]) -> list[list[Array]]:
    """By run and by output."""
    with closing(runner(runs)) as results:
        outputs = [next(results).outputs for _ in runs]
    return [[_array(*pair) for pair in zip(each, tensors, strict=True)] for each in outputs]


def _array(data: bytes, tensor: Tensor) -> Array:
    if len(data) != tensor.size_bytes:
        raise VerificationError(f"the check failed: {tensor} has {len(data):,} bytes in {ONNXRUNTIME}")
    return np.frombuffer(data, tensor.dtype.numpy).reshape(tensor.shape)


def _as_stated(values: Inputs, planned: Sequence[Tensor], stated: Sequence[Tensor]) -> list[Array]:
    """Undoes --int8-io and --channels-last."""
    results = []
    for value, port, original in zip(values, planned, stated, strict=False):
        if original.dtype is DType.FLOAT32 and port.dtype is not DType.FLOAT32:
            value = (value.astype(np.float32) - port.zero_point) * np.float32(port.scale)
        results.append(in_model_order(port, value))
    return results


def _jittered(inputs: Inputs) -> list[Array]:
    generator = np.random.default_rng(0)
    return [
        np.asarray(x * generator.uniform(1 - _JITTER, 1 + _JITTER, x.shape), x.dtype) if x.dtype.kind == "f" else x
        for x in inputs
    ]


def _allowed(tensor: Tensor, wanted: Array, nearby: Array, share: float) -> float:
    """How far a value may be off. The logarithm of a spectrum's near zeros, for one, magnifies any rounding."""
    if tensor.dtype is not DType.FLOAT32:
        return float(max(FLOAT_SHARE * 256**tensor.dtype.item_bytes, 1)) if tensor.quantization else 0
    finite = np.isfinite(wanted) & np.isfinite(nearby)
    sensitivity = np.abs(wanted[finite] - nearby[finite]).max(initial=0)
    return float(share * np.abs(wanted[finite]).max(initial=_LEAST_MAGNITUDE) + _JITTER_FACTOR * sensitivity)


def _difference(cut: Cut, tensor: Tensor, got: Array, wanted: Array, allowed: float) -> str:
    """Both have the runs first."""
    wrong = ~np.isclose(got.astype(float), wanted.astype(float), rtol=0, atol=allowed, equal_nan=True)
    if wrong.any():
        run, *place = (int(index) for index in np.unravel_index(int(wrong.argmax()), wrong.shape))
        first = f"on input {run + 1}, {place} is {got[run, *place]}, not {wanted[run, *place]}"
        return f"{wrong.sum():,} of {wrong.size:,} values differ by more than {allowed:.3g}, and {first}"
    differing = int((got != wanted).sum())
    if cut.is_weighted and tensor.dtype.item_bytes == 1 and differing > DIFFERING_SHARE * got.size + _FEW_VALUES:
        return f"{differing:,} of {got.size:,} values are a step off, and rounding explains {DIFFERING_SHARE:.0%}"
    return ""
