"""A summary as one screen of text, at most 80 columns wide whatever the model's names hold."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from planner.report import words
from planner.report.names import clipped, columns, shortened, start_of
from planner.report.summary import Summary
from planner.report.timeline import Timeline

WIDTH = 80
MARGIN = 11
"""Labels and the chart's scale stand in these columns."""
CHART_ROWS = 4
WIDEST_BAR = 4
LIVE_LISTED = 4

BARS, UNPLANNED = " ▁▂▃▄▅▆▇█", "░"
TO_ASCII = str.maketrans(BARS + UNPLANNED + "…", " ___==###.~")
"""For a terminal that lacks the chart's characters."""
BOLD, DIM, RED, GREEN, CYAN = "1", "2", "1;31", "1;32", "36"

Paint = Callable[[str, str], str]


def to_text(summary: Summary, colour: bool = False, more: Mapping[str, Iterable[str]] | None = None) -> str:
    """`more` is labelled lines to end with."""

    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour and text.strip() else text

    def labelled(label: str, *texts: str) -> Iterator[str]:
        lines = (line for text in texts for line in _wrapped(words.printable(text), WIDTH - MARGIN))
        return (paint(f"{'' if i else label:{MARGIN}}", BOLD) + line for i, line in enumerate(lines))

    timeline = Timeline(summary)
    head = [*_headline(summary, paint), *(line for fact in words.facts(summary) for line in labelled(*fact))]
    head += [line for label, texts in words.ports(summary) for line in labelled(label, *texts)]
    peak = [*labelled("Peak", words.peak_place(summary, timeline.peak)), *_live(timeline)]
    tail = [*labelled("Notes", *words.notes(summary))]
    if not summary.fits:
        tail += [*labelled("Why", words.reason(summary)), *labelled("Try", *words.remedies(summary))]
    tail += [line for label, texts in (more or {}).items() for line in labelled(label, *texts)]
    blocks = (head, [*_models(summary, paint)], [*_chart(summary, timeline, paint), *peak], tail)
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks if block)


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Unlike `textwrap`, it counts wide characters twice."""
    indent = ""
    while columns(text[: width + 1]) > width - len(indent):
        line = start_of(text, width - len(indent) + 1).rpartition(" ")[0] or start_of(text, width - len(indent))
        yield indent + line
        text, indent = text[len(line) :].lstrip(), "  "
    yield indent + text


def _headline(summary: Summary, paint: Paint) -> list[str]:
    name, verdict = clipped(words.title(summary), WIDTH), words.verdict(summary)
    parts = [paint(name, BOLD), paint(verdict, GREEN if summary.fits else RED)]
    return [" ".join(parts)] if columns(name) + 1 + len(verdict) <= WIDTH else parts


def _models(summary: Summary, paint: Paint) -> Iterator[str]:
    if summary.models:
        yield paint(f"{'Model':28}{'Working set':>12}{'State':>10}{'Constants':>13}{'Cycles':>17}", BOLD)
    for model in summary.models:
        name, state = clipped(model.name, 27), model.composition["state"]
        constants = sum(model.flash.values()) - model.flash["code"]
        sizes = f"{model.arena_bytes - state:>12,}{state:>10,}{constants:>13,}"
        yield f"{name}{' ' * (28 - columns(name))}{sizes}{words.rounded(model.cycles or 0):>17}"


def _live(timeline: Timeline) -> Iterator[str]:
    live = timeline.peak.live
    listed = live if len(live) <= LIVE_LISTED + 1 else live[:LIVE_LISTED]
    rows = [(share.size_bytes, share.name) for share in listed]
    if rest := live[len(listed) :]:
        rows.append((sum(share.size_bytes for share in rest), f"in {len(rest):,} more"))
    if shared := sum(share.size_bytes for share in live) - timeline.peak.live_bytes:
        rows.append((-shared, "shared, as the output overwrites an input"))
    digits = max((len(f"{size:,}") for size, _ in rows), default=0)
    short = shortened((name for _, name in rows), WIDTH - MARGIN - digits - 2)
    for size, name in rows:
        yield f"{'':{MARGIN}}{size:>{digits},}  {short[name]}"


def _binned(values: Sequence[int]) -> list[int]:
    """One value for each column of the chart: the largest of those that share it."""
    room = WIDTH - MARGIN
    if len(values) <= room:
        return [value for value in values for _ in range(min(room // len(values), WIDEST_BAR))]
    edges = [len(values) * column // room for column in range(room + 1)]
    return [max(values[first:end]) for first, end in pairwise(edges)]


def _chart(summary: Summary, timeline: Timeline, paint: Paint) -> Iterator[str]:
    is_list = words.is_buffer_list(summary)
    values = timeline.live_bytes[:-1] if is_list else timeline.step_bytes
    if len(values) < 2 or not any(values):
        return
    planned, unplanned = _binned(values), _binned([step.unplanned_bytes for step in summary.steps] or values)
    top = max(planned + unplanned)
    by_step = f"by step: {paint(BARS[-1], CYAN)} planned, {UNPLANNED} {words.baseline(summary)}"
    owner = f", of {clipped(summary.name, 20)}" if summary.models else ""
    yield paint("Live bytes".ljust(MARGIN), BOLD) + ("over time" if is_list else by_step) + owner
    for row in reversed(range(CHART_ROWS)):
        line = ""
        for ours, whole in zip(planned, unplanned, strict=True):
            eighths = min(max(-(-ours * 8 * CHART_ROWS // top) - 8 * row, 0), 8)
            is_shaded = not eighths and whole * CHART_ROWS > (row + 0.5) * top
            line += paint(UNPLANNED, DIM) if is_shaded else paint(BARS[eighths], CYAN)
        scale = {CHART_ROWS - 1: f"{top:,}" if top < 10**8 else f"{top:.3g}", 0: "0"}.get(row, "")
        yield f"{scale:>{MARGIN - 1}} {line}"
