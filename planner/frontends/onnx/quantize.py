"""Quantises a float model to int8 with onnxruntime's own quantiser, and measures what that does to its outputs.

Activations get one scale each from the range of the samples, and weights a symmetric scale for each channel.
"""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnx.version_converter

from planner.frontends.onnx.file import File, parse
from planner.frontends.onnx.pieces import is_quantized, with_inputs
from planner.frontends.onnx.precision import float_nodes, has_finite_scales, round_input
from planner.frontends.onnx.sessions import session
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, Tensor

Runs = Sequence[Sequence[Array]]
"""For each sample, a value for each input."""
Feeds = Sequence[dict[str, Array]]
"""The same, by the inputs' names."""

HELD_OUT_EVERY = 5
_PER_CHANNEL_OPSET = 13


def quantized(file: File, inputs: Sequence[Tensor], runs: Runs) -> File:
    """Calibrated on all of those runs."""
    if is_quantized(file):
        raise InputError("--quantize takes a float model, and this one is quantised already; leave the option out")
    if not find_spec("onnxruntime"):
        raise UnsupportedError("--quantize needs onnxruntime; install 'arenaplan[onnxruntime]'")
    feeds = _feeds(inputs, runs)
    with tempfile.TemporaryDirectory() as folder, _in_onnxruntime():
        model = _through_onnxruntime(with_inputs(file, inputs), file.opset, feeds, Path(folder))
    for port, samples in zip(inputs, zip(*runs, strict=True), strict=True):
        round_input(model.graph, port.name, np.stack(samples))
    return parse(model.SerializeToString(), None)


def _feeds(inputs: Sequence[Tensor], runs: Runs) -> Feeds:
    return [{port.name: values for port, values in zip(inputs, run, strict=True)} for run in runs]


@contextlib.contextmanager
def _in_onnxruntime() -> Iterator[None]:
    """The quantiser prints, warns, and logs advice on its own use to the root logger."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # it has no common base class for what it raises
        raise UnsupportedError(f"onnxruntime cannot quantise this model: {str(error).strip()}") from error
    finally:
        logging.disable(level)


def _through_onnxruntime(model: onnx.ModelProto, opset: int, feeds: Feeds, folder: Path) -> onnx.ModelProto:
    """Its preparation folds BatchNormalization into the weights before they are rounded."""
    from onnxruntime import quantization

    if opset < _PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, _PER_CHANNEL_OPSET)
    source, prepared, result = (folder / f"{stage}.onnx" for stage in ("source", "prepared", "result"))
    source.write_bytes(model.SerializeToString())
    quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
    model = onnx.load(prepared)
    in_float = float_nodes(model.graph)
    for node in in_float:
        node.name = node.name or node.output[0]
    onnx.save(model, prepared)
    remaining = iter(feeds)
    try:
        quantization.quantize_static(
            prepared,
            result,
            SimpleNamespace(get_next=lambda: next(remaining, None)),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            nodes_to_exclude=[node.name for node in in_float],
            activation_type=quantization.QuantType.QInt8,
            weight_type=quantization.QuantType.QInt8,
        )
    except AssertionError:  # for some infinite ranges; for the others it writes an infinite scale
        _require_finite(model, in_float, feeds)
        raise
    rounded = onnx.load(result)
    if not has_finite_scales(rounded.graph):
        _require_finite(model, in_float, feeds)
    return rounded


def _require_finite(model: onnx.ModelProto, in_float: Sequence[onnx.NodeProto], feeds: Feeds) -> None:
    """Names the first activation that has no range."""
    names = [name for node in model.graph.node if node not in in_float for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    runner = session(model.SerializeToString())
    for feed in feeds:
        for name, values in zip(names, runner.run(None, feed), strict=True):
            if not np.isfinite(values).all():
                raise ValueError(f"{name!r} is infinite or NaN on these samples; clamp it in the model")


def quantized_and_tried(file: File, inputs: Sequence[Tensor], runs: Runs) -> tuple[File, list[str]]:
    """Every fifth sample is held out of the calibration. The notes say how far the outputs moved on those."""
    if len(runs) < 2:
        raise InputError("--quantize needs at least 2 samples, one to calibrate on and one to try; a few hundred suit")
    if not all(np.isfinite(values).all() for run in runs for values in run):
        raise InputError("the samples for --quantize hold NaN or infinity; leave those samples out")
    held = range(min(HELD_OUT_EVERY, len(runs)) - 1, len(runs), HELD_OUT_EVERY)
    result = quantized(file, inputs, [run for number, run in enumerate(runs) if number not in held])
    before, after = (_outputs(each, inputs, [runs[number] for number in held]) for each in (file, result))
    notes = [f"Quantised to int8 on {len(runs) - len(held):,} samples, and tried on the other {len(held):,}."]
    for port, old, new in zip(file.body.outputs, before, after, strict=True):
        notes += [f"Output {port.name!r} {_movement(old, new)}."] if old.size else []
    return result, notes


def _outputs(file: File, inputs: Sequence[Tensor], runs: Runs) -> list[Array]:
    with _in_onnxruntime():
        runner = session(with_inputs(file, inputs).SerializeToString())
        results = [runner.run(None, feed) for feed in _feeds(inputs, runs)]
    return [np.stack(column) for column in zip(*results, strict=True)]


def _movement(old: Array, new: Array) -> str:
    """Both have the samples first."""
    if old.dtype.kind != "f":
        return f"changed in {(old != new).sum():,} of {old.size:,} values"
    moved, span = np.abs(new - old).astype(float), float(np.ptp(old))
    text = f"moved by {np.sqrt(np.mean(moved**2)):.2g} (RMS) and at most {moved.max():.2g}, in a range of {span:.3g}"
    scores = old.reshape(len(old), -1)
    if scores.shape[1] > 1 and scores.shape[1] in old.shape[1:]:
        kept = (scores.argmax(axis=1) == new.reshape(scores.shape).argmax(axis=1)).sum()
        text += f"; its largest entry stayed the largest in {kept:,} of {len(old):,}"
    return text
