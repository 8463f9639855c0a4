"""The HTML report, in headless Chromium."""

import json
from pathlib import Path

import pytest
from selenium.webdriver.support.select import Select

import planner
from planner.report.data import to_json
from planner.report.page import to_html
from planner.report.summary import Tradeoff
from planner.report.words import printable
from tests.report.browsing import Page, chromium
from tests.support.samples import BUFFERS, HOSTILE, chain, cnn, saved

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def whole_tensors(monkeypatch):
    """They are the fastest, though by under 1%."""
    for module in ("passes.schedule.tradeoffs", "planner.pipeline.budget", "planner.pipeline.stages"):
        monkeypatch.setattr(f"{module}.NEAR_ENOUGH", 1)


def page_of(browser, source, phone=False, **options):
    summary = planner.plan(source, **options).summary
    return Page(browser, saved("map.html", to_html(summary)), phone), summary


def offset_of(summary, name):
    return next(use.offset for use in summary.tensors if use.tensor.name == name)


@pytest.mark.usefixtures("whole_tensors")
def test_the_map_names_tensors_and_marks_the_budget_and_the_peak(browser):
    page, summary = page_of(browser, cnn(), arena="8k")
    offset = offset_of(summary, "wide")
    assert page.pointed_at(2, offset + 2048) == [
        "wide",
        f"4,096 bytes at offset {offset:,}",
        "step 2: DEPTHWISE_CONV_2D",
    ]
    assert page.pointed_at(2, 7000) == []
    assert {"budget: 8,192", "peak: 5,120 bytes live, in step 2"} <= set(page.lines("#maps"))
    assert page.pointed_at(1, 100, "live")[2] == "4,864 with whole tensors"
    assert page.pointed_at(2, 100, "live")[:2] == ["step 2: DEPTHWISE_CONV_2D", "5,120 bytes"]
    assert not page.find("#misfit").is_displayed()

    page.drag((1, 1000), (3, 4000))
    assert page.view() == pytest.approx([1, 3, 1000, 4000], rel=0.05)
    page.press("Reset")
    assert page.view()[::2] == [0, 0]


@pytest.mark.usefixtures("whole_tensors")
def test_rows_and_blocks_lead_to_each_other_and_a_filter_keeps_the_sort(browser):
    page, summary = page_of(browser, cnn(), arena="8k")
    page.sort("tensors", "Bytes")
    assert page.column("tensors", "Name") == ["wide", "narrow", "image", "scores"]
    page.sort("tensors", "Bytes")
    assert page.column("tensors", "Bytes") == ["4", "768", "1,024", "4,096"]
    page.find("#filter").send_keys("E")
    assert page.column("tensors", "Name") == ["scores", "image", "wide"]

    wide, narrow = (2.25, offset_of(summary, "wide") + 2048), (2.25, offset_of(summary, "narrow") + 512)
    page.press("wide", "#tensors")
    assert page.is_in_view("#maps .chart")
    assert page.opacity(*wide) == 255 > page.opacity(*narrow)

    page.click(*narrow)
    assert page.opacity(*narrow) == 255 > page.opacity(*wide)
    page.press("Show in the table")
    assert page.lines("#tensors [aria-selected] .name") == ["narrow"]
    assert page.is_in_view("#tensors [aria-selected] .name")


def test_a_finger_chooses_scrolls_and_moves_a_zoomed_map(browser):
    names = [f"model/block_{number}/{'batch_normalization/' * 5}Relu" for number in range(4)]
    page, summary = page_of(browser, cnn(names), phone=True, arena="8k")
    assert page.value("[...document.querySelectorAll('#tensors .name')].every(cell => cell.offsetWidth > 200)")
    assert [name[:8] for name in page.column("tensors", "Name")] == [f"block_{number}/" for number in range(4)]

    page.click(0.25, summary.inputs[0].offset + 384)
    assert f"In full: {names[0]}" in page.lines("#chosen")
    whole = page.view()
    assert page.swipe_up() > 0
    assert page.view() == whole

    page.press("+")
    page.press("+")
    zoomed = page.view()
    assert zoomed[3] - zoomed[2] == pytest.approx(whole[3] / 4)
    assert page.swipe_up(-1) == 0
    assert page.view()[2] > zoomed[2]
    page.press("Reset")
    assert page.view() == whole


def test_every_budget_shown_fits_and_sorts_by_its_size(run, browser):
    assert run(saved("net.tflite", cnn()), "--cpu", "cortex-m4", "--effort", "0.05", "--report", "map.html")[0] == 0
    page = Page(browser)
    budgets = [text.split()[1] for text in page.column("budgets", "Budget")]
    plans = [planner.plan(cnn(), cpu="cortex-m4", effort=0.05, arena=budget) for budget in (*budgets, "1m")]
    *cycles, least = [plan.summary.cycles for plan in plans]
    assert len(budgets) > 1 and all(plan.fits for plan in plans)
    assert page.column("budgets", "Cycles") == [f"{each:,}" for each in cycles]
    assert page.column("budgets", "Slower") == [f"+{each / least - 1:.1%}" for each in cycles]

    summary = plans[0].summary
    curve = [Tradeoff(size, size, 3 - number) for number, size in enumerate((900, 2048, 10000))]
    page = Page(browser, saved("map.html", to_html(summary, curve)))
    page.sort("budgets", "Budget")
    assert page.column("budgets", "Budget") == ["--arena 10000", "--arena 2k", "--arena 900"]


def test_a_plan_that_does_not_fit_is_explained_and_gives_no_code(run, browser):
    assert run(saved("net.tflite", cnn()), "--arena", "100", "--report", "map.html", "-o", "out")[0] == 1
    page = Page(browser)
    assert "does not fit" in page.find("h1").text
    assert "The inputs alone take 768 bytes" in page.find("#misfit").text
    assert "--feed-rows" in page.find("#misfit").text
    assert not Path("out").exists()


def test_a_group_is_drawn_by_time_and_its_peak_names_the_step_of_the_text(browser):
    page, summary = page_of(browser, cnn())
    assert "DEPTHWISE_CONV_2D" in page.column("groups", "Operators")[0]
    first, last = (page.column("groups", label)[0] for label in ("From step", "To step"))
    labels = page.lines("#maps")
    assert {f"{first}\N{EN DASH}{last}", "step; within a group, time"} <= set(labels)
    assert not {first, last} & set(labels)
    step = to_json(summary)["peak"]["step"] + 1
    assert any(label.endswith(f"live, in step {step}") for label in labels)
    assert f"at step {step} of" in page.find("#peak-place").text


def test_the_layers_add_up_to_the_plan_s_cycles_and_constants(browser):
    page, summary = page_of(browser, cnn())
    assert page.column("layers", "Operator")[:2] == ["0 CONV_2D", "1 DEPTHWISE_CONV_2D"]
    cycles, flash = (
        [int(text.split()[0].replace(",", "")) for text in page.column("layers", c)] for c in ("Cycles", "Flash")
    )
    assert sum(cycles) == summary.cycles
    assert sum(flash) == summary.flash["weights"] + summary.flash["tables"]
    assert sum(flash[:-1]) > summary.flash["weights"] and min(flash) > 0


def test_a_sliding_window_s_history_is_listed_and_on_the_map(browser):
    page, summary = page_of(browser, cnn(), hop=4)
    history = next(use for use in summary.tensors if use.tensor.is_variable)
    assert page.lines("#window")[0] == f"New rows: 4 of the window's {summary.hop.window_rows}"
    assert history.tensor.name in page.column("state", "Name")
    assert page.pointed_at(1, history.offset + history.resident_bytes / 2)[0] == history.tensor.name


def test_each_named_arena_has_a_map_with_its_own_offsets(run, browser):
    arenas = ("--arena", "fast=600", "--arena", "slow=8k")
    data = json.loads(run(saved("net.tflite", cnn()), *arenas, "--report", "map.html", "--json")[1])
    page, image = Page(browser), data["inputs"][0]
    assert {f"{arena['name']}: {arena['arena_bytes']:,} bytes" for arena in data["arenas"]} <= set(page.lines("#maps"))
    about = page.pointed_at(0.25, image["offset"] + 10, "maps[1].chart")
    assert about[0] == "image" and about[1].endswith(f"at offset {image['offset']:,}")
    assert page.column("tensors", "Arena")[0] == "slow"


def test_hostile_names_stay_text(browser):
    page, summary = page_of(
        browser, [saved("<img src=x onerror=alert(1)>$x.tflite", cnn(HOSTILE)), chain(2)], arena="8k"
    )
    shown = page.value("[...document.querySelectorAll('#tensors .name')].map(cell => cell.title || cell.textContent)")
    assert sorted(shown) == sorted(map(printable, HOSTILE))
    page.click(0.25, summary.inputs[0].offset + 384)
    assert HOSTILE[0] in page.find("#chosen").text
    assert browser.title.startswith("<img src=x onerror=alert(1)>$x + model")
    assert page.value("document.querySelectorAll('img, a').length") == 0


def test_after_back_the_chooser_names_the_model_that_is_shown(browser):
    page, _ = page_of(browser, [saved("big.tflite", cnn()), saved("small.tflite", chain(2))], arena="8k")
    Select(page.find("#model")).select_by_visible_text("small")
    assert len(page.column("tensors", "Name")) == 3
    browser.get("about:blank")
    browser.back()
    browser.execute_async_script("setTimeout(arguments[0])")
    chosen = Select(page.find("#model")).first_selected_option.text
    assert len(page.column("tensors", "Name")) == {"big": 4, "small": 3}[chosen]


def test_tflite_micro_s_bookkeeping_is_on_the_map(run, browser):
    run(saved("net.tflite", cnn()), "--target", "tflite", "--report", "map.html")
    page = Page(browser)
    assert "bookkeeping" in page.find("#maps").text
    page.press("scores", "#tensors")
    assert "scores" in page.find("#chosen").text


def test_a_buffer_list_is_drawn_over_its_own_time(run, browser):
    data = json.loads(run(saved("list.csv", BUFFERS), "--report", "map.html", "--json")[1])
    page = Page(browser)
    assert page.pointed_at(8, data["buffers"][2]["offset"] + 300)[0] == "third"
    assert not page.find("#curve-section").is_displayed()


def test_700_operators_take_few_elements(browser):
    page, _ = page_of(browser, chain(700), effort=0.01)
    assert len(page.column("tensors", "Name")) == 701
    assert page.value("document.querySelectorAll('#maps *').length") < 100


def test_the_page_never_takes_the_place_of_another_file(run):
    saved("net.tflite", chain(1))
    saved("index.html", "mine")
    for report in ("net.tflite", "index.html", "out/net.h", "out", "."):
        status, _, errors = run("net.tflite", "--arena", "8k", "-o", "out", "--report", report)
        assert (status, errors.count("\n")) == (2, 1)
        assert {path.name for path in Path().iterdir()} == {"net.tflite", "index.html"}
    assert (Path("index.html").read_text(), Path("net.tflite").read_bytes()) == ("mine", chain(1))
