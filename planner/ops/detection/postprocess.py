"""TFLite_Detection_PostProcess: boxes are decoded against anchors, and the best that do not overlap are kept.

Its outputs are the boxes, their classes, their scores, and how many there are.
"""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ops.families import DETECTION
from planner.ops.shipped import COUNT, Setting, Shipped, new_state, read_settings, require

CORNERS = 4
_SIZES = {"max_detections": COUNT, "max_classes_per_detection": COUNT}
_REAL = Setting(-math.inf, math.inf)
_TYPES = (DType.FLOAT32, DType.UINT8, DType.INT8)


def stored_detection_shapes(node: Node) -> list[Shape]:
    """Of the CUSTOM node. Converters store no shapes for its outputs."""
    return _shapes(read_settings(node, _SIZES))


def _shapes(options: Mapping[str, Any]) -> list[Shape]:
    places = options["max_detections"] * options["max_classes_per_detection"]
    return [(1, places, CORNERS), (1, places), (1, places), (1,)]


def classes_per_box(node: Node) -> int:
    options = node.options
    return 1 if options["use_regular_nms"] else int(min(options["max_classes_per_detection"], options["num_classes"]))


def places_per_box(node: Node) -> int:
    return int(node.options["max_classes_per_detection"]) if classes_per_box(node) > 1 else 1


def _infer(node: Node) -> list[Shape]:
    boxes, scores, anchors = node.reads[:3]
    require(node, len(boxes.shape) == 3 and boxes.shape[0] == 1, f"one batch of boxes, not {boxes}")
    count, classes = boxes.shape[1], node.options["num_classes"]
    require(node, boxes.shape[2] >= CORNERS, f"{CORNERS} numbers for each box, not {boxes}")
    require(node, anchors.shape == (count, CORNERS), f"an anchor for each of {count} boxes, not {anchors}")
    is_scored = scores.shape in ((1, count, classes), (1, count, classes + 1))
    require(node, is_scored, f"{classes} scores for each of {count} boxes, or one more, not {scores}")
    require(node, node.options["nms_iou_threshold"], "an nms_iou_threshold above 0")
    return _shapes(node.options)


def _earlier(node: Node) -> list[Tensor]:
    """Without regular NMS, both runtimes leave the places past the count as earlier inferences wrote them."""
    count = sum(tensor.count for tensor in node.outputs[:-1])
    return [] if node.options["use_regular_nms"] else [new_state(node, "earlier", DType.FLOAT32, count)]


def _past_count(node: Node, count: Array) -> list[Array]:
    is_past = np.arange(node.outputs[1].count) // places_per_box(node) >= count
    is_past &= not node.options["use_regular_nms"]
    return [is_past.repeat(CORNERS), is_past, is_past, np.zeros(1, bool)]


OPS = (
    Shipped(
        DETECTION,
        _infer,
        types="float32, uint8 or int8 boxes, scores and anchors to four of float32",
        forms=[(inputs, (DType.FLOAT32,) * 4) for inputs in product(_TYPES, repeat=3)],
        settings=_SIZES
        | dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale", "nms_score_threshold"), _REAL)
        | {
            "num_classes": COUNT,
            "nms_iou_threshold": Setting(0.0, 1.0),
            "detections_per_class": COUNT._replace(default=100),
            "use_regular_nms": Setting(0, 1, default=0),
        },
        state=_earlier,
        unwritten=_past_count,
    ),
)
