"""A summary as one HTML file that needs no network: the plan as JSON, and the scripts that draw it.

Names reach the page only inside that JSON, and the scripts show them only as text nodes.
"""

import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

from planner.report import words
from planner.report.page.view import ModelView, Row
from planner.report.summary import Summary, Tradeoff

SCRIPTS = ("table.js", "chart.js", "map.js", "page.js")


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
        "isList": words.is_buffer_list(summary),
        "countsCycles": summary.cycles is not None,
        "baseline": words.baseline(summary),
        "excess": _excess(summary, summary.cost, curve),
        "curve": [_point(summary, point, curve) for point in curve],
        "models": [ModelView(model, summary).data() for model in summary.models or [summary]],
    }
    return Template(_asset("page.html")).substitute(
        title=escape(words.title(summary)),
        style=_asset("page.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(['"use strict";', *map(_asset, SCRIPTS)]),
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _excess(summary: Summary, cost: float, curve: Sequence[Tradeoff]) -> float:
    """The share of work beyond that of the curve's fastest plan."""
    if summary.cycles is None:
        return cost
    return cost / curve[-1].cost - 1 if curve and curve[-1].cost else 0.0


def _point(summary: Summary, point: Tradeoff, curve: Sequence[Tradeoff]) -> Row:
    cycles = None if summary.cycles is None else point.cost
    return {"budget": point.budget_bytes, "cycles": cycles, "excess": _excess(summary, point.cost, curve)}
