"""The pages, as headless Chromium shows them."""

import re
import shutil

import pytest

import callfront as cf

SKIPPED = "the pages were not tested in a browser"
LAYOUTS = [(1280, "light"), (1280, "dark"), (360, "light"), (360, "dark")]
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason=f"{SKIPPED}: Playwright is not installed")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip(f"{SKIPPED}: there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def pages(named_plan, large_plan):
    """Drawing takes far longer than showing, so each page is made once."""
    profile = cf.profile(cf.Bank(["1000", "0100"], ["1010", "0110", "0010"]))
    return {"profile": profile.to_html(), "named": named_plan.to_html(), "large": large_plan.to_html()}


@pytest.fixture
def show(browser, pages, tmp_path):
    """Open a result's page, which must ask for nothing else and raise no complaint."""
    opened, seen = [], []

    def open_page(name, width=1280, scheme="light"):
        (tmp_path / "page.html").write_text(pages[name], "utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme, offline=True)
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto((tmp_path / "page.html").as_uri())
        opened.append(page)
        return page

    yield open_page
    for page in opened:
        page.close()
    assert set(seen) == {(tmp_path / "page.html").as_uri()}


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
        assert min(box["height"] for box in page.eval_on_selector_all("svg text", BOXES)) >= 7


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


def test_no_two_texts_of_a_tree_overlap(show):
    for name, least in (("named", 20), ("large", 400)):
        page = show(name)
        boxes = page.eval_on_selector_all(".diagram text", BOXES)
        frame = page.eval_on_selector_all(".diagram svg", BOXES)[0]
        assert len(boxes) >= least
        for place, one in enumerate(boxes):
            assert frame["left"] <= one["left"] and one["right"] <= frame["right"]
            assert frame["top"] - 1 <= one["top"] and one["bottom"] <= frame["bottom"]
            for other in boxes[:place]:
                across = min(one["right"], other["right"]) - max(one["left"], other["left"])
                down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
                assert across <= 0 or down <= 1
