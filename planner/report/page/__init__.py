"""A summary as one HTML file that needs no network: the plan as JSON, Plotly, and the script that draws them.

Names reach the page only inside that JSON, and the script shows them only as text nodes, never through Plotly's markup.
"""

import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs

from planner.report import words
from planner.report.summary import Summary, Tradeoff
from planner.report.timeline import Timeline


def to_html(summary: Summary, curve: Sequence[Tradeoff] = ()) -> str:
    data = {
        "title": words.title(summary),
        "verdict": words.verdict(summary),
        "fits": summary.fits,
        "facts": [*words.facts(summary), *((label, "; ".join(texts)) for label, texts in words.ports(summary))],
        "notes": words.notes(summary),
        "reason": None if summary.fits else words.reason(summary),
        "remedies": [] if summary.fits else words.remedies(summary),
        "arena": summary.arena_bytes,
        "budget": summary.options.budget_bytes,
        "placed": summary.placement.height,
        "kept": [label for label in summary.composition if label in words.KEPT and summary.composition[label]],
        "isList": words.is_buffer_list(summary),
        "countsCycles": summary.cycles is not None,
        "baseline": words.baseline(summary),
        "cost": summary.cost,
        "curve": curve,
        "models": [_model(model) for model in summary.models or [summary]],
    }
    return Template(_asset("page.html")).substitute(
        title=escape(words.title(summary)),
        style=_asset("page.css"),
        plotly=get_plotlyjs(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=_asset("page.js"),
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _groups(summary: Summary) -> list[list[int]]:
    steps = summary.steps
    return [list(numbers) for _, numbers in groupby(range(len(steps)), key=lambda number: steps[number].group)]


def _positions(summary: Summary, timeline: Timeline, times: Sequence[float]) -> NDArray[np.float64]:
    """Times along the x axis. Step n is centred on n, and the calls of a group share its steps' width evenly."""
    start = timeline.times[0]
    if words.is_buffer_list(summary):
        return np.array([time - start for time in times], np.float64)
    steps = summary.steps
    knots = {0: 0.0} | {min(steps[i].times[0] for i in group): group[0] + 0.5 for group in _groups(summary)}
    last = max((step.times[-1] for step in steps), default=0) + 1
    knots |= {last: len(steps) + 0.5, max(timeline.times[-1], last + 1): len(steps) + 1.0}
    return np.interp(times, list(knots), list(knots.values())).round(5)


def _model(summary: Summary) -> dict[str, Any]:
    timeline, steps = Timeline(summary), summary.steps
    regions, peak = timeline.regions, timeline.peak
    owners = {region.owner: region.name for region in regions}
    numbers = {owner: number for number, owner in enumerate(owners)}

    def along(times: Sequence[float]) -> Any:
        return _positions(summary, timeline, times).tolist()

    return {
        "name": words.printable(summary.name),
        "start": str(timeline.times[0]),
        "names": [words.printable(name) for name in owners.values()],
        "regions": {
            "owner": [numbers[region.owner] for region in regions],
            "left": along([region.lower for region in regions]),
            "right": along([region.upper for region in regions]),
            "offset": [region.offset for region in regions],
            "size": [region.size for region in regions],
        },
        "peak": {
            "x": sum(along([peak.time, peak.time + 1])) / 2,
            "step": None if peak.step is None else peak.step + 1,
            "bytes": peak.live_bytes,
            "place": words.peak_place(summary, peak),
            "live": [(words.printable(name), size) for name, size in peak.live],
        },
        "live": {"x": along(timeline.times), "y": timeline.live_bytes},
        "ops": [step.op for step in steps],
        "planned": timeline.step_bytes,
        "unplanned": [step.unplanned_bytes for step in steps],
        "groups": [
            (group[0] + 1, group[-1] + 1, sum(steps[i].calls for i in group))
            for group in _groups(summary)
            if len(group) > 1
        ],
        "table": _buffer_table(summary) if words.is_buffer_list(summary) else _tensor_table(summary),
    }


def _buffer_table(summary: Summary) -> list[Sequence[object]]:
    rows = zip(summary.problem.buffers, summary.placement.offsets, strict=True)
    header = ("Buffer", "Bytes", "Offset", "Lower", "Upper")
    return [header, *((words.printable(b.name), b.size, offset, *b.parts[0][:2]) for b, offset in rows)]


def _tensor_table(summary: Summary) -> list[Sequence[object]]:
    steps = {time: number for number, step in enumerate(summary.steps, 1) for time in step.times}
    rows: list[Sequence[object]] = [
        ("Tensor", "Bytes", "Most in RAM", "Offset", "Type", "Shape", "From step", "To step")
    ]
    for use in summary.tensors:
        tensor = use.tensor
        life = (steps.get(time, len(summary.steps) if time else 0) for time in (use.lower, use.upper - 1))
        sizes = (tensor.size_bytes, use.resident_bytes, use.offset)
        rows.append((words.printable(tensor.name), *sizes, tensor.dtype, "x".join(map(str, tensor.shape)), *life))
    return rows
