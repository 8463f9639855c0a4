"""Where TFLite Micro's CMSIS-NN kernels take other buffers than its reference kernels.

It holds for the default build: GCC, with the kernels optimised for speed.
"""

import math

from planner.ir.graph import DType, Node
from planner.machine.processor import Feature, Processor
from planner.ops.families import CONVOLUTIONS
from planner.ops.window import Window, strides, window_of

VERSION = "4ab83cc"

Sizes = tuple[int, ...]

_HELIUM_CHANNEL_BLOCK = 124
_REVERSES_ABOVE_CHANNELS = 16


def buffers(node: Node, cpu: Processor, prepared: Sizes, scratch: Sizes) -> tuple[Sizes, Sizes]:
    """The lasting buffers and the scratch, given those of the reference kernel."""
    dtype, helium = node.output.dtype, cpu.has(Feature.HELIUM)
    if dtype is DType.FLOAT32:
        return () if node.op in CONVOLUTIONS else prepared, scratch
    match node.op:
        case "CONV_2D":
            return prepared, _if_any(_conv(node, helium))
        case "DEPTHWISE_CONV_2D":
            return prepared, _if_any(_depthwise(node, cpu) if dtype is DType.INT8 else 0)
        case "FULLY_CONNECTED":
            return _dense(node, helium, prepared)
        case "AVERAGE_POOL_2D" if cpu.has(Feature.DSP) and not helium:
            return (), (4 * node.output.shape[3],)
        case "BATCH_MATMUL" if helium and dtype is DType.INT8:
            return prepared, (4 * node.output.shape[-1],)
        case "SVDF" if helium:
            return (4 * node.input(1).shape[0],), scratch
        case "TRANSPOSE_CONV" if dtype is DType.INT8:
            return prepared, _transposed(node, helium)
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return (4 * dtype.item_bytes * node.output.shape[-1],) * 8, scratch[:3]
    return prepared, scratch


def _if_any(size_bytes: int) -> Sizes:
    return (size_bytes,) if size_bytes else ()


def _windows(node: Node) -> tuple[Window, Window]:
    return window_of(node, 1, node.input(1).shape[1]), window_of(node, 2, node.input(1).shape[2])


def _columns(taps: int, helium: bool) -> int:
    """Windows laid out as columns: four of bytes with Helium, else two of 16-bit values."""
    return 64 * math.ceil(taps / 16) if helium else 16 * math.ceil(taps / 4)


def _conv(node: Node, helium: bool) -> int:
    source, bias, (y, x) = node.input(0), node.optional(2), _windows(node)
    _, height, width, channels = source.shape
    taps = y.size * x.size * channels
    if source.dtype is DType.INT16:
        if bias and bias.dtype is not DType.INT64:
            return 0
        return 64 * math.ceil(taps / 8) if helium else 4 * taps
    is_grouped = node.op == "CONV_2D" and node.input(1).shape[3] != channels
    if not is_grouped and y.size == x.size == y.dilation == x.dilation == 1:
        return 0
    is_one_row = height == y.size == x.dilation == 1 and x.stride * channels % 4 == 0 and not is_grouped
    if helium and is_one_row:
        outputs = node.output.shape[2]
        odd = int(math.fmod((outputs - 1) * x.stride + x.size - width, 2))
        left, right = (max(1, math.ceil(pad / x.stride)) if pad else 0 for pad in (x.before, x.before + odd))
        if left + right <= outputs:
            return channels * max(x.size + x.before, x.size - 1 + (right if odd else x.before))
    return _columns(taps, helium)


def _depthwise(node: Node, cpu: Processor) -> int:
    weights, (y, x) = node.input(1), _windows(node)
    batches, _, _, channels = node.input(0).shape
    helium, packed = cpu.has(Feature.HELIUM), weights.dtype is DType.INT4
    if helium and not packed and channels == 1 < weights.shape[3]:
        return _conv(node, helium) + weights.count
    if channels != weights.shape[3] or not batches == y.dilation == x.dilation == 1:
        return 0
    if helium:
        return 4 * _HELIUM_CHANNEL_BLOCK * y.size * x.size
    needs_none = not cpu.has(Feature.DSP) or (y.size == x.size == 3 and max(y.before, x.before) <= 1)
    return 0 if needs_none and not packed else 2 * weights.count


def _dense(node: Node, helium: bool, per_channel: Sizes) -> tuple[Sizes, Sizes]:
    weights, bias = node.input(1), node.optional(2)
    units, depth = weights.shape
    if node.input(0).dtype is not DType.INT8 or weights.dtype is DType.INT4:
        return per_channel, ()
    if len(node.output.shape) > 2 and depth % 4 == 0:
        return per_channel, () if per_channel else (8 * units,)
    sums = _if_any(4 * units * helium)
    return (per_channel + sums, ()) if weights.is_constant and (not bias or bias.is_constant) else (per_channel, sums)


def _transposed(node: Node, helium: bool) -> Sizes:
    weights, (stride_y, stride_x) = node.input(1), strides(node)
    out_channels, height, width, channels = weights.shape
    if max(stride_y, stride_x) <= 2 and channels > _REVERSES_ABOVE_CHANNELS:
        return _columns(height * width * channels, helium), weights.count
    row = (node.input(2).shape[2] - 1) * stride_x + max(width, stride_y)
    return 4 * row * out_channels * max(height, stride_y), 0
