"""Frames cut from a stream or summed into one. The state is only the samples that a later frame needs."""

from dataclasses import replace

from planner.ir.graph import DType, Node
from planner.ir.task import Copy, Task, Work
from planner.kernels.lowering import Lower, Lowering
from planner.kernels.whole import whole_task
from planner.ops.families import CIRCULAR_BUFFER
from planner.ops.signal.streams import framing


def _frames(node: Node, lowering: Lowering) -> list[Task]:
    form, source = framing(node), node.input(0)
    lanes, frames = source.count // source.shape[-1], source.shape[-1] // form.step
    params = {"lanes": lanes, "frames": frames, "kept": form.kept, "size": form.size, "step": form.step}
    params |= {"has_clock": len(node.outputs) > 1, "later_wait": form.later_wait}
    samples = node.output.count + lanes * form.kept
    return [whole_task(node, "frames", params, len(node.inputs) - 1, frames=lanes * frames, samples=samples)]


def _overlap_add(node: Node, lowering: Lowering) -> list[Task]:
    source = node.input(0)
    frames, size = source.shape[-2:]
    is_float = source.dtype == DType.FLOAT32
    params = {"lanes": source.count // (frames * size), "frames": frames, "size": size, "is_float": is_float}
    params["step"] = node.options["frame_step"]
    work = {"floats" if is_float else "integers": source.count}
    return [whole_task(node, "overlap_add", params, 1, None, **work)]


def _circular(node: Node, lowering: Lowering) -> list[Work]:
    """The output is a view of the slots, wherever it can be."""
    source, slots = node.input(0), node.input(1)
    params = {"kept_bytes": slots.count - source.count, "new_bytes": source.count, **node.options}
    shift = whole_task(replace(node, outputs=()), "circular", params, 2, bytes=slots.count)
    return [replace(shift, node=node), Copy(node, slots, node.output, slots.size_bytes)]


LOWERINGS: dict[str, Lower] = dict.fromkeys(("SignalDelay", "SignalFramer", "SignalStacker"), _frames)
LOWERINGS |= {"SignalOverlapAdd": _overlap_add, CIRCULAR_BUFFER: _circular}
