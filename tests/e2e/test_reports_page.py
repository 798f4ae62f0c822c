"""The HTML report, used in a real browser."""

import os
import shutil

import pytest
from harness import require
from reports import HOSTILE, busy_result, frozen, render, with_text

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,2400"
)
COPY_ROSE = {"baseline": 49, "candidate": 69, "significant": True}


@pytest.fixture(scope="module")
def browser():
    require("chromium", "chromedriver")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in QUIET.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def show(self, result):
        self.path.write_text(render(result, "html"))
        self.browser.get(self.path.as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def frames(self, name):
        return self.all(f'#flame button[title^="{name}:"]')

    def share(self, name):
        """Of the graph's width, for the widest frame of that name."""
        whole = self.one("#flame > div").rect["width"]
        return pytest.approx(max(f.rect["width"] for f in self.frames(name)) / whole, abs=0.01)


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path / "report.html")
    assert browser.get_log("browser") == []


def small_result():
    """main calls slow, steady and gone; slow and steady share a callee."""
    nodes = [
        [-1, 0, 0, 0],
        [0, 1, 0, 0],
        [1, 4, 20, 40],
        [0, 2, 10, 11],
        [3, 4, 29, 29],
        [0, 3, 20, 0],
    ]
    slow = {"kind": "regression", "function": "slow", "baseline": 20, "candidate": 40}
    flame = {"names": ["main", "slow", "steady", "gone", "copy"], "nodes": nodes}
    return frozen() | {"flame": flame, "findings": [slow], "functions": []}


def test_removed_code_shows_and_only_significant_change_has_colour(page):
    page.show(small_result())
    assert page.share("gone") == 0.2
    assert [frame.text for frame in page.all("#flame .removed")] == ["gone"]
    assert [frame.text for frame in page.all("#flame button:not(.same)")] == ["slow +100%"]


def test_frames_below_moved_cost_stay_grey(page):
    result = small_result()
    result["functions"] = [{"function": "copy", "self": COPY_ROSE}]
    page.show(result)
    assert "copy +100%" in [frame.text for frame in page.all("#flame .rise3")]
    result["findings"][0]["kind"] = "moved"
    page.show(result)
    assert not page.all("#flame button:not(.same)")


def test_a_frame_with_too_few_samples_stays_grey(page):
    result = small_result() | {"samples": {"baseline": 79}}
    result["functions"] = [{"function": "copy", "self": COPY_ROSE}]
    page.show(result)
    assert [frame.text for frame in page.all("#flame button:not(.same)")] == ["slow +100%"]


def test_a_click_zooms_in_and_reset_zooms_out(page):
    page.show(small_result())
    page.frames("slow")[0].click()
    assert page.share("slow") == 1
    assert not page.frames("steady")
    page.one("#reset").click()
    assert page.share("slow") == 0.4


def test_search_marks_frames_and_sums_their_cost(page):
    page.show(small_result())
    page.one("#search").send_keys("COP")
    assert [frame.text for frame in page.all("#flame .match")] == ["copy", "copy"]
    assert page.one("#matches").text == "62% → 87% of the baseline"
    page.one("#search").send_keys("x")
    assert page.one("#matches").text == "No match"


def test_inverting_merges_a_shared_callee(page):
    page.show(small_result())
    page.one("#invert").click()
    (copy,) = page.frames("copy")
    assert page.share("copy") == 0.69
    assert copy.rect["y"] < page.frames("slow")[0].rect["y"]


def test_a_column_sorts_both_ways(page):
    result = frozen()
    page.show(result)
    own_cost_after = page.all("#functions th button")[6]
    cells = "document.querySelectorAll('#functions td:nth-child(7)')"
    read = f"return [...{cells}].map(cell => Number(cell.dataset.value))"
    expected = sorted(function["self"]["candidate"] for function in result["functions"])
    own_cost_after.click()
    assert page.browser.execute_script(read) == pytest.approx(expected[::-1], rel=1e-4)
    own_cost_after.click()
    assert page.browser.execute_script(read) == pytest.approx(expected, rel=1e-4)


def test_each_round_is_plotted(page):
    result = frozen()
    page.show(result)
    points = page.one(".finding .rounds").find_elements("css selector", "circle.candidate")
    assert len(points) == len(result["findings"][0]["rounds"]["candidate"])


def test_a_hostile_name_is_shown_and_not_run(page):
    page.show(with_text(busy_result(), HOSTILE[0]))
    assert page.browser.title.startswith("Regression")
    assert not page.all("img")
    assert page.one("#flame button:nth-child(2)").get_attribute("title").startswith(HOSTILE[0])
