"""The report, in headless Chromium."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
VIEWS = ["#figures", "#holders", "#graph", "#memory", "#parts"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser, tmp_path):
    """Plans, and gives the open page and what the command printed. The page must stay quiet and offline."""
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    noise, requests = [], []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "report.html"

    def open_it(model, *options):
        plan = [ROOT / "build/bin/sluice", "plan", model, "--axes=1", "--json", "--report", path, *options]
        printed = json.loads(subprocess.run(plan, capture_output=True, check=False).stdout)
        page.goto(path.as_uri())
        return page, printed

    yield open_it
    page.close()
    assert noise == []
    assert requests == [path.as_uri()]


def column(page, number):
    return page.locator(f"#parts td:nth-child({number})").all_text_contents()


def test_choosing_a_point_changes_every_view(open_report):
    page, printed = open_report(ROOT / "samples/mobilenet_v2.json", "--budget=600KiB")
    assert f"{printed['chosen']['cycles']:,}" in page.inner_text("#figures")
    assert f"arena {printed['chosen']['arena']:,} B" in page.text_content("#memory")
    assert page.locator("#frontier circle").count() == len(printed["frontier"])
    assert page.locator(".cascade").count() == sum(
        len(plan["parts"]) > 1 for plan in printed["chosen"]["plans"]
    )

    before = [page.inner_html(view) for view in VIEWS]
    page.locator("#frontier circle").first.click(force=True)
    assert f"{printed['frontier'][0]['cycles']:,}" in page.inner_text("#figures")
    assert all(page.inner_html(view) != old for view, old in zip(VIEWS, before, strict=True))
    page.keyboard.press("ArrowRight")
    assert f"{printed['frontier'][1]['cycles']:,}" in page.inner_text("#figures")

    page.click("th:text-is('MACs')")
    macs = [int(text.replace(",", "") or 0) for text in column(page, 9)]
    assert macs == sorted(macs, reverse=True)
    assert macs[0] == 7 * 7 * 320 * 1280

    everything = page.locator(".node").count()
    page.click("#zoom-peak")
    assert 0 < page.locator(".node").count() < everything
    page.locator(".buffer").last.hover()
    assert " B at 0x" in page.inner_text("#tip")


def test_names_stay_text(open_report, tmp_path):
    names = [
        "</script><b>",
        "=1+1",
        "<!--<script>",
        "<img src=x onerror=alert(1)>",
        "@data@ \u2028\u6a21\u578b",
    ]
    graph = {
        "name": names[0],
        "tensors": [{"name": "</title><b>", "shape": [1, 32, 32, 8]}],
        "parts": [{"name": name, "op": "conv2d", "attrs": {"channels": 16, "kernel": 3}} for name in names],
    }
    (tmp_path / "names.json").write_text(json.dumps(graph))
    page, _ = open_report(tmp_path / "names.json", "--budget=1")
    assert column(page, 2) == names
    assert page.text_content("h1") == names[0]
    assert "</title><b>" in page.text_content("#holders")
    assert "No schedule fits" in page.text_content("#notes")
    page.locator(".node").first.hover()
    assert page.text_content("#tip").startswith(names[0])
    assert page.locator("b, img").count() == 0


def test_a_graph_without_parts(open_report, tmp_path):
    graph = {"tensors": [{"name": "x", "shape": [4]}], "parts": [], "inputs": ["x"], "outputs": ["x"]}
    (tmp_path / "empty.json").write_text(json.dumps(graph))
    page, _ = open_report(tmp_path / "empty.json")
    assert "0 parts" in page.text_content("#subtitle")
