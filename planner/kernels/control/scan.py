"""SCAN, whose units are its turns. So it streams like any other layer, and copies only a row of each sequence.

Its scratch lasts from the first turn to the last. It holds the body's arena, then the number of the turn, then the
states, which wait there between turns.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from planner.ir.cost import Cost, counts
from planner.ir.graph import Node
from planner.ir.task import Access, Param, Task
from planner.kernels.control.subgraphs import POSITION_BYTES, detour, moving, table_of_moves
from planner.kernels.lowering import Lowering
from planner.ops.control.scan import SCAN, Scan

_WORD_BYTES = 4


def _lower_scan(node: Node, lowering: Lowering) -> list[Task]:
    scan, body = Scan.of(node), lowering.plan(node.subgraphs[0])
    reads = (
        *(Access.by_rows(link.outer, scan.turns) for link in scan.sequences),
        *(Access.whole(link.outer, scan.turns) for link in scan.invariants),
        *(Access.at_start(link.outer, scan.turns) for link in scan.states),
    )
    writes = (
        *(Access.by_rows(link.outer, scan.turns) for link in scan.lists),
        *(Access.at_end(link.outer, scan.turns) for link in scan.lasts),
    )
    sides = (scan.sequences, scan.invariants, scan.states, scan.lists, scan.lasts)
    sequences, invariants, states, lists, lasts, successors = _consecutive([*map(len, sides), len(scan.successors)])
    ports = body.inputs + body.outputs  # each operand's port has its number, and the successors' follow

    def moves(sources: Iterable[int], places: Iterable[int], numbers: range) -> dict[str, Param]:
        sizes = (ports[number].tensor.size_bytes for number in numbers)
        return table_of_moves(list(zip(sources, places, sizes, strict=True)))

    def offsets(numbers: range) -> list[int]:
        return [ports[number].offset for number in numbers]

    turn_offset = _in_words(body.work_bytes)
    state_sizes = (_in_words(link.inner.size_bytes) for link in scan.states)
    *waiting, end = accumulate(state_sizes, initial=turn_offset + _WORD_BYTES)
    params: dict[str, Param] = {
        "body": body,
        "turns": scan.turns,
        "turn_offset": turn_offset,
        "sequences": moves(sequences, offsets(sequences), sequences),
        "invariants": moves(invariants, offsets(invariants), invariants),
        "starts": moves(states, waiting, states),
        "states": moves(waiting, offsets(states), states),
        "successors": moves(offsets(successors), waiting, successors),
        "lists": moves(lists, offsets(lists), lists),
        "lasts": moves(lasts, offsets(lasts), lasts),
    }
    given = [ports[number].tensor for number in (*lists, *successors)]
    cost = Cost(counts("subgraph", calls=1), detour(body, has_results=False) + moving(given))
    return [Task(node, "scan", params, reads, writes, cost, POSITION_BYTES + end, 16, keeps_scratch=True)]


def _consecutive(lengths: Sequence[int]) -> list[range]:
    return [range(end - length, end) for length, end in zip(lengths, accumulate(lengths), strict=True)]


def _in_words(size_bytes: int) -> int:
    return -(-size_bytes // _WORD_BYTES) * _WORD_BYTES


LOWERINGS = {SCAN: _lower_scan}
