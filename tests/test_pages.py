"""The pages in Chromium, for each kind of study."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import BENCH_FILE, edit, label, loans, make_study

import worthwhile as ww

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("WORTHWHILE_TEST_CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("install chromium, or name it in WORTHWHILE_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    faults, contexts = [], []

    def open_page(link):
        contexts.append(browser.new_context())
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.goto(link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def answers(path):
    with ww.Study.open(path) as study:
        return {r.id: r for r in study._ledger.read().having("answered")}


def test_labelling_by_keyboard_with_undo_skip_and_a_network_failure(serve, visit, study_file):
    loans().assign(region=MARKUP).to_csv("loans.csv", index=False)
    edit(study_file, 'kind = "label"', 'kind = "label"\nbudget = 36')
    server = serve(study_file)
    page = visit(server.links["analyst"])
    shown = page.locator("#message")
    expect(page.locator("#subject")).to_contain_text(MARKUP)
    page.keyboard.press("1")
    expect(shown).to_contain_text("q2,")
    page.keyboard.press("Alt+u")
    expect(shown).to_contain_text("q1,")
    page.reload()
    expect(shown).to_contain_text("q1,")
    page.keyboard.press("2")
    expect(shown).to_contain_text("q2,")
    page.keyboard.press("Alt+s")
    expect(shown).to_contain_text("q3,")

    page.route("**/api/tell", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.locator("#notice")).to_contain_text("kept on this device")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("kept on this device")
    page.unroute("**/api/tell")
    expect(shown).to_contain_text("q4,")
    page.keyboard.press("1")
    expect(shown).to_contain_text("Nothing more is worth asking")
    told = answers(study_file)
    assert {id_: own.answer for id_, own in told.items()} == {
        "q1": "bad",
        "q3": "good",
        "q4": "good",
    }
    assert all(own.seconds > 0 for own in told.values())

    owner = visit(server.links[None])
    expect(owner.locator("#overview")).to_contain_text("$36 has been spent")
    with owner.expect_download() as download:
        owner.get_by_role("button", name="Decisions").click()
    assert "action" in Path(download.value.path()).read_text()
    expect(visit(f"{server.base}#wrong").locator("#notice")).to_contain_text("not valid")


def test_an_experiment_is_recorded_where_it_was_really_run(serve, visit):
    (path := Path("bench.toml")).write_text(BENCH_FILE)
    page = visit(serve(path).links["bench"])
    page.get_by_label("Result").fill("lots")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("lots")
    page.get_by_label("heat").fill("61.5")
    page.get_by_label("Result").fill("42,5")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_have_text("q2")
    page.reload()
    page.get_by_role("button", name="It failed").click()
    expect(page.locator("#message")).to_have_text("q3")
    told = answers(path)["q1"]
    assert ("42.5" in str(told.answer), told.moved) == (True, {"heat": 61.5})


def test_two_browsers_annotate_right_to_left_at_once(serve, visit, cli):
    Path("text.txt").write_text("ܒܪܐ ܐܠܗܐ ܫܡܝܐ\nܐܡܪ ܡܠܟܐ ܡܠܬܐ\nܚܙܐ ܓܒܪܐ ܢܘܗܪܐ\nܟܬܒ ܢܒܝܐ ܣܦܪܐ\n")
    cli("init", "text.txt", "--kind", "annotate", "--source", "first", "--source", MARKUP)
    edit(path := Path("text.toml"), "error_cost = 0.25", "error_cost = 50")
    server = serve(path)
    pages = [visit(server.links[name]) for name in ("first", MARKUP)]
    for page in pages:
        words = page.locator(".sentence span")
        expect(words).to_have_count(3)
        lefts = [word.bounding_box()["x"] for word in words.all()]
        assert lefts == sorted(lefts, reverse=True)
    for page in pages:
        asked = page.locator("#message").inner_text()
        for tag, key in (("verb", "Tab"), ("NOUN", "Tab"), ("NOUN", "Enter")):
            page.keyboard.type(tag)
            page.keyboard.press(key)
        expect(page.locator("#message")).not_to_have_text(asked)
        expect(page.locator("#undo")).to_be_enabled()
    assert [own.answer for own in answers(path).values()] == [["VERB", "NOUN", "NOUN"]] * 2
    rows = visit(server.links[None]).locator("#overview tbody tr")
    expect(rows).to_have_count(2)
    assert {tuple(row.inner_text().split("\t")[:2]) for row in rows.all()} == {
        ("first", "1"),
        (MARKUP, "1"),
    }


def test_a_report_is_one_file_in_which_text_stays_text(cli, study_file):
    edit(study_file, "[sources.analyst]", f'[sources."{MARKUP}"]')
    assert cli("report", study_file).status == 0
    with ww.Study.open(study_file) as study:
        label(study, 16)
    assert cli("report", study_file).status == 0
    report = Path("loans-report.html").read_text()
    assert "$192 has been spent" in report
    assert report.count('src="data:image/png') == report.count('src="') == 3
    assert MARKUP not in report
    assert "&lt;b&gt;" in make_study(unit="<b>")._repr_html_()
