# The runtime as a C module of the firmware, which also holds the images.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MODULE = ""


class Runtime:
    byte_view = memoryview

    def __init__(self, number: int) -> None:
        try:
            self._module = module = __import__(_MODULE)
        except ImportError:
            advice = "build it in with USER_C_MODULES, or plan with --cpu host for a desktop"
            raise ImportError(f"this interpreter lacks the C module {_MODULE}; {advice}")
        self._number = number
        self.image, self.checksum = module.image(number)
        self.misalignment = module.misalignment

    def bind(self, arena: "Any", row: memoryview) -> None:
        self._arena, self._row = arena, row

    def reset(self) -> None:
        self._module.reset(self._number, self._arena)

    def invoke(self, serve: object) -> "Any":
        return self._module.invoke(self._number, self._arena, self._row, serve)

    def step(self, serve: object, cursor: bytearray) -> "Any":
        return self._module.invoke(self._number, self._arena, self._row, serve, cursor)
