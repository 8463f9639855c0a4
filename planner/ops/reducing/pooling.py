"""Average, maximum and L2 pools."""

from planner.ir.graph import DType, Node, Shape
from planner.ops.arguments import check_arity, ranked
from planner.ops.bands import Banding, SlidingBanding
from planner.ops.definition import Op
from planner.ops.freedoms import with_options
from planner.ops.numeric.stored import REAL, show_types
from planner.ops.window import Window, image_windows, slid_shape, window_of, with_windows

POOL_TYPES = {"AVERAGE_POOL_2D": REAL, "MAX_POOL_2D": REAL, "L2_POOL_2D": (DType.FLOAT32,)}


def pool_size(node: Node) -> tuple[int, int]:
    return node.options.get("filter_height", 0), node.options.get("filter_width", 0)


def with_pool_windows(node: Node, y: Window, x: Window) -> Node:
    return with_windows(with_options(node, filter_height=y.size, filter_width=x.size), y, x)


def _infer(node: Node) -> list[Shape]:
    check_arity(node, 1)
    return [slid_shape(node, *pool_size(node), ranked(node, 4).shape[3])]


def _window(node: Node, axis: int) -> Window:
    return window_of(node, axis, pool_size(node)[axis - 1]) if axis in (1, 2) else Window()


def _banding(node: Node, axis: int) -> Banding | None:
    return SlidingBanding.of(node, axis, *image_windows(node, *pool_size(node)))


OPS = tuple(
    Op(name, _infer, window=_window, banding=_banding, types=show_types(types)) for name, types in POOL_TYPES.items()
)
