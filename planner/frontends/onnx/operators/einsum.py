"""Einsum as transposes, sums and matrix products, taking its operands from left to right."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from planner.frontends.onnx.builder import Builder
from planner.frontends.onnx.call import Call, Translator
from planner.frontends.onnx.operators.layers import matmul
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Tensor
from planner.ir.limits import MAX_RANK

_ELLIPSIS = "..."
_UNNAMED = "".join(map(str, range(MAX_RANK)))
"""Labels for the axes that an ellipsis stands for, counted from the end."""


class _Term(NamedTuple):
    tensor: Tensor
    labels: str

    def size(self, labels: Sequence[str]) -> int:
        return math.prod(self.tensor.shape[self.labels.index(label)] for label in labels)


def _term(text: str, tensor: Tensor) -> _Term:
    spare = len(tensor.shape) - len(text.replace(_ELLIPSIS, ""))
    labels = text.replace(_ELLIPSIS, _UNNAMED[len(_UNNAMED) - max(spare, 0) :], 1)
    if len(labels) != len(tensor.shape) or not re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", text):
        raise InputError(f"the term {text!r} does not suit {tensor}")
    if len(set(labels)) != len(labels):
        raise UnsupportedError(f"the term {text!r} takes a diagonal")
    return _Term(tensor, labels)


def _ordered(b: Builder, term: _Term, labels: Sequence[str]) -> Tensor:
    """With those axes in that order, and summed over the others."""
    summed = [axis for axis, label in enumerate(term.labels) if label not in labels]
    kept = [label for label in term.labels if label in labels]
    return b.transpose(b.reduce("SUM", term.tensor, summed, keeps_axes=False), [kept.index(label) for label in labels])


def _product(call: Call, left: _Term, right: _Term, needed: str) -> _Term:
    b = call.b
    common = [label for label in left.labels if label in right.labels]
    if any(left.size(label) != right.size(label) for label in common):
        raise UnsupportedError(f"it broadcasts between {left.tensor} and {right.tensor}")
    batch, summed = ([label for label in common if (label in needed) == is_kept] for is_kept in (True, False))
    rows, columns = ([each for each in term.labels if each in needed and each not in common] for term in (left, right))

    def matrices(term: _Term, first: list[str], second: list[str]) -> Tensor:
        outer = [term.size(batch)] if batch else []
        return b.reshape(_ordered(b, term, batch + first + second), (*outer, term.size(first), term.size(second)))

    product = matmul(call.on(matrices(left, rows, summed), matrices(right, summed, columns)))
    shape = [*map(left.size, batch + rows), *map(right.size, columns)]
    return _Term(b.reshape(product, shape), "".join(batch + rows + columns))


def _einsum(call: Call) -> Tensor:
    given, arrow, asked = call.get("equation", "").replace(" ", "").partition("->")
    terms = [_term(text, tensor) for text, tensor in zip(given.split(","), call.inputs, strict=True)]
    uses = Counter(label for term in terms for label in term.labels)
    unnamed = "".join(label for label in _UNNAMED if label in uses)
    once = sorted(label for label, count in uses.items() if count == 1 and label not in unnamed)
    labels = asked.replace(_ELLIPSIS, unnamed) if arrow else unnamed + "".join(once)
    result = terms[0]
    for number, term in enumerate(terms[1:], start=2):
        result = _product(call, result, term, labels + "".join(later.labels for later in terms[number:]))
    return _ordered(call.b, result, labels)


OPERATORS: dict[str, Translator] = {"Einsum": _einsum}
