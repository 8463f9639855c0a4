"""The general weighted layer (`ap_layer.h`): one kernel to a type, for every form of convolution and matrix product.

Weights and bias are operands in the model's own layout, so they need not be constants.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Quantization, Tensor
from planner.ir.task import Access, Param, Task
from planner.kernels.params import POINTER_BYTES, float_limits
from planner.kernels.weighted import packed_int16
from planner.kernels.weighted.dots import WIDE_KINDS, cut_multiplier, scale_pairs
from planner.kernels.weighted.general_walk import Form, Walk, is_vectorised
from planner.machine.processor import Feature, Processor
from planner.ops.numeric.clamping import activation_range
from planner.ops.numeric.stored import require_one_scale, require_symmetric_int16

_KINDS = {
    (DType.FLOAT32, DType.FLOAT32): "f32",
    (DType.INT8, DType.INT8): "s8",
    (DType.INT8, DType.INT4): "s8",
    (DType.UINT8, DType.UINT8): "u8",
    (DType.INT16, DType.INT8): "s16",
    (DType.INT16, DType.INT4): "s16",
    (DType.INT16, DType.INT16): "s16x16",
}


class _Rounding(IntEnum):
    """As in `ap_layer.h`."""

    TWICE = 0
    WIDE = 1
    SHRINK_TWICE = 2
    SHRINK_ONCE = 3


@dataclass(frozen=True)
class GeneralLayer:
    """The arithmetic of a layer, apart from its geometry."""

    node: Node
    source: Tensor
    weights: Tensor
    bias: Tensor | None
    channels: int
    """Of the output."""
    is_product: bool = False
    """A dense layer or matrix product. Only those, and layers on uint8, heed the zero point of their weights."""
    may_be_narrow: bool = False
    """On int16, an int32 bias asks for 32-bit rescaling."""
    may_be_packed: bool = False
    """Its constants may be rearranged for a quicker kernel."""

    @property
    def kind(self) -> str:
        output = self.node.output
        kind = _KINDS.get((self.source.dtype, self.weights.dtype))
        if kind is None and self.source.dtype == DType.FLOAT32 and self.weights.quantization:
            raise UnsupportedError(f"{self.node} with dynamic-range quantisation (quantise the activations too)")
        if kind is None or output.dtype != self.source.dtype:
            raise UnsupportedError(
                f"{self.node} from {self.source.dtype} to {output.dtype} with {self.weights.dtype} weights"
            )
        return kind

    @property
    def is_wide(self) -> bool:
        stated = self.bias.dtype if self.bias else self.node.options.get("quantized_bias_type", "").lower()
        return self.source.dtype == DType.INT16 and not (self.may_be_narrow and stated == DType.INT32)

    @cached_property
    def kernel(self) -> str:
        """The kind, unless int16 sums need 64 bits, or a rescaling that 32 do not allow."""
        if self.kind != "s16" or not self.is_wide:
            return self.kind
        if self.bias and not self.bias.is_constant:
            return "s16_wide"
        largest_bias = np.abs(np.asarray(self.bias.data, float)).max(initial=0) if self.bias else 0
        fits = 32768 * _largest_weight_sum(self) + largest_bias < 2**31
        return "s16" if fits and np.abs(_multipliers(self)).max() < 0.249 else "s16_wide"

    def packs(self, walk: Walk, cpu: Processor) -> bool:
        """Whether `ap_layer_s16_dsp` can take that walk."""
        is_scalar_dsp = cpu.has(Feature.DSP) and not cpu.has(Feature.HELIUM)
        is_candidate = self.may_be_packed and is_scalar_dsp and self.kernel == "s16" and self.is_wide
        return is_candidate and self.weights.is_constant and packed_int16.suits(walk)

    @property
    def sum_bytes(self) -> int:
        return 8 if self.kernel in WIDE_KINDS else 4

    @property
    def has_long_sums(self) -> bool:
        """They are rescaled from 64 bits, with a bias of as many."""
        return self.is_wide and self.sum_bytes == 8


def _largest_weight_sum(layer: GeneralLayer) -> float:
    """A bound on the magnitudes of an output channel's weights, added up."""
    weights = layer.weights
    if weights.data is None or not weights.is_constant:
        return 128 * (weights.shape[-1] if layer.is_product else weights.count // layer.channels)
    magnitudes = np.abs(weights.data.astype(np.int16))
    if layer.is_product:
        return float(magnitudes.sum(-1, np.int64).max())
    is_depthwise = layer.node.op == "DEPTHWISE_CONV_2D" and len(magnitudes) != layer.channels
    by_channel = magnitudes.reshape(-1, layer.channels).T if is_depthwise else magnitudes.reshape(layer.channels, -1)
    return float(by_channel.sum(1, np.int64).max())


def layer_task(
    layer: GeneralLayer,
    form: Form,
    window: dict[str, int],
    read: Access,
    cpu: Processor,
    groups: int = 1,
    batched: bool = False,
    tile: int = 1,
) -> Task:
    """`window` is an `ap_window`. With `batched`, each batch entry has weights of its own."""
    kind, units = layer.kernel, len(read.first)
    _check_reach(layer.node, window)
    weights = _signed(layer)
    blocked = _block_channels(layer, window, cpu) if form == Form.DEPTHWISE else 0
    walk = Walk(form, window, layer.channels, groups, blocked, tile)
    quantization = _quantization(layer, weights, cpu)
    bias, kernel = _bias(layer), f"layer_{kind}"
    if layer.packs(walk, cpu):
        weights = _packed(layer, walk, bias, cpu)
        bias, quantization["scales"] = weights, 0  # both are in the stream
        kernel, cost = f"layer_{packed_int16.KIND}", packed_int16.cost(walk)
    else:
        cost = walk.cost(kind, cpu, has_weight_zero=bool(quantization["weight_zero"]))
    params = {
        **walk.params(),
        "batched_weights": int(batched),
        "quantization": quantization,
        **float_limits(layer.node),
    }
    weight_read = Access.whole(weights, units)
    if batched:
        batch = np.arange(units) // window["out_height"]
        weight_read = Access(weights, weights.size_bytes * window["out_height"] // units, batch, batch + 1)
    accumulates = form == Form.ACCUMULATING
    return Task(
        layer.node,
        kernel,
        params,
        (read, weight_read, Access.whole(bias, units)),
        ((Access.at_end if accumulates else Access.by_rows)(layer.node.output, units),),
        cost,
        layer.channels * layer.sum_bytes if accumulates else walk.scratch_bytes(kind),
        scratch_alignment=layer.sum_bytes if accumulates else POINTER_BYTES,
        keeps_scratch=accumulates,
    )


def _packed(layer: GeneralLayer, walk: Walk, bias: Tensor, cpu: Processor) -> Tensor:
    weights = layer.weights
    assert weights.data is not None and bias.data is not None
    values = packed_int16.constants(walk, weights.data, bias.data, np.array(_scales(layer, cpu)[1]))
    return Tensor(f"{weights.name} (packed)", DType.INT32, (values.size // 4,), data=values.view("<i4"))


def _check_reach(node: Node, window: dict[str, int]) -> None:
    """The kernel counts values in 32 bits, those in the padding too."""
    for axis, across in (("y", window["size_x"]), ("x", window["channels"])):
        step = max(window[f"stride_{axis}"], window[f"dilation_{axis}"])
        if step * window[f"size_{axis}"] * across >= 1 << 30:
            raise UnsupportedError(f"{node} with a stride or dilation of {step}")


def _signed(layer: GeneralLayer) -> Tensor:
    """uint8 weights, moved down by 128 together with their zero point."""
    weights = layer.weights
    if weights.dtype != DType.UINT8:
        return weights
    if weights.data is None or weights.is_variable:
        raise UnsupportedError(f"{layer.node} with uint8 weights that are not constant")
    quantization = Quantization((weights.scale,), (weights.zero_point - 128,))
    return replace(weights, dtype=DType.INT8, data=(weights.data ^ 0x80).view(np.int8), quantization=quantization)


def _bias(layer: GeneralLayer) -> Tensor:
    """The bias in the type of the kernel's sums."""
    bias = layer.bias
    dtype = DType.FLOAT32 if layer.kind == "f32" else DType.INT64 if layer.has_long_sums else DType.INT32
    if bias is None:
        return Tensor("no bias", dtype, (layer.channels,), data=np.zeros(layer.channels, dtype.numpy))
    if bias.count != layer.channels:
        raise InputError(f"{layer.node} has {layer.channels} output channels, but its bias is {bias}")
    if bias.dtype == dtype:
        return bias
    is_integer = bias.dtype in (DType.INT16, DType.INT32, DType.INT64)
    if bias.data is None or bias.is_variable or not layer.is_wide or not is_integer:
        raise UnsupportedError(f"{layer.node} on {layer.source.dtype} with a bias of {bias.dtype}")
    return replace(bias, dtype=dtype, data=bias.data.astype(dtype.numpy))


def _quantization(layer: GeneralLayer, weights: Tensor, cpu: Processor) -> dict[str, Param]:
    if layer.kind == "f32":
        return dict.fromkeys(("input_zero", "weight_zero", "output_zero", "low", "high", "rounding", "scales"), 0)
    node, source, output = layer.node, layer.source, layer.node.output
    rounding, scales = _scales(layer, cpu)
    heeds_weight_zero = _heeds_weight_zero(layer)
    require_symmetric_int16(node, source, output, *[weights] * heeds_weight_zero)
    low, high = activation_range(node)
    return {
        "input_zero": source.zero_point,
        "weight_zero": weights.zero_point if heeds_weight_zero else 0,
        "output_zero": output.zero_point,
        "low": low - output.zero_point,
        "high": high - output.zero_point,
        "rounding": int(rounding),
        "scales": np.array(scales).astype(np.int32),
    }


def _scales(layer: GeneralLayer, cpu: Processor) -> tuple[_Rounding, tuple[Array, Array]]:
    """The quickest way to rescale the sums, with its multipliers and shifts."""
    multipliers, shifts = scale_pairs(layer.node, _multipliers(layer).tolist(), layer.has_long_sums).astype(np.int64).T
    if layer.has_long_sums:
        return _Rounding.WIDE, (multipliers, shifts)
    if layer.is_wide:
        return _Rounding.SHRINK_ONCE, (cut_multiplier(multipliers) << 16, np.maximum(-shifts - 2, 0))
    shrinks = ((multipliers > 0) & (shifts <= -2)) | (multipliers == 0)
    if layer.source.dtype == DType.INT16 or cpu.has(Feature.HELIUM) or not shrinks.all():
        return _Rounding.TWICE, (multipliers, shifts)
    return _Rounding.SHRINK_TWICE, (2 * np.maximum(multipliers, 1 << 30), np.where(multipliers, -shifts - 1, 31))


def _heeds_weight_zero(layer: GeneralLayer) -> bool:
    quantization = layer.weights.quantization
    is_single = quantization is None or len(quantization.scales) == 1
    return is_single and (layer.is_product or layer.kind == "u8")


def _multipliers(layer: GeneralLayer) -> Array:
    source, weights, output = layer.source, layer.weights, layer.node.output
    require_one_scale(layer.node, source, output)
    scales = weights.quantization.scales if weights.quantization else ()
    if len(scales) not in (1, layer.channels) or (len(scales) > 1 and layer.kind == "u8"):
        raise InputError(f"{layer.node} has {layer.channels} output channels, but {weights} has {len(scales)} scales")
    return np.broadcast_to(source.scale * np.array(scales) / output.scale, layer.channels)


def _block_channels(layer: GeneralLayer, window: dict[str, int], cpu: Processor) -> int:
    """Depthwise channels go several at a time if each has an input channel to itself and its sum fits 32 bits."""
    largest_product = 1 << (7 + 8 * layer.weights.dtype.item_bytes + 7)
    overflows = layer.sum_bytes == 8 and window["size_y"] * window["size_x"] * largest_product >= 1 << 31
    if overflows or layer.channels != window["channels"]:
        return 0
    return layer.channels if is_vectorised(layer.kernel, cpu) else layer.channels // 4 * 4
