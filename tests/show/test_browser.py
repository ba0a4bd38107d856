"""The pages, as headless Chromium shows them."""

import json
import re
import shlex
import shutil

import pytest

import callfront as cf
from callfront.show.outputs import to_html

SKIPPED = "the pages were not tested in a browser"
LAYOUTS = [(1280, "light"), (1280, "dark"), (360, "light"), (360, "dark")]
# One string crosses from the browser far faster than thousands of objects.
BOXES = "nodes => JSON.stringify(nodes.map(node => node.getBoundingClientRect()))"


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason=f"{SKIPPED}: Playwright is not installed")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip(f"{SKIPPED}: there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium).new_page(offline=True)


@pytest.fixture(scope="module")
def pages(named_plan, large_plan):
    """Drawing takes far longer than showing, so each page is made once."""
    profile = cf.profile(cf.Bank(["1000", "0100"], ["1010", "0110", "0010"]))
    return {"profile": profile.to_html(), "named": named_plan.to_html(), "large": large_plan.to_html()}


@pytest.fixture
def show(tab, pages, tmp_path):
    """Open a result's page, which must ask for nothing else and raise no complaint."""
    seen = []
    listeners = {"request": lambda request: seen.append(request.url), "console": lambda said: seen.append(said.text)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(name, width=1280, scheme="light"):
        (tmp_path / "page.html").write_text(pages[name], "utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert set(seen) == {(tmp_path / "page.html").as_uri()}


def boxes_of(page, selector):
    return json.loads(page.eval_on_selector_all(selector, BOXES))


def contrast(first, second):
    """The ratio of WCAG 2, between two colours as CSS reports them."""

    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    return max(luminance(first) / luminance(second), luminance(second) / luminance(first))


@pytest.mark.parametrize(("width", "scheme"), LAYOUTS)
def test_a_page_fits_and_can_be_read(show, width, scheme):
    for name in ["profile", "named"] + ["large"] * (scheme == "dark"):
        page = show(name, width, scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (contrast(paper, "rgb(0, 0, 0)") < 2) == (scheme == "dark")
        inks = page.eval_on_selector_all("svg text", "nodes => nodes.map(node => getComputedStyle(node).fill)")
        inks += page.eval_on_selector_all(
            "h1, td, th, li, strong, figcaption", "nodes => nodes.map(node => getComputedStyle(node).color)"
        )
        assert min(contrast(ink, paper) for ink in set(inks)) >= 4.5
        assert min(box["height"] for box in boxes_of(page, "svg text")) >= 7


def test_names_stay_text(show, names):
    page = show("named")
    assert page.locator("script, b").count() == 0
    assert page.title() == page.inner_text("h1")
    cells, drawn = page.locator("td").all_text_contents(), page.locator("svg text").all_text_contents()
    for name in names:
        spelt = name.replace("\a\x1b", r"\x07\x1b")
        assert spelt in cells
        assert len(name) > 28 or f"answer {spelt}" in drawn
    assert "call </style><b>$s$" in drawn


def test_the_command_is_copied_as_it_was_typed(tab):
    words = ["callfront", "plan", "a b.csv", "--certificate", "x" * 90, "--report", "page.html"]
    tab.set_viewport_size({"width": 360, "height": 800})
    tab.set_content(to_html(cf.plan(cf.Task([1, 1]), calls=0), None, words))
    tab.click("pre")
    assert shlex.split(tab.evaluate("getSelection().toString()")) == words
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_no_two_texts_of_a_tree_overlap(show):
    for name, least in (("named", 20), ("large", 400)):
        page = show(name)
        boxes = boxes_of(page, ".diagram text")
        frame = boxes_of(page, ".diagram svg")[0]
        assert len(boxes) >= least
        for place, one in enumerate(boxes):
            assert frame["left"] <= one["left"] and one["right"] <= frame["right"]
            assert frame["top"] - 1 <= one["top"] and one["bottom"] <= frame["bottom"]
            for other in boxes[:place]:
                across = min(one["right"], other["right"]) - max(one["left"], other["left"])
                down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
                assert across <= 0 or down <= 1
