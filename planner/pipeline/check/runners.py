"""The ways to run a model. Each works in a child process, since a faulty plan or a disliked model can kill one.

A runner is a generator function. It takes the inputs of one run after another, and yields the result of each.
"""

import ctypes
import os
import pickle
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Inputs = Sequence[NDArray[Any]]
GUARD_BYTES = 4096


class Result(NamedTuple):
    outputs: list[bytes]
    inner: dict[int, bytes]
    """The tensors that could be seen on the way, by their number in the model's file."""
    status: int = 0


class Write(NamedTuple):
    """A call leaves `size_bytes` of a tensor, from byte `start`, at `offset` in the arena."""

    tensor: int
    start: int
    offset: int
    size_bytes: int


class Linked(NamedTuple):
    """A model in a shared library whose `observer` is called after each kernel."""

    library: str
    prefix: str
    arena_bytes: int
    inputs: list[int]
    outputs: list[slice]
    feeds_rows: bool
    writes: list[list[Write]]
    tensor_bytes: dict[int, int]


class RunError(Exception):
    """The child refused the model or died. The message is the first that it said."""


def c_code(runs: Iterator[Inputs], model: Linked) -> Iterator[Result]:
    library = ctypes.CDLL(model.library)
    memory = np.frombuffer(np.random.default_rng(0).bytes(model.arena_bytes + 2 * GUARD_BYTES), np.uint8).copy()
    start = GUARD_BYTES - memory.ctypes.data % 16
    arena, guards = memory[start : start + model.arena_bytes], (memory[:start], memory[start + model.arena_bytes :])
    untouched, pointer = np.concatenate(guards), ctypes.c_void_p(arena.ctypes.data)
    inner = {tensor: np.zeros(size, np.uint8) for tensor, size in model.tensor_bytes.items()}

    @ctypes.CFUNCTYPE(None)  # type: ignore[untyped-decorator]
    def observe() -> None:
        for tensor, first, offset, size in next(calls):
            inner[tensor][first : first + size] = arena[offset : offset + size]

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)  # type: ignore[untyped-decorator]
    def read_row(_: None, row: int, destination: int) -> int:
        data = inputs[0][0, row].tobytes()
        ctypes.memmove(destination, data, len(data))
        return 0

    ctypes.c_void_p.in_dll(library, "observer").value = ctypes.cast(observe, ctypes.c_void_p).value
    library[f"{model.prefix}_init"](pointer)
    for inputs in runs:
        calls = iter(model.writes)
        for offset, values in list(zip(model.inputs, inputs, strict=True))[model.feeds_rows :]:
            arena[offset : offset + values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
        if model.feeds_rows:
            status = library[f"{model.prefix}_invoke_rows"](pointer, read_row, None)
        else:
            status = library[f"{model.prefix}_invoke"](pointer)
        if not np.array_equal(np.concatenate(guards), untouched):
            raise RunError("it wrote outside its arena")
        outputs = [arena[place].tobytes() for place in model.outputs]
        yield Result(outputs, {tensor: values.tobytes() for tensor, values in inner.items()}, status)


def python_module(runs: Iterator[Inputs], path: str, number: int, feeds_rows: bool) -> Iterator[Result]:
    module = runpy.run_path(path)
    model = module["Model"](name=module["MODELS"][number])

    def read_row(row: int, destination: memoryview) -> None:
        destination[:] = inputs[0][0, row].tobytes()

    for inputs in runs:
        for view, values in list(zip(model.inputs, inputs, strict=True))[feeds_rows:]:
            view[:] = values.tobytes()
        model.invoke_rows(read_row) if feeds_rows else model.invoke()
        yield Result([bytes(view) for view in model.outputs], {})


def tflite_micro(
    runs: Iterator[Inputs], file: bytes, arena_bytes: int, outputs: int, inner: Sequence[int] = ()
) -> Iterator[Result]:
    from tflite_micro.python.tflite_micro.runtime import Interpreter, InterpreterConfig

    config = InterpreterConfig.kPreserveAllTensors if inner else InterpreterConfig.kAllocationRecording
    interpreter = Interpreter.from_bytes(file, None, arena_bytes, config)
    for inputs in runs:
        for slot, values in enumerate(inputs):
            interpreter.set_input(values, slot)
        interpreter.invoke()
        seen = {tensor: interpreter.GetTensor(tensor, 0)["tensor_data"].tobytes() for tensor in inner}
        yield Result([interpreter.get_output(slot).tobytes() for slot in range(outputs)], seen)


Runner = Callable[[Iterator[Inputs]], Iterator[Result]]


@contextmanager
def in_child(runner: Runner) -> Iterator[Callable[[Inputs], Result]]:
    """Gives a function that makes one run, and raises RunError if it cannot."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command, pipe = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"], subprocess.PIPE
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment)
        requests, answers, unsent = child.stdin, child.stdout, [runner]
        assert requests and answers

        def run(inputs: Inputs) -> Result:
            try:
                requests.write(b"".join(map(pickle.dumps, [*unsent, inputs])))
                requests.flush()
                unsent.clear()
                return Result(*pickle.load(answers))
            except (BrokenPipeError, EOFError, pickle.UnpicklingError):
                status = child.wait()
                log.seek(0)
                said = log.read().decode(errors="replace").strip().splitlines()
                raise RunError(said[0] if said else f"it died with status {status}") from None

        try:
            yield run
        finally:
            child.kill()
            with suppress(BrokenPipeError), child:
                pass


def serve() -> None:
    """The child's side. What a library prints goes to the log, and not among the answers."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    runner = pickle.load(sys.stdin.buffer)
    try:
        for result in runner(iter(lambda: pickle.load(sys.stdin.buffer), None)):
            pickle.dump(result, answers)
            answers.flush()
    except Exception as error:
        sys.exit(str(error))
