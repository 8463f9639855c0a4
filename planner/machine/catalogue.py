"""Every processor that can be planned for. No other module names one."""

from planner.machine.processor import Feature, Memory, Processor

GENERIC = Processor("generic", Feature(0), ("portable",), "generic")
"""Any 32-bit processor."""
HOST = Processor("host", Feature.HOSTED, ("host", "portable"), "generic")

_NAMED = (
    Processor("cortex-m4", Feature.CORTEX_M | Feature.DSP, ("dsp", "portable"), "cortex-m4", Memory(5, 16)),
    Processor(
        "cortex-m55", Feature.CORTEX_M | Feature.DSP | Feature.HELIUM, ("helium", "dsp", "portable"), "cortex-m55"
    ),
)

PROCESSORS = {processor.name: processor for processor in (GENERIC, *_NAMED, HOST)}
