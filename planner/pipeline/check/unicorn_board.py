"""An emulated board made of Unicorn, which pip installs. It is a program of its own, which `benches.py` starts.

It runs an ELF file, and serves the driver's few semihosting requests from a mailbox: a store to word n makes request n,
and a load gives the result.
"""

import json
import struct
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

MAILBOX_ADDRESS = 0x4000_0000
_PAGE_BYTES = 4096
_SYSTEM_CONTROL_ADDRESS = 0xE000_E000
"""A Cortex-M's start code writes there. Unicorn has no such registers, and needs no setting of them."""
_OPEN, _PRINT, _WRITE, _READ, _EXIT = 0x01, 0x04, 0x05, 0x06, 0x18
_READ_BINARY, _EXIT_OK = 1, 0x20026
_MESSAGE_BYTES = 80
_ELF_HEADER = struct.Struct("<24xII10xHH")
_SEGMENT = struct.Struct("<5I")
_LOADED = 1


class _Board:
    def __init__(self, machine: Any) -> None:
        self._machine = machine
        self._files: list[BinaryIO] = []
        self._result = 0
        self.has_finished = False
        machine.mmio_map(MAILBOX_ADDRESS, _PAGE_BYTES, lambda *_: self._result, None, self._serve, None)

    def _serve(self, machine: Any, offset: int, _size: int, argument: int, _context: None) -> None:
        request = offset // 4
        if request == _EXIT:
            self.has_finished = argument == _EXIT_OK
            machine.emu_stop()
        elif request == _PRINT:
            print(machine.mem_read(argument, _MESSAGE_BYTES).partition(b"\0")[0].decode(errors="replace"))
        else:
            self._result = self._file_request(request, *struct.unpack("<3I", machine.mem_read(argument, 12)))

    def _file_request(self, request: int, first: int, second: int, size_bytes: int) -> int:
        if request == _OPEN:
            path = Path(Path(self._machine.mem_read(first, size_bytes).decode()).name)
            self._files.append(path.open("rb") if second == _READ_BINARY else path.open("wb", buffering=0))
            return len(self._files) - 1
        if request == _WRITE:
            return size_bytes - self._files[first].write(self._machine.mem_read(second, size_bytes))
        data = self._files[first].read(size_bytes)
        self._machine.mem_write(second, data)
        return size_bytes - len(data)


def _load(machine: Any, elf: bytes, ram: range) -> int:
    """Gives the address at which the program starts."""
    entry, table, entry_bytes, count = _ELF_HEADER.unpack_from(elf)
    for number in range(count):
        kind, offset, address, _, size_bytes = _SEGMENT.unpack_from(elf, table + number * entry_bytes)
        skipped = max(ram.start - address, 0)  # the vector table and the file's own header
        if kind == _LOADED and size_bytes > skipped:
            machine.mem_write(address + skipped, elf[offset + skipped : offset + size_bytes])
    return int(entry)


def main(description: str, program: str) -> None:
    unicorn = import_module("unicorn")  # its constants are looked up by name
    architecture, modes, model, ram_start, ram_end = json.loads(description)
    models = vars(unicorn.arm_const) | vars(unicorn.riscv_const)
    machine = unicorn.Uc(getattr(unicorn, architecture), sum(getattr(unicorn, mode) for mode in modes))
    machine.ctl_set_cpu_model(models[model])
    machine.mem_map(ram_start, ram_end - ram_start)
    machine.mem_map(_SYSTEM_CONTROL_ADDRESS, _PAGE_BYTES)
    board = _Board(machine)
    try:
        machine.emu_start(_load(machine, Path(program).read_bytes(), range(ram_start, ram_end)), 0)
    except unicorn.UcError as error:
        sys.exit(f"the processor faulted: {error}")
    sys.exit(not board.has_finished)


if __name__ == "__main__":
    main(*sys.argv[1:])
