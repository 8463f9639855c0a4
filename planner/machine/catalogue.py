"""Every processor that can be planned for. No other module names one."""

from planner.machine.emulation import Architecture, Emulation
from planner.machine.processor import Feature, Memory, Processor

GENERIC = Processor("generic", Feature(0), ("portable",), "generic")
"""Any 32-bit processor."""
HOST = Processor("host", Feature.HOSTED, ("host", "portable"), "generic")

ARM = Architecture(
    macro="__arm__",
    gcc="arm-none-eabi-gcc",
    clang_target="arm-none-eabi",
    qemu="qemu-system-arm",
    unicorn=("UC_ARCH_ARM", ("UC_MODE_THUMB",)),
)
_MIB = 1 << 20

_EMULATED_M4 = Emulation(
    ARM,
    flags="-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    zig_flags="-target thumb-linux-musleabihf -mcpu=cortex_m4+vfp4d16sp",
    qemu_flags="-M mps2-an386",
    unicorn_model="UC_CPU_ARM_CORTEX_M4",
    ram=range(0x2100_0000, 0x2100_0000 + 16 * _MIB),
)
_EMULATED_M55 = Emulation(
    ARM,
    flags="-mcpu=cortex-m55 -mthumb -mfloat-abi=hard",
    zig_flags="-target thumb-linux-musleabihf -mcpu=cortex_m55",
    qemu_flags="-M mps3-an547",
    unicorn_model=None,
    ram=range(0x6000_0000, 0x6000_0000 + 256 * _MIB),
)

_NAMED = (
    Processor(
        "cortex-m4",
        Feature.CORTEX_M | Feature.DSP,
        ("dsp", "portable"),
        "cortex-m4",
        Memory(5, 16),
        emulation=_EMULATED_M4,
        also_suits="M7, M33",
    ),
    Processor(
        "cortex-m55",
        Feature.CORTEX_M | Feature.DSP | Feature.HELIUM,
        ("helium", "dsp", "portable"),
        "cortex-m55",
        emulation=_EMULATED_M55,
        also_suits="M85",
    ),
)

PROCESSORS = {processor.name: processor for processor in (GENERIC, *_NAMED, HOST)}
EXAMPLE = _NAMED[0]
"""The one that the command's help shows."""


def choices() -> str:
    """What `--cpu` takes, in words."""
    names = (f"{cpu} (also {cpu.also_suits})" if cpu.also_suits else cpu.name for cpu in PROCESSORS.values())
    return f"{', '.join(names)}; {GENERIC} suits any other"
