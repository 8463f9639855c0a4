"""UNIDIRECTIONAL_SEQUENCE_LSTM in the standard form that TFLite Micro runs. It streams a time step at a time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from planner.ir.cost import Cost
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ir.task import Access, Param, Task
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params
from planner.kernels.recurrent.operands import require_types, weights
from planner.kernels.recurrent.scaled_rows import CHUNK, packs_rows, row_counts, scaled_rows, shrink
from planner.kernels.weighted.dots import dot_counts, scale_pairs
from planner.machine.processor import Processor
from planner.ops.elementwise.sigmoid16 import sigmoid_table
from planner.ops.numeric.clamping import FLOAT_MAX
from planner.ops.numeric.fixed_point import round_away
from planner.ops.numeric.stored import require_one_scale, require_symmetric_int16
from planner.ops.recurrent.lstm import (
    BIASES,
    CELL,
    HIDDEN,
    INPUT_WEIGHTS,
    RECURRENT_WEIGHTS,
    lstm_batches,
    lstm_variation,
)

_KINDS = {DType.INT8: "s8", DType.INT16: "s16", DType.FLOAT32: "f32"}
_GATE_INPUT_SCALE, _GATE_OUTPUT_SCALE = 2.0**-12, 2.0**-15


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    source, output, activation = node.input(0), node.output, node.options.get("fused_activation_function", "NONE")
    if variation := lstm_variation(node):
        raise UnsupportedError(f"{node} with {variation}")
    if activation != "TANH":
        raise UnsupportedError(f"{node} with the activation {activation}")
    if source.dtype not in _KINDS:
        raise UnsupportedError(f"{node} on {source.dtype}")
    kind, hidden, cell = _KINDS[source.dtype], node.input(HIDDEN), node.input(CELL)
    cell_type = DType.FLOAT32 if kind == "f32" else DType.INT16
    require_types(node, (output, source.dtype), (hidden, source.dtype), (cell, cell_type))
    weight_type = DType.FLOAT32 if kind == "f32" else DType.INT8
    layer: dict[str, Param] = {
        **lstm_shape(node),
        "input_weights": _by_cell(node, INPUT_WEIGHTS, weight_type),
        "recurrent_weights": _by_cell(node, RECURRENT_WEIGHTS, weight_type),
        "bias": _bias(node),
    }
    params = {"layer": layer} | ({"cell_limit": cell_limit(node)} if kind == "f32" else _integer_params(node))
    if kind == "s8" and packs_rows(lowering.cpu) and (packed := _packed(params)):
        kind, params = "dsp", packed
    cost = _cost(kind, source.shape[2], output.shape[2], lowering.cpu)
    return [Task(node, f"lstm_{kind}", params, *lstm_accesses(node), cost)]


def lstm_shape(node: Node) -> dict[str, int]:
    """The sizes in an `ap_lstm_layer`."""
    source, batches = node.input(0), lstm_batches(node)
    batch_stride = 1 if node.options.get("time_major") else math.prod(source.shape[:2]) // batches
    return {"depth": source.shape[2], "cells": node.output.shape[2], "batches": batches, "batch_stride": batch_stride}


def lstm_accesses(node: Node) -> tuple[tuple[Access, ...], tuple[Access, ...]]:
    """The reads and the writes. Each unit updates the state's rows for its batch entry."""
    source, shape = node.input(0), lstm_shape(node)
    units, batches = math.prod(source.shape[:2]), shape["batches"]
    batch = np.arange(units) // shape["batch_stride"] % batches
    state = (Access(each, each.size_bytes // batches, batch, batch + 1) for each in map(node.input, (HIDDEN, CELL)))
    return (Access.by_rows(source, units),), (Access.by_rows(node.output, units), *state)


def _by_cell(node: Node, slots: range, *dtypes: DType) -> Array:
    """The four gates of each cell side by side."""
    return np.stack([weights(node, slot, *dtypes) for slot in slots], axis=1)


def _bias(node: Node) -> Array:
    if node.input(0).dtype == DType.INT16:
        return _by_cell(node, BIASES, DType.INT32, DType.INT64).astype(np.int64)
    if node.input(0).dtype == DType.FLOAT32:
        return _by_cell(node, BIASES, DType.FLOAT32)
    direct, recurrent = (
        -node.input(vector).zero_point * _by_cell(node, slots, DType.INT8).sum(2, np.int64)
        for vector, slots in ((0, INPUT_WEIGHTS), (HIDDEN, RECURRENT_WEIGHTS))
    )
    return np.stack([direct + _by_cell(node, BIASES, DType.INT32), recurrent], axis=1).astype(np.int32)


def cell_limit(node: Node) -> float:
    clip: float = node.options.get("cell_clip", 0.0)
    return min(clip, FLOAT_MAX) if clip > 0 else FLOAT_MAX


def _integer_params(node: Node) -> dict[str, Param]:
    source, hidden, cell = node.input(0), node.input(HIDDEN), node.input(CELL)
    require_one_scale(node, source, hidden, cell)
    require_symmetric_int16(node, source, hidden)

    def gate_scales(vector: Tensor, slots: range) -> Param:
        reals = [vector.scale * node.input(slot).scale / _GATE_INPUT_SCALE for slot in slots]
        return [int(number) for number in scale_pairs(node, reals, is_wide=source.dtype == DType.INT16).ravel()]

    product = _GATE_OUTPUT_SCALE**2
    reals = (_GATE_OUTPUT_SCALE, product / cell.scale, product / hidden.scale)
    forget_scale, update_scale, hidden_scale = scale_pairs(node, reals).tolist()
    left_shift = round_away(math.log2(cell.scale / _GATE_INPUT_SCALE))
    if abs(left_shift) > 14:
        raise InputError(f"{node}: the scale {cell.scale:g} of {cell} is outside 2^-26 to 2^2")
    limit = int(min(cell_limit(node) / cell.scale, 32767))
    return {
        "hidden_zero": hidden.zero_point,
        "input_scales": gate_scales(source, INPUT_WEIGHTS),
        "recurrent_scales": gate_scales(hidden, RECURRENT_WEIGHTS),
        "forget_scale": forget_scale,
        "update_scale": update_scale,
        "hidden_scale": hidden_scale,
        "cell_low": -limit if node.options.get("cell_clip", 0) > 0 else -32768,
        "cell_high": limit,
        "cell_multiplier": 3 << max(left_shift, 0),
        "cell_shift": max(-left_shift, 0),
        "table": sigmoid_table(),
    }


def _packed(params: Mapping[str, Any]) -> Params | None:
    """Those of `ap_lstm_dsp` from those of `ap_lstm_s8`, if every gate and scale suits it."""
    layer = params["layer"]

    def gates(side: int, name: str) -> list[Params | None]:
        values, scales = layer[f"{name}_weights"], np.reshape(params[f"{name}_scales"], (-1, 2)).tolist()
        return [scaled_rows(values[:, gate], layer["bias"][:, side, gate], *scale) for gate, scale in enumerate(scales)]

    direct, recurrent = gates(0, "input"), gates(1, "recurrent")
    cell: dict[str, Any] = {name: shrink(*params[name]) for name in ("forget_scale", "update_scale", "hidden_scale")}
    if not all((*direct, *recurrent, *cell.values())):
        return None
    cell |= {name: params[name] for name in ("cell_low", "cell_high", "cell_multiplier", "cell_shift", "hidden_zero")}
    packed: dict[str, Any] = {
        "layer": layer | dict.fromkeys(("input_weights", "recurrent_weights", "bias")),
        "direct": direct,
        "recurrent": recurrent,
        "cell": cell | {"cell_half": 1 << params["cell_shift"] >> 1},
        "table": params["table"],
    }
    return packed


def _cost(kind: str, depth: int, cells: int, cpu: Processor) -> Cost:
    if kind == "dsp":
        gate = row_counts(cells, depth) + row_counts(cells, cells)
        return unit_cost("lstm_dsp", cells=cells, chunks=-(-cells // CHUNK)) + Cost(per_unit=gate * 4)
    loop, dot_kind = f"lstm_{kind}", "centred" if kind == "s8" else kind
    direct, recurrent = (dot_counts(loop, dot_kind, 4 * cells, count, cpu) for count in (depth, cells))
    return unit_cost(loop, cell_blocks=-(-cells // 4)) + Cost(per_unit=direct + recurrent)


LOWERINGS = {"UNIDIRECTIONAL_SEQUENCE_LSTM": _lower}
