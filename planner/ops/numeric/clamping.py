"""The fused activation of an operator, which clamps its results."""

import math
from dataclasses import replace

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Node
from planner.ops.numeric.fixed_point import round_away
from planner.ops.numeric.stored import check_quantized

FLOAT_MAX = float(np.finfo(np.float32).max)


_ACTIVATION_LIMITS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def fused_activation(node: Node) -> str:
    """Its name, such as RELU6, or NONE."""
    return str(node.options.get("fused_activation_function", "NONE"))


def has_activation(node: Node) -> bool:
    return fused_activation(node) != "NONE"


def with_activation(node: Node, name: str) -> Node:
    """For an operator that can have one."""
    is_same = name == fused_activation(node)
    return node if is_same else replace(node, options={**node.options, "fused_activation_function": name})


def activation_limits(node: Node) -> tuple[float, float]:
    """The real interval to which the node's fused activation clamps."""
    name = fused_activation(node)
    if name not in _ACTIVATION_LIMITS:
        raise UnsupportedError(f"{node} with a fused {name}")
    return _ACTIVATION_LIMITS[name]


def activation_range(node: Node) -> tuple[int, int]:
    """The same interval in stored values of the node's quantised output."""
    output, limits = node.output, np.iinfo(node.output.dtype.numpy)

    def stored(real: float) -> int:
        if math.isinf(real):
            return limits.max if real > 0 else limits.min
        with np.errstate(over="ignore"):
            steps = float(np.float32(real) / np.float32(output.scale))
        return min(max(output.zero_point + round_away(min(max(steps, -1e18), 1e18)), limits.min), limits.max)

    low, high = activation_limits(node)
    return stored(low), stored(high)


def stored_range(node: Node) -> tuple[int, int]:
    """The values that an integer output may take under the node's fused activation."""
    if activation_limits(node) != (-math.inf, math.inf):
        check_quantized(node, node.output)
    return activation_range(node)


def float_range(node: Node) -> tuple[float, float]:
    """The same for a float output. TensorFlow Lite clamps infinities to the largest finite value."""
    low, high = activation_limits(node)
    return max(float(low), -FLOAT_MAX), min(float(high), FLOAT_MAX)
