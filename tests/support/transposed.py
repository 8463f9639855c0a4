"""Builds the same model as `Builder`, with each operator between random transposes that cancel."""

import numpy as np

from tests.support import moves
from tests.support.builder import Tensor
from tests.support.layers import Builder

RANK = 4


class TransposingBuilder(Builder):
    """It draws from a generator of its own, so a seed gives the layers and weights that it gives `Builder`."""

    def __init__(self, seed=0):
        super().__init__(seed)
        self.orders = np.random.default_rng([seed, 1])

    def turned(self, x, order, out=None):
        return super().op("TRANSPOSE", [x, order], out or tuple(x.shape[axis] for axis in order))

    def op(self, name, inputs, out=None, **options):
        order = self.orders.permutation(RANK).tolist()
        back = np.argsort(order).tolist()
        x, *others = inputs
        if len(x.shape) != RANK:
            return super().op(name, inputs, out, **options)
        if name in ("ADD", "MUL", "CONCATENATION"):
            others = [self.turned(other, order) for other in others]
            options |= {"axis": back[options["axis"]]} if "axis" in options else {}
        elif name in ("PAD", "SLICE"):
            others = [np.asarray(values, np.int32)[order] for values in others]
        elif name == "MEAN":
            others = [[back[axis] for axis in others[0]]]
        else:
            return super().op(name, [self.turned(self.turned(x, order), back), *others], out, **options)
        out = out if isinstance(out, Tensor) else self.like(x, out)
        inner = self.like(out, [out.shape[axis] for axis in order])
        return self.turned(super().op(name, [self.turned(x, order), *others], inner, **options), back, out)


def channels_first(b, x):
    return moves.transpose(b, x, [0, 3, 1, 2])


def channels_last(b, x):
    return moves.transpose(b, x, [0, 2, 3, 1])


def torch_conv(b, x, channels, size=1, **layer):
    """A convolution on NCHW tensors, as converters write it."""
    return channels_first(b, b.conv(channels_last(b, x), channels, size, **layer))
