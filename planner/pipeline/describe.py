"""Puts a plan for the arenaplan runtime into the terms of a report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from passes.memory.views import in_arena
from passes.schedule.arena_map import ArenaMap
from planner.ir.graph import Model, Tensor
from planner.ir.program import Executable
from planner.ir.spans import live_totals
from planner.ir.task import Access
from planner.kernels.timing import output_name
from planner.machine.flash import code_bytes
from planner.machine.stack import stack_bytes
from planner.ops.control.custom import declaration
from planner.options import Options
from planner.pipeline.graph_planner import Placed
from planner.report.summary import Region, StepUse, Summary, TensorUse
from planner.report.timeline import live_bytes
from planner.solver.problem import Problem
from targets.image import Image
from targets.members import TABLE, WEIGHTS

LARGEST_LISTED = 4


def describe(model: Model, plan: Placed, executable: Executable, image: Image, options: Options) -> Summary:
    program = executable.program
    state_bytes = sum(port.tensor.size_bytes for port in executable.state)
    end_time = plan.arena_map.lifetimes.end + 1
    state = [TensorUse(p.tensor, p.offset, p.tensor.size_bytes, 0, end_time) for p in executable.state]
    placed = composition(plan.arena_map.problem, plan.placement.offsets, plan.arena_map.tensor_buffers, plan.work_bytes)
    steps = _steps(plan.arena_map, image)
    notes = [*model.notes, *(note for graph in plan.planner.graph.walk() for note in graph.notes)]
    if image.externals:
        names = ", ".join(dict.fromkeys(repr(external.name) for external in image.externals))
        shapes = "stored or declared" if any(declaration(each.node) for each in image.externals) else "stored"
        notes.append(
            f"Custom operators are planned with their {shapes} shapes, and you supply their functions: {names}."
        )
    return Summary(
        name=model.name,
        options=options,
        arena_bytes=plan.work_bytes + state_bytes,
        lower_bound_bytes=plan.placement.lower_bound + state_bytes,
        min_arena_bytes=plan.work_bytes + state_bytes,
        problem=plan.arena_map.problem,
        placement=plan.placement,
        composition=placed | {"state": state_bytes},
        inputs=program.inputs,
        outputs=program.outputs,
        port_names=model.port_names,
        tensors=(*_tensors(plan), *state),
        steps=steps,
        regions=tuple(_regions(plan)),
        flash=flash_bytes([image], options),
        stack_bytes=stack_bytes(image.kernels, options.cpu),
        instructions=sum(step.instructions or 0 for step in steps),
        cycles=plan.cycles,
        extra_work=plan.extra_work,
        notes=tuple(notes),
    )


def flash_bytes(images: Sequence[Image], options: Options, joint: Image | None = None) -> dict[str, int]:
    """Models that are planned together have one copy of the code, and of the data too if they have a `joint` image."""
    data = {kind: sum(image.size_bytes(kind) for image in ([joint] if joint else images)) for kind in (WEIGHTS, TABLE)}
    kernels = (kernel for image in images for kernel in image.kernels)
    return data | {"code": code_bytes(kernels, options.cpu, len(images), bool(options.banks))}


def largest_in_flash(images: Sequence[Image]) -> tuple[tuple[str, int], ...]:
    return tuple(_flash_by_owner(images).most_common(LARGEST_LISTED))


def _flash_by_owner(images: Sequence[Image]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for member in (member for image in images for member in image.members):
        sizes[member.about or "the schedule"] += len(member.data)
    return sizes


def composition(problem: Problem, offsets: Sequence[int], tensor_buffers: int, height: int) -> dict[str, int]:
    """What lies below `height` when most is live. The first `tensor_buffers` buffers hold tensors, the rest scratch."""
    time, live = max(live_bytes(problem, offsets).items(), key=lambda entry: entry[1])
    parts = (part for buffer in problem.buffers[tensor_buffers:] for part in buffer.parts)
    scratch = sum(part.size for part in parts if part.lower <= time < part.upper)
    return {"activations": live - scratch, "scratch": scratch, "gaps": height - live}


def _arena_tensors(arena_map: ArenaMap) -> list[Tensor]:
    shared = arena_map.schedule.flow.shared
    written = (access.tensor for mode in arena_map.schedule.modes for access in mode.task.writes)
    named = (*shared.lowered.inputs, *written, *(view.target for view in shared.views))
    return [tensor for tensor in dict.fromkeys(named) if in_arena(tensor)]


def _owners(arena_map: ArenaMap) -> dict[Tensor | str, int]:
    """A number for each root, and for each name among the buffers of scratch and passing rows."""
    names = dict.fromkeys(buffer.name for buffer in arena_map.problem.buffers[arena_map.tensor_buffers :])
    holders: list[Tensor | str] = [*arena_map.lifetimes.blocks, *names]
    return {holder: number for number, holder in enumerate(holders)}


def _tensors(plan: Placed) -> Iterator[TensorUse]:
    arena_map = plan.arena_map
    loops = {loop.start: loop for loop in arena_map.lifetimes.loops.values()}
    ringed = {root: loop for loop in loops.values() for root in loop.layout.rings}
    owners = _owners(arena_map)
    for tensor in _arena_tensors(arena_map):
        root, start = arena_map.schedule.flow.shared.home(tensor)
        if loop := ringed.get(root):
            times = loop.times(loop.layout.ring_phases(root))
            resident_bytes = min(loop.layout.rings[root].size_bytes, tensor.size_bytes)
            shared = arena_map.shared[loop.group.first] if root in loop.layout.offsets else None
            owner = owners[root if shared is None else arena_map.problem.buffers[shared].name]
            yield TensorUse(tensor, None, resident_bytes, times.start, times.stop, owner)
            continue
        end = start + tensor.size_bytes
        blocks = arena_map.lifetimes.blocks_in(root, start, end)
        cells = [
            (min(cell.lower, cell.upper - 1), cell.upper, min(cell.end, end) - max(cell.start, start))
            for block in blocks
            for cell in block.cells_in(start, end)
            if cell.upper
        ]
        if cells:
            whole = len(blocks) == 1 and blocks[0].start <= start and end <= blocks[0].end
            offset = arena_map.address(plan.placement, Access.whole(tensor)) if whole else None
            live = live_totals(cells)
            yield TensorUse(tensor, offset, max(live.values()), min(live), max(live), owners[root])


def _regions(plan: Placed) -> Iterator[Region]:
    arena_map, offsets = plan.arena_map, plan.placement.offsets
    owners = _owners(arena_map)
    for root, blocks in arena_map.lifetimes.blocks.items():
        owner = owners[root]
        by_bytes = replace(Access.whole(root), row_bytes=1)
        for block in blocks:
            shift = arena_map.address(plan.placement, by_bytes, block.start) - block.start
            for (lower, upper), run in groupby(block.cells, key=lambda cell: (cell.lower, cell.upper)):
                cells = list(run)
                if lower < upper:
                    yield Region(owner, root.name, lower, upper, shift + cells[0].start, cells[-1].end - cells[0].start)
    for buffer, offset in list(zip(arena_map.problem.buffers, offsets, strict=True))[arena_map.tensor_buffers :]:
        owner = owners[buffer.name]
        yield from (Region(owner, buffer.name, p.lower, p.upper, offset + p.start, p.size) for p in buffer.parts)


def _steps(arena_map: ArenaMap, image: Image) -> tuple[StepUse, ...]:
    schedule = arena_map.schedule
    flow = schedule.flow
    groups = [number for number, group in enumerate(schedule.groups) for _ in group.modes]
    uncounted = _flash_by_owner([image])
    return tuple(
        StepUse(
            op=mode.task.node.op,
            name=output_name(mode.task.node),
            times=tuple(arena_map.lifetimes.times[i]),
            group=groups[i],
            band=mode.band,
            calls=mode.calls,
            instructions=round(flow.shared.lowered.cpu.usage(mode.work).instructions),
            cycles=mode.cycles,
            unplanned_bytes=flow.cut_bytes[i] + sum(flow.sizes[value] for value in flow.jobs[i].writes),
            flash_bytes=uncounted.pop(str(mode.task.node), 0),
        )
        for i, mode in enumerate(schedule.modes)
    )
