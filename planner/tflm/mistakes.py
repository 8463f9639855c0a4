"""The forms that TFLite Micro computes wrongly, or whose weights it refuses, each with operators that it gets right.

`--target tflite` writes the corrected graph, and `--check` takes it as its reference. No correction uses arenaplan's
own kernels or folding, so that reference stays independent of what it judges.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.errors import UnsupportedError
from planner.ir.graph import DType, Graph, Node, Quantization, Tensor
from planner.ops.movement.reshape import reshape_node
from planner.ops.weighted.compact import WEIGHT_SLOTS, scales_and_zeros, stepped_weights

_SCALED = (DType.INT8, DType.INT16)
_SAFE_STEPS = 1 << 30
"""A result of fewer quantisation steps fits 32 bits, at every stage of its rescaling."""
_SAFE_TERMS = 1 << 12
"""Its sum of exponentials has 12 whole bits."""
_MAX_COMPARED_RANK = 4
_UNGUARDED = " unguarded"
_MARGIN = 1 + 2**-10
"""More than the error of a float quotient, and less than the gap from a power of two to another ratio of bytes."""


@dataclass(frozen=True)
class Mistake:
    ops: tuple[str, ...]
    about: str
    """Words that follow the operator's name."""
    applies: Callable[[Node], bool]
    correct: Callable[[Node], list[Node] | None]
    """Nodes that make the same output, or None if this one has no such form."""
    is_exact: bool = True
    """Otherwise the correction works in floats, and may be one step from the fixed-point result."""


def mistake_in(node: Node) -> Mistake | None:
    return next((mistake for mistake in MISTAKES if node.op in mistake.ops and mistake.applies(node)), None)


def corrected(graph: Graph) -> Graph:
    """Subgraphs are left to the caller. Raises `UnsupportedError` for a form that has no correction."""
    if not any(map(mistake_in, graph.nodes)):
        return graph
    return replace(graph, nodes=tuple(part for node in graph.nodes for part in _corrected(node)))


def _corrected(node: Node) -> list[Node]:
    mistake = mistake_in(node)
    if mistake is None:
        return [node]
    nodes = mistake.correct(node)
    if nodes is None:
        raise UnsupportedError(f"TFLite Micro miscomputes {node} {mistake.about}, and this one has no other form")
    return nodes


def _constant(name: str, dtype: DType, values: ArrayLike, quantization: Quantization | None = None) -> Tensor:
    data = np.asarray(values, dtype.numpy)
    return Tensor(name, dtype, data.shape, quantization, data)


def _zero(like: Tensor) -> Tensor:
    return _constant("zero", like.dtype, [like.zero_point], like.quantization)


def _floats(like: Tensor, suffix: str = "in floats") -> Tensor:
    return Tensor(f"{like.name} {suffix}", DType.FLOAT32, like.shape)


def _is_scaled(node: Node) -> bool:
    return all(tensor.dtype in _SCALED and tensor.quantization for tensor in (*node.reads, node.output))


def _largest_steps(tensor: Tensor) -> int:
    """How far from its zero point a value can be."""
    limits = np.iinfo(tensor.dtype.numpy)
    values = tensor.data if tensor.is_constant and tensor.data is not None else np.array([limits.min, limits.max])
    return int(np.abs(values.astype(np.int64) - tensor.zero_point).max(initial=0))


def _on_real_values(node: Node) -> list[Node]:
    """The last of them is the operator itself, with a float result."""
    reals = {tensor: _floats(tensor) for tensor in node.reads}
    conversions = [Node("DEQUANTIZE", (tensor,), (real,)) for tensor, real in reals.items()]
    return [*conversions, node.substitute(reals | {node.output: _floats(node.output)})]


def _in_floats(node: Node) -> list[Node]:
    nodes = _on_real_values(node)
    return [*nodes, Node("QUANTIZE", (nodes[-1].output,), (node.output,))]


def _saturating_in_floats(node: Node) -> list[Node]:
    """Its QUANTIZE overflows too, so the result is clamped first."""
    nodes, output = _on_real_values(node), node.output
    limits = np.iinfo(output.dtype.numpy)
    for op, stored in (("MAXIMUM", limits.min), ("MINIMUM", limits.max)):
        limit = _constant("limit", DType.FLOAT32, [(stored - output.zero_point) * output.scale])
        nodes.append(Node(op, (nodes[-1].output, limit), (_floats(output, op.lower()),)))
    return [*nodes, Node("QUANTIZE", (nodes[-1].output,), (output,))]


def _has_channel_scales(node: Node) -> bool:
    quantization = node.input(0).quantization
    return quantization is not None and len({*quantization.scales}) + len({*quantization.zero_points}) > 2


def _scaled_apart(node: Node) -> list[Node] | None:
    """The weights stay as they are stored. They become whole steps in floats, which are then multiplied."""
    source, output = node.input(0), node.output
    if not source.is_constant:
        return None
    scales, zero_points = scales_and_zeros(source)
    if source.dtype is DType.INT4 or len(source.shape) > _MAX_COMPARED_RANK:
        return _expanded(node)
    is_common = not np.ptp(zero_points)
    stored = replace(source, quantization=Quantization((1.0,), (source.zero_point * is_common,)), index=None)
    nodes = [replace(node, inputs=(stored,), outputs=(_floats(output, "in steps"),))]
    if not is_common:
        zeros = _constant("zero points", DType.FLOAT32, zero_points)
        nodes.append(Node("SUB", (nodes[-1].output, zeros), (_floats(output, "centred"),)))
    return [*nodes, Node("MUL", (nodes[-1].output, _constant("scales", DType.FLOAT32, scales)), (output,))]


def _is_narrow(node: Node) -> bool:
    return node.input(0).is_constant and node.input(0).dtype in (DType.INT4, DType.FLOAT16)


def _expanded(node: Node) -> list[Node]:
    source, reals = node.input(0), node.constant(0)
    if source.dtype is not DType.FLOAT16:
        scales, zero_points = scales_and_zeros(source)
        reals = (reals - zero_points) * scales
    return [reshape_node(_constant(f"{source.name} in floats", DType.FLOAT32, reals), node.output, None)]


def _with_real_weights(node: Node) -> list[Node]:
    """Its kernels take the bytes of int8 weights for floats, or refuse them."""
    reals = {weights: _floats(weights) for weights in stepped_weights(node)}
    conversions = (_corrected(Node("DEQUANTIZE", (weights,), (real,))) for weights, real in reals.items())
    return [*chain.from_iterable(conversions), node.substitute(reals)]


def _has_narrow_bias(node: Node) -> bool:
    bias = node.optional(3)
    return node.output.dtype is DType.INT16 and bias is not None and bias.dtype is DType.INT32


def _with_wide_bias(node: Node) -> list[Node] | None:
    bias = node.input(3)
    if not bias.is_constant:
        return None
    return [node.substitute({bias: _constant(f"{bias.name} wide", DType.INT64, node.constant(3), bias.quantization)})]


def _six_overflows(node: Node) -> bool:
    return _is_scaled(node) and 6 / node.input(0).scale >= _SAFE_STEPS


def _without_upper_limit(node: Node) -> list[Node]:
    """No stored value comes near 6."""
    return [Node("MAXIMUM", (node.input(0), _zero(node.input(0))), node.outputs)]


def _pads_bytes(node: Node) -> bool:
    paddings = node.input(2)
    return node.output.dtype is DType.INT8 and (not paddings.is_constant or bool(node.constant(2).any()))


def _padded_first(node: Node) -> list[Node] | None:
    source = node.input(0)
    if not node.input(2).is_constant:
        return None
    pairs = np.pad(node.constant(2), ((1, len(source.shape) - 1 - len(node.constant(2))), (0, 0)))
    shape = tuple(int(size + pair.sum()) for size, pair in zip(source.shape, pairs, strict=True))
    padded = Tensor(f"{source.name} padded", source.dtype, shape, source.quantization)
    nothing = _constant("paddings", DType.INT32, np.zeros_like(node.constant(2)))
    return [
        Node("PAD", (source, _constant("paddings", DType.INT32, pairs)), (padded,)),
        replace(node, inputs=(padded, node.input(1), nothing)),
    ]


def _result_overflows(node: Node) -> bool:
    if not _is_scaled(node):
        return False
    first, second = (_largest_steps(tensor) * tensor.scale for tensor in node.reads)
    if node.op == "DIV":
        largest = first / node.input(1).scale
    else:
        largest = (first + second) ** 2 if node.op == "SQUARED_DIFFERENCE" else first * second
    return largest / node.output.scale >= _SAFE_STEPS


def _quotient_exponent(node: Node) -> int:
    """A quotient of stored values is rescaled by less than 2 to this power, and by at least half that."""
    first, second, output = (np.float32(tensor.scale) for tensor in (*node.reads, node.output))
    return math.frexp(first / (second * output))[1]


def _shifts_too_far(node: Node) -> bool:
    """It shifts right by 30 + the divisor's bits - the dividend's bits - the exponent, and the dividend can be 0."""
    if node.output.dtype is not DType.INT8 or not _is_scaled(node) or node.output.name.endswith(_UNGUARDED):
        return False
    return _largest_steps(node.input(1)).bit_length() - 1 > _quotient_exponent(node)


def _guarded_quotient(node: Node) -> list[Node] | None:
    """Every quotient that it shifts too far is below half a step. Those are found in floats, and replaced by zero."""
    output = node.output
    if len(output.shape) > _MAX_COMPARED_RANK:
        return None
    bound = math.ldexp(node.input(0).scale / node.input(1).scale, -_quotient_exponent(node) - 1)
    reals = _on_real_values(node)
    magnitude = _floats(output, "magnitude")
    is_tiny = Tensor(f"{output.name} is tiny", DType.BOOL, output.shape)
    unguarded = Tensor(output.name + _UNGUARDED, output.dtype, output.shape, output.quantization)
    return [
        *reals,
        Node("ABS", (reals[-1].output,), (magnitude,)),
        Node("LESS", (magnitude, _constant("tiny", DType.FLOAT32, [bound * _MARGIN])), (is_tiny,)),
        replace(node, outputs=(unguarded,)),
        Node("SELECT_V2", (is_tiny, _zero(output), unguarded), (output,)),
    ]


def _sum_overflows(node: Node) -> bool:
    return node.output.dtype is DType.INT8 and max(node.output.shape[-1:], default=1) >= _SAFE_TERMS


def estimates(graph: Graph) -> Iterator[Tensor]:
    """The tensors that the corrected graph gives only to within a step."""
    return (node.output for node in graph.nodes if (mistake := mistake_in(node)) and not mistake.is_exact)


MISTAKES = (
    Mistake(("DEQUANTIZE",), "with a scale for each channel", _has_channel_scales, _scaled_apart),
    Mistake(("DEQUANTIZE",), "from int4 or float16", _is_narrow, _expanded),
    Mistake(tuple(WEIGHT_SLOTS), "on floats with int8 weights", lambda n: bool(stepped_weights(n)), _with_real_weights),
    Mistake(("TRANSPOSE_CONV",), "on int16 with an int32 bias", _has_narrow_bias, _with_wide_bias),
    Mistake(("RELU6",), "at a scale so small that 6 passes 32 bits", _six_overflows, _without_upper_limit),
    Mistake(("SPACE_TO_BATCH_ND",), "on int8 with padding", _pads_bytes, _padded_first),
    Mistake(
        ("MUL", "DIV", "PRELU", "SQUARED_DIFFERENCE"),
        "whose rescaled result can pass 32 bits",
        _result_overflows,
        _saturating_in_floats,
        is_exact=False,
    ),
    Mistake(("DIV",), "on int8 where a quotient can be tiny", _shifts_too_far, _guarded_quotient),
    Mistake(("LOG_SOFTMAX",), "on int8 over 4,096 values or more", _sum_overflows, _in_floats, is_exact=False),
)
