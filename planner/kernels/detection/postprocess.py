"""Boxes are visited in order of score and decoded only then, so the scratch does not grow with their number.

How many are visited depends on the values. The estimate counts one pass over the scores, and as many boxes as are kept.
"""

from dataclasses import replace

from planner.ir.graph import DType, Node, Tensor
from planner.ir.task import Task
from planner.kernels.lowering import Lowering
from planner.kernels.params import Params, type_code
from planner.kernels.whole import whole_task
from planner.ops.detection.postprocess import classes_per_box, places_per_box
from planner.ops.families import DETECTION

_BOX_BYTES, _CANDIDATE_BYTES = 16, 8
_CANDIDATES_PER_BOX = 4
"""One pass over the scores ranks this many for each box that may be kept. If those run out, another pass follows."""


def _values(tensor: Tensor) -> Params:
    scale = 1.0 if tensor.dtype == DType.FLOAT32 else tensor.scale
    return {"type": type_code(tensor), "zero_point": tensor.zero_point, "scale": scale, "width": tensor.shape[-1]}


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    options, (boxes, scores, anchors, *state) = node.options, node.reads
    count, classes, by_class = boxes.shape[1], options["num_classes"], options["use_regular_nms"]
    most_kept = min(count, options["max_detections"], options["detections_per_class"] if by_class else count)
    most_ranked = min(count, _CANDIDATES_PER_BOX * most_kept)
    params: Params = {
        "boxes": _values(boxes),
        "scores": _values(scores),
        "anchors": _values(anchors),
        "count": count,
        "classes": classes,
        "by_class": by_class,
        "classes_per_box": classes_per_box(node),
        "places_per_box": places_per_box(node),
        "places": node.outputs[1].count,
        "most_detections": options["max_detections"],
        "most_kept": most_kept,
        "most_ranked": most_ranked,
        "least_score": options["nms_score_threshold"],
        "most_overlap": options["nms_iou_threshold"],
        "divisors": [options[f"{name}_scale"] for name in "yxhw"],
    }
    rounds = classes if by_class else 1
    work = {"boxes": rounds * count, "scores": classes * count, "kept": most_kept}
    task = whole_task(node, "detect", params, len(state), None, **work)
    return [replace(task, scratch_bytes=most_kept * _BOX_BYTES + most_ranked * _CANDIDATE_BYTES)]


LOWERINGS = {DETECTION: _lower}
