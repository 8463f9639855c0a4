"""RFFT2D: the spectrum of each plane of the last two axes, once it is cropped or padded with zeros."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.arguments import check_arity, integers
from planner.ops.definition import Op
from planner.ops.window import Window


def fft_lengths(node: Node) -> tuple[int, int]:
    height, width = integers(node, 1, 2)
    if height < 1 or width < 2 or height.bit_count() > 1 or width.bit_count() > 1:
        raise InputError(f"{node} needs lengths that are powers of two, the last at least 2, not {height} and {width}")
    return height, width


def _infer(node: Node) -> list[Shape]:
    check_arity(node, 2)
    source, (height, width) = node.input(0), fft_lengths(node)
    if len(source.shape) < 2 or 0 in source.shape[-2:]:
        raise InputError(f"{node} needs planes to transform, which {source} lacks")
    return [(*source.shape[:-2], height, width // 2 + 1)]


def _window(node: Node, axis: int) -> Window | None:
    return Window() if axis < len(node.output.shape) - 2 else None


OPS = (Op("RFFT2D", _infer, window=_window, types="float32"),)
