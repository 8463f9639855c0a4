"""Custom operators: a function that the user links in. Their sizes come from the file, and are never guessed."""

import struct

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.arguments import stored_shapes
from planner.ops.definition import Op
from planner.ops.families import DETECTION


def custom_code(node: Node) -> str:
    """The name that the file gives the operator."""
    return str(node.options["custom_code"])


def custom_options(node: Node) -> bytes:
    return bytes(node.options["custom_options"])


def _infer(node: Node) -> list[Shape]:
    if custom_code(node) == DETECTION:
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
        options = flexbuffers.GetRoot(custom_options(node)).AsMap
        detections, classes = (options[name].AsInt for name in ("max_detections", "max_classes_per_detection"))
    except (LookupError, TypeError, ValueError, OverflowError, struct.error):
        raise InputError(f"{node}: its options give no max_detections and max_classes_per_detection") from None
    if min(detections, classes) < 1:
        raise InputError(f"{node} asks for {detections} detections of {classes} classes each; both must be positive")
    return [(1, detections * classes, 4), (1, detections * classes), (1, detections * classes), (1,)]


OPS = (Op("CUSTOM", _infer, types="any, by a function that you supply", has_effects=True),)
