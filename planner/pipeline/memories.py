"""Turns what a user says of memories into `Options`: the arenas, the ports that are pinned to them, and their lines."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from planner.ir.errors import InputError
from planner.ir.graph import Model
from planner.machine.processor import Memory
from planner.options import Bank, Options, Pin
from planner.pipeline.settings import parse_size

ArenaSizes = int | str | Sequence[int | str] | Mapping[str, int | str] | None
"""One size; or named arenas, each as the command takes it or as a name and what follows its `=`."""
Pins = Sequence[str] | Mapping[str, str]

SLOW_WAIT_CYCLES = 8
"""What an access to a later arena of another size adds, unless the user says."""
MAX_WAIT_CYCLES = 10_000
MAX_LINE_BYTES = 256
PYTHON_ALIGNMENT = 16
"""The most that the interpreters give a bytearray."""
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_PORT = re.compile(r"(input|output)_?(\d{1,6})", re.ASCII)


def with_memories(
    options: Options, arena: ArenaSizes, pins: Pins, align_ports: int | None, flash_waits: int | None
) -> Options:
    entries = _entries(arena)
    if any("=" in entry for entry in entries):
        options = _with_banks(options, entries)
    elif len(entries) > 1:
        raise InputError("--arena is given twice; several arenas each need a name, like --arena dtcm=32k")
    elif entries:
        options = replace(options, budget_bytes=parse_size(entries[0]))
    options = replace(options, pins=_pins(options, _entries(pins)))
    if options.target == "tflite" and (options.banks or align_ports is not None or flash_waits is not None):
        raise InputError(
            "TFLite Micro has one arena and its own kernels, "
            "so named arenas, --align-ports and --flash-waits need --target c or python"
        )
    if align_ports is not None:
        if not 0 < align_ports <= MAX_LINE_BYTES or align_ports & align_ports - 1:
            raise InputError(f"--align-ports takes a power of two up to {MAX_LINE_BYTES}, not {align_ports}")
        if options.target == "python" and align_ports > PYTHON_ALIGNMENT:
            raise InputError(f"Python aligns buffers to {PYTHON_ALIGNMENT} bytes, so longer lines need --target c")
        options = replace(options, line_bytes=align_ports)
    if flash_waits is not None:
        flash = Memory(_waits(str(flash_waits), "--flash-waits"), options.cpu.flash.line_bytes)
        options = replace(options, cpu=replace(options.cpu, flash=flash))
    return options


def check_pins(models: Sequence[Model], options: Options) -> None:
    for pin in options.pins:
        if all(pin.number >= len(model.graph.inputs if pin.is_input else model.graph.outputs) for model in models):
            raise InputError(f"there is no {pin} to put in the arena {options.banks[pin.arena].name}")


def _entries(given: ArenaSizes) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    if given is None:
        return []
    return [str(each) for each in given] if isinstance(given, list | tuple) else [str(given)]


def _waits(text: str, about: str) -> int:
    if not re.fullmatch(r"\d{1,5}", text, re.ASCII) or int(text) > MAX_WAIT_CYCLES:
        raise InputError(f"{about} counts cycles of waiting from 0 to {MAX_WAIT_CYCLES:,}, not {text!r}")
    return int(text)


def _with_banks(options: Options, entries: Sequence[str]) -> Options:
    """Each is NAME=SIZE[:WAITS], or has a port in place of its size."""
    banks: list[Bank] = []
    pins = []
    last = None
    for entry in entries:
        name, equals, rest = entry.partition("=")
        size, colon, waits = rest.partition(":")
        if not equals or not _NAME.fullmatch(name):
            raise InputError(f"among named arenas, write each like dtcm=32k or psram=4m:12, not {entry!r}")
        if any(name.upper() == bank.name.upper() for bank in banks):
            raise InputError(f"two arenas are named {name}")
        port = _PORT.fullmatch(size)
        budget_bytes = 0 if port else parse_size(size)
        if not (port or budget_bytes):
            raise InputError(f"the arena {name} has no bytes; leave it out")
        if colon:
            wait_cycles = _waits(waits, f"the arena {name}")
        elif last and last.budget_bytes != budget_bytes:
            wait_cycles = max(last.wait_cycles, SLOW_WAIT_CYCLES)
        else:
            wait_cycles = last.wait_cycles if last else 0
        if last and not port and wait_cycles < last.wait_cycles:
            raise InputError(f"arenas are listed fastest first, and {name} is faster than {last.name}")
        banks.append(Bank(name, budget_bytes, wait_cycles))
        if port:
            pins.append(Pin(port[1] == "input", int(port[2]), len(banks) - 1))
        else:
            last = banks[-1]
    if not last:
        raise InputError("every arena holds only a port; add one with a size, for the work")
    keep_inputs = options.keep_inputs or any(pin.is_input for pin in pins)
    total_bytes = sum(bank.budget_bytes for bank in banks)
    return replace(options, banks=tuple(banks), pins=tuple(pins), budget_bytes=total_bytes, keep_inputs=keep_inputs)


def _pins(options: Options, entries: Sequence[str]) -> tuple[Pin, ...]:
    shared = {bank.name: number for number, bank in enumerate(options.banks) if bank.budget_bytes}
    pins = list(options.pins)
    for entry in entries:
        name, _, arena = entry.partition("=")
        if not (port := _PORT.fullmatch(name)) or arena not in shared:
            choices = f"one of {', '.join(shared)}" if shared else "named by --arena NAME=SIZE"
            raise InputError(f"write --pin like input0=ARENA or output1=ARENA, not {entry!r}; ARENA is {choices}")
        pins.append(Pin(port[1] == "input", int(port[2]), shared[arena]))
    names = [str(pin) for pin in pins]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{twice} is given an arena twice")
    if options.feed_rows and "input0" in names:
        raise InputError("with --feed-rows input0 is never whole in RAM, so it cannot be given an arena")
    return tuple(pins)
