"""A summary as one screen of text."""

from planner.report.summary import Summary


def to_text(summary: Summary) -> str:
    budget = summary.options.budget_bytes
    lines = [f"{summary.name!r}: arena {summary.arena_bytes:,} bytes ({summary.placement.status})"]
    if budget is not None:
        spare = budget - summary.arena_bytes
        lines.append(f"fits with {spare:,} bytes to spare" if summary.fits else f"over its budget by {-spare:,} bytes")
    lines.append(f"lower bound {summary.lower_bound_bytes:,}; smallest arena {summary.min_arena_bytes:,}")
    lines += [
        ", ".join(f"{label} {size:,}" for label, size in parts.items())
        for parts in (summary.composition, summary.flash)
    ]
    if summary.instructions:
        lines.append(f"about {summary.instructions:,} instructions")
    return "\n".join([*lines, *summary.notes, *summary.hints])
