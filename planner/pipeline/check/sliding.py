"""Checks a plan for `--hop`. Its samples become one stream, and references see the windows of some of its hops."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from planner.ir.graph import Tensor
from planner.pipeline.check.runners import Inputs, Result, Runner
from planner.pipeline.check.subjects import Subject

WINDOWS = 3
"""How far the stream runs, so that every ring turns round more than once."""
COMPARED_HOPS = 12


def sliding(
    subject: Subject, window: Tensor, runs: Sequence[Inputs], hop: int, axis: int
) -> tuple[Subject, list[Inputs]]:
    """The subject as one that answers for those windows, and the windows. The first is that of the first hop."""
    rows = window.shape[axis]
    count = max(-(-max(WINDOWS, len(runs)) * rows // hop), 2)
    samples = np.concatenate([inputs[0] for inputs in runs], axis)
    news = np.take(samples, np.arange(count * hop), axis, mode="wrap")
    stream = np.concatenate([np.full(window.shape, window.zero_point, window.dtype.numpy), news], axis)
    compared = set(np.linspace(0, count - 1, COMPARED_HOPS).astype(int).tolist())

    def latest(number: int, length: int) -> Inputs:
        end = rows + (number + 1) * hop
        return [np.take(stream, np.arange(end - length, end), axis), *runs[number % len(runs)][1:]]

    def by_hops(runner: Runner) -> Runner:
        def run(windows: Sequence[Inputs]) -> Generator[Result, None, None]:
            with closing(runner([latest(number, hop) for number in range(count)])) as results:
                for number in range(count):
                    result = next(results)
                    if number in compared or result.status:
                        yield result

        return run

    windows = [latest(number, rows) for number in sorted(compared)]
    return replace(subject, runners=tuple(map(by_hops, subject.runners))), windows
