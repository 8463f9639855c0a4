"""What a planned file remembers, so that planning it again neither changes it nor adds work a second time."""

import json
from dataclasses import asdict, dataclass

from planner.options import Options
from targets.tflite.original import Original

METADATA_NAME = "arenaplan"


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
    """It leaves out `int8_io`, which changes nothing once it has been applied."""
    return " ".join(f"{name}={value}" for name, value in vars(options).items() if name != "int8_io")


def read_record(original: Original) -> Record | None:
    """None if the file has none, or one with other fields or types."""
    try:
        record = Record(**json.loads(original.metadata(METADATA_NAME) or b""))
    except (TypeError, ValueError, RecursionError):
        return None
    is_sound = all(type(getattr(record, name)) is kind for name, kind in Record.__annotations__.items())
    return record if is_sound else None
