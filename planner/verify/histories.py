"""Replays hops over a sliding window's rings until each has come full circle.

A byte of a ring is known by its place in the endless stream of its tensor. A program that passes finds, on every hop,
the very rows that the window then holds, whatever the order of its reads and writes.
"""

import math
from collections import defaultdict

import numpy as np

from planner.ir.history import History, Span, Splice
from planner.ir.program import Program
from planner.ir.task import Access
from planner.verify.contents import Contents
from planner.verify.rules import fail


def verify_histories(program: Program) -> None:
    reads: defaultdict[History, list[Span]] = defaultdict(list)
    writes: defaultdict[History, list[Span]] = defaultdict(list)
    for task in (step.task for step in program.steps):
        for accesses, spans in ((task.reads, reads), (task.writes, writes)):
            for access in accesses:
                if access.splice:
                    _check_rows(access, access.splice)
                    spans[access.splice.span.history].append(access.splice.span)
    for history in dict.fromkeys((*reads, *writes)):
        if len(writes[history]) != 1:
            fail(f"{history.variable} is written {len(writes[history])} times in a hop")
        _replay(history, list(dict.fromkeys(reads[history])), writes[history][0])


def _check_rows(access: Access, splice: Splice) -> None:
    """No row wraps around the ring, and those outside the span are the ones that the other checks have followed."""
    span, history = splice.span, splice.span.history
    sizes = (span.start, span.size_bytes, history.ring_bytes, history.turn_bytes)
    if any(size % access.row_bytes for size in sizes) or not 0 <= span.start <= history.ring_bytes - span.size_bytes:
        fail(f"rows of {access.row_bytes} bytes do not fit {history.variable}")
    after = splice.row + span.size_bytes // access.row_bytes
    for declared, own in ((splice.first, access.first), (splice.end, access.end)):
        if not np.array_equal(own, np.minimum(declared, splice.row) + np.maximum(declared - after, 0)):
            fail(f"a kernel would look for other rows around {history.variable} than were placed")


def _replay(history: History, reads: list[Span], write: Span) -> None:
    ring_bytes, turn_bytes = history.ring_bytes, history.turn_bytes
    filling = -(-history.kept_bytes // turn_bytes)
    cycle = ring_bytes // math.gcd(ring_bytes, turn_bytes)
    contents, latest = Contents(), (0, 0, 0)

    def runs(span: Span, hop: int) -> list[tuple[int, int, int]]:
        """Start, end and shift, as in `Contents`: one run, or two if it wraps."""
        start = (hop * turn_bytes + span.start) % ring_bytes
        end, shift = start + span.size_bytes, hop * history.shift_bytes + span.position - start
        wrapped = [(0, end - ring_bytes, shift + ring_bytes)] if end > ring_bytes else []
        return [(start, min(end, ring_bytes), shift), *wrapped]

    def expect(hop: int) -> None:
        for span in reads if hop >= filling else ():
            if any(contents.mismatch(*run) for run in runs(span, hop)):
                fail(f"on hop {hop}, {history.variable} does not hold byte {span.position} of its tensor")

    for hop in range(filling + cycle):
        expect(hop)
        for start, end, shift in runs(write, hop):
            latest = (latest[0] if latest[1:] == (start, shift) else start), end, shift  # one run stays one
            contents.write(*latest)
        expect(hop)
