"""What else to try when a plan does not fit. Each hint has been planned, and gives the arena that it reached."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Model
from planner.options import Options
from planner.pipeline.ports import with_ports
from planner.report.summary import Summary

Measure = Callable[[tuple[Model, ...], Options], int]
"""Plans the models, and gives the size of their arena."""

OF_PORTS: dict[str, dict[str, Any]] = {
    "--int8-io": {"int8_io": True},
    "--channels-last": {"channels_last": True},
}
"""These are kept even where they gain nothing alone, since they let the input be fed in smaller rows."""
_CHANGES: dict[str, dict[str, Any]] = {
    **OF_PORTS,
    "--target c": {"target": "c", "custom_op_bytes": None},
    "no --keep-inputs": {"keep_inputs": False},
    "--feed-rows": {"feed_rows": True},
}
"""From the least work for the caller to the most."""


def hints(summary: Summary, models: Sequence[Model], measure: Measure) -> Iterator[str]:
    """Each change is tried on top of those before it that helped. The sizes are those without a budget.

    `models` have the ports that their files have.
    """
    options = replace(summary.options, budget_bytes=None)
    least_bytes, taken = summary.min_arena_bytes, list[str]()
    for words, change in _CHANGES.items():
        changed = replace(options, **change)
        if changed == options or (words == "--target c" and options.target != "tflite"):
            continue
        arena_bytes = _tried(models, options if words in OF_PORTS else None, changed, measure)
        if arena_bytes is None:
            continue
        if arena_bytes < least_bytes or words in OF_PORTS:
            options, taken = changed, [*taken, words]
        if arena_bytes < least_bytes:
            least_bytes = arena_bytes
            yield f"with {listed(taken)} it needs {arena_bytes:,} bytes"


def _tried(models: Sequence[Model], before: Options | None, options: Options, measure: Measure) -> int | None:
    """None if the options are refused, or give the ports that they had `before`."""
    if options.feed_rows and options.target == "tflite":
        return None
    try:
        ported = with_ports(models, options)
        if before and ports_of(ported) == ports_of(with_ports(models, before)):
            return None
        return measure(ported, options)
    except (InputError, UnsupportedError):
        return None


def ports_of(models: Sequence[Model]) -> list[object]:
    return [(port.dtype, port.axes) for model in models for port in (*model.graph.inputs, *model.graph.outputs)]


def listed(words: list[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
