"""Runs a planned model in one fixed arena.

model = Model()
model.inputs[0][:] = data
model.invoke()
scores = model.outputs[0]
"""

import binascii
import json
import struct

from targets.python.shipped.host import Runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

ARENA_SIZE = 0
ARENA_ALIGNMENT = 0
ARENAS: "tuple[tuple[str, int], ...]" = ()
_OFFSET_BITS = 0
MODELS: "tuple[str, ...]" = ()
_CHECKSUMS: "tuple[int, ...]" = ()

MAGIC = b"APIM"
FORMAT_VERSION = 2
HEADER = "<4sIIII"
CHECKED_FROM = 8
DIVISION_BY_ZERO = -2
NO_ROW_YET = 2
NOT_READY = 15
CURSOR_BYTES = 24

_cursors: "dict[int, bytearray]" = {}
"""By the identity of its arena, each inference that stands between two steps."""


class ImageError(ValueError):
    """The image is damaged, or does not belong with this loader and its runtime."""


class NotReadyError(Exception):
    """A CIRCULAR_BUFFER has taken the input and waits for more, so this inference gives no outputs."""


class Tensor:
    """`data` is a view of its bytes. real = scale * (stored - zero_point); the scale is 0 if it is not quantised."""

    def __init__(self, entry: "dict[str, Any]", memory: memoryview, offset: "int | None") -> None:
        self.name: str = entry["name"]
        self.signature_name: str | None = entry.get("signature_name")
        self.shape: tuple[int, ...] = tuple(entry["shape"])
        self.axes: tuple[int, ...] = tuple(entry.get("axes", range(len(self.shape))))
        self.dtype: str = entry["dtype"]
        self.scale: float = struct.unpack("<f", binascii.unhexlify(entry["scale"]))[0]
        self.zero_point: int = entry["zero_point"]
        scales = binascii.unhexlify(entry.get("scales", entry["scale"] if self.scale else ""))
        self.scales: tuple[float, ...] = struct.unpack(f"<{len(scales) // 4}f", scales)
        self.zero_points: tuple[int, ...] = tuple(entry.get("zero_points", [self.zero_point] * len(self.scales)))
        self.scale_axis: int = entry.get("axis", 0)
        self.data = None if offset is None else memory[offset : offset + entry["size_bytes"]]

    def __repr__(self) -> str:
        return f"<Tensor {self.name!r} {self.dtype} {self.shape}>"

    def array(self) -> "Any":
        """A numpy or ulab array on the same memory."""
        if self.data is None:
            raise ValueError("this input is fed by rows, and is never whole in the arena")
        try:
            from ulab import numpy  # type: ignore[import-not-found]
        except ImportError:
            import numpy

            return numpy.frombuffer(self.data, self.dtype).reshape(self.shape)
        is_single = numpy.zeros(1).itemsize == 4
        dtype = getattr(numpy, "float" if self.dtype == ("float32" if is_single else "float64") else self.dtype, None)
        if dtype is None:
            raise TypeError(f"this build of ulab has no {self.dtype} arrays")
        flat, shape = numpy.frombuffer(self.data, dtype=dtype), self.shape
        while len(shape) > 1:
            try:
                return flat.reshape(shape)
            except ValueError:  # more dimensions than ulab was built for
                shape = (shape[0] * shape[1],) + shape[2:]
        return flat


class Operation:
    """One call of a declared operator. `scratch` and `state` are views of the arena, of the declared sizes."""

    def __init__(
        self,
        inputs: "list[Any]",
        outputs: "list[Any]",
        options: bytes,
        scratch: memoryview,
        state: memoryview,
        context: object,
    ) -> None:
        self.inputs, self.outputs, self.options = inputs, outputs, options
        self.scratch, self.state, self.context = scratch, state, context


class Model:
    """`arena` is a buffer to use in place of a new one. `name` picks one of several MODELS, which may share an arena.

    With named ARENAS, `arena` has a buffer or None for each. `operators` maps the name of each custom operator to a
    `function(inputs, outputs, options)`, or if it was declared, to a `function(operation)`, which is given `context`.
    """

    def __init__(
        self,
        arena: "Any" = None,
        name: "str | None" = None,
        operators: "Mapping[str, Callable[..., object]] | None" = None,
        context: object = None,
    ) -> None:
        if name not in MODELS and (name is not None or len(MODELS) > 1):
            raise ValueError("name must be one of: " + ", ".join(MODELS))
        self.name = name or MODELS[0]
        number = MODELS.index(self.name)
        self._runtime = runtime = Runtime(number)
        layout, self._data = _opened(runtime.image, _CHECKSUMS[number], runtime.checksum)
        self._customs = layout["customs"]
        self._operators = dict(operators or {})
        for custom in self._customs:
            if not callable(self._operators.get(custom["name"])):
                raise ValueError(f"give a function for the custom operator {custom['name']!r} in operators=")
        for op in layout.get("built_in", ()):
            if op in self._operators:
                raise ValueError(f"{op} is built in; take it out of operators=, or plan with --custom-op {op},plain")
        self.context = context
        self.arenas = _buffers(arena)
        self.arena = self.arenas if ARENAS else self.arenas[0]
        self._memory = memory = tuple(_usable(buffer, size, runtime) for buffer, size in zip(self.arenas, _sizes()))
        self.input_tensors = tuple(self._tensor(entry, entry["offset"]) for entry in layout["inputs"])
        self.output_tensors = tuple(self._tensor(entry, entry["offset"]) for entry in layout["outputs"])
        self.inputs = tuple(tensor.data for tensor in self.input_tensors)
        self.outputs = tuple(tensor.data for tensor in self.output_tensors)
        self._feeds_rows = layout["row_bytes"] is not None
        self._row = memoryview(bytearray(layout["row_bytes"] or 0))
        self._read_row: Any = None
        self._server = self._serve  # binding a method allocates
        self._is_running = False
        self._arena_id = id(self.arenas[0])
        runtime.bind(memory if ARENAS else memory[0], self._row)
        self.reset()

    def _locate(self, address: int) -> "tuple[memoryview, int]":
        number = address >> _OFFSET_BITS if ARENAS else 0
        return self._memory[number], address - (number << _OFFSET_BITS)

    def _tensor(self, entry: "dict[str, Any]", address: "int | None") -> Tensor:
        return Tensor(entry, self._memory[0], None) if address is None else Tensor(entry, *self._locate(address))

    def input(self, name: str) -> Tensor:
        """The input that the signature, or else the model, calls so."""
        return _named(self.input_tensors, name)

    def output(self, name: str) -> Tensor:
        return _named(self.output_tensors, name)

    def reset(self) -> None:
        """Gives the state its initial values."""
        self._check_idle()
        self._runtime.reset()

    def invoke(self) -> None:
        """Runs the model. It overwrites the inputs, unless it was planned with --keep-inputs."""
        if self._feeds_rows:
            raise TypeError("the model was planned with --feed-rows; call invoke_rows(read_row)")
        self._run(None)

    def invoke_rows(self, read_row: "Callable[[int, memoryview], object]") -> None:
        """`read_row(row, destination)` fills each row of input 0 once, in order. It raises to end the inference."""
        if not self._feeds_rows:
            raise TypeError("the model was not planned with --feed-rows; call invoke()")
        self._run(read_row)

    def steps(self, read_row: "Callable[[int, memoryview], object] | None" = None) -> "Iterator[None]":
        """One inference, as a generator that yields between its steps.

        `read_row` is as for `invoke_rows`, but may return False if the row has not arrived, and is then asked again.
        """
        if self._feeds_rows != (read_row is not None):
            raise TypeError("steps takes read_row if, and only if, the model was planned with --feed-rows")
        self._check_idle()
        cursor = _cursors[self._arena_id] = bytearray(CURSOR_BYTES)
        while self._step(cursor, read_row):
            yield
        del _cursors[self._arena_id]

    def _step(self, cursor: bytearray, read_row: object) -> bool:
        """Whether more remain. The runtime trusts what it left in the arena, so nothing else may have run there."""
        if self._is_running or _cursors.get(self._arena_id) is not cursor:
            raise RuntimeError("the arena was used for something else between the steps of this inference")
        self._read_row = read_row
        try:
            self._is_running = True
            status = self._runtime.step(self._serve_step, cursor)
        finally:
            self._is_running = False
            self._read_row = None
        _raise_for(0 if status == NO_ROW_YET else status)
        return any(cursor[:4])

    def _serve_step(self, request: int) -> int:
        if request < 0:
            return self._serve(request)
        return NO_ROW_YET if self._read_row(request, self._row) is False else 0

    def _check_idle(self) -> None:
        """Before any use of the arena, which ends an inference that stands between steps."""
        if self._is_running:
            raise RuntimeError("the model is already running")
        _cursors.pop(self._arena_id, None)

    def _run(self, read_row: object) -> None:
        """MicroPython puts a frame of over 11 words on the heap, so each function on this path stays small."""
        self._check_idle()
        self._read_row = read_row
        try:
            self._is_running = True
            self._call_runtime()
        finally:
            self._is_running = False
            self._read_row = None

    def _call_runtime(self) -> None:
        _raise_for(self._runtime.invoke(self._server))

    def _serve(self, request: int) -> int:
        """The runtime asks for a row by its number, and for a custom operator by a record's complemented offset."""
        if request < 0:
            self._call_operator(~request)
        else:
            self._read_row(request, self._row)
        return 0

    def _call_operator(self, record: int) -> None:
        """The record is the operator's number, then each operand's offset in the arena, or ~offset in the data."""
        memory, record = self._locate(record)
        custom = self._customs[struct.unpack_from("<i", memory, record)[0]]
        offsets = struct.unpack_from(f"<{len(custom['operands'])}i", memory, record + 4)
        operands = [
            entry and (self._tensor(entry, offset) if offset >= 0 else Tensor(entry, self._data, ~offset))
            for entry, offset in zip(custom["operands"], offsets)
        ]
        count = custom["input_count"]
        function, options = self._operators[custom["name"]], binascii.unhexlify(custom["options"])
        if "scratch" not in custom:
            function(operands[:count], operands[count:], options)
            return
        own = count - 2  # its state and the place of a context pointer come last
        start, size_bytes = custom["scratch"]
        scratch = memory[record + start : record + start + size_bytes]
        memory, start = self._locate(offsets[own])
        state = memory[start : start + custom["state_bytes"]]
        function(Operation(operands[:own], operands[count:], options, scratch, state, self.context))


def _raise_for(status: int) -> None:
    if status == NOT_READY:
        raise NotReadyError
    if status == DIVISION_BY_ZERO:
        raise ZeroDivisionError("the model divided an integer or a quantised value by zero")
    if status:
        raise IndexError("the model computed an index that lies outside its tensor")


def _named(ports: "tuple[Tensor, ...]", name: str) -> Tensor:
    found = [port for port in ports if port.signature_name == name] or [port for port in ports if port.name == name]
    if not found:
        raise KeyError(f"{name!r} is none of: " + ", ".join(port.signature_name or port.name for port in ports))
    return found[0]


def _opened(image: "bytes | memoryview", loader_checksum: int, runtime_checksum: int) -> "tuple[Any, memoryview]":
    """The layout and the data. The runtime trusts every offset, so it sees only the very image it was built for."""
    view, header_bytes, advice = memoryview(image), struct.calcsize(HEADER), "; write the whole folder again with plan"
    if len(view) < header_bytes:
        raise ImageError(f"the image is truncated to {len(view)} bytes" + advice)
    magic, checksum, version, size_bytes, data_offset = struct.unpack_from(HEADER, view)
    if magic != MAGIC:
        raise ImageError("this is not an arena image" + advice)
    if version != FORMAT_VERSION:
        raise ImageError(f"the image has format version {version}, and this loader reads {FORMAT_VERSION}" + advice)
    if len(view) != size_bytes:
        raise ImageError(f"the image is truncated or damaged: it has {len(view)} bytes, not {size_bytes}" + advice)
    if binascii.crc32(view[CHECKED_FROM:]) != checksum:
        raise ImageError("the image is damaged: its checksum is wrong" + advice)
    if checksum != loader_checksum or checksum != runtime_checksum:
        raise ImageError("the image, the loader and the runtime come from different plans" + advice)
    return json.loads(bytes(view[header_bytes:data_offset])), view[data_offset:]


def _sizes() -> "list[int]":
    return [size_bytes for _, size_bytes in ARENAS] or [ARENA_SIZE]


def _buffers(given: "Any") -> "tuple[Any, ...]":
    """One for each arena: the caller's, or else a new one."""
    sizes = _sizes()
    if not ARENAS or given is None:
        given = [given] * len(sizes)
    if not isinstance(given, (list, tuple)) or len(given) != len(sizes):
        raise TypeError("give a list with a buffer, or None, for each of: " + ", ".join(name for name, _ in ARENAS))
    if any(buffer is other for i, buffer in enumerate(given) for other in given[:i] if other is not None):
        raise ValueError("each arena needs a buffer of its own")
    return tuple(bytearray(size_bytes) if buffer is None else buffer for buffer, size_bytes in zip(given, sizes))


def _usable(arena: "Any", size_bytes: int, runtime: "Any") -> memoryview:
    """A view of the arena's bytes."""
    try:
        view: memoryview = runtime.byte_view(arena)
        view[:1] = bytes(view[:1])
    except (TypeError, ValueError):
        raise TypeError("the arena must be a writable, contiguous buffer of bytes, such as a bytearray")
    if len(view) < size_bytes:
        raise ValueError(f"the arena is too small: it has {len(view)} bytes, and the plan needs {size_bytes}")
    if runtime.misalignment(view) % ARENA_ALIGNMENT:
        raise ValueError(f"the arena is misaligned: it must start at a multiple of {ARENA_ALIGNMENT} bytes")
    return view
