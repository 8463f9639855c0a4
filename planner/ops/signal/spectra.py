"""The Signal operators that take a frame of samples to its spectrum, and back."""

import numpy as np

from planner.ir.graph import Array, DType, Node, Shape
from planner.ops.arguments import ranked
from planner.ops.shipped import AMOUNT, SHIFT, Setting, require, shipped

RADICES = (4, 2, 3, 5)
"""In the order in which a length is divided by them, which decides the rounding."""
_FFT = {"fft_length": Setting(4, 1 << 17)}
_INT16 = (DType.INT16,)
_FFT_FORMS = [((dtype,), (dtype,)) for dtype in (DType.INT16, DType.INT32, DType.FLOAT32)]


def radices(node: Node) -> list[int]:
    """Of the complex transform, which has half the length. The first is that of its last stage."""
    length = node.options["fft_length"]
    rest, found = length // 2, []
    for radix in RADICES:
        while not rest % radix:
            found.append(radix)
            rest //= radix
    require(node, rest == 1 and not length % 2, f"an even fft_length with no prime factor above 5, not {length}")
    return found


def last_size(node: Node) -> int:
    require(node, node.input(0).shape, "an input that is no scalar")
    return node.input(0).shape[-1]


def _window(node: Node) -> list[Shape]:
    source, weights = node.input(0), node.input(1)
    require(node, not source.count % weights.count, f"{source} to be whole windows of {weights}")
    return [source.shape]


def _rfft(node: Node) -> list[Shape]:
    length = node.options["fft_length"]
    radices(node)
    require(node, last_size(node) <= length, f"frames of at most {length} samples, not {node.input(0)}")
    return [(*node.input(0).shape[:-1], length + 2)]


def _irfft(node: Node) -> list[Shape]:
    length = node.options["fft_length"]
    radices(node)
    require(node, last_size(node) == length + 2, f"spectra of {length + 2} values, not {node.input(0)}")
    return [(*node.input(0).shape[:-1], length)]


def _energy(node: Node) -> list[Shape]:
    bins = min(ranked(node, 1).count // 2, node.output.count)
    require(node, node.options["start_index"] <= node.options["end_index"] <= bins, f"a range within {bins} bins")
    return [(node.output.count,)]


def _outside_range(node: Node, energies: Array) -> list[Array]:
    bins = np.arange(node.output.count)
    return [(bins < node.options["start_index"]) | (bins >= node.options["end_index"])]


OPS = (
    shipped("SignalWindow", _window, (_INT16 * 2, _INT16), settings={"shift": SHIFT}),
    shipped("SignalFftAutoScale", lambda node: [ranked(node, 1).shape, ()], (_INT16, (DType.INT16, DType.INT32))),
    shipped("SignalRfft", _rfft, *_FFT_FORMS, settings=_FFT),
    shipped("SignalIrfft", _irfft, *_FFT_FORMS, settings=_FFT),
    shipped(
        "SignalEnergy",
        _energy,
        (_INT16, (DType.UINT32,)),
        settings={"start_index": AMOUNT, "end_index": AMOUNT},
        unwritten=_outside_range,
    ),
)
