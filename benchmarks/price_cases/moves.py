"""Operators that move data, keep state, or run something else."""

import numpy as np

from benchmarks.price_cases.drawing import picker
from tests.support import moves, stateful


def add_moves(b):
    pick = picker(b)

    def image(dtype="int8"):
        return b.input((1, pick(2, 3, 6), pick(2, 5, 12), pick(1, 2, 3, 4, 7, 12, 16, 24, 37, 64)), dtype)

    for dtype in ("int8",) * 8 + ("float32", "int16"):
        moves.random_move(b, image(dtype))
    moves.concatenate(b, [b.op("RELU", [x := image()]), x], 3)
    b.op("HARD_SWISH", [moves.transpose(b, image(), (0, 2, 1, 3))])
    moves.concatenate(b, [x := image(), x], 1)
    moves.concatenate(b, [x := image("uint8"), b.input(x.shape, "uint8")], pick(2, 3))
    for dtype in ("int8", "int8", "uint8", "int16", "float32"):
        moves.resize(b, image(dtype), (pick(3, 5), pick(3, 9)), half_pixel_centers=pick(False, True))
    moves.resize(b, image(), (pick(3, 7), pick(3, 9, 20)), "RESIZE_NEAREST_NEIGHBOR")

    def indices(shape):
        """Known only at run time, and all 0."""
        return b.op("MUL", [b.input(shape, "int32"), [0]])

    x, axis, picks = image(), pick(1, 2, 3), pick(1, 3, 9)
    b.op("GATHER", [x, indices((picks,))], (*x.shape[:axis], picks, *x.shape[axis + 1 :]), axis=axis)
    b.op("GATHER_ND", [x, indices((picks, axis))], (picks, *x.shape[axis:]))
    table = b.constant(b.rng.integers(-99, 99, (4, pick(3, 16, 60))), "int8", scale=0.1)
    b.op("EMBEDDING_LOOKUP", [indices((picks,)), table], b.tensor((picks, table.shape[1]), "float32"))
    for rank in (pick(1, 2), pick(3, 4)):
        x = b.input(image().shape[-rank:])
        size = tuple(max(side - pick(0, 1), 1) for side in x.shape)
        b.op("SLICE", [x, indices((rank,)), list(size)], size)
        b.op("DYNAMIC_UPDATE_SLICE", [x, b.input(size, "int8", x.scale, x.zero_point), indices((rank,))])
    table = b.constant(b.rng.integers(-99, 99, (pick(4, 9), pick(3, 16, 60))), "int8", scale=0.1)
    b.op("DYNAMIC_UPDATE_SLICE", [table, b.input((1, table.shape[1]), "int8", 0.1, 0), indices((2,))])


def add_control(b):
    pick = picker(b)

    def values():
        return [b.input((pick(1, 8, 50, 300),), "float32") for _ in range(pick(1, 2, 5))]

    def passed(graph, *inputs):
        return inputs

    b.op("RELU", [b.input((1, pick(2, 5, 16), 4))])
    stateful.choose(b, b.input((1,), "bool"), values(), passed, passed)
    stateful.repeat(b, pick(1, 2, 6), values(), passed)
    b.custom("USER", values())
    for name in "ab":
        new = b.input((1, pick(1, 2), pick(1, 3, 4, 8, 40)))
        variable = stateful.handle(b, name)
        kept = stateful.read(b, variable, new, (1, pick(3, 8, 20), new.shape[2]))
        joined = moves.concatenate(b, [kept, new], 1)
        stateful.assign(b, variable, moves.strided(b, joined, np.s_[:, new.shape[1] :, :]))
        b.op("RELU", [joined])
