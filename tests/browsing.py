"""Chromium, and what the tests of the pages do with it."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import worthwhile as ww

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=90_000)


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("WORTHWHILE_TEST_CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("install chromium, or name it in WORTHWHILE_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    faults, contexts = [], []

    def open_page(link, has_clock=False, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        if has_clock:
            page.clock.install()
        page.goto(link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def answers(path):
    with ww.Study.open(path) as study:
        return study.answers().set_index("id")


def shows(page, query):
    """Wait until the page shows this query, and would take an answer to it."""
    expect(page.locator("#message")).to_have_text(re.compile(rf"^{query}\b"))
    expect(page.locator("#skip")).to_be_enabled()


def downloaded(page, name):
    page.get_by_role("button", name="Downloads").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=name, exact=True).click()
    download.value.save_as(path := Path(download.value.suggested_filename))
    return path


def check_accessibility(page):
    """On a laptop in the light theme, and on a phone in the dark one, which nothing may overflow.

    The rules of axe-core are checked too, if WORTHWHILE_TEST_AXE names its script.
    """
    if script := os.environ.get("WORTHWHILE_TEST_AXE"):
        page.evaluate(Path(script).read_text("utf-8"))
    for width, scheme in ((360, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        found = page.evaluate("axe.run()")["violations"] if script else []
        assert [(own["id"], own["nodes"][0]["html"]) for own in found] == []
