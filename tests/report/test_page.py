"""The HTML report, in headless Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

import planner
from planner.report.page import to_html
from planner.report.words import printable
from tests.support.samples import BUFFERS, HOSTILE, chain, cnn, saved
from tests.support.toolchain import require

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    require("chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless=new", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1200,1000"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, browser, path="map.html"):
        self.browser = browser
        browser.get(Path(path).absolute().as_uri())
        assert browser.get_log("browser") == []
        assert self.value("performance.getEntriesByType('resource').length") == 0
        assert self.value("document.documentElement.scrollWidth <= innerWidth")

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def column(self, table, number):
        return self.value(f"[...document.querySelectorAll('#{table} td:nth-child({number})')].map(c => c.textContent)")

    def pointed_at(self, x, offset):
        """The lines of the tip, with the mouse at that place on the map."""
        chart = self.find("#map .nsewdrag")
        (left, right), (bottom, top) = (
            self.value(f"document.getElementById('map').layout.{a}axis.range") for a in "xy"
        )
        across, up = (x - left) / (right - left) - 0.5, (offset - bottom) / (top - bottom) - 0.5
        mouse = webdriver.ActionChains(self.browser, duration=0)
        mouse.move_to_element_with_offset(chart, across * chart.size["width"], -up * chart.size["height"]).perform()
        return self.find("#tip").text.splitlines()


def test_the_map_names_tensors_and_marks_the_budget_and_the_peak(run, browser, monkeypatch):
    for module in ("passes.schedule.tradeoffs", "planner.pipeline.budget", "planner.pipeline.stages"):
        monkeypatch.setattr(f"{module}.NEAR_ENOUGH", 1)  # whole tensors are the fastest, though by under 1%
    data = json.loads(run(saved("net.tflite", cnn()), "--arena", "8k", "--report", "map.html", "--json")[1])
    page, wide = Page(browser), next(tensor for tensor in data["tensors"] if tensor["name"] == "wide")
    about = ["wide", f"4,096 bytes at offset {wide['offset']:,}", "step 2: DEPTHWISE_CONV_2D"]
    assert page.pointed_at(2, wide["offset"] + 2048) == about
    assert page.pointed_at(2, 7000) == []
    assert {"budget: 8,192", "peak: 5,120 bytes live"} <= set(page.find("#map").text.splitlines())
    assert page.value("document.getElementById('live').data.map(t => t.y.slice(1, -1))")[0] == [4864, 5120, 1028]
    assert page.value("Math.max(...document.getElementById('live').data[1].y)") == 5120
    assert not page.find("#misfit").is_displayed()

    page.find("#tensors th:nth-child(2) button").click()
    assert page.column("tensors", 1) == ["wide", "narrow", "image", "scores"]
    page.find("#tensors th:nth-child(2) button").click()
    assert page.column("tensors", 2) == ["4", "768", "1,024", "4,096"]
    page.find("#filter").send_keys("ROW")
    assert page.column("tensors", 1) == ["narrow"]

    budgets = [text.split()[1] for text in page.column("budgets", 1)]
    assert len(budgets) > 1
    assert [f"{planner.plan(cnn(), arena=budget).arena_bytes:,}" for budget in budgets] == page.column("budgets", 2)


def test_a_plan_that_does_not_fit_is_explained_and_gives_no_code(run, browser):
    assert run(saved("net.tflite", cnn()), "--arena", "100", "--report", "map.html", "-o", "out")[0] == 1
    page = Page(browser)
    assert "does not fit" in page.find("h1").text
    assert "The inputs alone take 768 bytes" in page.find("#misfit").text
    assert "--feed-rows" in page.find("#misfit").text
    assert "DEPTHWISE_CONV_2D" in page.column("groups", 3)[0]
    assert not Path("out").exists()


def test_hostile_names_stay_text(browser):
    plan = planner.plan([saved("<img src=x onerror=alert(1)>$x.tflite", cnn(HOSTILE)), chain(2)], arena="8k")
    page = Page(browser, saved("map.html", to_html(plan.summary)))
    assert sorted(page.column("tensors", 1)) == sorted(map(printable, HOSTILE))
    assert page.pointed_at(0.25, plan.summary.inputs[0].offset + 384)[0] == HOSTILE[0]
    assert browser.title.startswith("<img src=x onerror=alert(1)>$x + model")
    assert not browser.find_elements(By.CSS_SELECTOR, "img, a")
    Select(page.find("#model")).select_by_index(1)
    assert len(page.column("tensors", 1)) == 3


def test_tflite_micro_s_bookkeeping_is_on_the_map(run, browser):
    run(saved("net.tflite", cnn()), "--target", "tflite", "--report", "map.html")
    assert "bookkeeping" in Page(browser).find("#map").text


def test_a_buffer_list_is_drawn_over_its_own_time(run, browser):
    data = json.loads(run(saved("list.csv", BUFFERS), "--report", "map.html", "--json")[1])
    page = Page(browser)
    assert page.pointed_at(8, data["buffers"][2]["offset"] + 300)[0] == "third"
    assert not page.find("#curve-section").is_displayed()


def test_700_operators_take_few_elements(browser):
    page = Page(browser, saved("map.html", to_html(planner.plan(chain(700), effort=0.01).summary)))
    assert len(page.column("tensors", 1)) == 701
    assert page.value("document.querySelectorAll('#map *').length") < 4000


def test_the_page_never_takes_the_place_of_another_file(run):
    saved("net.tflite", chain(1))
    saved("index.html", "mine")
    for report in ("net.tflite", "index.html", "out/net.h", "out", "."):
        status, _, errors = run("net.tflite", "--arena", "8k", "-o", "out", "--report", report)
        assert (status, errors.count("\n")) == (2, 1)
        assert {path.name for path in Path().iterdir()} == {"net.tflite", "index.html"}
    assert (Path("index.html").read_text(), Path("net.tflite").read_bytes()) == ("mine", chain(1))
