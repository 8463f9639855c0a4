"""The device runtime apart from any model."""

from pathlib import Path

from planner.machine.processor import Processor
from targets.library import kernels_for, runtime_files


def write_runtime(folder: Path, cpu: Processor) -> list[Path]:
    """Writes every file that a plan for the processor can have, with the prefix `net`, and returns the sources."""
    for name, data in runtime_files(kernels_for(cpu), cpu, "net").items():
        (folder / name).write_bytes(data)
    return sorted(folder.glob("*.c"))
