"""Seeded random networks with odd sizes, even kernels, wide strides, skips, branches and views."""

import numpy as np

from tests.support import moves
from tests.support.layers import Builder


class _Grower:
    """A method that takes a tensor and all the earlier ones adds layers; `random_graph` picks among them by name."""

    def __init__(self, b: Builder):
        self.b = b
        self.rng = self.b.rng

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def window(self, x, dilates=True):
        size = self.pick(1, 2, 3, 3, 3, 4, 5), self.pick(1, 2, 3, 3, 3, 5)
        window = {"size": size, "stride": (self.pick(1, 1, 1, 2, 3), self.pick(1, 1, 1, 2, 3))}
        dilation = self.pick(1, 1, 1, 2) if dilates else 1
        fits = all((k - 1) * dilation < n for k, n in zip(size, x.shape[1:3], strict=True))
        window["padding"] = self.pick("SAME", "SAME", "VALID") if fits else "SAME"
        return window | ({"dilation": dilation} if dilates else {})

    def activation(self):
        return self.pick("NONE", "NONE", "RELU", "RELU6")

    def conv(self, x, _):
        return self.b.conv(x, self.pick(1, 3, 4, 8, 13), activation=self.activation(), **self.window(x))

    def pointwise(self, x, _):
        return self.b.conv(x, self.pick(2, 8, 16, x.shape[3]), activation=self.activation())

    def depthwise(self, x, _):
        return self.b.depthwise(x, multiplier=self.pick(1, 1, 2) if x.shape[3] < 12 else 1, **self.window(x))

    def pool(self, x, _):
        return self.b.pool(x, self.pick("MAX", "AVERAGE"), **self.window(x, dilates=False))

    def residual(self, x, _):
        inner = self.b.depthwise(self.b.conv(x, self.pick(4, 12), activation="RELU"), self.pick(3, 5))
        return self.b.add(x, self.b.conv(inner, x.shape[3]))

    def squeeze(self, x, _):
        wide = self.b.conv(x, self.pick(16, 27), activation=self.activation())
        return self.b.conv(self.pick(self.depthwise, self.pool)(wide, _), self.pick(2, 5))

    def skip(self, x, earlier):
        other = self.pick(*(each for each in earlier if each.shape == x.shape))
        return self.b.add(x, other, op=self.pick("ADD", "ADD", "MUL"))

    def excite(self, x, _):
        mean = self.b.op("MEAN", [x, [1, 2]], (x.shape[0], 1, 1, x.shape[3]), keep_dims=True)
        return self.b.add(x, self.b.conv(mean, x.shape[3]), op="MUL")

    def join(self, x, _):
        axis = self.pick(1, 2, 3, 3)
        branch = self.b.conv(x, x.shape[3], self.pick(1, 3), scale=x.scale, zero_point=x.zero_point)
        parts = self.pick([x, branch], [branch, x], [x, branch, x])
        return moves.concatenate(self.b, parts, axis)

    def crop(self, x, _):
        begin = [0, *(int(self.rng.integers(size // 2 + 1)) * self.pick(0, 1) for size in x.shape[1:])]
        shape = tuple(
            max(size - start - self.pick(0, 0, 1) * bool(start), 1) for size, start in zip(x.shape, begin, strict=True)
        )
        return moves.box(self.b, x, begin, shape)

    def pad(self, x, _):
        return moves.pad(self.b, x, [[0, 0], *self.rng.integers(0, 3, (2, 2)).tolist(), [0, 0]])

    def view(self, x, _):
        n, h, w, c = x.shape
        return self.b.reshape(x, self.pick((n, w, h, c), (n, 1, h * w, c), (n, h * w, 1, c)))

    def transpose(self, x, _):
        return moves.transpose(self.b, x, [0, 2, 1, 3])

    def upsample(self, x, _):
        return moves.resize(self.b, x, [2 * x.shape[1], x.shape[2] + 1], "RESIZE_NEAREST_NEIGHBOR")

    def head(self, x):
        if self.pick(True, False):
            x = self.b.pool(x, "AVERAGE", x.shape[1:3])
        return self.b.dense(x, self.pick(1, 5, 8))


def random_graph(seed: int, layers: int = 6, builder: type[Builder] = Builder) -> bytes:
    grower = _Grower(builder(seed))
    pick, b = grower.pick, grower.b
    tensors = [b.input((pick(1, 1, 1, 1, 2), pick(1, 5, 8, 13, 20), pick(1, 4, 7, 12), pick(1, 3, 4, 6)))]
    growing = ("join", "upsample", "pad")
    weighted = ("conv", "conv", "pointwise", "depthwise", "pool", "residual", "squeeze", "excite")
    others = (*weighted, "skip", "crop", "view", "transpose")
    for _ in range(layers):
        source = pick(*tensors) if grower.rng.random() < 0.2 else tensors[-1]
        kind = pick(*others, *(growing if np.prod(source.shape) < 1500 else ()))
        tensors.append(getattr(grower, kind)(source, tensors))
    if pick(True, False):
        grower.head(tensors[-1])
    b.build()
    if pick(True, False, False):
        b.graph.outputs = list(dict.fromkeys([*b.graph.outputs, pick(*tensors[1:]).index]))
    return b.build()
