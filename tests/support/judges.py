"""The independent judges. Each maps inputs[run][slot] to outputs[run][slot], keeping state from run to run.

They work in a child process, because a model that they dislike can abort them.
"""

import faulthandler
import multiprocessing
import os
import re
import tempfile
import warnings

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

_DTYPES = {value: name.lower() for name, value in vars(schema.TensorType).items() if name.isupper()}


class JudgeError(Exception):
    """The judge refused the model or died; what it logged is on stderr."""


def _main_graph(model: bytes):
    return schema.Model.GetRootAs(model, 0).Subgraphs(0)


def random_inputs(model: bytes, runs: int = 3, seed: int = 0):
    """Noise: all the range of 8- and 16-bit types, -50 to 50 for wider integers and -1 to 1 for floats."""
    graph, rng = _main_graph(model), np.random.default_rng(seed)

    def sample(tensor):
        shape, dtype = [tensor.Shape(i) for i in range(tensor.ShapeLength())], np.dtype(_DTYPES[tensor.Type()])
        if dtype.kind == "f":
            return np.asarray(rng.uniform(-1, 1, shape), dtype)
        if dtype.kind == "b":
            return np.asarray(rng.integers(0, 2, shape), dtype)
        limits = np.iinfo(dtype)
        low, high = (limits.min, limits.max) if dtype.itemsize <= 2 else (max(limits.min, -50), 50)
        return np.asarray(rng.integers(low, high + 1, shape), dtype)

    return [[sample(graph.Tensors(graph.Inputs(i))) for i in range(graph.InputsLength())] for _ in range(runs)]


def in_child(function):
    """The function's result, computed in a forked process."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report():
        faulthandler.disable()  # a judge that crashes is a result, and needs no dump
        try:
            sender.send(function())
        except (RuntimeError, ValueError) as error:
            sender.send(JudgeError(str(error)))

    child = context.Process(target=report)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    sender.close()
    try:
        result = receiver.recv()
    except EOFError:
        result = JudgeError("the judge's process died")
    child.join()
    if isinstance(result, JudgeError):
        raise result
    return result


def tflm_runtime():
    return pytest.importorskip(
        "tflite_micro.python.tflite_micro.runtime", reason="the tflite-micro wheel (Linux x86-64) is not installed"
    )


def head_and_tail(model: bytes) -> tuple[int, int]:
    """The bytes that TFLite Micro takes from its arena: for activations and scratch, and for all that lasts."""
    runtime = tflm_runtime()

    def measure():
        with tempfile.TemporaryFile() as log:
            interpreter = runtime.Interpreter.from_bytes(model, arena_size=64 << 20)
            os.dup2(log.fileno(), 2)
            interpreter.print_allocations()
            log.seek(0)
            return tuple(map(int, re.findall(rb"Arena allocation (?:head|tail) (\d+)", log.read())))

    return in_child(measure)


def run_tflm(model: bytes, inputs, arena_bytes: int = 32 << 20):
    runtime = tflm_runtime()

    def run():
        interpreter, outputs = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes), []
        for values in inputs:
            for slot, value in enumerate(values):
                interpreter.set_input(value, slot)
            interpreter.invoke()
            outputs.append([np.array(interpreter.get_output(i)) for i in range(_main_graph(model).OutputsLength())])
        return outputs

    return in_child(run)


def run_litert(model: bytes, inputs):
    """LiteRT's reference kernels: more operators than TFLite Micro, but not always its rounding."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    def run():
        interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        interpreter.allocate_tensors()
        graph, outputs = _main_graph(model), []
        for values in inputs:
            for slot, value in enumerate(values):
                interpreter.set_tensor(graph.Inputs(slot), value)
            interpreter.invoke()
            outputs.append([interpreter.get_tensor(graph.Outputs(i)) for i in range(graph.OutputsLength())])
        return outputs

    return in_child(run)


JUDGES = {"tflm": run_tflm, "litert": run_litert}
