"""Every processor that can be planned for. No other module names one."""

from dataclasses import replace

from planner.machine.emulation import Architecture, Emulation
from planner.machine.processor import Feature, Memory, Processor

GENERIC = Processor("generic", Feature(0), ("portable",), "generic", Memory(5))
"""Any 32-bit processor. Its prices are those of portable code on a Cortex-M4."""
HOST = Processor("host", Feature.HOSTED, ("host", "portable"), "generic", priced_as="generic")

ARM = Architecture(
    macro="__arm__",
    gcc="arm-none-eabi-gcc",
    clang_target="arm-none-eabi",
    qemu="qemu-system-arm",
    unicorn=("UC_ARCH_ARM", ("UC_MODE_THUMB",)),
)
RISC_V = Architecture(
    macro="__riscv",
    gcc="riscv64-unknown-elf-gcc",
    clang_target="riscv32-unknown-elf",
    qemu="qemu-system-riscv32",
    unicorn=("UC_ARCH_RISCV", ("UC_MODE_RISCV32",)),
    gcc_flags="--specs=picolibc.specs",
)
_MIB = 1 << 20
_MPS2_RAM = range(0x2100_0000, 0x2100_0000 + 16 * _MIB)

_EMULATED_M0 = Emulation(
    ARM,
    flags="-mcpu=cortex-m0plus -mthumb -mfloat-abi=soft",
    zig_flags="-target thumb-linux-musleabi -mcpu=cortex_m0plus",
    qemu_flags="-M mps2-an385",  # an M3: the only board with an M0 has 16 KiB
    unicorn_model="UC_CPU_ARM_CORTEX_M0",
    ram=_MPS2_RAM,
)
_EMULATED_M3 = Emulation(
    ARM,
    flags="-mcpu=cortex-m3 -mthumb -mfloat-abi=soft",
    zig_flags="-target thumb-linux-musleabi -mcpu=cortex_m3",
    qemu_flags="-M mps2-an385",
    unicorn_model="UC_CPU_ARM_CORTEX_M3",
    ram=_MPS2_RAM,
)
_EMULATED_M4 = Emulation(
    ARM,
    flags="-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    zig_flags="-target thumb-linux-musleabihf -mcpu=cortex_m4+vfp4d16sp",
    qemu_flags="-M mps2-an386",
    unicorn_model="UC_CPU_ARM_CORTEX_M4",
    ram=_MPS2_RAM,
)
_EMULATED_M7 = Emulation(
    ARM,
    flags="-mcpu=cortex-m7 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16",
    zig_flags="-target thumb-linux-musleabihf -mcpu=cortex_m7+fp_armv8d16sp",
    qemu_flags="-M mps2-an500",
    unicorn_model="UC_CPU_ARM_CORTEX_M7",
    ram=range(0x6000_0000, 0x6000_0000 + 16 * _MIB),
)
_EMULATED_M55 = Emulation(
    ARM,
    flags="-mcpu=cortex-m55 -mthumb -mfloat-abi=hard",
    zig_flags="-target thumb-linux-musleabihf -mcpu=cortex_m55+mve_fp+fp_armv8d16",
    qemu_flags="-M mps3-an547",
    unicorn_model=None,
    ram=range(0x6000_0000, 0x6000_0000 + 256 * _MIB),
    zig_link_flags=_EMULATED_M4.zig_flags,
)
_EMULATED_M33 = replace(  # on the board of the M55, which has all its instructions
    _EMULATED_M55,
    flags="-mcpu=cortex-m33 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16",
    zig_flags="-target thumb-linux-musleabihf -mcpu=cortex_m33+dsp+fp_armv8d16sp",
    unicorn_model="UC_CPU_ARM_CORTEX_M33",
)
_EMULATED_RV32 = Emulation(
    RISC_V,
    flags="-march=rv32imc -mabi=ilp32",
    zig_flags="-target riscv32-linux-musl -mcpu=generic_rv32+m+c",
    qemu_flags="-M virt -bios none",
    unicorn_model="UC_CPU_RISCV32_BASE32",
    ram=range(0x8000_0000, 0x8000_0000 + 128 * _MIB),
)

_WITH_DSP = Feature.CORTEX_M | Feature.DSP
_WITH_HELIUM = _WITH_DSP | Feature.HELIUM
_PORTABLE = ("portable",)
_THUMB1 = ("thumb1", "thumb", *_PORTABLE)
_THUMB2 = ("thumb2", "thumb", *_PORTABLE)
_DSP = ("dsp", *_PORTABLE)
_HELIUM = ("helium", *_DSP)

EXAMPLE = Processor("cortex-m4", _WITH_DSP, _DSP, "cortex-m4", Memory(5), _EMULATED_M4)
"""Stands for a real core where none was named: in the help, in estimates and in advice."""
_NAMED = (
    Processor("cortex-m0plus", Feature.CORTEX_M, _THUMB1, "cortex-m0plus", Memory(2), _EMULATED_M0),
    Processor("cortex-m3", Feature.CORTEX_M, _THUMB2, "cortex-m3", Memory(2), _EMULATED_M3),
    EXAMPLE,
    Processor("cortex-m7", _WITH_DSP, _DSP, "cortex-m4", Memory(0), _EMULATED_M7),
    Processor("cortex-m33", _WITH_DSP, _DSP, "cortex-m4", Memory(4), _EMULATED_M33),
    Processor("cortex-m55", _WITH_HELIUM, _HELIUM, "cortex-m55", Memory(0), _EMULATED_M55),
    Processor("cortex-m85", _WITH_HELIUM, _HELIUM, "cortex-m55", Memory(0), _EMULATED_M55),
    Processor("rv32", Feature(0), _PORTABLE, "generic", Memory(2), _EMULATED_RV32),
)

PROCESSORS = {processor.name: processor for processor in (GENERIC, *_NAMED, HOST)}


def choices() -> str:
    """What `--cpu` takes, in words."""
    return f"{', '.join(PROCESSORS)}; {GENERIC} suits any other"
