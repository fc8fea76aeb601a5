"""The page in headless Chromium. Needs `chromium` and `chromedriver` on the PATH."""

import contextlib
import functools
import http.server
import os
import shutil
import threading

import pytest
from app_support import wait_until
from control_support import SIZE, serving

import edgetrack

webdriver = pytest.importorskip("selenium.webdriver")

DESKTOP, PHONE = (1100, 680), (390, 760)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["--headless", "--disable-gpu", "--no-first-run", *OFFLINE, *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Debian's chromium and chromium-driver")
    with chromium() as driver:
        yield driver


class Page:
    def __init__(self, driver, url, size=DESKTOP):
        self.driver, self.touch = driver, size == PHONE
        driver.get("about:blank")
        driver.get_log("browser")
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": self.touch}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": self.touch})
        driver.get(url)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def wait_for(self, selector, text):
        read = "return document.querySelector(arguments[0])?.textContent ?? ''"
        wait_until(lambda: text in self.driver.execute_script(read, selector))

    def rectangle(self, selector):
        """In the frame's pixels."""
        read = "return [...arguments].map(name => document.querySelector(name).getBoundingClientRect())"
        inner, outer = self.driver.execute_script(read, selector, "#picture")
        zoom = SIZE[0] / outer["width"]
        return [zoom * n for n in (inner["x"] - outer["x"], inner["y"] - outer["y"], inner["width"], inner["height"])]

    def point(self, step, x, y):
        """`step` is 0 to press, 1 to move and 2 to let go, at a place in the frame."""
        stage = self.find("#picture").rect
        at = {"x": stage["x"] + x * stage["width"] / SIZE[0], "y": stage["y"] + y * stage["height"] / SIZE[1]}
        if self.touch:
            event = {"type": ("touchStart", "touchMove", "touchEnd")[step], "touchPoints": [at] * (step < 2)}
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)
        else:
            event = {"type": ("mousePressed", "mouseMoved", "mouseReleased")[step], "button": "left", "clickCount": 1}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event | at)

    def brightness(self, x, y):
        read = "return document.querySelector('#picture').getContext('2d').getImageData(...arguments, 1, 1).data[1]"
        return self.driver.execute_script(read, x, y)


@pytest.mark.parametrize(
    ("size", "flips", "drawn", "moved"),
    [(DESKTOP, [], (40, 60), (220, 150)), (PHONE, ["--hflip", "--vflip"], (240, 140), (60, 50))],
    ids=["mouse", "finger, flipped"],
)
def test_a_drag_picks_what_was_shown_though_it_has_moved(browser, tmp_path, size, flips, drawn, moved):
    with serving(tmp_path, *flips) as running:
        page, (x, y) = Page(browser, running.access.url, size), drawn
        page.wait_for("#state", "no target")
        page.wait_for("#figures", "frames/s · latency")
        page.point(0, x + 40, y + 40)
        page.point(1, x, y)
        running.set_scene("[[220, 150]]")
        for _ in range(2 if flips else 37):  # Another viewer can push that frame out of the recent ones.
            running.status()
        assert page.brightness(x + 20, y + 20) > 90
        page.point(2, x, y)
        running.wait_for(1, [*moved, 40, 40])
        page.wait_for("#targets .summary", "tracking")
        assert page.rectangle("#boxes .box") == pytest.approx([*moved, 40, 40], abs=5)
        assert page.brightness(moved[0] + 20, moved[1] + 20) > 90 > page.brightness(x + 20, y + 20)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= size[0]
        assert browser.get_log("browser") == []


def test_save_drop_load_and_losing_the_server(browser, tmp_path):
    with serving(tmp_path, "--box", "40,60,40,40") as running:
        page = Page(browser, running.access.site)
        page.wait_for("#notice", "token is missing")
        page = Page(browser, running.access.url)
        page.wait_for("#targets .id", "1")
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
        page.find(".save").click()
        wait_until((tmp_path / "1.target").exists)
        assert edgetrack.Target.load(tmp_path / "1.target").frame_size == SIZE
        page.find(".drop").click()
        page.wait_for("#state", "no target")
        page.find("#file").send_keys(__file__)
        page.wait_for("#notice", "Not an edgetrack target")
        page.find("#file").send_keys(str(tmp_path / "1.target"))
        running.wait_for(2, [40, 60, 40, 40])
        page.find("#typed-box").send_keys("42, 62 30,30\n")
        page.wait_for("#state", "tracking 2 of 2")
    page.wait_for("#state", "offline")


def test_the_demo_pauses_and_plays(browser, tmp_path):
    with serving(tmp_path, "--demo") as running:
        page = Page(browser, running.access.url)
        page.wait_for("#state", "tracking")
        page.find("#pause").click()
        page.wait_for("#pause", "Play")
        paused_at = running.status()["frame"]
        page.wait_for("#figures", f"paused at frame {paused_at}")
        page.find("#pause").click()
        wait_until(lambda: running.status()["frame"] > paused_at)


def test_another_site_in_the_same_browser_sees_and_changes_nothing(browser, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    (tmp_path / "site").mkdir()
    with (
        serving(tmp_path, "--box", "40,60,40,40") as running,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other,
    ):
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        Page(browser, running.access.url).wait_for("#state", "tracking")
        browser.get(f"http://127.0.0.1:{other.server_port}/")
        outcomes = browser.execute_script(
            """const [api] = arguments, credentials = "include";
            return Promise.allSettled([
              Object.assign(new Image(), { src: api + "snapshot.jpg" }).decode(),
              fetch(api + "status", { credentials }),
              fetch(api + "targets", { method: "DELETE", credentials }),
              fetch(api + "targets", { method: "POST", mode: "no-cors", credentials, body: '{"box": [1, 1, 9, 9]}' }),
            ]).then((all) => all.map(({ status }) => status));""",
            running.access.site + "api/",
        )
        other.shutdown()
        assert outcomes[:3] == ["rejected"] * 3
        assert running.ids() == [1]
