"""Plans models for the arenaplan runtime. They run one at a time, so they share their working memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from passes.graph.compact_weights import decode_weights, keep_steps
from passes.graph.crops import crop_to_reads
from passes.graph.declared_operators import equip_declared
from passes.graph.fold_padding import fold_padding
from passes.graph.fold_spreads import fold_spreads
from passes.graph.fold_transposes import fold_transposes
from passes.graph.layouts import choose_layouts
from passes.graph.list_updates import update_lists
from passes.graph.planes import split_planes
from passes.graph.ports import fed_in_rows
from passes.graph.prune_channels import prune_channels
from passes.graph.scan_loops import scan_loops
from passes.graph.scans import fuse_scans
from passes.graph.shipped_operators import adopt_shipped
from passes.graph.simplify import simplify
from passes.graph.variables import resolve_variables
from passes.graph.walk import Rewrite
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Graph, Model
from planner.ir.program import Executable
from planner.machine.stack import stack_bytes
from planner.options import Options
from planner.pipeline.describe import describe, flash_bytes, largest_in_flash
from planner.pipeline.graph_planner import GraphPlanner, Placed
from planner.pipeline.layout import in_one_arena
from planner.pipeline.progress import Progress
from planner.pipeline.sliding import Slider, choose, least_arena_bytes
from planner.pipeline.stages import Stages
from planner.pipeline.timing import timed
from planner.report.summary import Summary
from targets.image import Image, build_image, joint_image

GRAPH_PASSES = (
    update_lists,
    decode_weights,
    keep_steps,
    resolve_variables,
    simplify,
    adopt_shipped,
    equip_declared,
    choose_layouts,
    fold_padding,
    fold_spreads,
    fold_transposes,
    fuse_scans,
    crop_to_reads,
    prune_channels,
    split_planes,
    scan_loops,
)
"""The rewrites that always pay, in order. `Stages` tries those that cost time, and `GraphPlanner` does the rest."""

Search = Stages | Slider
"""What is known of a model whatever the budget."""

MAX_ARENA_BYTES = 1 << 30
"""Offsets are 32-bit numbers."""


@dataclass(frozen=True)
class Compiled:
    summary: Summary
    executables: tuple[Executable, ...]
    images: tuple[Image, ...]
    searches: tuple[Search, ...]
    plans: tuple[Placed, ...]


def _graph_passes(options: Options) -> tuple[Rewrite, ...]:
    if options.hop:  # the input is never whole, so it has no planes to die one by one
        return tuple(rewrite for rewrite in GRAPH_PASSES if rewrite is not split_planes)
    return (*GRAPH_PASSES, fed_in_rows) if options.feed_rows else GRAPH_PASSES


def _prepared(graph: Graph, options: Options) -> Graph:
    for rewrite in _graph_passes(options):
        graph = rewrite(graph)
    return graph


def search_for(graph: Graph, options: Options, progress: Progress) -> Search:
    if options.hop:
        return Slider(graph, options, partial(_prepared, options=options), progress)
    return Stages(GraphPlanner(_prepared(graph, options), options, progress))


def after_each_pass(models: Sequence[Model], compiled: Compiled) -> Iterator[tuple[str, object]]:
    """Model by model. The graph passes run again, so that no plan has to hold every form of its weights."""
    for model, plan in zip(models, compiled.plans, strict=True):
        graph = model.graph
        yield "read", graph
        for rewrite in _graph_passes(compiled.summary.options):
            graph = rewrite(graph)
            yield rewrite.__name__, graph
        yield from plan.after_each_pass()


def compile_models(
    models: Sequence[Model], options: Options, progress: Progress, searches: Sequence[Search] = ()
) -> Compiled:
    """`searches` are those of an earlier result for which only the budget was different."""
    if not searches:
        searches = [search_for(model.graph, options, progress) for model in models]
    sliders = [search for search in searches if isinstance(search, Slider)]
    staged: Sequence[Stages] = choose(sliders, options.budget_bytes) or [
        search for search in searches if isinstance(search, Stages)
    ]
    banked = None
    if options.banks:
        from planner.pipeline.banks import in_banks

        banked = in_banks([staged, choose(sliders, None)] if sliders else [staged], options)
    layout = banked.layout() if banked else in_one_arena(staged, options)
    staged, plans, arena_bytes = layout.staged, layout.plans, layout.arena_bytes
    if arena_bytes > MAX_ARENA_BYTES:
        raise UnsupportedError(f"the arena would be {arena_bytes:,} bytes, and the limit is {MAX_ARENA_BYTES:,}")
    progress("verifying")
    executables = layout.executables(models, options)
    images = tuple(map(build_image, executables))
    joint = joint_image(executables, images) if options.target == "c" else None
    alone = replace(options, flash_budget_bytes=None) if len(models) > 1 else options
    each = [describe(*parts, alone) for parts in zip(models, plans, executables, images, strict=True)]
    if banked:
        from planner.pipeline.describe_banks import in_arenas

        each = [in_arenas(own, banked, number, executables[number]) for number, own in enumerate(each)]
        options = replace(options, budget_bytes=sum(arena.budget_bytes for arena in each[0].arenas))
    if sliders:
        each = [
            replace(own, hop=slider.describe(stages)) for own, slider, stages in zip(each, sliders, staged, strict=True)
        ]
    each = [timed(own, executable.program) for own, executable in zip(each, executables, strict=True)]
    summary = max(each, key=lambda summary: summary.placement.height)
    gap_bytes = arena_bytes - layout.state_bytes - summary.composition["activations"] - summary.composition["scratch"]
    summary = replace(
        summary,
        options=options,
        arena_bytes=arena_bytes,
        lower_bound_bytes=layout.lower_bound_bytes,
        min_arena_bytes=min(least_arena_bytes(sliders) if sliders else layout.least_bytes, arena_bytes),
        composition={**summary.composition, "gaps": gap_bytes, "state": layout.state_bytes},
        flash=flash_bytes(images, options, joint),
        largest_in_flash=largest_in_flash([joint] if joint else images),
        stack_bytes=stack_bytes((kernel for image in images for kernel in image.kernels), options.cpu),
        models=tuple(each) if len(each) > 1 else (),
    )
    return Compiled(summary, executables, images, tuple(searches), tuple(plans))
