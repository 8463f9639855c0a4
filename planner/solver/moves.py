"""Ejection's inner loop, which Numba compiles. It uses only integers, so every processor gives the same result."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

from numba import njit

from planner.solver.layout import FAR, Ints

IMMOVABLE = 1 << 40
"""The weight of a fixed buffer."""
NOISE_BITS = 10
"""A place's cost is multiplied by a random factor from 1 to 2, in this many bits."""
MOVE_STEPS = 20
SHIFTS_PER_STEP = 12

Function = TypeVar("Function", bound=Callable[..., object])


class Board(NamedTuple):
    """Each array but `exclusions` has an entry for each buffer."""

    offsets: Ints
    """FAR while the buffer is out."""
    highest: Ints
    alignment: Ints
    weights: Ints
    gains: Ints
    urgency: Ints
    """Of the buffers that wait, the most urgent goes back first."""
    waiting: Ints
    exclusions: Ints
    """Rows of other, below and above, as `Neighbours.exclusions` gives them."""
    runs: Ints
    """The buffer's first row of exclusions and the one after its last, or -1 if they are not there."""


def _compiled(function: Function) -> Function:
    """Compiles once for each installation, or once for each run if no folder for the cache can be written."""
    try:
        return cast(Function, njit(cache=True)(function))
    except RuntimeError:
        return cast(Function, njit(function))


@_compiled
def make_moves(board: Board, room: Ints, count: int, steps: int, seed: int) -> tuple[int, int, int]:
    """Puts back the first `count` of `waiting`, and all that they eject, for about this many steps.

    Gives the new count, the steps left, and the buffer that could not move, or -1. Either its exclusions are missing,
    or it fits nowhere. `room` is five rows of working memory, each over twice as long as any run of exclusions.
    """
    offsets, _, _, weights, gains, urgency, waiting, exclusions, runs = board
    while count and steps > 0:
        turn = 0
        for index in range(1, count):
            if urgency[waiting[index]] > urgency[waiting[turn]]:
                turn = index
        buffer = waiting[turn]
        first, end = runs[buffer, 0], runs[buffer, 1]
        if first < 0:
            return count, steps, buffer
        edges, cost = _list_edges(board, buffer, room)
        steps -= MOVE_STEPS + end - first + (count + _sort_edges(room, edges)) // SHIFTS_PER_STEP
        offset, seed = _cheapest(room, edges, cost, board.alignment[buffer], seed)
        if offset < 0:
            return count, steps, buffer
        count -= 1
        waiting[turn] = waiting[count]
        offsets[buffer] = offset
        weights[buffer] += gains[buffer]
        for row in range(first, end):
            other = exclusions[row, 0]
            if exclusions[row, 1] < offset - offsets[other] < exclusions[row, 2]:
                offsets[other] = FAR
                waiting[count] = other
                count += 1
    return count, steps, -1


@_compiled
def _list_edges(board: Board, buffer: int, room: Ints) -> tuple[int, int]:
    """Writes the offsets at which the buffer's cost changes into row 0, and the changes into row 1.

    The last edge is just past its highest offset. Gives the number of edges, and the cost at offset 0.
    """
    exclusions, highest = board.exclusions, board.highest[buffer]
    edges = cost = 0
    for row in range(board.runs[buffer, 0], board.runs[buffer, 1]):
        other = exclusions[row, 0]
        low, high = board.offsets[other] + exclusions[row, 1] + 1, board.offsets[other] + exclusions[row, 2]
        if low > highest or high <= max(low, 0):
            continue
        weight = board.weights[other]
        if low <= 0:
            cost += weight
        else:
            room[0, edges], room[1, edges] = low, weight
            edges += 1
        if high <= highest:
            room[0, edges], room[1, edges] = high, -weight
            edges += 1
    room[0, edges], room[1, edges] = max(highest + 1, 0), 0
    return edges + 1, cost


@_compiled
def _sort_edges(room: Ints, edges: int) -> int:
    """Sorts rows 0 and 1 into rows 2 and 3, by buckets and then by insertion. Gives the number of shifts."""
    scale = 0
    while room[0, edges - 1] >> scale >= edges:
        scale += 1
    for bucket in range(edges + 1):
        room[4, bucket] = 0
    for edge in range(edges):
        room[4, (room[0, edge] >> scale) + 1] += 1
    for bucket in range(edges):
        room[4, bucket + 1] += room[4, bucket]
    for edge in range(edges):
        bucket = room[0, edge] >> scale
        place = room[4, bucket]
        room[2, place], room[3, place] = room[0, edge], room[1, edge]
        room[4, bucket] += 1
    shifts = 0
    for edge in range(1, edges):
        offset, change, place = room[2, edge], room[3, edge], edge
        while place and room[2, place - 1] > offset:
            room[2, place], room[3, place] = room[2, place - 1], room[3, place - 1]
            place -= 1
        room[2, place], room[3, place] = offset, change
        shifts += edge - place
    return shifts


@_compiled
def _cheapest(room: Ints, edges: int, cost: int, alignment: int, seed: int) -> tuple[int, int]:
    """One end of the range between sorted edges that costs least, give or take the noise, or -1; and the next seed."""
    best, least, begin = -1, FAR, 0
    for edge in range(edges):
        end = room[2, edge]
        if begin < end and cost < IMMOVABLE and (cost + 1) << NOISE_BITS < least:
            seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
            noisy = (cost + 1) * ((1 << NOISE_BITS) + (seed >> (31 - NOISE_BITS)))
            if noisy < least:
                last = (end - 1) // alignment * alignment
                if last >= begin:
                    best, least = last if seed >> 16 & 1 else begin + -begin % alignment, noisy
        begin = end
        cost += room[3, edge]
    return best, seed
