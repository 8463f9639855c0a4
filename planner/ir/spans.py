"""How many bytes are live over time, given when each piece is born and dies."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

Span = tuple[int, int, int]
"""(lower, upper, size): that many bytes are live from time `lower` up to `upper`."""


def live_totals(spans: Iterable[Span]) -> dict[int, int]:
    """The total from each time at which a span starts or ends, in order. The times may lie far apart."""
    changes: Counter[int] = Counter()
    for lower, upper, size in spans:
        changes[lower] += size
        changes[upper] -= size
    times = sorted(changes)
    return dict(zip(times, accumulate(changes[time] for time in times), strict=True))


def live_profile(spans: Iterable[Span], length: int) -> list[int]:
    """The total at every time from 0 up to `length`."""
    totals = live_totals(span for span in spans if span[0] < span[1])
    profile, live = [], 0
    for time in range(length):
        live = totals.get(time, live)
        profile.append(live)
    return profile
