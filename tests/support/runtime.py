"""The device runtime apart from any model."""

from pathlib import Path

from planner.machine.processor import Feature, Processor
from targets.library import kernel_headers, runtime_files

_OWN_WORDS = {"m4": Feature.DSP, "helium": Feature.HELIUM}


def kernels_for(cpu: Processor) -> list[str]:
    """A kernel that only some processors have says so in its name."""
    return [
        name for name in kernel_headers() if all(cpu.has(_OWN_WORDS.get(word, Feature(0))) for word in name.split("_"))
    ]


def write_runtime(folder: Path, cpu: Processor) -> list[Path]:
    """Writes every file that a plan for the processor can have, with the prefix `net`, and returns the sources."""
    for name, data in runtime_files(kernels_for(cpu), cpu, "net").items():
        (folder / name).write_bytes(data)
    return sorted(folder.glob("*.c"))
