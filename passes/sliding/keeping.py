"""Divides each sliding tensor into what is kept from earlier hops and what is computed, and chooses how much to keep.

What a tensor does not keep is computed again from its sources, which may then have to keep more. The input always
keeps all that is wanted of it. So every choice is right, and they differ only in bytes and cycles.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from passes.sliding.streams import Stream, Streams, row_elements
from planner.ir.graph import Node

PART_CYCLES = 200
"""Roughly what a call costs before its kernel does any work, so that no history is kept to save less."""
MOVES_AT_ONCE = 8
"""A step down the ladder changes one history in this many, so that deep models take no more steps than small ones."""


class Keep(IntEnum):
    NOTHING = 0
    RECENT = 1
    """The past that the newest rows need. Rows near the window's start are computed again."""
    ALL = 2


@dataclass(frozen=True)
class Share:
    """Of one stream in one hop, in elements of the window."""

    kept: range
    """It ends where the new interior rows begin."""
    stored: range
    """The new rows that join the history."""
    computed: tuple[range, ...]


@dataclass(frozen=True, eq=False)
class Division:
    streams: Streams
    hop: int
    keeps: Mapping[Stream, Keep]
    shares: Mapping[Stream, Share]

    @property
    def state_bytes(self) -> int:
        shares = self.shares.items()
        return sum((len(share.kept) + len(share.stored)) * s.tensor.dtype.item_bytes for s, share in shares)

    @property
    def histories(self) -> list[Stream]:
        """The streams that keep something by choice."""
        return [stream for stream, share in self.shares.items() if share.kept and stream.layer]


class Divider:
    """`cycles` has what each node takes for a whole window."""

    def __init__(self, streams: Streams, hop: int, cycles: Mapping[Node, float]) -> None:
        self._streams, self._hop, self._sliding = streams, hop, streams.at(hop)
        graph = streams.graph
        self._order = list(dict.fromkeys(self._sliding.values()))
        rest = [node for node in graph.nodes if not (node.outputs and node.output in self._sliding)]
        whole = (*graph.outputs, *(tensor for node in rest for tensor in node.reads))
        self._wanted_whole = {self._sliding[tensor] for tensor in whole if tensor in self._sliding}
        self._rest_cycles = sum(cycles.get(node, 0) for node in rest)
        self._element_cycles = dict.fromkeys(self._order, 0.0)
        for node in graph.nodes:
            if node.outputs and node.output in self._sliding:
                self._element_cycles[self._sliding[node.output]] += cycles.get(node, 0) / node.output.count

    def cycles(self, division: Division) -> float:
        """A guess that ranks divisions, before any is scheduled."""
        total = self._rest_cycles
        for stream, share in division.shares.items():
            total += self._element_cycles[stream] * sum(map(len, share.computed))
            total += PART_CYCLES * (len(share.computed) + 2 * bool(share.kept))
        return total

    def divide(self, keeps: Mapping[Stream, Keep]) -> Division:
        """A stream that is not listed keeps all."""
        wanted = {
            stream: [range(stream.tensor.count)] if stream in self._wanted_whole else [] for stream in self._order
        }
        shares = {}
        for stream in reversed(self._order):
            share = _share(stream, self._hop, _merged(wanted[stream]), keeps.get(stream, Keep.ALL))
            shares[stream] = share
            for part in share.computed if stream.layer else ():
                assert stream.layer
                rows = stream.layer.rows_for(range(part.start // stream.row, part.stop // stream.row))[0]
                for source in stream.layer.sources:
                    wanted[self._sliding[source]].append(elements(rows, row_elements(source, stream.layer.axis)))
        return Division(self._streams, self._hop, keeps, dict(reversed(shares.items())))

    def ladder(self) -> list[Division]:
        """From keeping all to keeping only the input, each step giving up the history that saves least for its size."""
        ladder = [self.divide({})]
        while histories := ladder[-1].histories:
            now = ladder[-1]
            moves = sorted(self._moves(now), key=lambda move: self._loss(now, self.divide({**now.keeps, **move})))
            keeps = dict(now.keeps)
            for move in moves[: -(-len(histories) // MOVES_AT_ONCE)]:
                keeps |= {stream: min(keep, keeps.get(stream, Keep.ALL)) for stream, keep in move.items()}
            ladder.append(self.divide(keeps))
        return ladder

    def _moves(self, now: Division) -> Iterator[dict[Stream, Keep]]:
        """A history that is given up either passes to the stream's sources, or does not."""
        idle = [stream for stream, share in now.shares.items() if stream.layer and not share.kept]
        for stream in now.histories:
            for keep in Keep:
                if keep < now.keeps.get(stream, Keep.ALL):
                    yield {stream: keep}
                    yield {stream: keep} | dict.fromkeys(idle, Keep.NOTHING)

    def _loss(self, now: Division, then: Division) -> tuple[bool, float]:
        """The cycles lost for each byte saved. Moves that save none come last."""
        saved_bytes = now.state_bytes - then.state_bytes
        return saved_bytes <= 0, (self.cycles(then) - self.cycles(now)) / max(saved_bytes, 1)


def _share(stream: Stream, hop: int, wanted: list[range], keep: Keep) -> Share:
    interior, shift = stream.interior, stream.shift(hop)
    past = range(interior.start, interior.stop - shift)
    recalled = [part for part in (overlap(each, past) for each in wanted) if part]
    if keep is Keep.RECENT:
        recalled = [part for part in recalled if part.stop == past.stop]
    kept = stored = range(0)
    if recalled and keep is not Keep.NOTHING:
        kept = range(recalled[0].start // stream.row * stream.row, past.stop)
        stored = range(interior.stop - min(shift, len(kept)), interior.stop)
    if stream.layer is None:
        return Share(kept, stored, (range(interior.stop - shift, interior.stop),))
    parts = [stored, *(part for each in wanted for part in around(each, kept))]
    rows = _merged(range(part.start // stream.row, -(-part.stop // stream.row)) for part in parts if part)
    written = _merged(stream.layer.rows_for(part)[1] for part in rows)
    return Share(kept, stored, tuple(elements(part, stream.row) for part in written))


def elements(rows: range, row: int) -> range:
    return range(rows.start * row, rows.stop * row)


def overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def around(whole: range, hole: range) -> list[range]:
    """What is left of a range, before and after another."""
    if not overlap(whole, hole):
        return [whole]
    return [part for part in (range(whole.start, hole.start), range(hole.stop, whole.stop)) if part]


def _merged(parts: Iterable[range]) -> list[range]:
    merged: list[range] = []
    for part in sorted(parts, key=lambda part: part.start):
        if merged and part.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, part.stop))
        else:
            merged.append(part)
    return merged
