"""Packs words of constants without loss, in the formats of `ap_packed_words.h`.

A format sees only values, so it serves any kernel's layout. The words that it cannot give, such as a bias that lies
among the weights, are stored whole as patches.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from planner.ir.cost import Counts, counts
from planner.ir.graph import Array
from planner.kernels.params import Params

MAX_WORDS = (1 << 16) - 32
"""A patch has a 16-bit index."""
TABLE_BITS = (1, 2, 3, 4, 5, 6, 8)
"""With 7, a word would hold no more codes than with 8."""
ROW_TABLE_SHARE = 0.8
_WORD_BITS = 32


class Kind(IntEnum):
    """As in `ap_packed_words.h`, from the quickest to unpack."""

    HALVES = 0
    STEPS = 1
    NIBBLES = 2
    SPARSE_BYTES = 3
    SPARSE_HALVES = 4
    SPARSE_WORDS = 5
    TABLED_BYTES = 6
    TABLED_WORDS = 7
    TABLED_ROWS = 8


_OF_BYTES = (Kind.NIBBLES, Kind.SPARSE_BYTES, Kind.TABLED_BYTES, Kind.TABLED_ROWS)
_SPARSE = (Kind.SPARSE_BYTES, Kind.SPARSE_HALVES, Kind.SPARSE_WORDS)


class Packed(NamedTuple):
    format: Format
    codes: Array
    values: Array | None
    patches: Array
    unpacked_bytes: int
    """All that unpacking writes, which ends with a whole word of codes."""

    @property
    def own_bytes(self) -> int:
        """Without the table, which all the blocks of a layer share."""
        kept_bytes = self.values.nbytes if self.values is not None and self.format.table is None else 0
        return int(self.codes.nbytes + self.patches.nbytes + kept_bytes)

    def params(self) -> Params:
        """An `ap_packed_words`."""
        form: Params = {"format": int(self.format.kind), "bits": self.format.bits, "offset": self.format.offset}
        return form | {
            "code_words": len(self.codes),
            "codes": self.codes,
            "values": self.values,
            "patches": self.patches,
        }

    def counts(self) -> Counts:
        kind, name = self.format.kind, self.format.kind.name.lower()
        amounts = {f"{name}_codes": len(self.codes), "patch_words": len(self.patches)}
        if self.values is not None:
            items = len(self.values) if kind in _SPARSE else len(self.codes) * (_WORD_BITS // self.format.bits)
            amounts[f"{name}_items"] = items
        return counts("unpack", **amounts)


@dataclass(frozen=True, eq=False)
class Format:
    kind: Kind
    bits: int
    """Of a code."""
    offset: int = 0
    """What is added to each step, or the bytes of a row."""
    table: Array | None = None
    """In rising order."""

    def pack(self, words: Array) -> Packed:
        per_code = _WORD_BITS // self.bits
        items = words.view(np.uint8) if self.kind in _OF_BYTES else words
        padded = np.pad(items, (0, -len(items) % per_code))
        with np.errstate(all="ignore"):
            codes, values, given = self._coded(padded)
        if self.kind is Kind.NIBBLES:
            codes = codes.reshape(-1, 2, 4).swapaxes(1, 2)
        shifts = np.arange(per_code, dtype=np.uint32) * self.bits
        fields = codes.reshape(-1, per_code).astype(np.uint32) & (1 << self.bits) - 1
        is_wrong = given[: len(items)].view(np.uint32) != words
        return Packed(self, (fields << shifts).sum(1, np.uint32), values, _patches(words, is_wrong), padded.nbytes)

    def _coded(self, items: Array) -> tuple[Array, Array | None, Array]:
        """A code for each item, the values that go with them, and the items that the device then makes."""
        if self.table is not None:
            codes = np.searchsorted(self.table, items).clip(0, len(self.table) - 1)
            return codes, self.table, self.table[codes]
        if self.kind is Kind.TABLED_ROWS:
            return _by_rows(items, self.offset, 1 << self.bits)
        if self.kind is Kind.NIBBLES:
            return items, None, items.view(np.int8).clip(-8, 7)
        if self.kind is Kind.STEPS:
            steps = (np.nan_to_num(items.view(np.float32)) - self.offset).clip(-128, 127).astype(np.int8)
            return steps.view(np.uint8), None, (steps.astype(np.int32) + self.offset).astype(np.float32)
        if self.kind in (Kind.SPARSE_BYTES, Kind.SPARSE_WORDS):
            return items != 0, items[items != 0], items
        halves = np.nan_to_num(items.view(np.float32).astype(np.float16)).view(np.uint16)
        given = halves.view(np.float16).astype(np.float32)
        return (halves, None, given) if self.kind is Kind.HALVES else (halves != 0, halves[halves != 0], given)


def _ranks(rows: Array) -> Array:
    """How many distinct values of its row each byte is above."""
    is_present = np.zeros((len(rows), 256), bool)
    np.put_along_axis(is_present, rows, True, 1)
    return np.take_along_axis(is_present.cumsum(1) - 1, rows, 1)


def _by_rows(items: Array, row_bytes: int, entries: int) -> tuple[Array, Array, Array]:
    rows = np.pad(items, (0, -len(items) % row_bytes), "edge").reshape(-1, row_bytes)
    codes, tables = _ranks(rows).clip(0, entries - 1), np.zeros((len(rows), entries), np.uint8)
    np.put_along_axis(tables, codes, rows, 1)
    return codes.ravel()[: len(items)], tables.ravel(), np.take_along_axis(tables, codes, 1).ravel()[: len(items)]


def row_format(rows: Array) -> Format | None:
    """With a table for each row of int8, if that takes far fewer bits than one table for all."""
    bits = max(int(_ranks(rows.view(np.uint8)).max()).bit_length(), 1)
    shared_bits = int(np.count_nonzero(np.bincount(rows.view(np.uint8).ravel())) - 1).bit_length()
    pays = bits in TABLE_BITS and bits + (8 << bits) / rows.shape[1] < ROW_TABLE_SHARE * shared_bits
    return Format(Kind.TABLED_ROWS, bits, rows.shape[1]) if pays else None


def _patches(words: Array, is_wrong: Array) -> Array:
    edges = np.flatnonzero(np.diff(is_wrong, prepend=False, append=False))
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    headers = (lengths << 16 | starts).astype(np.uint32)
    return np.append(np.insert(words[is_wrong], np.cumsum(lengths) - lengths, headers), np.uint32(0))


def _formats(words: Array, are_floats: bool) -> Iterator[Format]:
    """From the quickest to unpack."""
    if are_floats:
        reals = words.view(np.float32)
        with np.errstate(invalid="ignore"):
            whole = reals[(reals == np.round(reals)) & (np.abs(reals) < 256)]
        yield Format(Kind.HALVES, 16)
        if 2 * len(whole) > len(words):
            yield Format(Kind.STEPS, 8, int(whole.min() + whole.max() + 1) // 2)
        yield from (Format(Kind.SPARSE_HALVES, 1), Format(Kind.SPARSE_WORDS, 1))
    else:
        yield from (Format(Kind.NIBBLES, 4), Format(Kind.SPARSE_BYTES, 1))
    distinct, times = np.unique(words if are_floats else words.view(np.uint8), return_counts=True)
    commonest = np.argsort(-times, kind="stable")
    for bits in TABLE_BITS:
        chosen = commonest[: 1 << bits]
        if 2 * times[chosen].sum() > times.sum():
            yield Format(Kind.TABLED_WORDS if are_floats else Kind.TABLED_BYTES, bits, table=np.sort(distinct[chosen]))
        if len(chosen) == len(distinct):
            break


def choose_format(words: Array, are_floats: bool, slack: float) -> Format:
    """The quickest within that share of the smallest."""
    formats = list(_formats(words, are_floats))
    sizes = [packed_bytes([each.pack(words)]) for each in formats]
    return next(each for each, size in zip(formats, sizes, strict=True) if size <= min(sizes) * (1 + slack))


def packed_bytes(blocks: Sequence[Packed]) -> int:
    """Of blocks in one format."""
    table = blocks[0].format.table
    return sum(block.own_bytes for block in blocks) + (0 if table is None else table.nbytes)
