"""The ONNX standard's own node cases, for the operators that arenaplan reads.

    python -m tests.frontends.onnx.standard_cases [KIND...]

runs all of them through the emitted C, and prints the share that pass with the reason for each that does not.
A plan has fixed shapes, so an input that steers an operator (a shape, axes, pads) becomes a constant, as in exports.
"""

import pkgutil
import re
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node as generators

import planner
from planner.frontends.onnx.translate import SUPPORTED
from tests.frontends.onnx.models import AMPLE, side_by_side
from tests.support import run_plan

_STEERING = re.compile(r"needs the values of tensor '(.*?)'")
_OTHER_MODULE_NAMES = {"batchnorm", "instancenorm", "greaterequal", "lessequal", "rangeop"}


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    model: onnx.ModelProto
    inputs: dict
    outputs: list


def _array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


@cache
def cases() -> list[Case]:
    """Importing a generator registers its cases. Some for other operators take seconds."""
    wanted = {kind.lower() for kind in SUPPORTED} | _OTHER_MODULE_NAMES
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for module in pkgutil.iter_modules(generators.__path__):
            if module.name.replace("_", "") in wanted:
                import_module(f"{generators.__name__}.{module.name}")
    found = []
    for case in generators._NodeTestCases:
        graph, (inputs, outputs) = case.model.graph, case.data_sets[0]
        if "_expanded" not in case.name and all(node.op_type in SUPPORTED for node in graph.node):
            given = {port.name: _array(value) for port, value in zip(graph.input, inputs, strict=True)}
            name = case.name.removeprefix("test_")
            found.append(Case(name, graph.node[0].op_type, case.model, given, list(map(_array, outputs))))
    return found


def readable(case: Case) -> Case:
    """With its steering inputs as constants. It raises what reading it does."""
    model, inputs = onnx.ModelProto.FromString(case.model.SerializeToString()), dict(case.inputs)
    if model.opset_import[0].version >= onnx.defs.get_schema(case.kind).since_version:
        model.opset_import[0].version = onnx.defs.onnx_opset_version()  # it means the same there, and shares a batch
    while True:
        try:
            planner.frontends.load_bytes(model.SerializeToString(), "case.onnx")
            return Case(case.name, case.kind, model, inputs, case.outputs)
        except planner.UnsupportedError as error:
            steering = _STEERING.search(str(error))
            if not steering or steering[1] not in inputs:
                raise
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(inputs.pop(steering[1])), steering[1]))


def wrong_among(batch: list[Case]) -> list[Case]:
    """Cases of one opset run as one model, since building a program takes longer than planning a case."""
    plan = planner.plan(side_by_side([case.model for case in batch]), arena=AMPLE)
    results = iter(run_plan(plan, [[value for case in batch for value in case.inputs.values()]]).outputs[0])
    return [case for case in batch if not all([_is_close(next(results), wanted) for wanted in case.outputs])]  # noqa: C419


def _is_close(got, wanted) -> bool:
    wanted = np.asarray(wanted)
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return False
    if wanted.dtype.kind != "f":
        return np.array_equal(got, wanted)
    return np.allclose(got, wanted, rtol=1e-3, atol=1e-5, equal_nan=True)


def in_batches(chosen: list[Case], size: int = 40) -> list[list[Case]]:
    by_opset = {}
    for case in chosen:
        by_opset.setdefault(case.model.opset_import[0].version, []).append(case)
    return [each[first : first + size] for each in by_opset.values() for first in range(0, len(each), size)]


def _verdicts(batch: list[Case]) -> dict[str, str]:
    try:
        wrong = {case.name for case in wrong_among(batch)}
        return {case.name: "differs" if case.name in wrong else "passes" for case in batch}
    except planner.InputError as error:
        if len(batch) == 1:
            return {batch[0].name: f"refused: {error}"}
        return _verdicts(batch[: len(batch) // 2]) | _verdicts(batch[len(batch) // 2 :])


def main(kinds: list[str]) -> None:
    verdicts, read = {}, []
    for case in cases():
        try:
            read += [readable(case)] if not kinds or case.kind in kinds else []
        except planner.InputError as error:
            verdicts[case.name] = f"refused: {error}"
    for batch in in_batches(read):
        verdicts |= _verdicts(batch)
    for name, verdict in verdicts.items():
        if verdict != "passes":
            print(f"{name}: {verdict}")
    counts = Counter(verdict.partition(":")[0] for verdict in verdicts.values())
    print(f"of {len(verdicts)} cases:", ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))


if __name__ == "__main__":
    main(sys.argv[1:])
