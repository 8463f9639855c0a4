"""Data-movement operators for test models. numpy works out each stored output shape."""

import math

import numpy as np


def _shape(x, view):
    return view(np.empty(x.shape, bool)).shape


def transpose(b, x, order):
    return b.op("TRANSPOSE", [x, list(order)], tuple(x.shape[axis] for axis in order))


def pad(b, x, amounts, value=None, mode=None):
    shape = tuple(size + sum(pair) for size, pair in zip(x.shape, amounts, strict=True))
    if mode:
        return b.op("MIRROR_PAD", [x, amounts], shape, mode=mode)
    if value is None:
        return b.op("PAD", [x, amounts], shape)
    return b.op("PADV2", [x, amounts, b.constant(value, x.dtype, scale=x.scale, zero_point=x.zero_point)], shape)


def concatenate(b, parts, axis):
    shape = np.concatenate([np.empty(x.shape, bool) for x in parts], axis).shape
    return b.op("CONCATENATION", parts, shape, axis=axis)


def pack(b, parts, axis):
    shape = np.stack([np.empty(x.shape, bool) for x in parts], axis).shape
    return b.op("PACK", parts, shape, axis=axis, values_count=len(parts))


def unpack(b, x, axis):
    outputs = [b.like(x, np.delete(x.shape, axis)) for _ in range(x.shape[axis])]
    return b.op("UNPACK", [x], outputs, axis=axis, num=len(outputs))


def split(b, x, axis, sizes):
    """Into that many equal parts, or parts of those sizes."""
    cuts = sizes if np.isscalar(sizes) else np.cumsum(sizes[:-1])
    outputs = [b.like(x, part.shape) for part in np.split(np.empty(x.shape, bool), cuts, axis)]
    if np.isscalar(sizes):
        return b.op("SPLIT", [axis, x], outputs, num_splits=sizes)
    return b.op("SPLIT_V", [x, list(sizes), axis], outputs, num_splits=len(sizes))


def box(b, x, begin, size):
    shape = tuple(whole - start if n == -1 else n for whole, start, n in zip(x.shape, begin, size, strict=True))
    return b.op("SLICE", [x, list(begin), list(size)], shape)


def strided(b, x, index):
    """`x[index]`, for a tuple of anything that numpy's basic indexing takes."""
    bounds, masks = [], dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    for entry, item in enumerate(index):
        if isinstance(item, slice):
            bounds.append((item.start or 0, item.stop or 0, item.step or 1))
            masks["begin"] |= (item.start is None) << entry
            masks["end"] |= (item.stop is None) << entry
        else:
            bounds.append((item, item + 1, 1) if isinstance(item, int) else (0, 0, 1))
            masks["shrink_axis" if isinstance(item, int) else "new_axis" if item is None else "ellipsis"] |= 1 << entry
    operands = [x, *map(list, zip(*bounds, strict=True))]
    return b.op("STRIDED_SLICE", operands, _shape(x, lambda a: a[index]), **{f"{k}_mask": v for k, v in masks.items()})


def tile(b, x, copies):
    return b.op("TILE", [x, list(copies)], _shape(x, lambda a: np.tile(a, copies)))


def resize(b, x, size, op="RESIZE_BILINEAR", **options):
    return b.op(op, [x, list(size)], (x.shape[0], *size, x.shape[3]), **options)


def upsample(b, x):
    """Twice the size, by way of rank 5, as Keras converts UpSampling2D."""
    for axis in (1, 2):
        shape = list(x.shape)
        spread = b.op("EXPAND_DIMS", [x, axis + 1], (*shape[: axis + 1], 1, *shape[axis + 1 :]))
        shape[axis] *= 2
        x = b.reshape(tile(b, spread, [2 if i == axis + 1 else 1 for i in range(5)]), shape)
    return x


def depth_to_space(b, x, side):
    n, h, w, c = x.shape
    return b.op("DEPTH_TO_SPACE", [x], (n, h * side, w * side, c // side**2), block_size=side)


def space_to_depth(b, x, side):
    n, h, w, c = x.shape
    return b.op("SPACE_TO_DEPTH", [x], (n, h // side, w // side, c * side**2), block_size=side)


def space_to_batch(b, x, block, margins):
    space = [(n + sum(pair)) // side for n, side, pair in zip(x.shape[1:], block, margins, strict=False)]
    return b.op("SPACE_TO_BATCH_ND", [x, block, margins], (x.shape[0] * math.prod(block), *space, x.shape[-1]))


def batch_to_space(b, x, block, margins):
    space = [n * side - sum(pair) for n, side, pair in zip(x.shape[1:], block, margins, strict=False)]
    return b.op("BATCH_TO_SPACE_ND", [x, block, margins], (x.shape[0] // math.prod(block), *space, x.shape[-1]))


def random_move(b, x):
    """One operator on a tensor of rank 4, with a result of rank 4. A large tensor is made smaller."""
    rng, shape = b.rng, x.shape
    axis = int(rng.integers(4))

    def up_to(limits):
        return [int(rng.integers(limit + 1)) for limit in limits]

    def sides():
        return [size + 1 for size in up_to([2 * shape[1], 2 * shape[2]])]

    def margins(limits):
        return list(zip(up_to(limits), up_to(limits), strict=True))

    def some_slice(size):
        start, step = int(rng.integers(size // 3 + 1)), int(rng.choice([1, 1, 1, 2, 3, -1, -2]))
        return slice(start, None, step) if step > 0 else slice(-1 - start, None, step)

    def cut():
        first = max(shape[axis] // 3, 1)
        return split(b, x, axis, [first, shape[axis] - first]) if shape[axis] > 1 else [x]

    shrinking = [
        lambda: strided(b, x, tuple(map(some_slice, shape))),
        lambda: box(b, x, up_to([size // 3 for size in shape]), [-1] * 4),
        lambda: cut()[-1],
    ]
    others = [
        lambda: transpose(b, x, rng.permutation(4).tolist()),
        lambda: b.reshape(x, rng.permutation(shape).tolist()),
        lambda: b.op("REVERSE_V2", [x, [axis]]),
        lambda: pad(b, x, margins([0, 2, 2, 3])),
        lambda: pad(b, x, margins([0, 0, 0, 8]), value=7),
        lambda: pad(b, x, margins([0, *(min(size - 1, 2) for size in shape[1:3]), 0]), mode="REFLECT"),
        lambda: concatenate(b, cut()[::-1], axis),
        lambda: concatenate(b, [x, cut()[0]], axis),
        lambda: concatenate(b, [b.reshape(x, shape), x], axis),
        lambda: tile(b, x, [2 if i == axis else 1 for i in range(4)]),
        lambda: upsample(b, x),
        lambda: resize(b, x, sides(), "RESIZE_NEAREST_NEIGHBOR"),
        lambda: b.op("GATHER", [x, up_to([shape[axis] - 1] * shape[axis])], axis=axis),
        lambda: depth_to_space(b, tile(b, x, [1, 1, 1, 4]) if shape[3] % 4 else x, 2),
        lambda: space_to_depth(b, pad(b, x, [(0, 0), (0, shape[1] % 2), (shape[2] % 2, 0), (0, 0)]), 2),
    ]
    count = math.prod(shape)
    choices = shrinking if count > 3000 else others if count < 200 else shrinking + others
    return choices[rng.integers(len(choices))]()
