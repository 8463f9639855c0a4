"""Where the work and the state of models that share their memory lie."""

from collections.abc import Sequence
from dataclasses import dataclass

from passes.memory.state import State
from passes.schedule.arena_map import ArenaMap
from planner.ir.arenas import UNNAMED, Arenas
from planner.ir.graph import Model
from planner.ir.program import Executable, Port
from planner.options import Options
from planner.pipeline.graph_planner import Placed
from planner.pipeline.stages import Stages
from planner.verify import verify_ports, verify_state


@dataclass(frozen=True)
class Layout:
    """The sequences are by model."""

    staged: Sequence[Stages]
    plans: Sequence[Placed]
    """As a report shows them, with any named arenas end to end."""
    running: Sequence[Placed]
    """At the addresses that the runner sees."""
    state: Sequence[tuple[Port, ...]]
    arena_bytes: int
    lower_bound_bytes: int
    state_bytes: int
    alignment: int
    arenas: Arenas = UNNAMED

    @property
    def least_bytes(self) -> int:
        """Of one arena, for plans that compute nothing twice or for these."""
        pairs = zip(self.staged, self.plans, strict=True)
        work_bytes = max(min(stages.smallest.work_bytes, plan.work_bytes) for stages, plan in pairs)
        return state_of(self.staged).arena_bytes(work_bytes)

    def executables(self, models: Sequence[Model], options: Options) -> tuple[Executable, ...]:
        """They are verified."""
        memory = self.arena_bytes, self.alignment, self.arenas
        executables = tuple(
            Executable(model.name, plan.program, ports, *memory, model.port_names, model.rewritten_customs)
            for model, plan, ports in zip(models, self.running, self.state, strict=True)
        )
        verify_state(executables)
        for executable in executables:
            verify_ports(executable, options)
        return executables


def state_of(staged: Sequence[Stages]) -> State:
    return State([stages.plain.flow.shared.tasks for stages in staged], staged[0].plain.options.line_bytes)


def alignment_of(maps: Sequence[ArenaMap], state: State) -> int:
    return max([4, state.alignment, *(buffer.alignment for each in maps for buffer in each.problem.buffers)])


def in_one_arena(staged: Sequence[Stages], options: Options) -> Layout:
    state = state_of(staged)
    if options.budget_bytes is None:
        plans = [stages.smallest for stages in staged]
    else:
        plans = [stages.within(state.work_bytes(options.budget_bytes)) for stages in staged]
    work_bytes = max(plan.work_bytes for plan in plans)
    sizes = state.arena_bytes(work_bytes), state.arena_bytes(max(plan.placement.lower_bound for plan in plans))
    return Layout(
        staged,
        plans,
        plans,
        state.ports(work_bytes),
        *sizes,
        sizes[0] - work_bytes,
        alignment_of([plan.arena_map for plan in plans], state),
    )
