"""The Signal operators that gather a spectrum into channels, and then treat each channel on its own."""

from planner.ir.graph import DType, Node, Shape, Tensor
from planner.ops.arguments import ranked
from planner.ops.shipped import AMOUNT, COUNT, FLAG, SHIFT, Setting, new_state, require, shipped

GAIN_ENTRIES = 125
"""The table of SignalPCAN: three small estimates, then four entries for each longer one, less one at the end."""
_INT16, _UINT32, _UINT64 = (DType.INT16,), (DType.UINT32,), (DType.UINT64,)
_WIDE_SHIFT = Setting(0, 63)


def _filter_bank(node: Node) -> list[Shape]:
    channels = node.options["num_channels"]
    bins, weights, widths = (node.constant(slot).ravel()[: channels + 1].astype(int) for slot in (3, 4, 5))
    require(node, len(bins) == len(weights) == len(widths) == channels + 1, f"{channels + 1} entries in each table")
    for starts, tensor in ((bins, ranked(node, 1)), (weights, node.input(1)), (weights, node.input(2))):
        is_inside = (widths <= 0) | (starts >= 0) & (starts + widths <= tensor.count)
        require(node, is_inside.all(), f"each channel to lie within {tensor}")
    return [(channels,)]


def _square_root(node: Node) -> list[Shape]:
    require(node, node.input(1).count == 1, f"one shift, not {node.input(1)}")
    return [ranked(node, 1).shape]


def _subtraction(node: Node) -> list[Shape]:
    source = ranked(node, 1)
    require(node, source.count == node.options["num_channels"], f"{source} to hold num_channels values")
    return [source.shape] * 2


def _noise(node: Node) -> list[Tensor]:
    return [new_state(node, "noise", DType.UINT32, node.output.count)]


def _pcan(node: Node) -> list[Shape]:
    source = ranked(node, 1)
    require(node, node.input(1).count >= source.count, f"a noise estimate for each value of {source}")
    require(node, node.input(2).count >= GAIN_ENTRIES, f"{GAIN_ENTRIES} gains, not {node.input(2)}")
    return [source.shape]


_SMOOTHING = ("smoothing", "one_minus_smoothing", "alternate_smoothing", "alternate_one_minus_smoothing")

OPS = (
    shipped("SignalFilterBank", _filter_bank, (_UINT32 + _INT16 * 5, _UINT64), settings={"num_channels": COUNT}),
    shipped("SignalFilterBankSquareRoot", _square_root, ((DType.UINT64, DType.INT32), _UINT32)),
    shipped(
        "SignalFilterBankSpectralSubtraction",
        _subtraction,
        (_UINT32, _UINT32 * 2),
        settings=dict.fromkeys((*_SMOOTHING, "min_signal_remaining"), AMOUNT)
        | {"num_channels": COUNT, "clamping": FLAG, "smoothing_bits": SHIFT, "spectral_subtraction_bits": _WIDE_SHIFT},
        state=_noise,
    ),
    shipped("SignalPCAN", _pcan, (_UINT32 * 2 + _INT16, _UINT32), settings={"snr_shift": _WIDE_SHIFT}),
    shipped(
        "SignalFilterBankLog",
        lambda node: [ranked(node, 1).shape],
        (_UINT32, _INT16),
        settings={"input_correction_bits": SHIFT, "output_scale": AMOUNT},
    ),
)
