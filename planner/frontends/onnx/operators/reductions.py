"""Reductions, running sums, and the places of extremes."""

from collections.abc import Callable
from functools import partial

from planner.frontends.onnx.builder import Builder, indices
from planner.frontends.onnx.call import Call, Translator, all_within, within
from planner.ir.graph import DType, Node, Tensor

Reduce = Callable[[str, Tensor], Tensor]
Formula = Callable[[Builder, Reduce, Tensor], Tensor]
"""From a way to reduce over the node's axes, and the input."""
_ON_BOOLS = {"REDUCE_MAX": "REDUCE_ANY", "REDUCE_MIN": "REDUCE_ALL"}


def _axes(call: Call, x: Tensor) -> list[int]:
    listed = call.integers("axes", 1) or (() if call.get("noop_with_empty_axes", 0) else range(len(x.shape)))
    return sorted(all_within(listed, len(x.shape)))


def _reduction(formula: Formula, call: Call) -> Tensor:
    b, x = call.b, call.input(0)
    axes, keeps_axes = _axes(call, x), bool(call.get("keepdims", 1))

    def reduce(op: str, values: Tensor) -> Tensor:
        return b.reduce(_ON_BOOLS.get(op, op) if values.dtype is DType.BOOL else op, values, axes, keeps_axes)

    return formula(b, reduce, x)


def _plain(op: str) -> Callable[[Call], Tensor]:
    return partial(_reduction, lambda b, reduce, x: reduce(op, x))


def _log_sum_exp(call: Call) -> Tensor:
    b, x = call.b, call.real(0)
    axes = _axes(call, x)
    if not x.count:
        return _plain("REDUCE_MAX")(call)
    largest = b.reduce("REDUCE_MAX", x, axes)
    total = b.reduce("SUM", b.emit("EXP", b.emit("SUB", x, largest)), axes, bool(call.get("keepdims", 1)))
    return b.emit("ADD", b.emit("LOG", total), b.reshape(largest, total.shape))


def _arg(op: str, call: Call) -> Tensor:
    """The kernels of every runtime give int32 places."""
    b, x = call.b, call.input(0)
    axis, takes_last = call.axis(len(x.shape), 0), call.get("select_last_index", 0)
    searched = b.emit("REVERSE_V2", x, indices([axis])) if takes_last else x
    places = b.emit(op, searched, indices(axis), result=DType.INT32, output_type="INT32")
    places = b.emit("SUB", x.shape[axis] - 1, places) if takes_last else places
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :]) if call.get("keepdims", 1) else places.shape
    return b.cast(b.reshape(places, shape), DType.INT64)


def _top_k(call: Call) -> list[Tensor]:
    """The smallest values are the largest of their negatives."""
    b, x = call.b, call.real(0)
    axis, takes_largest = call.axis(len(x.shape), -1), call.get("largest", 1)
    (kept,) = call.required("k", 1) if call.value(1) else (call.get("k", 0),)

    def signed(values: Tensor) -> Tensor:
        return values if takes_largest else b.emit("NEG", values)

    lines = signed(b.move_axis(x, axis, -1))
    values, places = b.add(Node("TOPK_V2", (lines, indices(kept)), (b.like(x), b.like(indices(0)))))
    return [b.move_axis(each, -1, axis) for each in (signed(values), b.cast(places, DType.INT64))]


def _cumulative_sum(call: Call) -> Tensor:
    x, (axis,) = call.input(0), call.required("axis", 1)
    flags = {flag: bool(call.get(flag, 0)) for flag in ("exclusive", "reverse")}
    return call.b.emit("CUMSUM", x, indices(within(axis, len(x.shape))), result=x, **flags)


reduce_mean = _plain("MEAN")

OPERATORS: dict[str, Translator] = {
    "ArgMax": partial(_arg, "ARG_MAX"),
    "ArgMin": partial(_arg, "ARG_MIN"),
    "CumSum": _cumulative_sum,
    "ReduceL1": partial(_reduction, lambda b, reduce, x: reduce("SUM", b.emit("ABS", x))),
    "ReduceL2": partial(_reduction, lambda b, reduce, x: b.emit("SQRT", reduce("SUM", b.emit("MUL", x, x)))),
    "ReduceLogSum": partial(_reduction, lambda b, reduce, x: b.emit("LOG", reduce("SUM", x))),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": _plain("REDUCE_MAX"),
    "ReduceMean": reduce_mean,
    "ReduceMin": _plain("REDUCE_MIN"),
    "ReduceProd": _plain("REDUCE_PROD"),
    "ReduceSum": _plain("SUM"),
    "ReduceSumSquare": partial(_reduction, lambda b, reduce, x: reduce("SUM", b.emit("MUL", x, x))),
    "TopK": _top_k,
}
