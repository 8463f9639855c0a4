"""Everything in the user's file, as tables that can be written again, so that the planned file loses nothing.

A field that is newer than the schema has no type. It is taken for an offset if it leads to the start of a table, vector
or string in bytes that nothing known accounts for; the planned file then carries the old flatbuffer at its end, for
such fields to point into.
"""

import io
import struct
import zipfile
from bisect import bisect_right
from typing import Any

import numpy as np

from planner import schema
from planner.ir import limits
from planner.ir.errors import InputError
from planner.schema import Table
from planner.tflm.arena import ALIGNMENT, aligned

_TABLE_OF_FIELD = {
    "buffers": "Buffer",
    "dim_metadata": "DimensionMetadata",
    "inputs": "TensorMap",
    "metadata": "Metadata",
    "operator_codes": "OperatorCode",
    "operators": "Operator",
    "outputs": "TensorMap",
    "quantization": "QuantizationParameters",
    "signature_defs": "SignatureDef",
    "sparsity": "SparsityParameters",
    "subgraphs": "SubGraph",
    "tensors": "Tensor",
    "variant_tensors": "VariantSubType",
}
_UNION_OF_FIELD = {
    "array_indices": "SparseIndexVector",
    "array_segments": "SparseIndexVector",
    "builtin_options": "BuiltinOptions",
    "builtin_options2": "BuiltinOptions2",
    "details": "QuantizationDetails",
}
_TABLE_WITHOUT_FIELDS = "PadOptions"
_EMPTY = 8
"""How far from the end of the planned flatbuffer there is an empty vector, which is an empty string too."""


class Original:
    def __init__(self, file: bytes) -> None:
        self._file = file
        self._items = limits.Allowance(limits.MAX_DESCRIPTION_ITEMS, "tables and fields")
        self._known: list[tuple[int, int]] = []
        self._words: list[tuple[dict[int, bytes | int], int, int]] = []
        self._buffers: list[tuple[int, int]] = []
        try:
            self.root = self._table("Model", self._follow(0))
        except (struct.error, ValueError, OverflowError) as error:
            raise InputError("the model's metadata or unused parts are damaged; copy or convert it again") from error
        self._zip_start = self._find_zip()
        self._kept_bytes = self._resolve_words()

    @property
    def ending(self) -> bytes:
        """What the planned flatbuffer must end with."""
        return self._file[: self._zip_start][: self._kept_bytes].ljust(self._kept_bytes + ALIGNMENT, b"\0")

    def buffers_in_ending(self) -> dict[bytes, int]:
        """The aligned ones, by content, each with its distance from the end."""
        kept = (span for span in self._buffers if self._kept_bytes and span[0] % ALIGNMENT == 0)
        return {self._file[start:end]: self._kept_bytes + ALIGNMENT - start + 4 for start, end in kept}

    def buffer(self, number: int) -> bytes:
        buffers = self.root.values.get("buffers", ())
        if number not in range(len(buffers)):
            raise InputError(f"the model's metadata names buffer {number} of {len(buffers)}; convert it again")
        values = buffers[number].values
        return bytes(values.get("data", b"")) or self.appended(values.get("offset", 0), values.get("size", 0))

    def appended(self, offset: int, size: int) -> bytes:
        return self._file[offset : offset + size] if offset > 1 else b""

    def metadata(self, name: str) -> bytes | None:
        entries = [e.values for e in self.root.values.get("metadata", ()) if e.values.get("name") == name.encode()]
        return self.buffer(entries[-1].get("buffer", 0)) if entries else None

    def zip_at(self, start: int) -> bytes:
        """The appended archive, if any, as it must be to begin there."""
        archive = bytearray(self._file[self._zip_start :])
        end = archive.rfind(b"PK\5\6")
        if end < 0:
            return b""
        size, stored = struct.unpack_from("<II", archive, end + 12)
        if stored == self._zip_start + end - size:  # its offsets count from the start of the file, not from its own
            places, at = [end + 16], end - size
            while at < end:
                places.append(at + 42)
                at += 46 + sum(struct.unpack_from("<3H", archive, at + 28))
            for place in places:
                (offset,) = struct.unpack_from("<I", archive, place)
                struct.pack_into("<I", archive, place, offset + start - self._zip_start)
        return bytes(archive)

    def _find_zip(self) -> int:
        try:
            with zipfile.ZipFile(io.BytesIO(self._file)) as archive:
                start = min([archive.start_dir, *(member.header_offset for member in archive.infolist())])
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            return len(self._file)
        return start if start >= max(end for _, end in self._known) else len(self._file)

    def _resolve_words(self) -> int:
        """Decides which unknown fields are offsets, and points those into `ending`. Gives the bytes it must keep."""
        self._known.sort()
        reach = np.maximum.accumulate([end for _, end in self._known])
        kept_bytes, last = 0, range(0)
        for unknown, slot, target in sorted(self._words, key=lambda word: word[2]):
            before = bisect_right(self._known, target, key=lambda span: span[0])
            if target % 4 or target in last[1:] or (before and reach[before - 1] > target):
                continue
            gap_end = self._known[before][0] if before < len(self._known) else self._zip_start
            if not (found := self._object_at(target, gap_end)):
                continue
            last = found
            if self._read("<I", target):
                kept_bytes = aligned(self._zip_start)
                unknown[slot] = kept_bytes + ALIGNMENT - target
            else:
                unknown[slot] = _EMPTY
        return kept_bytes

    def _object_at(self, start: int, limit: int) -> range:
        """The least that a table, vector or string which starts there covers; nothing if none ends by the limit."""
        if start + 4 > limit:
            return range(0)
        word = self._read("<i", start)
        vtable, end = start - word, start + 4 + word
        if word and vtable % 2 == 0 and 0 <= vtable <= self._zip_start - 4:
            vtable_bytes, table_bytes = struct.unpack_from("<HH", self._file, vtable)
            if vtable_bytes >= 4 and vtable_bytes % 2 == 0 and 4 <= table_bytes <= limit - start:
                return range(start, start + 4)
        return range(start, end + (self._file[end : end + 1] == b"\0")) if word >= 0 and end <= limit else range(0)

    def _read(self, layout: str, position: int) -> int:
        if position < 0:
            raise ValueError(position)
        return int(struct.unpack_from(layout, self._file, position)[0])

    def _follow(self, position: int) -> int:
        return position + self._read("<I", position)

    def _table(self, name: str, position: int) -> Table:
        vtable = position - self._read("<i", position)
        vtable_bytes, table_bytes = self._read("<H", vtable), self._read("<H", vtable + 2)
        places = struct.unpack_from(f"<{max(vtable_bytes // 2 - 2, 0)}H", self._file, vtable + 4)
        self._items.spend(1 + len(places))
        self._known += [(vtable, vtable + vtable_bytes), (position, position + table_bytes)]
        values: dict[str, Any] = {}
        for field in schema.fields(name):
            if field.slot < len(places) and places[field.slot]:
                values[field.name] = self._value(name, field, position + places[field.slot], values)
        unknown: dict[int, bytes | int] = {}
        for slot in range(schema.slot_count(name), len(places)):
            if place := places[slot]:
                at, room = position + place, min(p for p in (*places, table_bytes, place + 8) if p > place) - place
                width = next(width for width in (8, 4, 2, 1) if width <= room and at % width == 0)
                unknown[slot] = self._file[at : at + width].ljust(width, b"\0")
                if width >= 4:
                    self._words.append((unknown, slot, self._follow(at)))
        return Table(name, values, unknown)

    def _value(self, table: str, field: schema.TableField, position: int, earlier: dict[str, Any]) -> Any:
        if field.scalar and not field.is_vector:
            return np.frombuffer(self._file, field.scalar, 1, position).item()
        target = self._follow(position)
        if field.name in _UNION_OF_FIELD:
            kind = schema.enum_names(_UNION_OF_FIELD[field.name]).get(earlier.get(f"{field.name}_type", 0), "NONE")
            return self._table(_TABLE_WITHOUT_FIELDS if kind == "NONE" else kind, target)
        child = None if field.scalar else _TABLE_OF_FIELD.get(field.name)
        if child and not field.is_vector:
            return self._table(child, target)
        items = np.frombuffer(
            self._file, "uint32" if child else field.scalar or "uint8", self._read("<I", target), target + 4
        )
        self._known.append((target, target + 4 + items.nbytes + (not field.is_vector)))
        if child:
            return [self._table(child, self._follow(target + 4 + 4 * i)) for i in range(len(items))]
        if table == "Buffer":
            self._buffers.append((target + 4, target + 4 + items.nbytes))
        elif not field.is_vector:
            self._items.spend(len(items))
        return items if field.is_vector else items.tobytes()
