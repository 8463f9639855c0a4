"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.bands import Banding, SlidingBanding
from planner.ops.definition import Op
from planner.ops.freedoms import Channels, Freedom
from planner.ops.window import Window, image_windows, slid_shape


def _weights_shape(node: Node, rank: int) -> Shape:
    weights = node.input(1)
    if len(weights.shape) != rank or not weights.count:
        raise InputError(f"{node} needs weights of rank {rank} that are not empty, not {weights}")
    return weights.shape


def _check_bias(node: Node, channels: int) -> None:
    bias = node.optional(2)
    if bias is not None and bias.count != channels:
        raise InputError(f"{node} has {channels} output channels, but its bias is {bias}")


def _infer_conv(node: Node) -> list[Shape]:
    out_channels, height, width, group_channels = _weights_shape(node, 4)
    shape = slid_shape(node, height, width, out_channels)
    groups, spare = divmod(node.input(0).shape[3], group_channels)
    if spare or not groups or out_channels % groups:
        raise InputError(f"{node}: the channels of {node.input(0)} make no whole groups for {node.input(1)}")
    _check_bias(node, out_channels)
    return [shape]


def _infer_depthwise(node: Node) -> list[Shape]:
    one, height, width, out_channels = _weights_shape(node, 4)
    shape = slid_shape(node, height, width, out_channels)
    channels = node.input(0).shape[3]
    if one != 1 or not channels or out_channels % channels:
        raise InputError(f"{node} needs weights of shape [1,H,W,a multiple of {channels}], not {node.input(1)}")
    _check_bias(node, out_channels)
    return [shape]


def _infer_dense(node: Node) -> list[Shape]:
    source, (out_channels, depth) = node.input(0), _weights_shape(node, 2)
    keeps_rank = node.options.get("keep_num_dims", False)
    if source.count % depth or (keeps_rank and source.shape[-1:] != (depth,)):
        raise InputError(f"{node}: {source} does not divide into the vectors of {depth} that {node.input(1)} takes")
    _check_bias(node, out_channels)
    return [(*source.shape[:-1], out_channels) if keeps_rank else (source.count // depth, out_channels)]


def convolution_windows(node: Node) -> tuple[Window, Window]:
    """Down and across."""
    return image_windows(node, *node.input(1).shape[1:3])


def _window(node: Node, axis: int) -> Window | None:
    if axis in (1, 2):
        return convolution_windows(node)[axis - 1]
    return Window() if axis == 0 else None


def _banding(node: Node, axis: int) -> Banding | None:
    return SlidingBanding.of(node, axis, *convolution_windows(node)) if _window(node, axis) else None


def _freedoms(node: Node) -> list[Freedom]:
    """Weights have an entry for each output channel on their first axis, and for each input channel on their last."""
    weights, bias = node.input(1), node.optional(2)
    is_grouped = node.op == "CONV_2D" and node.input(0).shape[3] != weights.shape[3]
    is_shuffled = node.options.get("weights_format", "DEFAULT") != "DEFAULT"
    if is_grouped or is_shuffled or not all(tensor.is_constant for tensor in node.reads[1:]):
        return []
    of_output = {1: 0} | ({2: bias.shape.index(bias.count)} if bias and bias.shape else {})
    return [
        Channels(weights.shape[-1], False, {1: len(weights.shape) - 1}),
        Channels(weights.shape[0], True, of_output),
    ]


_TYPES = "int8 (int8 or int4 weights), int16, uint8, float32"

OPS = (
    Op("CONV_2D", _infer_conv, window=_window, banding=_banding, types=_TYPES, freedoms=_freedoms),
    Op("DEPTHWISE_CONV_2D", _infer_depthwise, window=_window, banding=_banding, types=_TYPES),
    Op("FULLY_CONNECTED", _infer_dense, types=_TYPES, freedoms=_freedoms),
)
