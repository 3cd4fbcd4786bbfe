import shutil

import pytest
from playwright.sync_api import sync_playwright

from daybreak.report import page as report

HOSTILE = '<img src=x onerror="document.title=1">'
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture
def rows(start):
    rig = start("03-07T00:00")
    rig.save("gap", zone="America/New_York", time="02:30")
    rig.save(HOSTILE, zone="Europe/Berlin", time="09:05", missed="skip")
    rig.outage("03-09T08:00", "03-09T10:00")
    rig.until("03-10T00:00")
    return [row.public() for row in rig.engine.ledger.everything()]


@pytest.mark.browser
def test_in_a_browser(rows, tmp_path):
    (tmp_path / "report.html").write_text(report.render(rows, HOSTILE), encoding="utf-8")
    with sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=found, args=QUIET).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        listed = page.locator("tbody tr:visible")

        assert [page.inner_text(f"#total{name}") for name in ("", "-delivered", "-skipped")] == [
            "6",
            "5",
            "1",
        ]
        assert page.locator(".late dd").all_inner_texts() == ["0 s", "10 min", "10 min", "10 min"]
        assert page.locator("svg rect").count() == 3
        page.get_by_label("Only gap and fold days").check()
        assert ["gap:later" in text for text in listed.all_inner_texts()] == [True]
        page.get_by_label("Only gap and fold days").uncheck()
        page.get_by_label("Search").fill("berlin 03-0")
        assert listed.count() == 3
        page.get_by_label("Outcome").select_option("skipped")
        assert listed.locator("td").first.inner_text() == HOSTILE
        assert (page.locator("img").count(), len(requests), errors) == (0, 1, [])


def test_a_long_table_is_cut_but_keeps_what_needs_attention(rows, monkeypatch):
    monkeypatch.setattr(report, "MAX_LISTED", 2)
    html = report.render(rows, "")
    assert all(text in html for text in ("2 of 6 rows", "skipped: late", "gap:later"))


def test_an_empty_ledger():
    assert 'id="total">0<' in report.render([], "")
