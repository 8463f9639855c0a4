"""A summary as JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from planner.ir.graph import Tensor
from planner.ir.program import Port
from planner.report.summary import ArenaUse, Hop, Summary, TensorUse
from planner.report.timeline import Timeline


def to_json(summary: Summary) -> dict[str, Any]:
    options, placement = summary.options, summary.placement
    return {
        "name": summary.name,
        "target": options.target,
        "cpu": options.cpu.name,
        "arena_bytes": summary.arena_bytes,
        "lower_bound_bytes": summary.lower_bound_bytes,
        "status": placement.status,
        "solver": placement.solver,
        "budget_bytes": options.budget_bytes,
        **({"arenas": list(map(_arena, summary.arenas))} if summary.arenas else {}),
        "fits": summary.fits,
        "min_arena_bytes": summary.min_arena_bytes,
        "composition": dict(summary.composition),
        "flash_bytes": summary.flash_bytes,
        "flash_budget_bytes": options.flash_budget_bytes,
        "flash": dict(summary.flash),
        "stack_bytes": summary.stack_bytes,
        "instructions": summary.instructions,
        "cycles": summary.cycles,
        "milliseconds": summary.milliseconds,
        "longest_step_cycles": summary.longest_step.cycles if summary.longest_step else None,
        "layers": [layer._asdict() | {"steps": list(layer.steps)} for layer in summary.layers],
        "hop": _hop(summary.hop) if summary.hop else None,
        "extra_work": summary.extra_work,
        "notes": list(summary.notes),
        "hints": list(summary.hints),
        "inputs": _ports(summary, summary.inputs, summary.port_names.inputs),
        "outputs": _ports(summary, summary.outputs, summary.port_names.outputs),
        "tensors": [_use(use) | _place(summary, use.offset) for use in summary.tensors],
        "steps": [vars(step) | {"times": list(step.times)} for step in summary.steps],
        "buffers": _buffers(summary),
        "peak": _peak(summary),
        "conflict": list(placement.conflict),
        "models": [to_json(model) for model in summary.models],
    }


def _arena(arena: ArenaUse) -> dict[str, Any]:
    return {key: value for key, value in arena._asdict().items() if key != "start"}


def _place(summary: Summary, offset: int | None) -> dict[str, int | None]:
    if not summary.arenas:
        return {"offset": offset}
    number, within = (None, None) if offset is None else summary.locate(offset)
    return {"arena": number, "offset": within}


def _hop(hop: Hop) -> dict[str, Any]:
    return vars(hop) | {"most_history": hop.most_history._asdict() if hop.most_history else None}


def _peak(summary: Summary) -> dict[str, Any]:
    peak = Timeline(summary).peak
    return vars(peak) | {"live": [share._asdict() for share in peak.live]}


def _use(use: TensorUse) -> dict[str, Any]:
    place = {key: value for key, value in vars(use).items() if key != "owner"}
    return place | {"tensor": use.tensor.index} | _tensor(use.tensor)


def _tensor(tensor: Tensor) -> dict[str, Any]:
    return {
        "name": tensor.name,
        "shape": list(tensor.shape),
        "dtype": tensor.dtype.value,
        "size_bytes": tensor.size_bytes,
    }


def _ports(summary: Summary, ports: Sequence[Port], names: Mapping[int, str]) -> list[dict[str, Any]]:
    return [
        _port(port) | _place(summary, port.offset) | {"signature_name": names.get(at)} for at, port in enumerate(ports)
    ]


def _port(port: Port) -> dict[str, Any]:
    tensor = port.tensor
    scale = tensor.scale if tensor.quantization and math.isfinite(tensor.scale) else None
    order = {"axes": list(tensor.axes)} if tensor.axes else {}
    return _tensor(tensor) | {"offset": port.offset, "scale": scale, "zero_point": tensor.zero_point} | order


def _buffers(summary: Summary) -> list[dict[str, Any]]:
    buffers: list[dict[str, Any]] = [
        {
            "name": buffer.name,
            "size": buffer.size,
            "lower": min(part.lower for part in buffer.parts),
            "upper": max(part.upper for part in buffer.parts),
            "alignment": buffer.alignment,
            **_place(summary, offset),
            "parts": [part._asdict() for part in buffer.parts],
            "overlaps": [],
        }
        for buffer, offset in zip(summary.problem.buffers, summary.placement.offsets, strict=True)
    ]
    for overlap in summary.problem.overlaps:
        (writer, part), (reader, read_part) = overlap.writer, overlap.reader
        entry = {"part": part, "reader": reader, "reader_part": read_part, "distance": overlap.distance}
        buffers[writer]["overlaps"].append(entry)
    return buffers
