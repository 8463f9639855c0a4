"""Random networks give onnxruntime's results: in float as a whole, and quantised a layer at a time."""

import pytest

import planner
from tests.frontends.onnx.models import AMPLE, assert_matches_onnxruntime
from tests.frontends.onnx.random_models import FORMS, quantized, random_model


@pytest.mark.parametrize("seed", range(3))
def test_float_models_match(seed):
    assert_matches_onnxruntime(random_model(seed))


@pytest.mark.parametrize(("seed", "form"), [*enumerate(FORMS)])
def test_quantised_models_match_layer_by_layer(seed, form):
    lean = dict.fromkeys(("int8_io", "channels_last"), seed % 2 == 1)
    [check] = planner.plan(quantized(random_model(seed, 5), form), arena=AMPLE, **lean).check()
    assert "onnxruntime" in check.reference
    assert check.tensors > 3
