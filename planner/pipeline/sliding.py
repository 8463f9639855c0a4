"""Plans a model for `--hop`: which of the ways to keep history is the smallest, or the fastest within a budget."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from passes.memory.state import State
from passes.sliding.keeping import Divider, Division
from passes.sliding.one_hop import one_hop, time_first
from passes.sliding.streams import Streams, time_axis
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Graph, Node, Tensor
from planner.ops.control.custom import own_inputs
from planner.ops.families import DETECTION
from planner.options import Options
from planner.pipeline.graph_planner import GraphPlanner
from planner.pipeline.progress import Progress
from planner.pipeline.stages import Stages
from planner.report.summary import Hop, Size

MAX_CHOICES = 8
"""The divisions that are scheduled, of the many on a deep model's ladder."""
LEAST_GAIN = 0.01
"""More history must save this share of the cycles."""
BETTER_HOP = 0.8
"""Another hop is named if it takes less than this share of the cycles."""


class _Choice:
    """One division, planned only as far as it is asked for."""

    def __init__(self, division: Division, planner: Callable[[Division], GraphPlanner]) -> None:
        self.division, self._planner = division, planner

    @cached_property
    def planner(self) -> GraphPlanner:
        return self._planner(self.division)

    @cached_property
    def stages(self) -> Stages:
        return Stages(self.planner)

    @cached_property
    def ways(self) -> list["_Choice"]:
        """Itself, and if a faster kernel cannot read its history in place, the same with a copy for that kernel."""
        own = self.planner
        copying = _Choice(
            self.division, lambda _: GraphPlanner(own.graph, own.options, own.progress, keeps_kernels=True)
        )
        return [copying, self] if own.gave_up_kernels else [self]


def _stream_state(graph: Graph) -> Iterator[Tensor]:
    """Its variables, but for those of detection and of declared operators, which run once for each whole window."""
    for part in graph.walk():
        for node in part.nodes:
            if node.op != DETECTION:
                yield from (tensor for tensor in own_inputs(node) if tensor and tensor.is_variable)
        yield from (tensor for tensor in part.outputs if tensor.is_variable)


class Slider:
    """A model's choices for one hop, from the least history to the most. `prepared` runs the graph passes."""

    def __init__(self, graph: Graph, options: Options, prepared: Callable[[Graph], Graph], progress: Progress) -> None:
        assert options.hop
        self._hop, self._options, self._progress = options.hop, options, progress
        self._axis = stored_time_axis(graph, options)
        outermost = time_axis(graph.inputs[0])
        is_buried = outermost is not None and outermost < self._axis
        whole = prepared(time_first(graph, self._axis) if is_buried else graph)
        if variable := next(_stream_state(whole), None):
            raise UnsupportedError(
                f"--hop needs a model without state, and this one keeps {variable} between invocations: "
                "it sees each row once already, so feed it without --hop"
            )
        window = graph.inputs[0]
        self._window_rows = window.shape[self._axis]
        shape = (*window.shape[: self._axis], self._hop, *window.shape[self._axis + 1 :])
        self._port = replace(window, shape=shape, signature=None, index=None)
        limits.check_tensor(self._port)
        self._streams = Streams(whole, 0 if is_buried else self._axis)
        self._node_cycles: Counter[Node] = Counter()
        for ladder in GraphPlanner(whole, options, progress).flow.ladders:
            self._node_cycles[ladder[-1].task.node] += ladder[-1].cycles
        self._divider = Divider(self._streams, self._hop, self._node_cycles)
        self.choices = [_Choice(division, self._planner) for division in self._worthwhile()]

    def _planner(self, division: Division) -> GraphPlanner:
        return GraphPlanner(one_hop(division, self._port, self._axis), self._options, self._progress)

    def _worthwhile(self) -> list[Division]:
        self._progress("choosing what to keep")
        cycles, front = self._divider.cycles, list[Division]()
        for division in sorted(self._divider.ladder(), key=lambda each: (each.state_bytes, cycles(each))):
            if not front or cycles(division) < (1 - LEAST_GAIN) * cycles(front[-1]):
                front.append(division)
        picks = {round(pick * (len(front) - 1) / (MAX_CHOICES - 1)) for pick in range(MAX_CHOICES)}
        return [front[pick] for pick in sorted(picks)]

    @cached_property
    def smallest(self) -> _Choice:
        def total_bytes(choice: _Choice) -> int:
            return _state([choice]).arena_bytes(choice.stages.smallest.work_bytes)

        best = self.choices[0]
        for choice in self.choices[1:]:
            is_hopeful = choice.division.state_bytes < total_bytes(best)
            if is_hopeful and choice.division.state_bytes + choice.planner.lean.peak_bytes < total_bytes(best):
                best = min(best, choice, key=total_bytes)
        return best

    @property
    def plain(self) -> GraphPlanner:
        """That of the smallest choice."""
        return self.smallest.planner

    def describe(self, stages: Stages) -> Hop:
        chosen = next(choice for choice in self.choices if choice.planner.graph is stages.plain.graph)
        fastest, faster = self.choices[-1], None
        if chosen is not fastest:
            plan = fastest.stages.smallest
            faster = Size(_state([fastest]).arena_bytes(plan.work_bytes), plan.cycles)
        return Hop(
            rows=self._hop,
            window_rows=self._window_rows,
            axis=self._axis,
            window_cycles=self._node_cycles.total(),
            history_bytes=chosen.division.state_bytes,
            most_history=faster,
            obstacle=self._obstacle(),
            better_hop=self._better_hop(),
        )

    def _obstacle(self) -> str:
        """The first operator that reads a sliding tensor and does not slide itself."""
        sliding = self._streams.at(self._hop)
        for node in self._streams.graph.nodes:
            if any(tensor in sliding for tensor in node.reads) and not any(t in sliding for t in node.outputs):
                period = self._streams.period_of(node.output) if node.outputs else None
                return f"{node} slides only at multiples of {period}" if period else f"{node} reads the whole window"
        return ""

    def _better_hop(self) -> int | None:
        """The nearest multiple of a layer's total stride at which a hop takes clearly less."""

        def least_cycles(hop: int) -> float:
            divider = Divider(self._streams, hop, self._node_cycles)
            return divider.cycles(divider.divide({}))

        missed = [period for period in self._streams.periods if self._hop % period]
        nearby = {(self._hop // period + up) * period for period in missed for up in (0, 1)} - {0}
        limit = BETTER_HOP * least_cycles(self._hop)
        better = [hop for hop in sorted(nearby) if least_cycles(hop) < limit]
        return min(better, key=lambda hop: abs(hop - self._hop), default=None)


def stored_time_axis(graph: Graph, options: Options) -> int:
    """`--time-axis` counts the model's axes, which `--channels-last` may have turned."""
    if options.feed_rows:
        raise InputError("with --hop the input holds only the new rows, so --feed-rows has nothing to save")
    if not graph.inputs or not graph.inputs[0].count:
        raise InputError("--hop needs a model whose first input is a window of rows")
    window = graph.inputs[0]
    if options.time_axis >= len(window.shape):
        raise InputError(f"the window slides along axis {options.time_axis}, which {window} lacks; give --time-axis")
    return window.axes.index(options.time_axis) if window.axes else options.time_axis


def _state(choices: Sequence[_Choice]) -> State:
    return State([choice.planner.flow.shared.tasks for choice in choices], choices[0].planner.options.line_bytes)


def choose(sliders: Sequence[Slider], budget_bytes: int | None) -> list[Stages]:
    """Each model in turn takes its fastest choice with which all still fit."""
    chosen = [slider.smallest for slider in sliders]
    for number, slider in enumerate(sliders if budget_bytes else ()):
        assert budget_bytes
        least_cycles = float("inf")
        within = (choice for choice in reversed(slider.choices) if choice.division.state_bytes <= budget_bytes)
        for choice in (way for each in within for way in each.ways):
            if choice.planner.flow.least_cycles >= least_cycles:
                continue
            trial = [*chosen[:number], choice, *chosen[number + 1 :]]
            work_bytes = _state(trial).work_bytes(budget_bytes)
            if all(each.stages.smallest.work_bytes <= work_bytes for each in trial):
                cycles = choice.stages.within(work_bytes).cycles
                if cycles < least_cycles:
                    chosen, least_cycles = trial, cycles
    return [choice.stages for choice in chosen]


def least_arena_bytes(sliders: Sequence[Slider]) -> int:
    smallest = [slider.smallest for slider in sliders]
    return _state(smallest).arena_bytes(max(choice.stages.smallest.work_bytes for choice in smallest))
