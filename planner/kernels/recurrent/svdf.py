"""SVDF, on int8 and float32. As in TFLite Micro, the int8 form has no activation but its output's range."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from planner.ir.cost import Cost
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, DType, Node
from planner.ir.task import Access, Param, Task, Work
from planner.kernels import lower_as
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params, float_limits
from planner.kernels.recurrent.operands import require_types, weights
from planner.kernels.recurrent.scaled_rows import packs_rows, row_counts, scaled_rows, shrink
from planner.kernels.weighted.dots import dot_counts, scale_pairs
from planner.machine.processor import Processor
from planner.ops.numeric.stored import require_one_scale
from planner.ops.recurrent.svdf import BIAS, FEATURE, STATE, TIME


def _lower(node: Node, lowering: Lowering) -> list[Work]:
    source, state = node.input(0), node.input(STATE)
    if source.dtype == DType.FLOAT32 and node.options.get("fused_activation_function") == "TANH":
        return _then_tanh(node, lowering)
    if source.dtype == DType.FLOAT32:
        kernel, params = "svdf_f32", _float_params(node)
    elif source.dtype == DType.INT8 and state.dtype in (DType.INT8, DType.INT16):
        kernel, params = "svdf", _integer_params(node)
    else:
        raise UnsupportedError(f"{node} on {source.dtype} with {state.dtype} state")
    if kernel == "svdf" and packs_rows(lowering.cpu) and (packed := _packed(params)):
        kernel, params = "svdf_dsp", packed
    return [Task(node, kernel, params, *svdf_accesses(node), _cost(node, kernel, lowering.cpu))]


def svdf_accesses(node: Node) -> tuple[tuple[Access, ...], tuple[Access, ...]]:
    """The reads and the writes. A unit is a batch entry."""
    batches = node.input(0).shape[0]
    source, *writes = (Access.by_rows(each, batches) for each in (node.input(0), node.output, node.input(STATE)))
    return (source,), tuple(writes)


def _then_tanh(node: Node, lowering: Lowering) -> list[Work]:
    sums = replace(node.output, name=f"{node.output.name} (before TANH)", index=None)
    plain = replace(node, outputs=(sums,), options={**node.options, "fused_activation_function": "NONE"})
    return [*_lower(plain, lowering), *lower_as(node, "TANH", (sums,), node.output, lowering)]


def svdf_bias(node: Node, dtype: DType) -> Array:
    return weights(node, BIAS, dtype) if node.optional(BIAS) else np.zeros(node.output.shape[1], dtype.numpy)


def _layer(node: Node, bias: Array) -> dict[str, Param]:
    source, state = node.input(0), node.input(STATE)
    require_types(node, (node.output, source.dtype))
    filters, memory = node.input(TIME).shape
    return {
        "depth": source.shape[1],
        "filters": filters,
        "rank": node.options["rank"],
        "memory": memory,
        "feature_weights": weights(node, FEATURE, source.dtype),
        "time_weights": weights(node, TIME, state.dtype),
        "bias": bias,
    }


def _float_params(node: Node) -> dict[str, Param]:
    require_types(node, (node.input(STATE), DType.FLOAT32))
    return {"layer": _layer(node, svdf_bias(node, DType.FLOAT32)), **float_limits(node)}


def _integer_params(node: Node) -> dict[str, Param]:
    source, state, output = node.input(0), node.input(STATE), node.output
    require_one_scale(node, source, state, output)
    time_sums = weights(node, TIME, state.dtype).reshape(output.shape[1], -1).sum(1, np.int64)
    bias = svdf_bias(node, DType.INT32) - state.zero_point * time_sums
    layer = _layer(node, bias.astype(np.int32))
    to_state = source.scale * node.input(FEATURE).scale / state.scale
    to_output = state.scale * node.input(TIME).scale / output.scale
    feature_scale, output_scale = scale_pairs(node, (to_state, to_output)).tolist()
    return {
        "layer": layer,
        "state_bytes": state.dtype.item_bytes,
        "input_zero": source.zero_point,
        "state_zero": state.zero_point,
        "output_zero": output.zero_point,
        "feature_scale": feature_scale,
        "output_scale": output_scale,
    }


def _packed(params: Mapping[str, Any]) -> Params | None:
    """Those of `ap_svdf_dsp` from those of `ap_svdf`, if the weights and scales suit it."""
    values = params["layer"]["feature_weights"]
    features = scaled_rows(values, -params["input_zero"] * values.sum(1, np.int64), *params["feature_scale"])
    output_scale = shrink(*params["output_scale"])
    if not features or not output_scale:
        return None
    kept = {name: params[name] for name in ("state_bytes", "state_zero", "output_zero")}
    return kept | {
        "layer": params["layer"] | {"feature_weights": None},
        "features": features,
        "output_scale": output_scale,
    }


def _cost(node: Node, kernel: str, cpu: Processor) -> Cost:
    (filters, memory), depth, dtype = node.input(TIME).shape, node.input(0).shape[1], node.input(STATE).dtype
    if kernel == "svdf_dsp":
        loop, dots = f"svdf_dsp {dtype}", row_counts(filters, depth)
    else:
        loop = f"svdf {dtype}"
        dots = dot_counts(loop, "f32" if dtype == DType.FLOAT32 else "s8", filters, depth, cpu)
    products = {"time_products": filters * memory, "odd_products": filters * (memory % 4)}
    remembering = unit_cost(loop, outputs=node.output.shape[1], filters=filters, **products)
    return remembering + Cost(per_unit=dots)


LOWERINGS = {"SVDF": _lower}
