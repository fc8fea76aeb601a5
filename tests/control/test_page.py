"""The page in headless Chromium. Needs `chromium` and `chromedriver` on the PATH."""

import contextlib
import functools
import http.server
import os
import shutil
import signal
import threading

import cv2
import pytest
from app_support import PATIENCE_SECONDS, wait_until, write_clip
from control_support import SIZE, serving

import edgetrack
from edgetrack.cli.main import main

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
        self.driver, self.touch = driver, size[0] < 500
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

    def bounds(self, selector):
        return self.driver.execute_script(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def on_screen(self, x, y):
        picture = self.bounds("#picture")
        return {"x": picture["x"] + x * picture["width"] / SIZE[0], "y": picture["y"] + y * picture["height"] / SIZE[1]}

    def fingers(self, kind, *places):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(places)]
        self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    def drag(self, x, y, w, h):
        for step, place in enumerate([(x, y), (x + w, y + h), (x + w, y + h)]):
            self.point(step, *place)

    def point(self, step, x, y):
        """`step` is 0 to press, 1 to move and 2 to let go, at a place in the frame."""
        at = self.on_screen(x, y)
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
        page.wait_for("#state", "wrong token")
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
    assert page.find("li:not([data-state=dropped]) .summary").text == "unknown"


@pytest.fixture
def two(tmp_path):
    (tmp_path / "scene").write_text("[[40, 60], [200, 150]]")
    with serving(tmp_path, "--box", "40,60,40,40", "--box", "200,150,40,40") as running:
        yield running


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_a_target_is_redrawn_under_its_id(browser, two, size):
    page = Page(browser, two.access.url, size)
    page.wait_for("#state", "tracking 2 of 2")
    page.find(".redraw").click()
    page.drag(30, 50, 60, 60)
    two.wait_for(1, [30, 50, 60, 60])
    assert two.ids() == [1, 2]
    page.wait_for("#hint", "Tap something")


def test_a_double_tap_drops_one_target_and_undo_brings_it_back(browser, two, capsys):
    page = Page(browser, two.access.url, PHONE)
    page.wait_for("#state", "tracking 2 of 2")
    button = page.bounds(".drop")
    for _ in range(2):
        page.fingers("Start", (button["x"] + 20, button["y"] + 20))
        page.fingers("End")
        wait_until(lambda: two.ids() == [2])
        wait_until(lambda: page.find("#state").text.lower() == "tracking")
    page.find(".undo").click()
    two.wait_for(1, [40, 60, 40, 40])
    assert two.ids() == [1, 2]
    two.set_scene("[[200, 150], [200, 150]]")
    page.wait_for("#state", "tracking 1 of 2")
    assert main(["ctl", "--state-directory", str(two.folder)]) == 0
    assert capsys.readouterr().out.startswith("tracking 1 of 2,")


def test_a_pinch_zooms_and_a_swipe_scrolls_and_neither_adds_a_target(browser, tmp_path):
    with serving(tmp_path) as running:
        page = Page(browser, running.access.url, (390, 400))
        page.wait_for("#state", "no target")
        width, middle = page.bounds("#picture")["width"], page.on_screen(100, 100)
        x, y = middle["x"], middle["y"]
        page.fingers("Start", (x - 10, y - 10))
        page.fingers("Start", (x - 10, y - 10), (x + 10, y + 10))
        for reach in 20, 30, 40:
            page.fingers("Move", (x - reach, y - reach), (x + reach, y + reach))
        page.fingers("End")
        wait_until(lambda: page.bounds("#picture")["width"] == pytest.approx(4 * width, rel=0.01))
        assert page.on_screen(100, 100) == pytest.approx(middle, abs=2)
        page.fingers("Start", (200, 300))
        page.fingers("Move", (215, 200))
        page.fingers("End")
        wait_until(lambda: browser.execute_script("return scrollY") == 100)
        assert running.ids() == []
        page.drag(100, 100, 4, 4)
        wait_until(running.ids)
        assert running.status()["targets"][0]["box"][2:] == pytest.approx([4, 4], abs=1)


def test_with_the_camera_down_or_the_link_hung_nothing_looks_live(browser, two):
    page = Page(browser, two.access.url)
    for words, harm, mend in (
        ("camera down", lambda: two.set_scene("down"), lambda: two.set_scene("[[40, 60], [200, 150]]")),
        ("offline", lambda: two.process.send_signal(signal.SIGSTOP), lambda: two.process.send_signal(signal.SIGCONT)),
    ):
        page.wait_for("#state", "tracking 2 of 2")
        harm()
        page.wait_for("#state", words)
        assert not browser.find_elements("css selector", "[data-state=tracking]")
        mend()
    page.wait_for("#state", "tracking 2 of 2")


@pytest.mark.parametrize("size", [(1366, 657), (740, 360), (320, 568)])
def test_notices_are_in_view_and_no_row_is_clipped(browser, two, size):
    page = Page(browser, two.access.url, size)
    page.wait_for("#state", "tracking 2 of 2")
    page.find("#file").send_keys(__file__)
    page.wait_for("#notice", "Not an edgetrack target")
    assert 0 < page.bounds("#notice")["top"] < page.bounds("#notice")["bottom"] <= size[1]
    overflows = """const longest = "-1234, -1234, 1234, 1234";
        document.querySelector(".place").textContent = longest;
        return [...document.querySelectorAll("html, li, li span")].some((e) => e.scrollWidth > e.clientWidth)"""
    assert not browser.execute_script(overflows)


def test_a_clip_takes_a_target_while_paused_and_stays_on_its_last_frame(browser, tmp_path):
    boxes, tracker = write_clip(tmp_path / "clip.avi", frames=12), edgetrack.Tracker()
    tracker.init(cv2.VideoCapture(str(tmp_path / "clip.avi")).read()[1], boxes[0])
    tracker.save(tmp_path / "thing.target")
    with serving(tmp_path, "--replay", tmp_path / "clip.avi", "--output", tmp_path / "t.csv") as running:
        page = Page(browser, running.access.url)
        page.wait_for("#pause", "Play")
        page.find("#file").send_keys(str(tmp_path / "thing.target"))
        page.wait_for("#notice", "Loaded as target 1: press Play")
        page.wait_for(".summary", "not found yet")
        page.find("#pause").click()
        page.wait_for("#figures", "ended at frame 11")
        assert (tmp_path / "t.csv").read_text().splitlines()[-1].startswith("11,")
        assert edgetrack.Target.from_bytes(running.ask("GET", "/api/targets/1").body).frame_size == SIZE
        page.find("#pause").click()
        assert running.process.wait(PATIENCE_SECONDS) == 0
    page.wait_for("#state", "ended")
    assert not page.find("#notice").text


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


def test_an_img_tag_on_another_site_shows_the_stream(browser, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(tmp_path) as running, http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        (tmp_path / "index.html").write_text(f'<img src="{running.access.view_url(True)}">')
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        browser.get(f"http://127.0.0.1:{other.server_port}/")
        wait_until(lambda: browser.execute_script("return document.images[0].naturalWidth") == SIZE[0])
        browser.get("about:blank")
        other.shutdown()


@pytest.mark.parametrize("is_live", [False, True])
def test_the_browser_plays_a_video(browser, tmp_path, is_live):
    with serving(tmp_path, *["--demo"] * (not is_live), "--frames", 30, "--video", tmp_path / "a.mp4") as running:
        assert running.process.wait(PATIENCE_SECONDS) == 0
    browser.get((tmp_path / "a.mp4").as_uri())
    wait_until(lambda: browser.execute_script("return document.querySelector('video').readyState") >= 2)
    assert browser.execute_script("return document.querySelector('video').videoWidth") == SIZE[0]


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["mouse", "finger"])
def test_a_tap_picks_a_thing_once_and_its_visit_is_listed_with_its_label_as_text(browser, tmp_path, size):
    label = "<img src=x onerror=alert(1)> " * 3
    with serving(tmp_path, "--events", tmp_path / "events") as running:
        page = Page(browser, running.access.url, size)
        page.wait_for("#state", "no target")
        for step in 0, 2, 0, 2:
            page.point(step, 62, 78)
        page.wait_for("#targets .summary", "tracking")
        assert page.rectangle("#boxes .box") == pytest.approx([40, 60, 40, 40], abs=8)
        assert running.ids() == [1]
        page.wait_for("#targets .place", "° left, ")
        running.ask("PUT", "/api/targets/1", {"box": [40, 60, 40, 40], "label": label})
        for selector in "#targets .label", "#boxes span", "#visits .who":
            page.wait_for(selector, label.strip())
        wait_until(lambda: browser.execute_script("return document.querySelector('#visits li').dataset.bytes"))
        assert browser.execute_script("return document.images.length") == 0
        assert browser.execute_script("return document.documentElement.scrollWidth") <= size[0]
        assert browser.get_log("browser") == []
