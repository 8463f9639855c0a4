"""Operators that read or write items by index. An index may count from the end."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, indices, values_of
from planner.frontends.onnx.call import Call, Translator, same_type
from planner.frontends.onnx.codes import Value
from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Shape, Tensor

_COMBINATIONS = {"add": "ADD", "mul": "MUL", "max": "MAXIMUM", "min": "MINIMUM"}


def _from_the_front(b: Builder, picks: Tensor, sizes: int | Shape) -> Tensor:
    """One that is still outside is refused here if it is a constant, and otherwise ends the inference."""
    if picks.dtype not in (DType.INT32, DType.INT64):
        raise InputError(f"its indices must be int32 or int64, not {picks}")
    if picks.is_constant:
        known = values_of(picks)
        if np.any((known < np.negative(sizes)) | (known >= sizes)):
            raise InputError(f"{picks} holds an index that lies outside a size of {sizes}")
        return indices(np.where(known < 0, known + sizes, known))
    picks = b.cast(picks, DType.INT32) if b.shared.builtins_only else picks
    is_negative = b.cast(b.compare("LESS", picks, 0), picks.dtype)
    return b.emit("ADD", picks, b.emit("MUL", is_negative, constant(sizes, picks.dtype)))


def _gather(call: Call) -> Tensor:
    b, x = call.b, call.input(0)
    axis = call.axis(len(x.shape), 0)
    picks = _from_the_front(b, call.input(1), x.shape[axis])
    if picks.is_constant and picks.count == 1:
        shape = (*x.shape[:axis], *picks.shape, *x.shape[axis + 1 :])
        return b.reshape(b.part(x, axis, values_of(picks).item(), 1), shape)
    return b.emit("GATHER", x, picks, axis=axis)


def _gather_nd(call: Call) -> Tensor:
    b, x, picks, batch_axes = call.b, call.input(0), call.input(1), call.get("batch_dims", 0)
    picks = _from_the_front(b, picks, x.shape[batch_axes : batch_axes + picks.shape[-1]])
    if batch_axes:
        entries = np.moveaxis(np.indices(picks.shape[:-1])[:batch_axes], 0, -1)
        picks = b.concatenate([constant(entries, picks.dtype), picks], len(picks.shape) - 1)
    return b.emit("GATHER_ND", x, picks)


def _scatter_nd(call: Call) -> Tensor:
    b, (x, updates), places = call.b, same_type(call.input(0), call.input(2)), call.input(1)
    depth = places.shape[-1]
    inner = x.shape[depth:]
    if not 0 < depth <= len(x.shape) or updates.shape != (*places.shape[:-1], *inner):
        raise InputError(f"{places} and {updates} do not suit {x}")
    count = places.count // depth
    places = b.reshape(_from_the_front(b, places, x.shape[:depth]), (count, depth))
    reduction = call.choice("reduction", "none", *_COMBINATIONS)
    call.constant(1)
    known, updates = values_of(places), b.reshape(updates, (count, *inner))
    if count and reduction == "none" and (box := _box(known)):
        corner = indices((*known[0], *[0] * len(inner)))
        return b.emit("DYNAMIC_UPDATE_SLICE", x, b.reshape(updates, (*box, *inner)), corner)
    rows = b.reshape(x, (math.prod(x.shape[:depth]), *inner))
    targets = np.ravel_multi_index(tuple(known.T), x.shape[:depth])
    while len(targets):  # a row that several updates name takes one in each round
        named, firsts = np.unique(targets, return_index=True)
        new = b.gather(updates, 0, firsts)
        if reduction != "none":
            new = b.emit(_COMBINATIONS[reduction], b.gather(rows, 0, named), new)
        sources = np.arange(rows.shape[0])
        sources[named] = rows.shape[0] + np.arange(len(named))
        rows = b.gather(b.concatenate([rows, new], 0), 0, sources)
        updates, targets = b.gather(updates, 0, np.delete(np.arange(len(targets)), firsts)), np.delete(targets, firsts)
    return b.reshape(rows, x.shape)


def _box(places: Array) -> Shape | None:
    """The sizes of the box that the places fill in order, as an assignment to a slice gives them."""
    sizes = tuple((places[-1] - places[0] + 1).tolist())
    if min(sizes) < 1 or math.prod(sizes) != len(places):
        return None
    return sizes if np.array_equal(np.indices(sizes).reshape(len(sizes), -1).T, places - places[0]) else None


def _by_elements(translator: Translator, call: Call) -> Value | Sequence[Value | None]:
    """An index along one axis is a full index whose other entries are its own place."""
    b, x, picks = call.b, call.input(0), call.input(1)
    axis = call.axis(len(x.shape), 0)
    if len(picks.shape) != len(x.shape):
        raise InputError(f"{picks} and {x} differ in rank")
    if translator is _scatter_nd:
        call.constant(1)
    b.shared.made_bytes.spend(len(x.shape) * picks.count * DType.INT64.item_bytes)
    entries = [constant(places[..., None], picks.dtype) for places in np.indices(picks.shape)]
    entries[axis] = b.reshape(picks, (*picks.shape, 1))
    return translator(call.on(x, b.concatenate(entries, len(x.shape)), call.value(2)))


OPERATORS: dict[str, Translator] = {
    "Gather": _gather,
    "GatherElements": partial(_by_elements, _gather_nd),
    "GatherND": _gather_nd,
    "ScatterElements": partial(_by_elements, _scatter_nd),
    "ScatterND": _scatter_nd,
}
