"""Orders the calls of a group's several results, so that none runs ahead and leaves rows waiting for the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from passes.schedule.flow import Flow, per_flow
from passes.schedule.modes import Mode

MAX_REMEMBERED = 8192
_TIE_BREAK = 1e-6
"""Calls that wait for the same row keep their own order."""


@dataclass(frozen=True, eq=False)
class _Progress:
    mode: Mode
    shares: NDArray[np.float64]
    """For each call, how far the group's first tasks must have come before it can run."""


def _progress(mode: Mode, *writers: _Progress | None) -> _Progress:
    """`writers` has one for each reading, or None where the value comes from before the group."""
    own = np.arange(1, mode.calls + 1) / mode.calls
    waits = []
    for reading, writer in zip(mode.readings, writers, strict=True):
        if writer:
            ends = next(ends for value, ends in writer.mode.writings if value == reading.value)
            needs = np.array(reading.needs)
            waits.append(writer.shares[np.searchsorted(ends, needs)] * (needs > 0))
    if not waits:
        return _Progress(mode, own)
    longest_wait = np.maximum.accumulate(np.max(waits, axis=0))
    return _Progress(mode, longest_wait + own * _TIE_BREAK)


_remembering = per_flow(lambda: lru_cache(MAX_REMEMBERED)(_progress))
"""Groups that start alike make the same progress."""


def abreast(flow: Flow, modes: Sequence[Mode], results: Sequence[int]) -> list[tuple[int, int]]:
    """Every (task, call) of the tasks in `results`, by how far the group must have come for it."""
    progress_of = _remembering(flow)
    by_task: list[_Progress] = []
    by_value: dict[int, _Progress] = {}
    for mode in modes:
        progress = progress_of(mode, *[by_value.get(reading.value) for reading in mode.readings])
        by_task.append(progress)
        for writing in mode.writings:
            by_value[writing.value] = progress
    calls = [(share, task, call) for task in results for call, share in enumerate(by_task[task].shares.tolist())]
    return [(task, call) for _, task, call in sorted(calls)]
