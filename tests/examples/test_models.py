"""The example model and recipe do what their descriptions say."""

import numpy as np
import pytest

import planner
from tests.support import JudgeError, check_plan, run_tflm
from tests.support.project import EXAMPLES

DIGITS = (EXAMPLES / "digits.tflite").read_bytes()
LABELS = [2, 4, 7]


def test_the_digits_model_does_not_fit_64k_on_tflite_micro():
    with pytest.raises(JudgeError):
        run_tflm(DIGITS, [], arena_bytes=64 << 10)


def test_the_digits_model_reads_its_samples_in_64k():
    frames = [[np.fromfile(EXAMPLES / f"digit_{label}.raw", np.int8).reshape(1, 64, 64, 1)] for label in LABELS]
    run = check_plan(planner.plan(DIGITS, arena="64k"), DIGITS, inputs=frames)
    assert [scores.argmax() for (scores,) in run.outputs] == LABELS


def test_the_keyword_recipe_cooks_to_a_model_that_runs():
    plan = planner.plan(EXAMPLES / "keyword.recipe", arena="8k")
    cooked = planner.plan(EXAMPLES / "keyword.recipe", target="tflite").files("net")["net.tflite"]
    scores = check_plan(plan, cooked).outputs[0][0]
    assert scores.shape == (1, 4)
    assert len(set(scores.ravel())) > 1
