"""Ejection's inner loop, which Numba compiles. It uses only integers, so every processor gives the same result."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numba import njit

from planner.solver.geometry import FAR, Ints

IMMOVABLE = 1 << 40
"""The weight of a fixed buffer."""
NOISE_BITS = 10
"""A place's cost is multiplied by a random factor from 1 to 2, in this many bits."""
MOVE_STEPS = 20
SHIFTS_PER_STEP = 12
NONE = -1
SEED_BITS = 31
SEED_FACTOR, SEED_INCREMENT = 1103515245, 12345
"""A linear congruential generator, whose high bits are the most random."""
COIN_BIT = 16

OTHER, BELOW, ABOVE = range(3)
"""The columns of `Board.exclusions`."""
FIRST, END = range(2)
"""The columns of `Board.runs`."""
OFFSETS, CHANGES, SORTED_OFFSETS, SORTED_CHANGES, BUCKETS = range(5)
"""The rows of `room`. An edge is an offset at which the cost of placing a buffer changes."""
ROOM_ROWS = BUCKETS + 1

_at = np.uint64
"""Numba tests each signed index for being negative, which takes a quarter of the loop's time."""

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
    """The buffer's first row of exclusions and the one after its last, or NONE if they are not there."""


def _compiled(function: Function) -> Function:
    """Compiles once for each installation, or once for each run if no folder for the cache can be written."""
    try:
        return cast(Function, njit(cache=True)(function))
    except RuntimeError:
        return cast(Function, njit(function))


@_compiled
def make_moves(board: Board, room: Ints, count: int, steps: int, seed: int) -> tuple[int, int, int]:
    """Puts back the first `count` of `waiting`, and all that they eject, for about this many steps.

    Gives the new count, the steps left, and the buffer that could not move, or NONE. Either its exclusions are missing,
    or it fits nowhere. `room` is working memory, each row over twice as long as any run of exclusions.
    """
    offsets, _, alignment, weights, gains, urgency, waiting, exclusions, runs = board
    while count and steps > 0:
        turn = _most_urgent(urgency, waiting, count)
        buffer = waiting[turn]
        first, end = runs[buffer, FIRST], runs[buffer, END]
        if first == NONE:
            return count, steps, buffer
        edges, cost = _list_edges(board, buffer, room)
        _sort_by_bucket(room, edges)
        shifts = _sort_by_insertion(room, edges)
        steps -= MOVE_STEPS + (end - first)
        steps -= (count + shifts) // SHIFTS_PER_STEP
        offset, seed = _cheapest(room, edges, cost, alignment[buffer], seed)
        if offset == NONE:
            return count, steps, buffer
        count -= 1
        waiting[turn] = waiting[count]
        offsets[buffer] = offset
        weights[buffer] += gains[buffer]
        for row in range(first, end):
            other = exclusions[_at(row), OTHER]
            distance = offset - offsets[_at(other)]
            if exclusions[_at(row), BELOW] < distance < exclusions[_at(row), ABOVE]:
                offsets[_at(other)] = FAR
                waiting[count] = other
                count += 1
    return count, steps, NONE


@_compiled
def _most_urgent(urgency: Ints, waiting: Ints, count: int) -> int:
    """Its place among the first `count` that wait."""
    turn, most = 0, urgency[waiting[0]]
    for place in range(1, count):
        own = urgency[_at(waiting[_at(place)])]
        if own > most:
            turn, most = place, own
    return turn


@_compiled
def _list_edges(board: Board, buffer: int, room: Ints) -> tuple[int, int]:
    """Fills OFFSETS and CHANGES, and gives the number of edges and the cost at offset 0.

    The last edge is just past the buffer's highest offset.
    """
    exclusions, highest = board.exclusions, board.highest[buffer]
    edges = cost = 0
    for row in range(board.runs[buffer, FIRST], board.runs[buffer, END]):
        other = exclusions[_at(row), OTHER]
        low = board.offsets[_at(other)] + exclusions[_at(row), BELOW] + 1
        high = board.offsets[_at(other)] + exclusions[_at(row), ABOVE]
        if low > highest or high <= max(low, 0):
            continue
        weight = board.weights[_at(other)]
        if low <= 0:
            cost += weight
        else:
            room[OFFSETS, _at(edges)] = low
            room[CHANGES, _at(edges)] = weight
            edges += 1
        if high <= highest:
            room[OFFSETS, _at(edges)] = high
            room[CHANGES, _at(edges)] = -weight
            edges += 1
    room[OFFSETS, _at(edges)] = max(highest + 1, 0)
    room[CHANGES, _at(edges)] = 0
    return edges + 1, cost


@_compiled
def _sort_by_bucket(room: Ints, edges: int) -> None:
    """Fills the sorted rows, in the order of the offsets' high bits. There are as many buckets as edges."""
    top = room[OFFSETS, _at(edges - 1)]
    low_bits = 0
    while (top >> low_bits) >= edges:
        low_bits += 1
    for bucket in range(edges + 1):
        room[BUCKETS, _at(bucket)] = 0
    for edge in range(edges):
        bucket = room[OFFSETS, _at(edge)] >> low_bits
        room[BUCKETS, _at(bucket + 1)] += 1
    place = 0
    for bucket in range(edges + 1):
        place += room[BUCKETS, _at(bucket)]
        room[BUCKETS, _at(bucket)] = place
    for edge in range(edges):
        bucket = room[OFFSETS, _at(edge)] >> low_bits
        place = room[BUCKETS, _at(bucket)]
        room[SORTED_OFFSETS, _at(place)] = room[OFFSETS, _at(edge)]
        room[SORTED_CHANGES, _at(place)] = room[CHANGES, _at(edge)]
        room[BUCKETS, _at(bucket)] += 1


@_compiled
def _sort_by_insertion(room: Ints, edges: int) -> int:
    """Finishes the sorted rows, and gives the number of shifts."""
    shifts = 0
    for edge in range(1, edges):
        offset = room[SORTED_OFFSETS, _at(edge)]
        change = room[SORTED_CHANGES, _at(edge)]
        place = edge
        while place and room[SORTED_OFFSETS, _at(place - 1)] > offset:
            room[SORTED_OFFSETS, _at(place)] = room[SORTED_OFFSETS, _at(place - 1)]
            room[SORTED_CHANGES, _at(place)] = room[SORTED_CHANGES, _at(place - 1)]
            place -= 1
        room[SORTED_OFFSETS, _at(place)] = offset
        room[SORTED_CHANGES, _at(place)] = change
        shifts += edge - place
    return shifts


@_compiled
def _cheapest(room: Ints, edges: int, cost: int, alignment: int, seed: int) -> tuple[int, int]:
    """One end of the range between edges that costs least, give or take the noise, or NONE; and the next seed."""
    best, least_cost, begin = NONE, FAR, 0
    for edge in range(edges):
        end = room[SORTED_OFFSETS, _at(edge)]
        noiseless_cost = (cost + 1) << NOISE_BITS
        if noiseless_cost < least_cost and begin < end and cost < IMMOVABLE:
            seed = (seed * SEED_FACTOR + SEED_INCREMENT) & ((1 << SEED_BITS) - 1)
            noise = seed >> (SEED_BITS - NOISE_BITS)
            noisy_cost = noiseless_cost + (cost + 1) * noise
            if noisy_cost < least_cost:
                last = (end - 1) // alignment * alignment
                if last >= begin:
                    first = begin + -begin % alignment
                    takes_last = (seed >> COIN_BIT) & 1
                    best = last if takes_last else first
                    least_cost = noisy_cost
        begin = end
        cost += room[SORTED_CHANGES, _at(edge)]
    return best, seed
