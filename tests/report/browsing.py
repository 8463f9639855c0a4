"""Drives the HTML report in headless Chromium, with a mouse or a finger."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.toolchain import require

FLAGS = (
    *("headless", "disable-gpu", "disable-dev-shm-usage", "disable-quic", "no-first-run"),
    *("disable-background-networking", "disable-component-update", "disable-sync"),
)
MAP = "maps[0].chart"


def chromium():
    require("chromium")
    require("chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ("no-sandbox",) * is_root:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


class Page:
    """Places on a chart are in the units of its axes."""

    def __init__(self, browser, path="map.html", phone=False):
        self.browser, self.phone = browser, phone
        screen = {"width": 390 if phone else 1200, "height": 844, "deviceScaleFactor": 1, "mobile": phone}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        browser.get(Path(path).absolute().as_uri())
        assert self.value("performance.getEntriesByType('resource').length") == 0
        assert self.value("document.documentElement.scrollWidth") <= screen["width"]

    def value(self, expression):
        result = self.browser.execute_script(f"return {expression}")
        assert [entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"] == []
        return result

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def lines(self, selector):
        return self.find(selector).text.splitlines()

    def column(self, table, label):
        number = self.value(f"[...document.querySelectorAll('#{table} th')].map(c => c.textContent)").index(label) + 1
        return self.value(f"[...document.querySelectorAll('#{table} td:nth-child({number})')].map(c => c.textContent)")

    def press(self, text, within="body"):
        self.find(within).find_element(By.XPATH, f".//button[text()='{text}']").click()

    def sort(self, table, label):
        self.press(label, f"#{table} thead")

    def is_in_view(self, selector):
        box = self.value(f"document.querySelector('{selector}').getBoundingClientRect()")
        return 0 <= box["top"] < box["bottom"] <= self.value("innerHeight")

    def view(self):
        return self.value(f"[...{MAP}.view.x, ...{MAP}.view.y]")

    def opacity(self, x, y):
        return self.value(f"{MAP}.pen.getImageData({MAP}.across({x}), {MAP}.down({y}), 1, 1).data[3]")

    def _on_screen(self, x, y, chart=MAP):
        self.value(f"{chart}.root.scrollIntoView({{block: 'center'}})")
        self._settle()
        box = self.value(f"{chart}.root.getBoundingClientRect()")
        across, down = self.value(f"[{chart}.across({x}), {chart}.down({y})]")
        return {"x": box["left"] + across, "y": box["top"] + down}

    def _settle(self):
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def _stroke(self, *points):
        """Down at the first, and up at the last."""
        if self.phone:
            events = [("touchStart", points[:1]), *(("touchMove", [point]) for point in points[1:]), ("touchEnd", [])]
            for kind, touches in events:
                self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
        else:
            moves = (("mouseMoved", point) for point in points[1:])
            for kind, point in (("mousePressed", points[0]), *moves, ("mouseReleased", points[-1])):
                event = {"type": kind, "button": "left", "clickCount": 1, **point}
                self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        self._settle()

    def pointed_at(self, x, y, chart=MAP):
        """The lines of the tip, with the mouse there."""
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", **self._on_screen(x, y, chart)})
        self._settle()
        return self.lines("#tip")

    def click(self, x, y):
        self._stroke(self._on_screen(x, y))

    def drag(self, start, end):
        self._stroke(self._on_screen(*start), self._on_screen(*end))

    def swipe_up(self, direction=1):
        """From the middle of the map. It gives how far the page scrolled. The finger rests, so that nothing coasts."""
        left, right, bottom, top = self.view()
        start, before = self._on_screen((left + right) / 2, (bottom + top) / 2), self.value("scrollY")
        self._stroke(*(start | {"y": start["y"] - direction * pixels} for pixels in (0, 30, 60, 90, 90)))
        return self.value("scrollY") - before
