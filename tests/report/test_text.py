"""The report on a terminal."""

import json
import re

import pytest

import planner
from planner.report.names import columns
from planner.report.text import to_text
from planner.report.timeline import Timeline
from tests.support.samples import BUFFERS, HOSTILE, chain, cnn, saved


def flowing(text):
    return " ".join(text.split())


def assert_one_screen(text):
    assert all(line.isprintable() and columns(line) <= 80 for line in text.split("\n"))
    assert text.count("\n") <= 36


def test_a_plan_that_fits_names_its_peak(run):
    status, text, _ = run(saved("net.tflite", cnn()), "--arena", "64k")
    data = json.loads(run("net.tflite", "--arena", "64k", "--json")[1])
    assert status == 0
    assert f"net fits: {data['arena_bytes']:,} of 65,536 bytes, {65536 - data['arena_bytes']:,} to spare" in text
    assert f"Smallest {data['min_arena_bytes']:,} bytes; this plan spends" in flowing(text)
    assert f"about {data['flash_bytes']:,} bytes" in text
    whole = run("net.tflite", "--arena", "64k", "--target", "tflite")[1]
    assert "at step 2 of 3, DEPTHWISE_CONV_2D 4,096 wide 1,024 narrow" in flowing(whole)
    assert f"Input int8 1x16x16x3, scale {data['inputs'][0]['scale']:.6g}, zero point" in flowing(text)
    assert f"at step {data['peak']['step'] + 1} of 3" in text
    assert_one_screen(text)


@pytest.mark.parametrize(
    ("options", "why", "hint"),
    [
        (["--arena", "100"], "The inputs alone take 768 bytes", "--feed-rows"),
        (["--arena", "800", "--keep-inputs"], "The leanest schedule found needs", "with no --keep-inputs it needs"),
        (["--arena", "800", "--target", "tflite"], "bookkeeping", "--target c"),
    ],
)
def test_a_plan_that_does_not_fit_says_why_and_what_would(run, options, why, hint):
    status, text, _ = run(saved("net.tflite", cnn()), *options)
    needed, over, budget = (int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*\d", text.split("\n")[0]))
    assert (status, needed - over) == (1, budget)
    reason, remedies = flowing(text).split("Why ")[1].split(" Try ")
    assert why in reason
    assert hint in remedies
    advised = re.search(r"--arena (\d+)", remedies)[1]
    assert run("net.tflite", "--arena", advised, *options[2:])[0] == 0
    assert_one_screen(text)


def test_a_buffer_list_names_those_that_cannot_fit_together(run):
    status, text, _ = run(saved("list.csv", BUFFERS), "--arena", "1000")
    assert status == 1
    assert "1,110 bytes live at time 3 600 first 500 second 10 small" in flowing(text)
    assert "cannot fit together: 'first', 'second'." in flowing(text)


def test_several_models_get_a_line_each(run):
    _, text, _ = run(saved("big.tflite", cnn()), saved("small.tflite", chain(2)))
    assert text.startswith("big + small needs an arena of")
    for name in ("big", "small"):
        assert f" {name} {planner.plan(f'{name}.tflite').arena_bytes:,} 0 " in flowing(text)


@pytest.mark.parametrize("target", ["c", "tflite"])
@pytest.mark.parametrize("turn", range(3))
def test_hostile_names_stay_text(run, target, turn):
    model = saved("\x1b[31m" + "漢" * 70 + ".tflite", cnn(HOSTILE[turn:] + HOSTILE[:turn]))
    _, text, _ = run(model, "--target", target, "-o", "\x1b[2J")
    assert "\nPeak forged" not in text
    assert_one_screen(text)


def test_a_long_model_still_takes_one_screen():
    assert_one_screen(to_text(planner.plan(chain(150), arena="1k").summary))


def test_the_chart_draws_each_step_to_scale():
    text = to_text(planner.plan(cnn(), arena="64k", target="tflite").summary)
    rows = text.split("Live bytes")[1].split("\n")[1:5]
    assert [row[11:][4::4] for row in rows] == ["█", "█", "█", "█▇"]


def test_colour_changes_nothing_else():
    summary = planner.plan(cnn()).summary
    coloured = to_text(summary, colour=True)
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == to_text(summary) != coloured


@pytest.mark.parametrize("options", [{}, {"arena": "3k"}, {"feed_rows": True}, {"target": "tflite"}])
def test_live_bytes_are_those_that_the_regions_cover(options):
    summary = planner.plan(cnn(), **options).summary
    timeline = Timeline(summary)
    for time in range(timeline.times[0], timeline.times[-1]):
        live = [region for region in timeline.regions if region.lower <= time < region.upper]
        covered = {byte for region in live for byte in range(region.offset, region.offset + region.size)}
        assert len(covered) == timeline.live_at(time)
        assert max(covered, default=0) < summary.placement.height
    assert summary.composition["activations"] + summary.composition["scratch"] == timeline.peak.live_bytes
