"""What a report says of time."""

import re

import pytest

import planner
from tests.support.project import EXAMPLES
from tests.support.samples import chain, cnn


def test_the_steps_add_up_and_the_clock_gives_milliseconds():
    plan = planner.plan(cnn(), cpu="cortex-m4", mhz=0.5)
    data = plan.to_json()
    assert data["cycles"] == sum(step["cycles"] for step in data["steps"]) > data["instructions"]
    assert data["milliseconds"] == pytest.approx(data["cycles"] / 500)
    shown = re.search(r"about ([\d.,]+) ms at 0.5 MHz", plan.to_text())[1]
    assert float(shown.replace(",", "")) == pytest.approx(data["milliseconds"], 0.01)
    assert planner.plan(cnn()).to_json()["milliseconds"] is None


def test_each_of_several_models_has_its_time(tmp_path):
    for name in ("wake", "command"):
        (tmp_path / f"{name}.tflite").write_bytes(chain(len(name)))
    text = " ".join(planner.plan(sorted(tmp_path.iterdir()), mhz=80).to_text().split())
    assert " ms for command, " in text
    assert " ms for wake at 80 MHz" in text


@pytest.mark.parametrize("options", [{"mhz": 0}, {"mhz": 80e6}, {"mhz": float("nan")}, {"mhz": 80, "target": "tflite"}])
def test_a_clock_that_times_nothing_is_refused(options):
    with pytest.raises(planner.InputError, match="--mhz"):
        planner.plan(cnn(), **options)


def test_only_portable_code_is_told_what_a_named_processor_gains():
    model = (EXAMPLES / "digits.tflite").read_bytes()
    portable, named = (planner.plan(model, cpu=cpu, arena="1m") for cpu in ("generic", "cortex-m4"))
    [note] = portable.with_savings().notes
    assert float(note.split("about ")[1].split()[0]) == pytest.approx(portable.summary.cost / named.summary.cost, 0.06)
    assert not named.with_savings().notes
