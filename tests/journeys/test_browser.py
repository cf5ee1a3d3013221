"""The report in headless Chromium."""

import shutil

import numpy as np
import pytest
from support import sample, table

import rocsweep as rs

pytestmark = pytest.mark.xdist_group("browser")
TRUTH, SCORE = sample(5000)
SCRIPT = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("there is no Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report, and fails the test on any error, dialog or request."""
    trouble = []

    def open_report(result, width=1100, **options):
        result.report(path := tmp_path / "report.html")
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on(
            "request", lambda r: r.url.startswith(("data:", path.as_uri())) or trouble.append(r.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_report
    assert not trouble


def shown(page):
    threshold, *cells = (
        page.locator(f"[data-show={x}]").first.inner_text()
        for x in ("threshold", "tp", "fp", "fn", "tn")
    )
    return float(threshold), [int(cell.replace(",", "")) for cell in cells]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_explorer_shows_exact_counts_by_mouse_and_keyboard(show, sign):
    result = rs.evaluate(truth=TRUTH, score=sign * SCORE, lower=sign < 0, threshold=sign * 0.5)
    page, stops, points = show(result), [], set()
    assert shown(page)[1] == table(TRUTH, SCORE, 0.5)
    page.locator(".scores").scroll_into_view_if_needed()
    box = page.locator(".scores").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 40)
    page.mouse.down()
    for share in (0.1, 0.3, 0.6):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 40)
        stops.append(shown(page))
        points.add(page.locator("[data-point=roc]").get_attribute("cx"))
    page.mouse.up()
    for key in ("ArrowRight", "PageUp", "End"):
        page.keyboard.press(key)
        stops.append(shown(page))
    assert (np.diff([threshold for threshold, _ in stops]) > 0).all()
    assert len(points) == 3
    for threshold, cells in stops:
        assert sign * threshold in SCORE
        assert cells == table(TRUTH, SCORE, sign * threshold)


def test_the_report_reads_without_javascript(show):
    page = show(rs.threshold(truth=TRUTH, score=SCORE), java_script_enabled=False)
    threshold, cells = shown(page)
    assert cells == table(TRUTH, SCORE, threshold)
    assert repr(threshold) in page.locator(".verdict").first.inner_text()


def test_names_stay_text(show):
    labels = np.where(TRUTH, SCRIPT, "阴性é")
    page = show(
        rs.evaluate(truth=labels, positive=SCRIPT, score={SCRIPT: SCORE, "{{b}}": SCORE**2})
    )
    assert all(text in page.inner_text("body") for text in (SCRIPT, "阴性é", "{{b}}"))
    assert page.locator("img[onerror]").count() == 0


@pytest.mark.parametrize("kind", ["binary", "classes", "ranking"])
def test_every_kind_of_report_fits_a_phone_and_shows_its_figures(show, examples, kind):
    result = {
        "binary": lambda: rs.evaluate(
            truth=TRUTH, score={"a": SCORE, "b": SCORE**2}, by=np.arange(5000) % 5
        ),
        "classes": lambda: rs.evaluate(
            examples / "wine.csv", truth="cultivar", probabilities="p_*"
        ),
        "ranking": lambda: rs.rank(examples / "qrels.txt", examples / "*.run"),
    }[kind]()
    page = show(result, width=375)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate(
        "document.images.length > 2 && [...document.images].every(x => x.naturalWidth)"
    )
    assert "confidence intervals use" in page.inner_text(".methods")
