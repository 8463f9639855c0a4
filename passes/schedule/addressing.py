"""Turns a placed schedule into a program: its steps with every address resolved, and the order of their calls."""

from functools import partial

from passes.memory.views import in_arena
from passes.schedule.arena_map import ArenaMap
from passes.schedule.lifetimes import TimedLoop
from passes.schedule.modes import Mode
from planner.ir.graph import Tensor
from planner.ir.program import Loop, Operand, Port, Program, Ring, Rows, Space, Step
from planner.ir.task import Access
from planner.solver.problem import Placement


def program_of(arena_map: ArenaMap, placement: Placement) -> Program:
    schedule, addresses = arena_map.schedule, _Addresses(arena_map, placement)
    shared = schedule.flow.shared
    lowered = shared.lowered
    order, loops = _order(arena_map)
    fed, resident = lowered.inputs[: lowered.feeds_rows], lowered.inputs[lowered.feeds_rows :]
    return Program(
        steps=tuple(addresses.step(number, mode) for number, mode in enumerate(schedule.modes)),
        order=order,
        loops=loops,
        inputs=(*(Port(tensor, 0) for tensor in fed), *map(addresses.port, resident)),
        outputs=tuple(map(addresses.port, lowered.outputs)),
        work_bytes=placement.height,
        views=shared.views,
        keeps_inputs=lowered.keeps_inputs,
        feeds_rows=lowered.feeds_rows,
    )


def _order(arena_map: ArenaMap) -> tuple[tuple[int, ...], tuple[Loop, ...]]:
    order: list[int] = []
    loops = []
    for group in arena_map.schedule.groups:
        tasks = group.order
        if loop := arena_map.lifetimes.loops.get(group.first):
            tasks, paces, laps = loop.layout.pacing.lap
            loops.append(Loop(len(order), len(order) + len(tasks), laps, dict(enumerate(paces, group.first))))
        order += (group.first + task for task in tasks)
    return tuple(order), tuple(loops)


class _Addresses:
    def __init__(self, arena_map: ArenaMap, placement: Placement) -> None:
        self._map, self._offsets = arena_map, placement.offsets
        self._row = partial(arena_map.address, placement)

    def port(self, tensor: Tensor) -> Port:
        return Port(tensor, self._row(Access.whole(tensor)))

    def step(self, number: int, mode: Mode) -> Step:
        task, loop = mode.task, self._map.lifetimes.loops.get(number)
        operands = tuple(self._operand(access, loop) for access in task.reads + task.writes)
        return Step(task, mode.band, operands, self._scratch(number, loop))

    def _operand(self, access: Access, loop: TimedLoop | None) -> Operand:
        tensor = access.tensor
        count = max(int(access.end.max()), 1)
        if tensor.is_constant or tensor.is_variable:
            stride = max(access.row_bytes, 1)
            rows = range(access.offset_bytes, access.offset_bytes + count * stride, stride)
            return Operand(Space.STATE if tensor.is_variable else Space.CONSTANT, rows)
        if loop:
            return Operand(Space.ARENA, self._looped_rows(loop, access, count))
        return Operand(Space.ARENA, tuple(self._row(access, y) for y in range(count)))

    def _looped_rows(self, loop: TimedLoop, access: Access, count: int) -> Rows:
        root, base = self._map.schedule.flow.shared.home(access.tensor)
        row_bytes = access.row_bytes
        if not (row_bytes and (access.first < access.end).any() and in_arena(access.tensor)):
            return range(1)
        if root not in loop.layout.rings:
            start = self._row(access)
            return range(start, start + count * row_bytes, row_bytes)
        offset = self._in_shared(loop, root) if root in loop.layout.offsets else self._row(Access.whole(root))
        slots = loop.layout.rings[root].size_bytes // row_bytes
        return Ring(offset, row_bytes, slots, (base + access.offset_bytes) // row_bytes % slots)

    def _scratch(self, step: int, loop: TimedLoop | None) -> tuple[int, ...]:
        if loop and step - loop.group.first in loop.layout.offsets:
            return (self._in_shared(loop, step - loop.group.first),)
        own = tuple(self._offsets[number] for number in self._map.scratch[step])
        return own[:1] if loop else own

    def _in_shared(self, loop: TimedLoop, owner: Tensor | int) -> int:
        number = self._map.shared[loop.group.first]
        assert number is not None
        return self._offsets[number] + loop.layout.offsets[owner]
