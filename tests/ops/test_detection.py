"""TFLite_Detection_PostProcess gives TFLite Micro's boxes, and LiteRT's in the forms that only LiteRT runs."""

import numpy as np
import pytest

import planner
from tests.support import Builder, assert_same, audio, random_inputs, run_litert, run_plan, run_tflm


def agree(model, inputs, judge, board="host"):
    """Gives the counts."""
    runs = run_plan(planner.plan(model), inputs, board).outputs
    assert_same(runs, judge(model, inputs), 0 if judge is run_tflm else 1e-6)
    return [int(count[0]) for outputs in runs for count in outputs[3::4]]


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    ("board", "count", "classes", "options"),
    [
        ("cortex-m0plus", 90, 3, {}),
        ("host", 12, 1, {"background": 0, "nms_score_threshold": 0.5}),
        ("host", 150, 2, {"nms_iou_threshold": 0.01, "nms_score_threshold": -1.0}),
    ],
)
def test_both_kinds_of_suppression_with_many_equal_scores(regular, board, count, classes, options):
    b = Builder()
    audio.detection(b, count, classes, use_regular_nms=regular, **options)
    model = b.build()
    inputs = random_inputs(model, 5)
    inputs[0][1][:] = 1  # fills every place that later runs can, so TFLite Micro shows none that it never wrote
    inputs[1:3] = [[np.round(x * 4) / 4 for x in run] for run in inputs[1:3]]
    assert min(agree(model, inputs, run_tflm, board)) > 0


@pytest.mark.parametrize("regular", [False, True])
def test_quantised_inputs(regular):
    b = Builder()
    audio.detection(b, 40, 1, "uint8", use_regular_nms=regular)
    model = b.build()
    inputs = random_inputs(model)
    for _, scores in inputs:
        scores[0, :, 1] = b.rng.permutation(256)[:40]
    assert max(agree(model, inputs, run_litert)) > 2


def test_several_classes_for_each_box():
    b = Builder()
    audio.detection(b, 30, 4, max_classes_per_detection=2)
    model = b.build()
    assert max(agree(model, random_inputs(model), run_litert)) > 2
    assert "misplaces" in planner.plan(model).check()[0].why_not_tflite_micro


def test_the_scratch_does_not_grow_with_the_boxes():
    def beyond_inputs(count):
        b = Builder()
        audio.detection(b, count, 3)
        return planner.plan(b.build()).arena_bytes - count * 8 * 4

    assert beyond_inputs(5000) == beyond_inputs(50) < 1024


def test_the_check_ignores_stale_boxes():
    b = Builder()
    audio.detection(b, 8, 2, nms_score_threshold=0.6)
    assert planner.plan(b.build()).check()[0].reference == "TFLite Micro"


def test_the_floats_that_the_converter_puts_before_it_are_never_made():
    b = Builder()
    stored = [b.input((1, 200, width), "int8", scale=1 / 128) for width in (4, 3)]
    inputs = [b.op("DEQUANTIZE", [each], b.tensor(each.shape, "float32")) for each in stored]
    anchors = b.constant(b.rng.uniform(0.2, 0.8, (200, 4)), "float32")
    options = {"max_detections": 6, "max_classes_per_detection": 1, "num_classes": 2}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.4} | {f"{side}_scale": 5.0 for side in "yxhw"}
    unstated = [((), "float32")] * 4
    plan = planner.plan(
        b.build(*audio.shipped(b, "TFLite_Detection_PostProcess", [*inputs, anchors], unstated, **options))
    )
    assert plan.arena_bytes < 200 * 7 + 1024
    assert plan.check()[0].reference == "TFLite Micro"
