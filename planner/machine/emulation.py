"""How code for a processor is built and run away from its chip: compiler flags, emulators and an address map."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """What processors share if one toolchain serves them all."""

    macro: str
    """Its compilers define this."""
    gcc: str
    clang_target: str
    qemu: str
    unicorn: tuple[str, tuple[str, ...]]
    """The names of Unicorn's constants for the architecture and its modes."""
    gcc_flags: str = ""
    """What its GCC needs to find a C library."""


@dataclass(frozen=True)
class Emulation:
    architecture: Architecture
    flags: str
    """For GCC and Clang. The first names the processor."""
    zig_flags: str
    """Zig has a maths library only for targets with an operating system, of which nothing else is linked."""
    qemu_flags: str
    unicorn_model: str | None
    """The name of Unicorn's constant for the core, if it has that core."""
    ram: range
    """Where the emulated board can hold code, constants, arena and stack."""
    vectors_address: int = 0
    """Where a Cortex-M looks for its vector table at reset."""
    zig_link_flags: str = ""
    """Where Zig cannot build its library for this core: they name one whose code this core runs."""
