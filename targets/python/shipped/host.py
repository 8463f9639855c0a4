# The runtime as a shared library beside this file: through ctypes on CPython, and ffi on MicroPython's unix port.
import binascii
import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

_LIBRARY_FILE = ""
_IMAGE_FILES: "tuple[str, ...]" = ()


def _read(name: str) -> bytes:
    try:
        with open(_FOLDER + "/" + name, "rb") as file:
            return file.read()
    except OSError as error:
        raise OSError(f"cannot read {name} in {_FOLDER}: {error}")


def _library(load: "Callable[[str], Any]") -> "Any":
    """The system's loader can crash on a damaged library, so the file ends with a checksum.

    It also gives back what it loaded before under the same path, so the path spells out that checksum.
    """
    data = memoryview(_read(_LIBRARY_FILE))
    checksum = binascii.crc32(data[:-4])
    if len(data) <= 4 or struct.unpack("<I", data[-4:])[0] != checksum:
        raise OSError(_LIBRARY_FILE + " is damaged; write the whole folder again with plan")
    spelling = "".join("/." if checksum >> bit & 1 else "//." for bit in range(32))
    try:
        return load(_FOLDER + spelling + "/" + _LIBRARY_FILE)
    except OSError as error:
        cause = str(error).replace(spelling, "")
        raise OSError(f"cannot load {_LIBRARY_FILE} ({cause}); run plan on this kind of machine")


def _table(arenas: "tuple[memoryview, ...]", enter: "Callable[[memoryview, int, memoryview], object]") -> memoryview:
    """The addresses of named arenas, as C takes them."""
    table = memoryview(bytearray(struct.calcsize("P") * len(arenas)))
    for number, arena in enumerate(arenas):
        enter(table, number, arena)
    return table


if sys.implementation.name == "micropython":
    import ffi  # type: ignore[import-not-found]

    _FOLDER = (__file__ if __file__.startswith("/") else os.getcwd() + "/" + __file__).rsplit("/", 1)[0]

    class _ByFfi:
        byte_view = memoryview

        def __init__(self, number: int) -> None:
            self._library = library = _library(ffi.open)
            self.image = _read(_IMAGE_FILES[number])
            self.checksum = library.func("I", "arenaplan_checksum", "i")(number)
            self.misalignment = library.func("i", "arenaplan_misalignment", "p")
            self._reset = library.func("v", "arenaplan_reset", "iPp")
            self._invoke = library.func("i", "arenaplan_invoke", "iPppC")
            self._step = library.func("i", "arenaplan_step", "iPppCp")
            self._number = number
            server: list[Any] = [None]  # a callback is never freed, so between calls it must not hold the model
            self._server, self._callback = server, ffi.callback("i", lambda request: server[0](request), "l")

        def bind(self, arena: "Any", row: memoryview) -> None:
            if isinstance(arena, tuple):
                arena = _table(arena, self._library.func("v", "arenaplan_enter", "pip"))
            self._arena, self._row = arena, row

        def reset(self) -> None:
            self._reset(self._number, self.image, self._arena)

        def invoke(self, serve: object) -> "Any":
            self._server[0] = serve
            try:
                return self._call()
            finally:
                self._server[0] = None

        def step(self, serve: object, cursor: bytearray) -> "Any":
            self._server[0] = serve
            try:
                return self._step(self._number, self.image, self._arena, self._row, self._callback, cursor)
            finally:
                self._server[0] = None

        def _call(self) -> "Any":
            return self._invoke(self._number, self.image, self._arena, self._row, self._callback)

    Runtime: "Any" = _ByFfi
else:
    import ctypes

    _FOLDER = os.path.dirname(os.path.abspath(__file__))

    class _ByCtypes:
        def __init__(self, number: int) -> None:
            self._library = _library(ctypes.CDLL)
            self.image = _read(_IMAGE_FILES[number])
            self.checksum = self._library.arenaplan_checksum(number) & 0xFFFFFFFF
            self._number = number
            self._server: list[Any] = [None]
            self._errors: list[BaseException] = []

        def byte_view(self, buffer: "Any") -> memoryview:
            return memoryview(buffer).cast("B")

        def misalignment(self, view: memoryview) -> "Any":
            return self._library.arenaplan_misalignment(_pointer(view))

        def bind(self, arena: "Any", row: memoryview) -> None:
            if isinstance(arena, tuple):
                enter = self._library.arenaplan_enter
                arena = _table(arena, lambda table, number, own: enter(_pointer(table), number, _pointer(own)))
            relay = _relay(self._server, self._errors)
            next(relay)
            callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_ssize_t)(relay.send)
            self._arguments = (self._number, self.image, _pointer(arena), _pointer(row), callback)

        def reset(self) -> None:
            self._library.arenaplan_reset(*self._arguments[:3])

        def invoke(self, serve: object) -> "Any":
            return self._call(serve, self._library.arenaplan_invoke)

        def step(self, serve: object, cursor: bytearray) -> "Any":
            return self._call(serve, self._library.arenaplan_step, _pointer(memoryview(cursor)))

        def _call(self, serve: object, function: "Any", *more: object) -> "Any":
            self._server[0] = serve
            try:
                return function(*self._arguments, *more)
            finally:
                self._server[0] = None
                if self._errors:
                    raise self._errors.pop()

    def _pointer(view: memoryview) -> "Any":
        return ctypes.byref((ctypes.c_char * 0).from_buffer(view))

    def _relay(server: "list[Any]", errors: "list[BaseException]") -> "Generator[int, int, None]":
        """ctypes drops an exception that leaves a callback. A function would meet Ctrl-C before it reached its `try`,
        but a generator resumes inside it."""
        status = 0
        while True:
            try:
                while True:
                    request = yield status
                    status = server[0](request)
            except GeneratorExit:
                return
            except BaseException as error:
                errors.append(error)
                status = 1

    Runtime = _ByCtypes
