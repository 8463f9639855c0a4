"""Interleaves the calls of a group of tasks so that few rows are live, and measures the peak that this gives.

Calls are pulled depth first from the group's results: a row is computed when something is waiting for it. A call that
frees at least as much as it fills runs as soon as it can, and so do the readers of a row that do so together. Nothing
is computed twice. A tall group is paced as a loop instead, and is measured without following its calls.
"""

from collections.abc import Iterator, Sequence

from passes.schedule.abreast import abreast
from passes.schedule.flow import Flow
from passes.schedule.modes import Mode
from passes.schedule.rings import layout_of

SET_UP_WORK = 12
"""Preparing a task for simulation costs as much as considering this many calls."""
PACING_WORK = 150
"""And pacing one in a loop, as much as this many."""
TASK_DEPTH = 1e-6
"""Among ways that lead equally far, the one with more tasks is the deeper."""
_NO_TASK = -1


class _Stream:
    """A value's two frontiers. `floors` has an entry for each reader in the group, after one for all later readers."""

    __slots__ = ("born", "depth", "floor", "floors", "readers", "writer")

    def __init__(self, born: int, later_floor: int, writer: int = _NO_TASK, depth: float = 0) -> None:
        self.born = born
        """The bytes below this have been written."""
        self.floor = later_floor
        """The bytes below this are dead."""
        self.writer = writer
        self.depth = depth
        """How far the group's inputs must run ahead of it: the tasks' leads, added up along the longest way."""
        self.floors = [later_floor]
        self.readers: list[int] = []


_Read = tuple[_Stream, int, Sequence[int], Sequence[int], int]
"""The stream, this reader's slot in its floors, and a `Reading`'s needs, floors and overlap. Plain, for speed."""
_Write = tuple[_Stream, Sequence[int]]
"""The stream, and a `Writing`'s ends."""


class Interleaving:
    """The group that starts at position `first` of the flow. Its tasks are numbered from 0."""

    def __init__(self, flow: Flow, first: int, modes: Sequence[Mode]) -> None:
        self.order: list[int] = []
        """The task of each call. It stays empty for a loop."""
        self.peaks = [0] * len(modes)
        """The most bytes live during any call of each task."""
        self.work = SET_UP_WORK * len(modes)
        """What the simulation has cost so far, in calls considered."""
        self._flow, self._modes = flow, modes
        self._loop = layout_of(flow, first, modes)
        if self._loop:
            self.work = PACING_WORK * len(modes)
            return
        self._live = flow.cut_bytes[first]
        self._in_step = [len(mode.readings) == 1 and mode.readings[0].value in flow.shrinking_forks for mode in modes]
        """The tasks that pay together with the other readers of their input."""
        self._reads: list[list[_Read]] = []
        self._writes: list[list[_Write]] = []
        streams: dict[int, _Stream] = {}
        end = first + len(modes)
        for task, mode in enumerate(modes):
            reads = []
            for value, needs, floors, overlap_bytes in mode.readings:
                if value not in streams:
                    streams[value] = _Stream(flow.sizes[value], flow.floor(value, end))
                stream = streams[value]
                reads.append((stream, len(stream.floors), needs, floors, overlap_bytes))
                stream.floors.append(floors[0])
                stream.floor = min(stream.floor, floors[0])
                stream.readers.append(task)
            # The input from deepest in the group is pulled first, so that no shorter branch waits on it.
            reads.sort(key=lambda read: -read[0].depth)
            depth = TASK_DEPTH + mode.lead + (reads[0][0].depth if reads else 0)
            streams.update((value, _Stream(0, flow.floor(value, end), task, depth)) for value, _ in mode.writings)
            self._reads.append(reads)
            self._writes.append([(streams[value], ends) for value, ends in mode.writings])

    def run(self) -> Iterator[int]:
        """Fills `order` and `peaks`. It yields each new peak, so a caller can give up on the group early."""
        if not self._loop:
            return self._simulate()
        self.peaks = self._loop.peaks()
        return iter([max(self.peaks)])

    def _simulate(self) -> Iterator[int]:
        """This is the planner's hottest loop, so its steps are not functions, and it spares even `min` and `max`."""
        reads, writes, order, peaks = self._reads, self._writes, self.order, self.peaks
        calls = [mode.calls for mode in self._modes]
        held = [mode.task.scratch_bytes * mode.task.keeps_scratch for mode in self._modes]
        scratch = [mode.task.scratch_bytes - kept for mode, kept in zip(self._modes, held, strict=True)]
        woken = [self._neighbours(task) for task in range(len(calls))]
        done = [0] * len(calls)
        live = self._live
        peak = 0
        wanted = self._goals()[::-1]  # a stack of calls that something waits for
        offered: list[int] = []  # a stack of tasks whose next call may pay
        while wanted:
            # Choose a call: one that pays, or else the deepest that is waited for.
            if offered:
                task = offered.pop()
                call = done[task]
                if call == calls[task] or not self._pays(task, call, 0 if call else held[task]):
                    continue
            else:
                task, call = wanted[-1]
                if done[task] > call:
                    wanted.pop()
                    continue
                call = done[task]
                missing = _NO_TASK
                for stream, _, needs, _, _ in reads[task]:
                    if stream.born < needs[call]:
                        missing = stream.writer
                        break
                if missing != _NO_TASK:
                    wanted.append((missing, done[missing]))
                    continue
            # Run it: its writes raise the upper frontiers, and its reads the lower ones.
            done[task] = call + 1
            order.append(task)
            if not call:
                live += held[task]
            during = live + scratch[task]
            filled = saved = 0
            for stream, ends in writes[task]:
                born = ends[call]
                filled += born - stream.born
                if born > stream.floor:
                    live += born - (stream.born if stream.born > stream.floor else stream.floor)
                stream.born = born
            for stream, slot, _, floors, overlap_bytes in reads[task]:
                stream.floors[slot] = floors[call + 1]
                floor = min(stream.floors)
                freed = (floor if floor < stream.born else stream.born) - stream.floor
                stream.floor = floor
                if freed > 0:
                    live -= freed
                    if overlap_bytes > saved:
                        saved = max(saved, min(freed, overlap_bytes, filled))
            if call + 1 == calls[task]:
                live -= held[task]
            offered += woken[task]
            self.work += 1 + len(woken[task])
            # Note what was live while it ran.
            during += filled - saved
            if during > peaks[task]:
                peaks[task] = during
                if during > peak:
                    peak = during
                    yield peak

    def _pays(self, task: int, call: int, cost: int) -> bool:
        """Whether the call can run now, and leaves no more live than it found."""
        for stream, slot, needs, floors, _ in self._reads[task]:
            if stream.born < needs[call]:
                return False
            others, floor = stream.floors, floors[call + 1]
            if self._in_step[task] and floors[call] < floor <= min(others[0], max(others[1:])):
                return True
            if floor > others[slot] == stream.floor:  # no other reader is further behind
                cost -= max(min(floor, stream.born, *others[:slot], *others[slot + 1 :]) - stream.floor, 0)
        for stream, ends in self._writes[task]:
            if ends[call] > stream.floor:
                cost += ends[call] - (stream.born if stream.born > stream.floor else stream.floor)
        return cost <= 0

    def _neighbours(self, task: int) -> list[int]:
        """The tasks whose next call may pay after one of this task, with its own readers and the deepest last."""
        own = {reader for stream, _ in self._writes[task] for reader in stream.readers}
        others = {reader for read in self._reads[task] for reader in read[0].readers}
        return [*sorted(others - own), *sorted(own)]

    def _goals(self) -> list[tuple[int, int]]:
        """The (task, call) pairs to pull, in order: those of the tasks that nothing here reads, then any left over."""
        sinks = [task for task, writes in enumerate(self._writes) if not any(stream.readers for stream, _ in writes)]
        rest = [(task, mode.calls - 1) for task, mode in enumerate(self._modes)][::-1]
        if len(sinks) == 1:
            return rest
        self.work += SET_UP_WORK * len(rest)
        return abreast(self._flow, self._modes, sinks) + rest


class InnerInterleaving(Interleaving):
    """Keeps few of the group's own rows live. What comes into it or leaves it lies in a memory with room to spare."""

    def _pays(self, task: int, call: int, cost: int) -> bool:
        for stream, slot, needs, floors, _ in self._reads[task]:
            if stream.born < needs[call]:
                return False
            if stream.writer != _NO_TASK:
                others = stream.floors[1:slot] + stream.floors[slot + 1 :]
                cost -= max(min(floors[call + 1], stream.born, *others) - min(stream.floors[1:]), 0)
        cost += sum(ends[call] - stream.born for stream, ends in self._writes[task] if stream.readers)
        return cost <= 0
