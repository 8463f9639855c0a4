"""What a planned file remembers, so that planning it again neither changes it nor adds work a second time."""

import json
from dataclasses import asdict, dataclass

from planner.options import Options
from targets.tflite.original import Original

METADATA_NAME = "arenaplan"
_ALWAYS_NAMED = (
    *("budget_bytes", "target", "cpu", "solver", "effort"),
    *("kernels", "keep_inputs", "feed_rows", "custom_op_bytes"),
)
"""Stored files depend on this list and its order, so it never changes."""
_NEVER_NAMED = ("int8_io", "channels_last")
"""Options that change nothing once they have been applied."""


@dataclass(frozen=True)
class Record:
    options: str
    """The `fingerprint` of those that it was planned with."""
    macs: int
    """The multiply-accumulates of the model before it was cut into bands."""
    is_tiled: bool
    min_arena_bytes: int
    status: str
    solver: str

    @property
    def metadata(self) -> dict[str, bytes]:
        return {METADATA_NAME: json.dumps(asdict(self)).encode()}


def fingerprint(options: Options) -> str:
    """Any other option is named only where it is not at its default, so a new one leaves stored files current."""
    given, default = vars(options), vars(Options())
    others = sorted(given.keys() - {*_ALWAYS_NAMED, *_NEVER_NAMED})
    changed = [name for name in others if given[name] != default.get(name)]
    return " ".join(f"{name}={given[name]}" for name in (*_ALWAYS_NAMED, *changed))


def read_record(original: Original) -> Record | None:
    """None if the file has none, or one with other fields or types."""
    try:
        record = Record(**json.loads(original.metadata(METADATA_NAME) or b""))
    except (TypeError, ValueError, RecursionError):
        return None
    is_sound = all(type(getattr(record, name)) is kind for name, kind in Record.__annotations__.items())
    return record if is_sound else None
