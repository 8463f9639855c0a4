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


class _Library:
    def __init__(self, number: int) -> None:
        self._number = number
        self.image = self._read(_IMAGE_FILES[number])

    def _read(self, name: str) -> bytes:
        try:
            with open(_FOLDER + "/" + name, "rb") as file:
                return file.read()
        except OSError as error:
            raise OSError(f"cannot read {name} in {_FOLDER}: {error}")

    def _load(self, load: "Callable[[str], Any]") -> "Any":
        """The system's loader can crash on a damaged library, so the file ends with a checksum.

        It also gives back what it loaded before under the same path, so the path spells out that checksum.
        """
        data = memoryview(self._read(_LIBRARY_FILE))
        checksum = binascii.crc32(data[:-4])
        if len(data) <= 4 or struct.unpack("<I", data[-4:])[0] != checksum:
            raise OSError(_LIBRARY_FILE + " is damaged; write the whole folder again with plan")
        spelling = "".join("/." if checksum >> bit & 1 else "//." for bit in range(32))
        try:
            return load(_FOLDER + spelling + "/" + _LIBRARY_FILE)
        except OSError as error:
            cause = str(error).replace(spelling, "")
            raise OSError(f"cannot load {_LIBRARY_FILE} ({cause}); run plan on this kind of machine")


if sys.implementation.name == "micropython":
    import ffi  # type: ignore[import-not-found]

    _FOLDER = (__file__ if __file__.startswith("/") else os.getcwd() + "/" + __file__).rsplit("/", 1)[0]

    class _ByFfi(_Library):
        byte_view = memoryview

        def __init__(self, number: int) -> None:
            super().__init__(number)
            self._library = self._load(ffi.open)
            self.checksum = self._library.func("I", "arenaplan_checksum", "i")(number)
            self.misalignment = self._library.func("i", "arenaplan_misalignment", "p")

        def bind(self, arena: memoryview, row: memoryview) -> "tuple[Any, Any]":
            number, image, server = self._number, self.image, [None]
            reset = self._library.func("v", "arenaplan_reset", "iPp")
            run = self._library.func("i", "arenaplan_invoke", "iPppC")
            callback = _lasting_callback(server)

            def invoke(serve: "Any") -> "Any":
                server[0] = serve
                try:
                    return run(number, image, arena, row, callback)
                finally:
                    server[0] = None

            return lambda: reset(number, image, arena), invoke

    def _lasting_callback(server: "list[Any]") -> "Any":
        """It is never freed, so between calls it must not hold the model."""
        return ffi.callback("i", lambda request: server[0](request), "l")

    Runtime: "Any" = _ByFfi
else:
    import ctypes

    _FOLDER = os.path.dirname(os.path.abspath(__file__))
    _Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_ssize_t)

    class _ByCtypes(_Library):
        def __init__(self, number: int) -> None:
            super().__init__(number)
            self._library = self._load(ctypes.CDLL)
            self.checksum = self._library.arenaplan_checksum(number) & 0xFFFFFFFF

        def byte_view(self, buffer: "Any") -> memoryview:
            return memoryview(buffer).cast("B")

        def misalignment(self, view: memoryview) -> "Any":
            return self._library.arenaplan_misalignment(_pointer(view))

        def bind(self, arena: memoryview, row: memoryview) -> "tuple[Any, Any]":
            server: list[Any] = [None]
            errors: list[BaseException] = []
            relay = _relay(server, errors)
            next(relay)
            arguments = (self._number, self.image, _pointer(arena), _pointer(row), _Callback(relay.send))
            run = self._library.arenaplan_invoke

            def invoke(serve: "Any") -> "Any":
                server[0] = serve
                try:
                    return run(*arguments)
                finally:
                    server[0] = None
                    if errors:
                        raise errors.pop()

            return lambda: self._library.arenaplan_reset(*arguments[:3]), invoke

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
