"""One model's plan as the blocks and rows that the page draws. Blocks and rows of the same bytes share an `owner`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from planner.report import words
from planner.report.names import shortened
from planner.report.summary import Hop, Region, Summary, TensorUse
from planner.report.timeline import Timeline

Row = dict[str, Any]

NAME_WIDTH = 56
STEPS_LISTED = 3


class ModelView:
    def __init__(self, model: Summary, whole: Summary) -> None:
        """`whole` describes the arena, which several models may share."""
        self._model, self._whole, self._timeline = model, whole, Timeline(model)
        steps = model.steps
        self._groups = [list(numbers) for _, numbers in groupby(range(len(steps)), key=lambda i: steps[i].group)]
        self._regions = list(self._timeline.regions)
        unused = max((region.owner for region in self._regions), default=-1) + 1
        state = [use for use in model.tensors if use.owner is None and use.tensor.is_variable]
        self._state = {use.tensor: owner for owner, use in enumerate(state, unused)}
        self._regions += [
            Region(self._state[use.tensor], use.tensor.name, use.lower, use.upper, use.offset, use.resident_bytes)
            for use in state
            if use.offset is not None and use.offset >= 0
        ]
        self._owners = {region.owner: region.name for region in self._regions}
        names = (*self._owners.values(), *(use.tensor.name for use in model.tensors), *(step.name for step in steps))
        self._short = shortened(names, NAME_WIDTH)

    def data(self) -> Row:
        model, timeline = self._model, self._timeline
        return {
            "name": words.printable(model.name),
            "start": str(timeline.times[0]),
            "owners": {owner: self._named(name) for owner, name in self._owners.items()},
            "arenas": list(self._arenas()),
            "peak": self._peak(),
            "live": {"x": self._along(timeline.times), "y": timeline.live_bytes},
            "ops": [step.op for step in model.steps],
            "planned": timeline.step_bytes,
            "unplanned": [step.unplanned_bytes for step in model.steps],
            "groups": [self._group(numbers) for numbers in self._groups if len(numbers) > 1],
            "layers": list(self._layers()),
            "window": _window(model, model.hop) if model.hop else None,
            "state": list(self._tensors([use for use in model.tensors if use.tensor.is_variable])),
            "tensors": list(self._buffers() if words.is_buffer_list(model) else self._tensors(model.tensors)),
        }

    def _named(self, name: str) -> Row:
        """With the `full` name too, if it had to be shortened."""
        full = words.printable(name)
        short = self._short.get(name, full) or "(unnamed)"
        return {"name": short, "full": full} if full and short != full else {"name": short}

    def _along(self, times: Sequence[float]) -> list[float]:
        """Times on the map's axis. Step n is centred on n, and the calls of a group share its steps' width evenly."""
        if words.is_buffer_list(self._model):
            return [time - self._timeline.times[0] for time in times]
        steps = self._model.steps
        knots = {0: 0.0} | {min(steps[i].times[0] for i in group): group[0] + 0.5 for group in self._groups}
        last = max((step.times[-1] for step in steps), default=0) + 1
        knots |= {last: len(steps) + 0.5, max(self._timeline.times[-1], last + 1): len(steps) + 1.0}
        return list(np.interp(times, list(knots), list(knots.values())).round(5))

    def _arenas(self) -> Iterator[Row]:
        whole, regions = self._whole, self._regions
        lefts, rights = self._along([each.lower for each in regions]), self._along([each.upper for each in regions])
        blocks: dict[int, list[Sequence[float]]] = defaultdict(list)
        for region, left, right in zip(regions, lefts, rights, strict=True):
            number, offset = whole.locate(region.offset)
            blocks[number] += [(region.owner, left, right, offset, region.size)] if region.size else []
        if not whole.arenas:
            kept = [label for label, size in whole.composition.items() if label in words.KEPT and size]
            sizes = {"size": whole.arena_bytes, "budget": whole.options.budget_bytes, "placed": whole.placement.height}
            yield {"title": "", "kept": kept, "blocks": blocks[0]} | sizes
        for number, arena in enumerate(whole.arenas):
            title = f"{arena.name}: {words.counted(arena.arena_bytes, 'byte')}"
            sizes = {"size": arena.arena_bytes, "budget": arena.budget_bytes}
            yield {"title": title, "kept": [], "blocks": blocks[number]} | sizes

    def _peak(self) -> Row:
        peak = self._timeline.peak
        step = None if peak.step is None else peak.step + 1
        live = f"{words.counted(peak.live_bytes, 'byte')} {'in all' if self._whole.arenas else 'live'}"
        return {
            "x": sum(self._along([peak.time, peak.time + 1])) / 2,
            "step": step,
            "bytes": peak.live_bytes,
            "label": f"peak: {live}{f', in step {step}' if step else ''}",
            "place": words.peak_place(self._model, peak),
            "live": [
                self._named(name) | {"owner": owner, "bytes": size_bytes}
                for (owner, name), size_bytes in self._timeline.holders(peak.time)
            ],
        }

    def _group(self, numbers: list[int]) -> Row:
        steps = [self._model.steps[number] for number in numbers]
        return {
            "first": numbers[0] + 1,
            "last": numbers[-1] + 1,
            "ops": ", ".join(f"{count} {op}" for op, count in Counter(step.op for step in steps).items()),
            "calls": sum(step.calls for step in steps),
            "live": max(self._timeline.step_bytes[number] for number in numbers),
            "whole": max(step.unplanned_bytes for step in steps),
        }

    def _layers(self) -> Iterator[Row]:
        """The flash that no layer has is in a last row."""
        model = self._model
        flash = [step.flash_bytes or 0 for step in model.steps]
        for layer in model.layers:
            yield self._named(layer.name) | {
                "label": f"added {layer.op}" if layer.operator is None else f"{layer.operator} {layer.op}",
                "step": layer.steps[0] + 1,
                "steps": _listed([number + 1 for number in layer.steps]),
                "live": max(self._timeline.step_bytes[number] for number in layer.steps),
                "cycles": layer.cycles,
                "flash": sum(flash[number] for number in layer.steps),
            }
        if model.layers:
            rest_bytes = model.flash_bytes - model.flash["code"] - sum(flash)
            yield {"label": "schedule, state and subgraphs", "name": "", "cycles": 0, "flash": rest_bytes}

    def _buffers(self) -> Iterator[Row]:
        placed = zip(self._model.problem.buffers, self._model.placement.offsets, strict=True)
        for owner, (buffer, offset) in enumerate(placed):
            life = {"lower": buffer.parts[0].lower, "upper": buffer.parts[0].upper}
            yield self._named(buffer.name) | life | {"owner": owner, "bytes": buffer.size, "offset": offset}

    def _tensors(self, uses: Sequence[TensorUse]) -> Iterator[Row]:
        steps = self._model.steps
        step_at = {time: number for number, step in enumerate(steps, 1) for time in step.times}
        for use in uses:
            tensor, owner = use.tensor, self._state.get(use.tensor, use.owner)
            lower, upper = (step_at.get(time, len(steps) if time else 0) for time in (use.lower, use.upper - 1))
            yield self._named(tensor.name) | {
                "owner": owner if owner in self._owners else None,
                "bytes": tensor.size_bytes,
                "resident": use.resident_bytes,
                **self._place(use.offset),
                "type": tensor.dtype,
                "shape": "x".join(map(str, tensor.shape)),
                "lower": lower,
                "upper": upper,
            }

    def _place(self, offset: int | None) -> Row:
        if offset is None or not self._whole.arenas:
            return {"offset": offset}
        number, within = self._whole.locate(offset)
        return {"arena": self._whole.arenas[number].name, "offset": within}


def _listed(steps: list[int]) -> str:
    first, last = steps[0], steps[-1]
    if first == last:
        return str(first)
    if len(steps) == last - first + 1:
        return f"{first}-{last}"
    return ", ".join(map(str, steps)) if len(steps) <= STEPS_LISTED else f"{len(steps)} among {first}-{last}"


def _window(model: Summary, hop: Hop) -> list[tuple[str, float]]:
    """Sentences, each with the share that it states."""
    cycles = model.cycles or 0
    shares = (
        (f"New rows: {hop.rows:,} of the window's {hop.window_rows:,}", hop.rows, hop.window_rows),
        (
            f"Cycles: {words.rounded(cycles)}, beside {words.rounded(hop.window_cycles)} for a whole window",
            cycles,
            hop.window_cycles,
        ),
        (f"History: {hop.history_bytes:,} of {model.arena_bytes:,} bytes", hop.history_bytes, model.arena_bytes),
    )
    return [(text, part / max(total, 1)) for text, part, total in shares]
