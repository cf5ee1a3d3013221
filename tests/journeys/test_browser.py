"""The report in headless Chromium."""

import re
import shutil
from base64 import b64decode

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
        "document.images.length > 1 && [...document.images].every(x => x.naturalWidth)"
    )
    assert "confidence intervals use" in page.inner_text(".methods")


LONG = [f"experiment_2026_gradient_boosting_depth{at}_lr0.05_final" for at in range(8)]


@pytest.fixture(scope="module")
def crowded():
    """Eight models with long names, the best typed last, in 60 slices with Chinese labels."""
    noise = np.random.default_rng(0).normal(size=(8, 5000))
    models = {name: TRUTH * (1 + at / 4) + noise[at] - 1 for at, name in enumerate(LONG)}
    return rs.evaluate(truth=TRUTH, score=models, by=[f"第{at % 60}区" for at in range(5000)])


def figure_texts(page):
    """The words of each figure, and whether it shades anything."""
    found = []
    for source in page.eval_on_selector_all("figure img", "all => all.map(x => x.src)"):
        picture = b64decode(source.partition(",")[2]).decode()
        found.append((re.findall(r"<text[^>]*>([^<]*)", picture), "fill-opacity: 0.13" in picture))
    return found


def test_a_crowded_report_fits_a_phone_and_leads_with_the_best(show, crowded):
    page = show(crowded, width=375)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator(".verdict").first.inner_text().startswith(LONG[7])
    assert page.locator("figure:visible").count() <= 3
    explored = page.locator(".explorer summary").all_inner_texts()
    assert [name in text for name, text in zip(LONG[:4:-1], explored, strict=True)] == [True] * 3
    captions = page.locator("figcaption").all_text_contents()
    for caption, (texts, shaded) in zip(captions, figure_texts(page), strict=True):
        assert ("shade is the 95%" in caption) == shaded
        names = [text for text in texts if text.startswith("experim")]
        assert all("depth" in text for text in names)


def test_a_long_table_is_whole_and_can_be_sorted_and_searched(show, crowded):
    page = show(crowded)
    page.get_by_text("By by").click()
    holder = page.locator("details:has(h2:text('By by')) .long").first
    rows = holder.locator(".scroll tbody tr:visible")
    assert rows.count() == 60
    holder.locator(".scroll th button").nth(2).click()
    values = rows.locator("td:nth-child(3)").evaluate_all("all => all.map(x => +x.dataset.number)")
    assert values == sorted(values) != values[::-1]
    holder.locator("input").fill("第17区")
    assert rows.count() == 1


def test_on_paper_nothing_is_folded_away_cut_off_or_tiny(show, crowded):
    page = show(crowded, width=680)  # A4 less its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".explorer .scores:visible").count() == 3
    edges = page.locator("table:visible").evaluate_all(
        "all => all.map(x => x.getBoundingClientRect().right)"
    )
    assert max(edges) <= 681
    assert "mcc" in page.locator("details:has(h2:text('Leaderboard'))").inner_text()
    scales = page.locator("figure img").evaluate_all(
        "all => all.map(x => x.width / x.naturalWidth)"
    )
    assert 10 * min(scales) > 7  # points, for the 10 that legends are drawn at
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_forty_classes_are_readable(show):
    truth = np.array([f"类别{at % 40}" for at in range(4000)])
    page = show(
        rs.evaluate(truth=truth, predicted=np.where(SCORE[:4000] < 0.8, truth, np.roll(truth, 1))),
        width=375,
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert "12 most confused of 40 classes" in page.inner_text(".featured")
    assert page.locator("details:has(h2:text('Each of the classes')) tbody tr").count() == 40


def test_scrolling_from_the_histogram_leaves_the_threshold_and_a_sideways_drag_moves_it(show):
    page = show(rs.evaluate(truth=TRUTH, score=SCORE), width=375, has_touch=True)
    touch, before = page.context.new_cdp_session(page), shown(page)

    def swipe(right, down):
        page.locator(".scores").scroll_into_view_if_needed()
        box = page.locator(".scores").bounding_box()
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
            point = {"x": box["x"] + 30 + step * right, "y": box["y"] + 100 + step * down}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return shown(page)

    assert swipe(1, -15) == before != swipe(12, 1)


def test_skewed_scores_are_spread_out_and_the_slider_follows_the_boundary(show):
    page = show(rs.threshold(truth=TRUTH, score=np.exp(25 * SCORE)))
    for key in ("PageUp", "PageDown", "PageDown"):
        page.locator(".explorer input").press(key)
        slider, boundary = (
            page.locator(x).bounding_box() for x in (".explorer input", ".boundary")
        )
        share = float(page.locator(".explorer input").input_value()) / 100
        assert slider["x"] + 9 + share * (slider["width"] - 18) == pytest.approx(
            boundary["x"], abs=1.5
        )
        assert 0.15 < share < 0.85


@pytest.mark.parametrize("fn_cost", [5, 1 + 9 * SCORE])
def test_a_threshold_report_states_the_costs_and_explores_them(show, fn_cost):
    data = {"y": TRUTH, "p": SCORE, "amount": fn_cost * np.ones(5000)}
    named = 5 if np.isscalar(fn_cost) else "amount"
    result = rs.threshold(data, truth="y", score="p", fp_cost=2, fn_cost=named, replicates=50)
    page = show(result)
    assert "a false positive costs 2 and a false negative " in page.inner_text(".verdict")
    assert "new data" in page.inner_text(".about")
    assert f"{result.group('out-of-bag')['cost']:.3f}" in page.inner_text(".numbers dd")
    page.locator(".explorer input").press("PageUp")
    flagged = shown(page)[0] <= SCORE
    cost = np.mean(2 * (flagged & ~TRUTH) + fn_cost * (~flagged & TRUTH))
    assert page.inner_text("[data-show=cost]") == f"{cost:.3f}"
    assert page.inner_text("[data-show=alert_rate]") == f"{flagged.mean():.3f}"


def test_every_query_that_got_worse_is_listed_with_both_values(show, examples):
    result = rs.rank(examples / "qrels.txt", examples / "*.run", baseline="dense", per_query=True)
    page = show(result)
    rows = page.locator("details:has(h2:text('Queries that got worse')) tbody tr")
    assert rows.count() == result.comparisons["losses"][0]
    query, *values = rows.first.locator("th, td").all_text_contents()
    assert values[:2] == [f"{result.group(query)[x]['ndcg@10']:.3f}" for x in ("bm25", "dense")]
    assert str(examples) not in page.content()


def test_the_methods_say_what_was_done_and_nothing_else(show):
    models = {"whole": SCORE[:236], "gappy": np.append([np.nan] * 3, SCORE[3:236] ** 2)}
    gate = {"baseline": "whole", "no_worse": {"auc": 0.02}}
    page = show(
        rs.evaluate(truth=TRUTH[:236], score=models, drop_missing=True, metrics="auc", **gate)
    )
    methods, references = page.inner_text(".methods"), page.inner_text(".references")
    assert all(
        words in methods
        for words in ("whole on 236", "gappy on 233", "margin of 0.02", "DeLong's own")
    )
    assert "Biometrics 1988" in references
    assert not any(
        name in methods + references for name in ("Holm", "McNemar", "predicted positive")
    )
    assert "mistakes" not in page.inner_text("main")
