"""The signatures of a .tflite file: named entry points, each a subgraph with names for its ports."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from planner import schema
from planner.ir.errors import InputError
from planner.ir.graph import Graph, PortNames, Tensor

_NAMES_LISTED = 4
_SUBGRAPHS_SLOT = 8
_OFFSET = struct.Struct("<I")


def signature_tables(root: Any) -> dict[str, Any]:
    """By name. Of several with one name, the first counts."""
    decoder, tables = schema.Decoder(), dict[str, Any]()
    for table in map(root.SignatureDefs, range(root.SignatureDefsLength())):
        tables.setdefault(decoder.text(table.SignatureKey()), table)
    return tables


def chosen_table(tables: Mapping[str, Any], name: str | None) -> Any | None:
    """With no name, that of the first subgraph, if it has one."""
    if name is None:
        return next((table for table in tables.values() if not table.SubgraphIndex()), None)
    if name not in tables:
        raise InputError(f"there is no signature {name!r}; the file has {_listed(list(tables)) or 'none'}")
    return tables[name]


def port_names(table: Any, graph: Graph) -> PortNames:
    """Tools that edit models leave stale entries, which name nothing here."""
    decoder = schema.Decoder()

    def side(accessor: str, ports: Sequence[Tensor]) -> dict[int, str]:
        names: dict[int, str] = {}
        for entry in map(getattr(table, accessor), range(getattr(table, f"{accessor}Length")())):
            name = decoder.text(entry.Name())
            places = (at for at, port in enumerate(ports) if port.index == entry.TensorIndex() and at not in names)
            if name and name not in names.values() and (place := next(places, None)) is not None:
                names[place] = name
        return names

    return PortNames(side("Inputs", graph.inputs), side("Outputs", graph.outputs))


def others_note(tables: Mapping[str, Any]) -> list[str]:
    others = [name for name, table in tables.items() if table.SubgraphIndex()]
    if not others:
        return []
    plural = "s" if len(others) > 1 else ""
    return [
        f"An inference runs the file's first subgraph, and not its other signature{plural}: {_listed(others)}. "
        "--signature chooses one or several."
    ]


def with_first_subgraph(file: bytes, index: int) -> bytes:
    """The file with that subgraph and the first exchanged, for a runtime that knows no signatures."""
    root = schema.open_model(file)
    start, changed = root._tab.Vector(root._tab.Offset(_SUBGRAPHS_SLOT)), bytearray(file)
    for slot, subgraph in ((0, index), (index, 0)):
        place = start + slot * _OFFSET.size
        _OFFSET.pack_into(changed, place, root.Subgraphs(subgraph)._tab.Pos - place)
    return bytes(changed)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(repr, names[:_NAMES_LISTED])) + more
