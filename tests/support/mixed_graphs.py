"""Seeded random graphs that mix types, ranks, views, state and control flow.

Only forms that TFLite Micro runs are drawn. It lacks TILE, so each graph has a twin that concatenates instead.
"""

import math

from tests.support import moves, stateful, weighted
from tests.support.layers import Builder
from tests.support.mixer import Mixer, Shared


class _Mixer(Mixer):
    """With layers, state and control flow."""

    # Layers

    def window(self, x):
        size = self.pick(1, 2, 3, 3, 5), self.pick(1, 2, 3, 3)
        fits = all(k <= n for k, n in zip(size, x.shape[1:3], strict=True))
        padding = self.pick("SAME", "VALID") if fits else "SAME"
        return {"size": size, "stride": self.pick(1, 1, 1, 2, (2, 1), (1, 3)), "padding": padding}

    def conv(self, x):
        x = self.sums(self.with_rank(x, 4))
        fits = math.prod(x.shape[:3]) <= self.shared.largest
        channels = self.pick(3, 4, 8, 16, min(x.shape[3], 32)) if fits else 1
        return self.b.conv(x, channels, activation=self.pick("NONE", "RELU"), **self.window(x))

    def depthwise(self, x):
        x = self.sums(self.with_rank(x, 4))
        return self.b.depthwise(x, **self.window(x))

    def pool(self, x):
        x = self.sums(self.with_rank(x, 4))
        return self.b.pool(x, self.pick("MAX", "AVERAGE"), **self.window(x))

    def padded(self, x):
        if len(x.shape) == 4 and self.may_grow(x):
            margins = [[0, 0], *self.rng.integers(0, 3, (2, 2)).tolist(), [0, 0]]
            x = moves.pad(self.b, x, margins, self.pick(None, None, 0))
            return [x, self.pick(self.conv, self.depthwise, self.pool)(x)][self.pick(0, 1, 1) :]

    def dilated(self, x):
        if len(x.shape) == 4 and x.dtype != "int16":
            odd = [size % 2 for size in x.shape[1:3]]
            margins = [[0, 0], [2, 2 + odd[0]], [2, 2 + odd[1]], [0, 0]]
            parts = moves.space_to_batch(self.b, moves.pad(self.b, self.sums(x), margins), [2, 2], [[0, 0]] * 2)
            parts = self.b.depthwise(parts, padding="VALID")
            return moves.batch_to_space(self.b, parts, [2, 2], [[0, odd[0]], [0, odd[1]]])

    def bottleneck(self, x):
        """A wide tensor that is read twice, which is what slicing, recomputing and tiling look for."""
        if len(x.shape) == 4 and math.prod(x.shape[:3]) <= self.shared.largest // 2:
            wide = self.b.conv(self.sums(x), self.pick(16, 24), self.pick(1, 3))
            inner = wide
            for _ in range(self.pick(0, 1, 2, 3)):
                kinds = (self.function, self.binary, self.binary, self.pad, self.resize, self.convert, self.softmax)
                inner = self.pick(*kinds, self.layer, self.join, self.extra, self.reverse)(inner) or inner
            return self.b.conv(self.pick(self.depthwise, self.pool)(inner), self.pick(2, 4))

    def transposed(self, x):
        if len(x.shape) == 4 and self.may_grow(x):
            size, stride = (self.pick(2, 3, 4), self.pick(1, 3)), (self.pick(1, 2), self.pick(1, 2))
            padding = self.pick("SAME", "VALID")
            return weighted.transposed(self.b, self.sums(x), self.pick(1, 4), size, stride, padding)

    def dense(self, x):
        return self.b.dense(self.sums(x), self.pick(3, 8), keep_dims=self.pick(True, True, False))

    # State and control

    def recurrent(self, x):
        if self.depth or math.prod(x.shape) > 600:
            return None
        if x.dtype == "int16" or self.pick(True, False):
            return weighted.lstm(self.b, self.sums(self.with_rank(x, 3)), 4, time_major=self.pick(True, False))
        state = "float32" if x.dtype == "float32" else self.pick("int8", "int16")
        return weighted.svdf(self.b, self.sums(self.with_rank(x, 2)), 4, self.pick(1, 2), 3, state)

    def handle(self):
        self.shared.variables += 1
        return stateful.handle(self.b, f"v{self.shared.variables}")

    def recall(self, x):
        """A variable that others, in any subgraph, may also read and assign."""
        name = f"{x.shape} {x.dtype} {x.scale} {x.zero_point}"
        old = stateful.read(self.b, stateful.handle(self.b, name), x)
        stateful.assign(self.b, stateful.handle(self.b, name), x)
        return old

    def meanwhile(self, x):
        """Other work, between a variable's read and its assignment."""
        for _ in range(self.pick(0, 0, 1, 2)):
            self.tensors.append(self.pick(self.function, self.function, self.binary, self.conv, self.view)(x))

    def remember(self, x):
        variable = self.handle()
        old = stateful.read(self.b, variable, x)
        new = self.pick(lambda: x, lambda: self.clamp(x), lambda: self.b.op("MAXIMUM", [self.reverse(old), x]))()
        self.meanwhile(old)
        stateful.assign(self.b, variable, new)
        return [old, new, stateful.read(self.b, variable, x)][: self.pick(1, 2, 3)]

    def delay(self, x):
        if not self.may_grow(x) or len(x.shape) > 4:
            return None
        axis, variable = self.pick(self.axis(x), min(1, len(x.shape) - 1)), self.handle()
        fresh, kept = x.shape[axis], self.pick(1, 2, 5) + x.shape[axis] * self.pick(0, 1)

        def newest(tensor):
            return moves.strided(self.b, tensor, (*[slice(None)] * axis, slice(fresh, None), *rest))

        rest = [slice(None)] * (len(x.shape) - axis - 1)
        history = stateful.read(self.b, variable, x, [kept if i == axis else n for i, n in enumerate(x.shape)])
        keeps_window = kept > fresh and self.pick(True, False)
        window = moves.concatenate(self.b, [newest(history) if keeps_window else history, x], axis)
        stored = window if keeps_window else newest(window)
        self.meanwhile(window)
        stateful.assign(self.b, variable, stored)
        return self.pick([window], [window], [window], [window, stored], [window, history])

    def body(self, b, *values):
        """A subgraph's results, each of the form of one of its inputs."""
        inner = _Mixer(b, self.shared, values, self.depth + 1)
        inner.grow(
            self.below(4),
            ("reverse", "clamp", "binary", "rejoin", "control", "remember", "recall", "function", "layer"),
        )
        forms = [(t, (t.shape, t.dtype, t.scale, t.zero_point)) for t in inner.tensors]
        return [self.pick(*[t for t, form in forms if form == forms[i][1]][-2:]) for i in range(len(values))]

    def layer(self, x):
        """It keeps the shape and the quantisation, so a loop can carry its result."""
        if len(x.shape) == 4:
            return self.b.depthwise(self.sums(x), scale=x.scale, zero_point=x.zero_point)

    def control(self, x):
        if self.depth > 1:
            return None
        values = [x, self.pick(*self.tensors)][: self.pick(1, 2)]
        if self.depth or self.pick(True, False):
            return stateful.repeat(self.b, self.pick(0, 1, 3), values, self.body)
        return stateful.choose(self.b, self.b.input((1,), "bool"), values, self.body, self.body)


_MOVES = "view view transpose reverse split unpack pack join rejoin strided box gather tile pad blocks resize"
_ARITHMETIC = "clamp function function convert convert binary binary gate skip extra select reduce softmax"
_ARITHMETIC += " product attention cast lookup"
_LAYERS = "conv conv depthwise pool padded dilated bottleneck bottleneck transposed dense"
_STATE = "recurrent remember recall delay delay control control"
_ON_IMAGES = "layer layer conv depthwise pool padded function function convert gate gate skip skip resize pad join"
_KINDS = [names.split() for names in (_MOVES, _ARITHMETIC, _LAYERS, _STATE)]


def mixed_graph(seed: int, steps: int = 8, has_tile: bool = True) -> bytes:
    b = Builder(seed)
    mixer = _Mixer(b, Shared(has_tile, largest=2000), [])
    pick = mixer.pick
    image = (pick(1, 1, 1, 1, 2), pick(2, 6, 9, 16, 25), pick(1, 4, 7, 12, 22), pick(1, 2, 3, 4, 8))
    shape = pick(image, image, image, image, image[1:], (1, *image[2:]), image[1:3], image[1:2], (*image[:3], 2, 2))
    mixer.tensors.append(b.input(shape, pick("int8", "int8", "int8", "int16", "float32")))
    kinds = ["view", *(kind for family in _KINDS for kind in family * pick(0, 1, 1, 2))]
    mixer.grow(steps, kinds)
    read = {index for operator in b.graph.operators for index in operator.inputs}
    unread = [tensor for tensor in mixer.tensors[:-1] if tensor.index not in read and pick(True, True, False)]
    outputs = [mixer.tensors[-1], *unread, *(pick(*mixer.tensors) for _ in range(pick(0, 0, 1, 2)))]
    return b.build(*(outputs[i] for i in b.rng.permutation(len(outputs))))


def hourglass(seed: int, steps: int = 8, has_tile: bool = True) -> bytes:
    """An image that is widened, worked on and narrowed, so that channel slices, recomputation and tiling pay."""
    b = Builder(seed)
    mixer = _Mixer(b, Shared(has_tile, largest=24000), [])
    pick = mixer.pick
    image = b.input((pick(1, 1, 1, 2), pick(12, 17, 24), pick(12, 19, 32), pick(1, 2)), pick("int8", "int8", "int16"))
    if not mixer.below(4):
        image = mixer.convert(image)
    mixer.tensors.append(b.conv(mixer.sums(image), pick(16, 20, 32), pick(1, 3)))
    mixer.grow(steps, [*_ON_IMAGES.split(), *(pick(*family) for family in _KINDS if not mixer.below(4))])
    last = [mixer.tensors[-1], pick(*mixer.tensors)][: pick(1, 1, 2)]
    return b.build(*(b.conv(b.pool(mixer.with_rank(x, 4), "MAX", 2, padding="SAME"), 2) for x in last))
