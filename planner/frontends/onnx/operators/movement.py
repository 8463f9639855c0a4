"""Operators that make constants, tell shapes, or move items without looking at them."""

import math
from dataclasses import replace

import numpy as np

from planner.frontends.onnx.builder import constant, indices, values_of
from planner.frontends.onnx.call import Call, Translator, all_within, same_type, within
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Tensor, show_shape


def _constant(call: Call) -> Tensor:
    for name, value in call.operator.attributes.items():
        if name == "value" and isinstance(value, Tensor):
            return replace(value, name=call.b.name)
        if name.startswith(("value_float", "value_int")) and isinstance(value, float | int | tuple):
            return constant(value, DType.FLOAT32 if "float" in name else DType.INT64, call.b.name)
    raise UnsupportedError("its value is sparse, text or absent")


def _shape(call: Call) -> Tensor:
    shape = call.input(0).shape
    return constant(shape[call.get("start", 0) : call.get("end", len(shape))], DType.INT64, call.b.name)


def _filled(call: Call) -> Tensor:
    value = call.operator.attributes.get("value", constant(0, DType.FLOAT32))
    if not isinstance(value, Tensor):
        raise InputError("its value must be a tensor")
    return call.b.emit("FILL", indices(call.required("shape", 0)), call.b.reshape(value, ()), result=value)


def _range(call: Call) -> Tensor:
    start, limit, step = (call.constant(slot).item() for slot in range(3))
    result = Tensor(call.b.name, call.input(0).dtype, (max(math.ceil((limit - start) / step), 0),))
    call.b.shared.made_bytes.spend(result.count * np.dtype(float).itemsize)
    limits.check_tensor(result)
    return constant(start + np.arange(result.count) * step, result.dtype, result.name)


def _reshape(call: Call) -> Tensor:
    x, asked = call.input(0), call.required("shape", 1)
    problem = f"it cannot reshape {x} to {show_shape(asked)}"
    sizes = list(asked)
    if not call.get("allowzero", 0):
        if 0 in asked[len(x.shape) :]:
            raise InputError(f"{problem}: a 0 copies a size that the input does not have")
        sizes = [size or x.shape[axis] for axis, size in enumerate(asked)]
    if -1 in sizes:
        known = -math.prod(sizes)
        if sizes.count(-1) > 1 or known <= 0:
            raise InputError(f"{problem}: a -1 must be alone, with positive sizes beside it")
        sizes[sizes.index(-1)] = x.count // known
    if math.prod(sizes) != x.count:
        raise InputError(f"{problem}: it has {x.count} elements; export the model again at the size that you need")
    return call.b.reshape(x, sizes)


def _flatten(call: Call) -> Tensor:
    x, axis = call.input(0), call.get("axis", 1)
    axis = axis if axis == len(x.shape) else within(axis, len(x.shape))
    return call.b.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def _squeeze(call: Call) -> Tensor:
    x, listed = call.input(0), call.integers("axes", 1)
    axes = all_within(listed, len(x.shape)) if listed else [axis for axis, size in enumerate(x.shape) if size == 1]
    return call.b.reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


def _unsqueeze(call: Call) -> Tensor:
    x, listed = call.input(0), call.required("axes", 1)
    sizes = list(x.shape)
    for axis in sorted(all_within(listed, len(sizes) + len(listed))):
        sizes.insert(axis, 1)
    return call.b.reshape(x, sizes)


def _transpose(call: Call) -> Tensor:
    x = call.input(0)
    return call.b.transpose(x, call.integers("perm") or range(len(x.shape))[::-1])


def _concat(call: Call) -> Tensor:
    parts = call.inputs
    return call.b.concatenate(parts, call.axis(len(parts[0].shape), 1))


def _split(call: Call) -> tuple[Tensor, ...]:
    x, count = call.input(0), len(call.operator.outputs)
    axis = call.axis(len(x.shape), 0)
    share = -(-x.shape[axis] // count)
    sizes = call.integers("split", 1) or [share] * (count - 1) + [x.shape[axis] - share * (count - 1)]
    if len(sizes) != count or min(sizes) < 0:
        raise InputError(f"the sizes {list(sizes)} do not suit its {count} outputs")
    return call.b.split(x, axis, sizes)


def _slice(call: Call) -> Tensor:
    x, starts, ends = call.input(0), call.required("starts", 1), call.required("ends", 2)
    axes = all_within(call.integers("axes", 3) or range(len(starts)), len(x.shape))
    steps = call.integers("steps", 4) or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = x.shape[axis]
        x = call.b.pick(x, axis, range(size)[max(start, -size) : end : step])
    return x


def _pad(call: Call) -> Tensor:
    b, x, amounts = call.b, call.input(0), call.required("pads", 1)
    axes = all_within(call.integers("axes", 3) or range(len(x.shape)), len(x.shape))
    if len(amounts) != 2 * len(axes):
        raise InputError(f"it needs {2 * len(axes)} pads for {x}, not {len(amounts)}")
    margins = [(0, 0)] * len(x.shape)
    for axis, before, after in zip(axes, amounts[: len(axes)], amounts[len(axes) :], strict=True):
        kept = range(max(-before, 0), x.shape[axis] + min(after, 0))
        added = x.shape[axis] + before + after - len(kept)
        if added < 0:
            raise InputError(f"its pads cut more than all of axis {axis} from {x}")
        x, leading = b.pick(x, axis, kept), min(max(before, 0), added)
        margins[axis] = leading, added - leading
    mode = call.choice("mode", "constant", "reflect", "edge", "wrap")
    if mode == "constant":
        value = call.optional(2)
        if value is None or not value.count:
            return b.pad(x, margins, call.get("value", 0.0))
        value = b.reshape(same_type(x, value)[1], ())
        return b.pad(x, margins, values_of(value).item() if value.is_constant else value)
    limits.check_tensor(replace(x, shape=tuple(size + sum(pair) for size, pair in zip(x.shape, margins, strict=True))))
    if mode == "reflect" and all(max(pair) < size for size, pair in zip(x.shape, margins, strict=True)):
        return b.emit("MIRROR_PAD", x, indices(margins), mode="REFLECT")
    for axis, (before, after) in enumerate(margins):
        size = x.shape[axis]
        if mode == "edge":
            first, last = b.part(x, axis, 0, 1), b.part(x, axis, size - 1, 1)
            b.shared.nodes.spend(before + after)
            x = b.concatenate([*[first] * before, x, *[last] * after], axis)
        elif before or after:
            x = b.gather(x, axis, np.pad(np.arange(size), (before, after), "wrap" if mode == "wrap" else "reflect"))
    return x


def _expand(call: Call) -> Tensor:
    x = call.input(0)
    shape = np.broadcast_shapes(x.shape, call.required("shape", 1))
    return call.b.reshape(x, shape) if math.prod(shape) == x.count else call.b.emit("BROADCAST_TO", x, indices(shape))


def _tile(call: Call) -> Tensor:
    """As a broadcast, which TFLite Micro has too."""
    b, x = call.b, call.input(0)
    for axis, (copies, _) in enumerate(zip(call.required("repeats", 1), x.shape, strict=True)):
        if copies != 1:
            outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis:])
            spread = b.emit("BROADCAST_TO", b.reshape(x, (outer, 1, inner)), indices((outer, copies, inner)))
            x = b.reshape(spread, (*x.shape[:axis], copies * x.shape[axis], *x.shape[axis + 1 :]))
    return x


def _blocks(op: str, call: Call) -> Tensor:
    """TFLite's operators have the DCR order, where a block's place counts before the channel."""
    b, x, side = call.b, call.input(0), call.get("blocksize", 0)
    if len(x.shape) != 4 or side < 1:
        raise InputError(f"it needs a positive blocksize and an input of rank 4, not {side} and {x}")

    def shuffled(images: Tensor, groups: int) -> Tensor:
        batches, channels, height, width = images.shape
        grouped = b.reshape(images, (batches, groups, channels // groups, height, width))
        return b.reshape(b.transpose(grouped, (0, 2, 1, 3, 4)), images.shape)

    channel_first = call.choice("mode", "DCR", "CRD") == "CRD"
    if channel_first and op == "DEPTH_TO_SPACE":
        x = shuffled(x, x.shape[1] // side**2)
    y = b.from_image(b.emit(op, b.to_image(x), block_size=side), 4)
    return shuffled(y, side**2) if channel_first and op == "SPACE_TO_DEPTH" else y


def _triangle(call: Call) -> Tensor:
    x, diagonal = call.input(0), (call.integers("k", 1) or (0,))[0]
    rows, columns = np.indices(x.shape[-2:], sparse=True)
    kept = columns >= rows + diagonal if call.get("upper", 1) else columns <= rows + diagonal
    return call.b.select(constant(kept, DType.BOOL), x, 0)


OPERATORS: dict[str, Translator] = {
    "Concat": _concat,
    "Constant": _constant,
    "ConstantOfShape": _filled,
    "DepthToSpace": lambda call: _blocks("DEPTH_TO_SPACE", call),
    "Expand": _expand,
    "Flatten": _flatten,
    "Identity": lambda call: call.input(0),
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Shape": _shape,
    "Size": lambda call: constant(call.input(0).count, DType.INT64, call.b.name),
    "Slice": _slice,
    "SpaceToDepth": lambda call: _blocks("SPACE_TO_DEPTH", call),
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": _transpose,
    "Trilu": _triangle,
    "Unsqueeze": _unsqueeze,
}
