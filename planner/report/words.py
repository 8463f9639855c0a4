"""What a report says, in sentences that the terminal and the page share."""

from collections.abc import Iterator, Mapping

from planner.ir.graph import Tensor
from planner.machine.catalogue import EXAMPLE, GENERIC, HOST
from planner.report.summary import ArenaUse, Check, Hop, Summary
from planner.report.timeline import Peak

NAMES_LISTED = 8
PORTS_LISTED = 4
LINE_CHARACTERS = 69
"""Beside a label, in the text report."""
KEPT = ("state", "bookkeeping", "start-up", "custom operators")
"""The parts of an arena that lie beyond what is placed."""


def printable(text: str) -> str:
    """Control and direction characters become escapes, so that a name cannot move the cursor or forge a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rounded(count: float) -> str:
    for unit, word in ((1e9, "billion"), (1e6, "million")):
        if count >= unit * 0.9995:
            return f"{count / unit:.3g} {word}"
    return f"{float(f'{count:.3g}'):,.0f}"


def is_buffer_list(summary: Summary) -> bool:
    """Only a model takes flash."""
    return not summary.flash


def title(summary: Summary) -> str:
    return " + ".join(printable(model.name) for model in summary.models or [summary])


def verdict(summary: Summary) -> str:
    budget, arena = summary.options.budget_bytes, counted(summary.arena_bytes, "byte")
    if summary.fits_arena and not summary.fits_flash:
        flash_budget = summary.options.flash_budget_bytes or 0
        over = f"{summary.flash_bytes - flash_budget:,} over the budget of {flash_budget:,}"
        return f"does not fit: {counted(summary.flash_bytes, 'byte')} of flash, {over}"
    if budget is None:
        return f"needs an arena of {arena}"
    if full := _overfull(summary):
        return f"does not fit: {_filled(full[0])} in {full[0].name}"
    if summary.fits:
        return f"fits: {summary.arena_bytes:,} of {counted(budget, 'byte')}, {budget - summary.arena_bytes:,} to spare"
    return f"does not fit: {arena}, {summary.arena_bytes - budget:,} over the budget of {budget:,}"


def _overfull(summary: Summary) -> list[ArenaUse]:
    return [arena for arena in summary.arenas if arena.arena_bytes > arena.budget_bytes]


def _filled(arena: ArenaUse) -> str:
    return f"{arena.arena_bytes:,} of {counted(arena.budget_bytes, 'byte')}"


def _arena(arena: ArenaUse, summary: Summary) -> str:
    share = arena.accesses / max(sum(each.accesses for each in summary.arenas), 1)
    waits = f"each waiting {counted(arena.wait_cycles, 'cycle')}" if arena.wait_cycles else "no waits"
    return f"{arena.name}: {_filled(arena)}; {share:.0%} of accesses, {waits}"


def facts(summary: Summary) -> Iterator[tuple[str, str]]:
    """Labels with their values."""
    options = summary.options
    if is_buffer_list(summary):
        yield "Buffers", f"{len(summary.problem.buffers):,}"
    else:
        kernels = f", {options.kernels} kernels" if options.target == "tflite" else ""
        yield "Target", f"{options.target}, {options.cpu}{kernels}"
        yield "Arena", _parts(summary.composition)
        yield from (("", _arena(arena, summary)) for arena in summary.arenas)
    yield "Placement", _status(summary)
    if summary.fits_arena and not is_buffer_list(summary):
        yield "Smallest", f"{counted(summary.min_arena_bytes, 'byte')}{_trade(summary)}"
    if summary.flash:
        is_estimate = "code" in summary.flash
        total = counted(summary.flash_bytes, "byte")
        if options.flash_budget_bytes is not None:
            total = f"{summary.flash_bytes:,} of {counted(options.flash_budget_bytes, 'byte')}"
        yield "Flash", f"about {total}: {_parts(summary.flash)}" if is_estimate else f"{total} for the model"
    if summary.stack_bytes:
        yield "Stack", f"at most {counted(summary.stack_bytes, 'byte')} with GCC at -O2"
    if summary.cycles and not summary.models:
        where = f" on a {EXAMPLE}" if options.cpu.name in (GENERIC.name, HOST.name) else ""
        twice = f"; computing some twice adds {summary.extra_work:.1%}" if summary.extra_work else ""
        instructions = rounded(summary.instructions or 0)
        yield "Work", f"about {rounded(summary.cycles)} cycles{where}, {instructions} instructions{twice}"
    if summary.cycles and len(summary.layers) > 1 and not summary.models:
        yield "Dearest", _dearest(summary)
    if steps := [model.longest_step for model in summary.models or [summary] if model.longest_step]:
        yield "Stepping", f"at most about {rounded(max(steps).cycles)} cycles between two stops"
    if options.mhz:
        yield "Time", f"about {', '.join(_times(summary))} at {options.mhz:g} MHz"
    if summary.hop and not summary.models:
        yield "Hop", _hop(summary.hop)


def _dearest(summary: Summary) -> str:
    """As many as fit a line, each with its number in the file."""
    parts: list[str] = []
    for layer in sorted(summary.layers, key=lambda layer: -layer.cycles):
        number = "" if layer.operator is None else f" {layer.operator}"
        part = f"{layer.op}{number} ({layer.cycles / (summary.cycles or 1):.0%})"
        if len(", ".join([*parts, part])) > LINE_CHARACTERS:
            break
        parts.append(part)
    return ", ".join(parts)


def _times(summary: Summary) -> Iterator[str]:
    for model in summary.models or [summary]:
        milliseconds = float(f"{model.milliseconds or 0:.3g}")
        whose = f" for {printable(model.name)}" if summary.models else ""
        yield f"{milliseconds:,.9g} ms{whose}"


def _hop(hop: Hop) -> str:
    parts = [
        f"{hop.rows:,} of {counted(hop.window_rows, 'row')}, with {counted(hop.history_bytes, 'byte')} of history",
        f"a whole window takes {rounded(hop.window_cycles)} cycles",
    ]
    if hop.most_history:
        parts.append(f"--arena {hop.most_history.arena_bytes} keeps more, for {rounded(hop.most_history.cycles)}")
    if hop.obstacle:
        parts.append(printable(hop.obstacle))
    if hop.better_hop:
        parts.append(f"--hop {hop.better_hop} would take fewer cycles")
    return "; ".join(parts)


def ports(summary: Summary) -> Iterator[tuple[str, list[str]]]:
    """What a caller must know to fill the inputs and read the outputs."""
    if summary.models:
        return
    for label, own in (("Input", summary.inputs), ("Output", summary.outputs)):
        lines = [_port(port.tensor) for port in own]
        if label == "Input" and summary.options.feed_rows:
            lines[0] += ", fed by rows"
        if len(lines) > PORTS_LISTED:
            lines[PORTS_LISTED - 1 :] = [f"and {len(lines) - PORTS_LISTED + 1} more"]
        if lines:
            yield label + "s" * (len(own) > 1), lines


def _port(tensor: Tensor) -> str:
    scale = f", scale {tensor.scale:.6g}, zero point {tensor.zero_point}" if tensor.quantization else ""
    order = " (channels last)" if tensor.axes else ""
    return f"{tensor.dtype} {'x'.join(map(str, tensor.shape)) or 'scalar'}{order}{scale}"


def _parts(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{label} {size:,}" for label, size in sizes.items() if size) or "empty"


def _trade(summary: Summary) -> str:
    if summary.min_arena_bytes < summary.arena_bytes:
        return "; this plan spends spare memory on speed"
    if summary.options.target == "tflite":
        return ", which is this plan"
    if summary.extra_work:
        return " so far; a lower budget may fit, with more work"
    return " without computing anything twice"


def _status(summary: Summary) -> str:
    placement, gap = summary.placement, summary.arena_bytes - summary.lower_bound_bytes
    if placement.status == "optimal" or gap <= 0:
        return "proved optimal" if is_buffer_list(summary) else "proved optimal for this schedule"
    found = "best before Ctrl-C" if placement.interrupted else "best found"
    share = gap / summary.arena_bytes
    return f"{found}, {counted(gap, 'byte')} ({share:.1%}) above the bound of {summary.lower_bound_bytes:,}"


def baseline(summary: Summary) -> str:
    """What the steps' unplanned bytes stand for. In a planned file, each band is a tensor of its own."""
    return "without sharing" if summary.options.target == "tflite" else "with whole tensors"


def peak_place(summary: Summary, peak: Peak) -> str:
    live = f"{counted(peak.live_bytes, 'byte')} live"
    if is_buffer_list(summary):
        return f"{live} at time {peak.time}"
    if peak.step is None:
        return f"{live} {'after the last' if peak.time else 'before the first'} step"
    step = summary.steps[peak.step]
    group = [number for number, other in enumerate(summary.steps, 1) if other.group == step.group]
    streamed = f" (group {group[0]}-{group[-1]})" if len(group) > 1 else ""
    return f"{live} at step {peak.step + 1} of {len(summary.steps)}, {step.op}{streamed}"


def reason(summary: Summary) -> str:
    """Why a plan does not fit: the plainest cause that is enough by itself."""
    if summary.fits_arena:
        largest = "; ".join(f"{owner} {size:,}" for owner, size in summary.largest_in_flash)
        return f"With every way to save flash, it has {_parts(summary.flash)}. The largest: {largest}."
    budget, placement = summary.options.budget_bytes or 0, summary.placement
    if placement.conflict and is_buffer_list(summary):
        names = [repr(summary.problem.buffers[number].name) for number in placement.conflict]
        more = f" and {len(names) - NAMES_LISTED:,} more" if len(names) > NAMES_LISTED else ""
        cause = "These buffers cannot fit together" if names[1:] else "There is no room for"
        return f"{cause}: {', '.join(names[:NAMES_LISTED])}{more}."
    if summary.arenas and summary.min_arena_bytes <= budget:
        return "There are bytes enough in all, but a port, a row or a scratch cannot lie across two arenas."
    if summary.lower_bound_bytes <= budget:
        return "No placement within the budget was found, though none is ruled out."
    held = {"inputs": summary.inputs[summary.options.feed_rows :], "outputs": summary.outputs}
    sizes = {
        side: sum({port.offset: port.tensor.size_bytes for port in ports}.values()) for side, ports in held.items()
    }
    fixed = {label: summary.composition.get(label, 0) for label in KEPT}
    label, size = max((sizes | fixed).items(), key=lambda entry: entry[1])
    if size > budget:
        return f"The {label} alone {'take' if label.endswith('s') else 'takes'} {counted(size, 'byte')}."
    besides = f", with {_parts(fixed)}" if any(fixed.values()) else ""
    return f"The leanest schedule found needs {counted(summary.lower_bound_bytes, 'byte')} at its peak{besides}."


def remedies(summary: Summary) -> list[str]:
    if summary.fits_arena:
        return [f"--flash {summary.flash_bytes} is the smallest budget found to fit"]
    if over := _overfull(summary):
        return [f"this plan needs --arena {arena.name}={arena.arena_bytes}" for arena in over]
    return [f"--arena {summary.min_arena_bytes} is the smallest budget found to fit", *summary.hints]


def notes(summary: Summary) -> list[str]:
    named = [f"{model.name}: {note}" for model in summary.models for note in model.notes]
    own = {note for model in summary.models for note in model.notes}
    return [printable(note) for note in (*named, *(note for note in summary.notes if note not in own))]


def passed(check: Check) -> str:
    extent = f"{counted(check.tensors, 'tensor')} in each of {counted(check.runs, 'run')}"
    remark = check.why_not_tflite_micro or check.correction
    line = f"{check.model}: {check.subject} matches {check.reference} on {extent}{f' ({remark})' if remark else ''}"
    return f"{check.why_not_shipped}. {line}" if check.why_not_shipped else line
