"""The ways to run a model. Each works in a child process, since a faulty plan or a disliked model can kill or hang one.

A runner takes the inputs of all runs and yields the result of each. It raises `RunError` at the first that has none.
"""

import os
import pickle
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

Inputs = Sequence[NDArray[Any]]
SCRIPT_FILE, ANSWERS_FILE = "script.bin", "answers.bin"
_POLL_SECONDS = 0.2
_PACKAGES_FOLDER = Path(__file__).absolute().parents[__name__.count(".")]
"""It is first on a child's path, so that no namesake of the user's takes the place of one of arenaplan's packages."""


class Result(NamedTuple):
    outputs: list[bytes]
    inner: dict[int, bytes]
    """The tensors that could be seen on the way, by their number in the model's file."""
    status: int = 0


Runner = Callable[[Sequence[Inputs]], Generator[Result, None, None]]


class RunError(Exception):
    """The child refused the model, died or hung. The message is the first that it said."""


def supervised(command: Sequence[str], folder: Path, timeout_seconds: float) -> str:
    """Runs a child in `folder` until it ends, or adds nothing to its answers for that long. Says how it ended."""
    answers = folder / ANSWERS_FILE
    answers.touch()
    paths = [_PACKAGES_FOLDER, *(Path(entry).absolute() for entry in sys.path)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        try:
            if not _ends(child, answers, timeout_seconds):
                return f"it made no progress for {timeout_seconds:g} s (see --check-timeout)"
        finally:
            child.kill()
            child.wait()
        log.seek(0)
        lines = log.read().decode(errors="replace").strip().splitlines()
    said = [line for line in lines if ": warning: " not in line]  # QEMU warns of every board's unused devices
    return said[0] if said else f"it died with status {child.returncode}"


def _ends(child: subprocess.Popen[bytes], answers: Path, timeout_seconds: float) -> bool:
    size_bytes, deadline = 0, time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        try:
            child.wait(_POLL_SECONDS)
            return True
        except subprocess.TimeoutExpired:
            if (grown := answers.stat().st_size) > size_bytes:
                size_bytes, deadline = grown, time.monotonic() + timeout_seconds
    return False


def in_child(function: Callable[[Sequence[Inputs]], Iterator[Result]], timeout_seconds: float) -> Runner:
    """`function` is one of those below, with all its other arguments given."""

    def run(runs: Sequence[Inputs]) -> Generator[Result, None, None]:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / SCRIPT_FILE).write_bytes(pickle.dumps((function, runs)))
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            ending = supervised(command, folder, timeout_seconds)
            with (folder / ANSWERS_FILE).open("rb") as answers:
                for _ in runs:
                    try:
                        yield pickle.load(answers)
                    except (EOFError, pickle.UnpicklingError):
                        raise RunError(ending) from None

    return run


def serve() -> None:
    """The child's side."""
    function, runs = pickle.loads(Path(SCRIPT_FILE).read_bytes())
    with Path(ANSWERS_FILE).open("wb") as answers:
        try:
            for result in function(runs):
                pickle.dump(result, answers)
                answers.flush()
        except Exception as error:
            sys.exit(str(error))


def python_module(runs: Sequence[Inputs], path: str, number: int, feeds_rows: bool) -> Iterator[Result]:
    module = runpy.run_path(path)
    model = module["Model"](name=module["MODELS"][number])

    def read_row(row: int, destination: memoryview) -> None:
        destination[:] = inputs[0].reshape(-1, len(destination) // inputs[0].itemsize)[row].tobytes()

    for inputs in runs:
        for view, values in list(zip(model.inputs, inputs, strict=True))[feeds_rows:]:
            view[:] = values.tobytes()
        status = 0
        try:
            model.invoke_rows(read_row) if feeds_rows else model.invoke()
        except module["NotReadyError"]:
            status = module["NOT_READY"]
        yield Result([bytes(view) for view in model.outputs], {}, status)


def tflite_micro(
    runs: Sequence[Inputs], file: bytes, arena_bytes: int, outputs: int, inner: Mapping[int, int]
) -> Iterator[Result]:
    """`inner` gives the tensors to show: for each number in the model's file, the number in this one."""
    from tflite_micro.python.tflite_micro.runtime import Interpreter, InterpreterConfig

    config = InterpreterConfig.kPreserveAllTensors if inner else InterpreterConfig.kAllocationRecording
    interpreter = Interpreter.from_bytes(file, None, arena_bytes, config)
    for inputs in runs:
        for slot, values in enumerate(inputs):
            interpreter.set_input(values, slot)
        status = interpreter.invoke()
        seen = {tensor: interpreter.GetTensor(number, 0)["tensor_data"].tobytes() for tensor, number in inner.items()}
        yield Result([interpreter.get_output(slot).tobytes() for slot in range(outputs)], seen, status or 0)
