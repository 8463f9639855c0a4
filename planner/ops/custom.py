"""Custom operators: a function that the user links in. Their sizes come from the file, and are never guessed."""

import struct

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Node, Shape
from planner.ir.task import External, Param, Task
from planner.ops.control import Operands
from planner.ops.definition import Lowering, Op
from planner.ops.dots import POINTER_BYTES
from planner.ops.families import DETECTION
from planner.ops.resources import stored_shapes


def _infer(node: Node) -> list[Shape]:
    if node.options["custom_code"] == DETECTION:
        return _detection_shapes(node)
    for tensor in node.outputs:
        if -1 in (tensor.signature or ())[1:]:
            raise InputError(
                f"{node} is dynamic: the file does not give the size of {tensor}; "
                "convert the model again with fixed shapes"
            )
    return stored_shapes(node)


def _detection_shapes(node: Node) -> list[Shape]:
    """Boxes, classes, scores and their count. Converters store no shapes for these."""
    from flatbuffers import flexbuffers

    try:
        options = flexbuffers.GetRoot(node.options["custom_options"]).AsMap
        detections, classes = (options[name].AsInt for name in ("max_detections", "max_classes_per_detection"))
    except (LookupError, TypeError, ValueError, OverflowError, struct.error):
        raise InputError(f"{node}: its options give no max_detections and max_classes_per_detection") from None
    if min(detections, classes) < 1:
        raise InputError(f"{node} asks for {detections} detections of {classes} classes each; both must be positive")
    return [(1, detections * classes, 4), (1, detections * classes), (1, detections * classes), (1,)]


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    name, options = node.options["custom_code"], node.options["custom_options"]
    operands = Operands(node)
    numbers = [operands.numbers.get(tensor, -1) if tensor else -1 for tensor in (*node.inputs, *node.outputs)]
    if not operands.numbers:
        raise UnsupportedError(f"{node} with no operands")
    params: dict[str, Param] = {
        "function": External(name),
        "operands": np.array(numbers, np.int32),
        "input_count": len(node.inputs),
        "output_count": len(node.outputs),
        "options": np.frombuffer(options, np.uint8) if options else None,
        "option_bytes": len(options),
    }
    task = Task(
        node,
        "custom",
        params,
        operands.reads,
        operands.writes,
        lambda _: 30 + 20 * len(numbers),
        scratch_bytes=len(numbers) * POINTER_BYTES,
        scratch_alignment=POINTER_BYTES,
    )
    return [task]


OPS = (Op("CUSTOM", _infer, _lower, types="any, by a function that you supply", has_effects=True),)
