"""Random data movement and arithmetic, from which `mixed_graphs` grows its graphs."""

import math
from dataclasses import dataclass

import numpy as np

from tests.support import moves, weighted

_STEPS = {"int8": 128, "int16": 32768}


@dataclass
class Shared:
    """What a graph and its subgraphs have in common."""

    has_tile: bool
    largest: int
    """A tensor of more elements is not made larger."""
    has_rounded: bool = False
    """Some floats may differ from the judge's in their last bits, so none may become an integer any more."""
    variables: int = 0


class Mixer:
    """A method that `grow` picks by name adds operators to a tensor, and gives their results or None."""

    def __init__(self, b, shared, tensors, depth=0):
        self.b, self.rng, self.shared, self.tensors, self.depth = b, b.rng, shared, list(tensors), depth

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def below(self, limit):
        return int(self.rng.integers(limit))

    def axis(self, x):
        return self.below(len(x.shape))

    def may_grow(self, x):
        return math.prod(x.shape) <= self.shared.largest

    def grow(self, steps, kinds):
        while steps:
            source = self.pick(*self.tensors) if self.rng.random() < 0.25 else self.tensors[-1]
            results = getattr(self, self.pick(*kinds))(source)
            if results is not None:
                results = results if isinstance(results, list) else [results]
                self.tensors += [results[i] for i in self.rng.permutation(len(results))]
                steps -= 1

    def constant(self, x, shape):
        limit = _STEPS.get(x.dtype, 1)
        values = self.rng.uniform(-limit, limit - (limit > 1), shape)
        return self.b.constant(values, x.dtype, scale=x.scale, zero_point=x.zero_point)

    def alike(self, x, shape, may_be_constant=True):
        """A tensor of this shape with x's type and quantisation: an earlier one, a constant or a new input."""
        form = (tuple(shape), x.dtype, x.scale, x.zero_point)
        known = [t for t in self.tensors if (t.shape, t.dtype, t.scale, t.zero_point) == form]
        if known and self.rng.random() < 0.8:
            return self.pick(*known)
        if self.depth or (may_be_constant and self.pick(True, False)):
            return self.constant(x, shape)
        self.tensors.insert(0, self.b.input(*form))
        return self.tensors[0]

    def sibling(self, x):
        return self.pick(self.reverse, self.clamp, self.clamp, lambda x: self.alike(x, x.shape))(x)

    def with_rank(self, x, rank):
        if len(x.shape) == rank:
            return x
        shape = list(x.shape)
        while len(shape) < rank:
            shape.insert(self.pick(0, 0, self.below(len(shape) + 1)), 1)
        while len(shape) > rank:
            at = self.below(len(shape) - 1)
            shape[at : at + 2] = [shape[at] * shape[at + 1]]
        return self.b.reshape(x, shape)

    def sums(self, x):
        """Notes that floats are about to be summed, in an order that may not be the judge's."""
        self.shared.has_rounded |= x.dtype == "float32"
        return x

    # Moves

    def view(self, x):
        if self.pick(True, False):
            return self.b.reshape(x, self.rng.permutation(x.shape).tolist())
        return self.with_rank(x, self.pick(*(rank for rank in (1, 2, 3, 4, 4, 4, 5) if rank != len(x.shape))))

    def transpose(self, x):
        return moves.transpose(self.b, x, self.rng.permutation(len(x.shape)).tolist())

    def reverse(self, x):
        return self.b.op("REVERSE_V2", [x, [self.axis(x)]])

    def split(self, x):
        axis = self.axis(x)
        size = x.shape[axis]
        if size == 1:
            return None
        equal = [parts for parts in (2, 3) if size % parts == 0]
        first = 1 + self.below(size - 1)
        return moves.split(self.b, x, axis, self.pick(*equal, [first, size - first]))

    def unpack(self, x):
        axis = self.axis(x)
        return moves.unpack(self.b, x, axis) if len(x.shape) > 1 and x.shape[axis] <= 4 else None

    def pack(self, x):
        if len(x.shape) < 5 and self.may_grow(x):
            parts = [x, *(self.sibling(x) for _ in range(self.pick(0, 1, 1, 2)))]
            return moves.pack(self.b, parts[:: self.pick(1, -1)], self.below(len(x.shape) + 1))

    def join(self, x):
        if self.may_grow(x):
            axis = self.axis(x)
            shape = [self.pick(1, 2, size) if i == axis else size for i, size in enumerate(x.shape)]
            parts = [x, self.sibling(x), self.alike(x, shape)]
            return moves.concatenate(self.b, [parts[i] for i in self.rng.permutation(self.pick(2, 2, 3))], axis)

    def rejoin(self, x):
        """Parts of a tensor, some of them changed, and joined in another order."""
        axis = self.axis(x)
        if (size := x.shape[axis]) > 1:
            first = 1 + self.below(size - 1)
            parts = [self.pick(p, self.clamp(p)) for p in moves.split(self.b, x, axis, [first, size - first])]
            return [*parts, moves.concatenate(self.b, parts[:: self.pick(1, -1)], axis)][:: self.pick(1, 2)]

    def strided(self, x):
        def some(size):
            start, step = self.below(size // 3 + 1), self.pick(1, 1, 1, 2, 3, -1, -2)
            stop = size - self.below(size // 3 + 1)
            return slice(start, stop, step) if step > 0 else slice(-1 - start, None, step)

        chosen = self.axis(x)
        index = [some(size) if i == chosen or not self.below(4) else slice(None) for i, size in enumerate(x.shape)]
        if len(index) > 1 and not self.below(5):
            index[chosen] = self.below(x.shape[chosen])
        return moves.strided(self.b, x, tuple(index)) if len(index) < 5 else None

    def box(self, x):
        axis = self.axis(x)
        begin = [self.below(size // 2 + 1) * (i == axis) for i, size in enumerate(x.shape)]
        return moves.box(self.b, x, begin, [-1] * len(begin))

    def gather(self, x):
        axis = self.axis(x)
        picks = self.rng.integers(x.shape[axis], size=1 + self.below(x.shape[axis] + 1)).tolist()
        shape = tuple(len(picks) if i == axis else size for i, size in enumerate(x.shape))
        return self.b.op("GATHER", [x, picks], shape, axis=axis) if x.dtype != "int16" else None

    def tile(self, x):
        if self.may_grow(x):
            axis, copies = self.axis(x), self.pick(2, 3)
            if not self.shared.has_tile:
                return moves.concatenate(self.b, [x] * copies, axis)
            return moves.tile(self.b, x, [copies if i == axis else 1 for i in range(len(x.shape))])

    def pad(self, x):
        if self.may_grow(x) and len(x.shape) < 5:
            mode = self.pick(None, None, "REFLECT", "SYMMETRIC") if x.dtype != "int16" else None
            limits = [min(size - 1, 2) * self.pick(0, 1, 1) for size in x.shape]
            return moves.pad(self.b, x, [[self.below(n + 1), self.below(n + 1)] for n in limits], mode=mode)

    def blocks(self, x):
        if len(x.shape) == 4 and x.dtype != "int16":
            if x.shape[3] % 4 == 0:
                return moves.depth_to_space(self.b, x, 2)
            if x.shape[1] % 2 == x.shape[2] % 2 == 0:
                return moves.space_to_depth(self.b, x, 2)

    def resize(self, x):
        if len(x.shape) == 4 and self.may_grow(x):
            size = [self.pick(2 * n, n + 1, n // 2 + 1) for n in x.shape[1:3]]
            options = self.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
            if x.dtype != "int16" and self.pick(True, False):
                return moves.resize(self.b, self.sums(x), size, **options)
            return moves.resize(self.b, x, size, "RESIZE_NEAREST_NEIGHBOR", align_corners=self.pick(True, False))

    # Arithmetic

    def clamp(self, x):
        """It keeps the quantisation."""
        return self.b.op(self.pick("MAXIMUM", "MINIMUM"), [x, self.constant(x, x.shape)])

    def function(self, x):
        if x.dtype == "float32":
            return self.b.op(self.pick("ABS", "NEG", "RELU", "RELU6"), [x])
        op = self.pick("TANH", "LOGISTIC", "LEAKY_RELU", "RELU", "HARD_SWISH" if x.dtype == "int8" else "TANH")
        if op in ("TANH", "LOGISTIC"):
            is_unsigned = op == "LOGISTIC" and x.dtype == "int8"
            scale = 1 / _STEPS[x.dtype] / (1 + is_unsigned)
            return self.b.op(op, [x], self.b.like(x, scale=scale, zero_point=-128 * is_unsigned))
        return self.b.op(op, [x], **{"alpha": 0.3} if op == "LEAKY_RELU" else {})

    def convert(self, x):
        dtype = self.pick("int8", "int8", "int16", "float32")
        if x.dtype == "float32" and (dtype == "float32" or self.shared.has_rounded):
            return None
        if dtype == "float32":
            op = self.pick("DEQUANTIZE", "DEQUANTIZE", "CAST")
            y = self.b.op(op, [x], self.b.tensor(x.shape, dtype))
            return self.b.op("MUL", [y, [1 / _STEPS[x.dtype]]]) if op == "CAST" else y
        scale = float(np.float32(x.spread * self.rng.uniform(2, 4) / _STEPS[dtype]))
        return self.b.op("QUANTIZE", [x], self.b.tensor(x.shape, dtype, scale, self.b.random_zero_point(dtype)))

    def binary(self, x):
        small = [self.pick(size, 1) for size in x.shape][self.axis(x) * self.pick(0, 1) :]
        same_type = [t for t in self.tensors if t.dtype == x.dtype and t.shape == x.shape]
        others = [lambda: self.pick(x, *same_type), lambda: self.sibling(x)]
        if len(x.shape) < 5:
            others += [lambda: self.alike(x, small), lambda: self.reduce(x, keep_dims=True) or x]
        operands = [x, self.pick(*others)()][:: self.pick(1, -1)]
        return self.b.add(*operands, op=self.pick("ADD", "ADD", "SUB", "MUL"))

    def gate(self, x):
        """The other operand has no rows or no columns of its own, or is constant."""
        shape = [self.pick(size, 1) if axis else 1 for axis, size in enumerate(x.shape)]
        if len(shape) < 5:
            other = self.pick(True, False) and self.reduce(x, keep_dims=True)
            operands = [x, other or self.constant(x, shape[self.pick(0, 0, self.axis(x)) :])]
            return self.b.add(*operands[:: self.pick(1, -1)], op=self.pick("ADD", "SUB", "MUL"))

    def skip(self, x):
        others = [t for t in self.tensors if (t.dtype, t.shape) == (x.dtype, x.shape)]
        return self.b.add(x, self.pick(*others), op=self.pick("ADD", "SUB", "MUL"))

    def extra(self, x):
        """The rarer operators that keep a shape."""
        if len(x.shape) > 4 or x.dtype == "int16":
            return None
        op = self.pick("PRELU", "SQUARED_DIFFERENCE", "ADD_N", "CUMSUM", "DYNAMIC_UPDATE_SLICE")
        if op == "CUMSUM":
            return self.b.op(op, [self.sums(x), self.axis(x)], reverse=self.pick(True, False))
        if op == "DYNAMIC_UPDATE_SLICE":
            part = self.box(self.sibling(x))
            return self.b.op(op, [x, part, [self.below(3) for _ in x.shape]])
        other = self.constant(x, x.shape[-1:]) if op == "PRELU" else self.sibling(x)
        return self.b.op(op, [x, other], self.b.like(x, scale=x.scale and x.scale * 2))

    def select(self, x):
        if len(x.shape) < 5 and x.dtype != "int16" and not (x.dtype == "float32" and self.shared.has_rounded):
            mask = self.b.op("GREATER", [x, self.sibling(x)], self.b.tensor(x.shape, "bool"))
            return self.b.op("SELECT_V2", [mask, self.sibling(x), x], self.b.like(x))

    def reduce(self, x, keep_dims=None):
        if len(x.shape) > 4:
            return None
        axes = sorted({self.axis(x), self.axis(x)})
        keep_dims = keep_dims or len(axes) == len(x.shape) or self.pick(True, False)
        shape = np.empty(x.shape, bool).any(tuple(axes), keepdims=keep_dims).shape
        op = self.pick("MEAN", "MEAN", "SUM", "REDUCE_MAX" if x.dtype != "int16" else "MEAN")
        out = self.b.like(x, shape, scale=x.scale * 4) if op == "SUM" and x.scale else shape
        return self.b.op(op, [x if op == "REDUCE_MAX" else self.sums(x), axes], out, keep_dims=keep_dims)

    def softmax(self, x):
        if x.shape[-1] <= 200:
            changes = {"int8": {"scale": 2**-8, "zero_point": -128}, "int16": {"scale": 2**-15}}.get(x.dtype, {})
            return self.b.op("SOFTMAX", [self.sums(x)], self.b.like(x, **changes), beta=1.0)

    def product(self, x):
        if 2 <= len(x.shape) <= 4 and x.shape[-2] <= 24:
            if self.pick(True, False):
                return weighted.product(self.b, self.sums(x), self.sibling(x), adj_y=True)
            return weighted.product(self.b, self.sums(x), self.alike(x, (x.shape[-1], self.pick(1, 4, 7))))

    def attention(self, x):
        """A product with transposes on any side of it."""
        if not (2 <= len(x.shape) <= 4 and max(x.shape[-2:]) <= 32 and self.may_grow(x)):
            return None

        def turned(t, turns):
            order = list(range(len(t.shape)))
            return moves.transpose(self.b, t, [*order[:-2], *order[:-3:-1]]) if turns else t

        adj_x, adj_y, turns = (self.pick(True, False) for _ in range(3))
        left, right = turned(self.sums(x), adj_x), turned(self.pick(x, self.sibling(x)), not adj_y)
        result = weighted.product(self.b, left, right, adj_x, adj_y)
        return [*self.pick([], [], [right], [result]), turned(result, turns)]

    def cast(self, x):
        """Through a wider type and back, with sums that wrap."""
        if x.dtype != "float32" and len(x.shape) < 5:
            wide = self.b.op("CAST", [x], self.b.tensor(x.shape, "int32"))
            wide = self.b.op("ADD", [wide, self.pick(wide, [3])])
            return self.b.op("CAST", [wide], self.b.like(x))

    def lookup(self, x):
        """Indices that are known only at run time."""
        if x.dtype == "int8" and 1 < len(x.shape) < 4:
            axis = self.axis(x)
            indices = self.b.op("ARG_MAX", [x, axis], self.b.tensor(np.delete(x.shape, axis), "int32"))
            shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
            return self.b.op("GATHER", [x, indices], shape, axis=axis) if math.prod(shape) < 4000 else None
