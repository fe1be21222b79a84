"""The work page in Chromium, for each kind of study."""

import re
from pathlib import Path

import pandas as pd
from browsing import MARKUP, answers, check_accessibility, downloaded, shows
from playwright.sync_api import expect
from support import BENCH_FILE, edit, label, loans, make_study
from tiny_models import picture_study

import worthwhile as ww


def press_twice(page, key):
    """The second press comes the moment that the next query appears, before it can be read."""
    page.evaluate(
        """(key) => new MutationObserver((_, watching) => {
            if (!/^q/.test(document.querySelector("#message").textContent)) return;
            watching.disconnect();
            setTimeout(() => {
                if (key === "Enter") document.querySelector("form").requestSubmit();
                else dispatchEvent(new KeyboardEvent("keydown", { key }));
                window.hasPressed = true;
            }, 20);
        }).observe(document.querySelector("#message"), { childList: true })""",
        key,
    )
    page.keyboard.press(key)
    page.wait_for_function("() => window.hasPressed")


def test_labelling_by_keyboard(serve, visit, study_file):
    loans().assign(region=MARKUP).to_csv("loans.csv", index=False)
    edit(study_file, 'kind = "label"', 'kind = "label"\nbudget = 60')
    edit(study_file, "good =", "0 =")
    edit(study_file, "bad =", "1 =")
    server = serve(study_file)
    page = visit(server.links["analyst"])
    expect(page.locator("#subject")).to_contain_text(MARKUP)

    press_twice(page, "1")
    shows(page, "q2")
    assert answers(study_file)["answer"].to_dict() == {"q1": "1"}
    page.keyboard.press("0")
    shows(page, "q3")

    expect(page.locator("#count")).to_have_text(" · You have answered 2")
    check_accessibility(page)

    # Undo works after a reload and twice in a row, and each row comes back in its turn.
    page.reload()
    shows(page, "q3")
    for query in ("q2", "q1"):
        page.keyboard.press("Alt+u")
        shows(page, query)
    page.reload()
    for query, key in (("q1", "0"), ("q2", "1"), ("q3", "Alt+s"), ("q4", "Alt+u"), ("q3", "0")):
        shows(page, query)
        page.keyboard.press(key)
    shows(page, "q4")
    assert answers(study_file)["answer"].to_dict() == {"q1": "0", "q2": "1", "q3": "0"}

    # A window opened by the page starts with a copy of its storage, as a duplicated tab does.
    with page.expect_popup() as opened:
        page.evaluate("() => { open(location.href) }")
    shows(opened.value, "q5")
    opened.value.close()

    page.route("**/api/tell", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.locator("#notice")).to_contain_text("kept on this device")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("kept on this device")
    page.unroute("**/api/tell")
    shows(page, "q5")  # which the closed tab had left open
    page.keyboard.press("1")
    expect(page.locator("#message")).to_contain_text("Nothing more is worth asking")
    told = answers(study_file)
    assert (told["answer"].tolist(), told["cost"].tolist()) == ([*"01011"], [12] * 5)
    assert (told["seconds"] > 0).all()

    owner = visit(server.links[None])
    expect(owner.locator("#overview")).to_contain_text("$60 has been spent")
    assert "action" in downloaded(owner, "Decisions as CSV").read_text()
    assert pd.read_csv(downloaded(owner, "Answers as CSV"))["answer"].tolist() == [0, 1, 0, 1, 1]
    assert len(pd.read_excel(downloaded(owner, "Answers as a workbook"))) == 5
    expect(visit(f"{server.base}#wrong").locator("#notice")).to_contain_text("not valid")


def test_a_chemists_page(serve, visit):
    (path := Path("bench.toml")).write_text(
        BENCH_FILE.replace("[0, 100]", "[0, 1]").replace("10 *", "1000 *")
    )
    link = serve(path).links["bench"]
    page = visit(link)
    heat, result, notice = (
        page.get_by_label("heat"),
        page.get_by_label("Result"),
        page.locator("#notice"),
    )
    for setting, typed, question in (
        (
            "61.5",
            "8 9",
            "The result must be a number, not '8 9'. If the experiment gave no result, press",
        ),
        ("61.5", "91%", "If it is a percentage, type 0.91"),
        ("1200", "0,91", "heat is 1200, outside the expected 20 to 120"),
    ):
        heat.fill(setting)
        result.fill(typed)
        page.keyboard.press("Enter")
        expect(notice).to_contain_text(question)
    expect(heat).to_be_focused()
    expect(page.locator("#subject")).to_contain_text("20 to 120")
    check_accessibility(page)
    assert answers(path).empty
    page.get_by_role("button", name="It is right").click()
    shows(page, "q2")

    result.fill("0.4")
    page.reload()
    expect(result).to_have_value("0.4")
    running = heat.input_value()
    page.close()
    page = visit(link)  # in another browser
    shows(page, "q2")
    expect(page.get_by_label("heat")).to_have_value(running)
    page.get_by_label("heat").fill("33")
    page.get_by_role("button", name="It failed").click()
    shows(page, "q3")
    page.get_by_role("button", name="Skip").click()
    shows(page, "q4")
    with ww.Study.open(path) as study:
        first, failed, skipped, fourth = study.experiments().to_dict("records")
    assert (first["heat"], first["y"], failed["heat"], failed["state"]) == (
        1200,
        0.91,
        33,
        "failed",
    )
    assert (skipped["state"], skipped["cost"]) == ("cancelled", 0)
    assert skipped["solvent"] != fourth["solvent"] or abs(skipped["heat"] - fourth["heat"]) > 5


def test_an_annotators_tags_and_time(serve, visit, cli):
    Path("text.txt").write_text("she ran\nhe sat\nwe hid\nit fell\n")
    cli("init", "text.txt", "--kind", "annotate", "--layer", "upos+feats")
    edit(path := Path("text.toml"), "error_cost = 0.25", "error_cost = 50")
    server = serve(path)
    page = visit(server.links["annotator"], has_clock=True)
    sent = []
    page.on("request", lambda own: own.url.endswith("/tell") and sent.append(own.post_data_json))
    first, second = (page.locator(".sentence input").nth(n) for n in range(2))
    first.fill("PRON|Gendr=Msc")
    page.clock.fast_forward(10_000)
    second.fill("VERB")
    page.reload()
    expect(first).to_have_value("PRON|Gendr=Msc")

    page.clock.fast_forward(600_000)  # left on the screen, which counts as 30 seconds
    expect(page.locator("#idle")).to_be_visible()
    page.keyboard.press("Alt+p")
    expect(first).to_be_hidden()
    page.clock.fast_forward(25_000)
    page.keyboard.press("Alt+p")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("'Gendr=Msc' is new. Did you mean 'Gender=…'?")
    assert 40 <= sent[0]["seconds"] < 64
    second.fill("VERBB")
    first.fill("PRON|Gender=Masc")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text(re.compile(r"^Word 2 .* Did you mean 'VERB'\?$"))
    expect(second).to_be_focused()
    second.fill("VERB")
    page.keyboard.press("Enter")
    shows(page, "q2")

    first.fill("NOUN")
    page.keyboard.press("Alt+u")
    shows(page, "q1")
    expect(first).to_have_value("PRON|Gender=Masc")
    press_twice(page, "Enter")
    shows(page, "q2")
    expect(first).to_have_value("NOUN")
    assert answers(path)["answer"].to_dict() == {"q1": "PRON|Gender=Masc VERB"}
    assert sent[-1]["seconds"] > sent[0]["seconds"]
    assert "\tPRON\t" in server.client().get("download/annotators.conllu").text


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
    assert page.evaluate(
        "async () => (await document.fonts.load('1em Noto Sans Syriac', 'ܐ')).length"
    )
    check_accessibility(page)
    for page in pages:
        asked = page.locator("#message").inner_text()
        for tag, key in (("verb", "Tab"), ("NOUN", "Tab"), ("NOUN", "Enter")):
            page.keyboard.type(tag)
            page.keyboard.press(key)
        expect(page.locator("#message")).not_to_have_text(asked)
        expect(page.locator("#undo")).to_be_enabled()
    assert answers(path)["answer"].tolist() == ["VERB NOUN NOUN"] * 2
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
    assert report.count('src="data:image/png') == report.count('src="') == 2
    assert MARKUP not in report
    assert "&lt;b&gt;" in make_study(unit="<b>")._repr_html_()


def test_a_picture_fills_a_phones_width(serve, visit):
    page = visit(serve(picture_study(show=["photo", "subject"])).links["ann"])
    page.set_viewport_size({"width": 360, "height": 740})
    shows(page, "q1")
    image = page.get_by_alt_text(re.compile(r"photo of item r\d+"))
    assert image.evaluate("own => own.naturalWidth") == 12
    assert 300 < image.bounding_box()["width"] <= 360
    expect(page.locator("#subject dt")).to_have_text(["subject"])


def test_finding_one_of_many_outcomes_and_proposing_another(serve, visit):
    pd.DataFrame({"weight": range(20)}).to_csv("rows.csv", index=False)
    kinds = [f"kind_{n}\tNumber {n}." for n in range(300)] + [f"Crème brûlée\tA {MARKUP} custard."]
    Path("kinds.txt").write_text("\n".join(kinds))
    (path := Path("dishes.toml")).write_text(
        f'question = "Which dish is it?"\ninstructions = "Taste it {MARKUP}"\n'
        '[units]\nWeight = "g"\n[data]\npool = "rows.csv"\n'
        '[decision]\noutcomes = "kinds.txt"\nmistake = 50\n[sources.cook]\ncost = 1'
    )
    server = serve(path)
    page = visit(server.links["cook"])
    shows(page, "q1")
    expect(page.locator("#work")).to_contain_text(
        f"Which dish is it? InstructionsTaste it {MARKUP}"
    )
    expect(page.locator("#subject dd")).to_have_text(re.compile(r"\d+ g"))
    page.keyboard.press("Enter")  # nothing is selected yet
    page.keyboard.type("creme")
    expect(page.get_by_role("option")).to_have_text([f"Crème brûléeA {MARKUP} custard."])
    check_accessibility(page)
    page.keyboard.press("Enter")
    shows(page, "q2")
    page.keyboard.type("kind 29")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    shows(page, "q3")
    assert answers(path)["answer"].tolist() == ["Crème brûlée", "kind_290"]

    page.keyboard.press("Alt+n")
    page.keyboard.type(f"1 of a kind {MARKUP}")
    page.keyboard.press("Tab")
    page.keyboard.type("soup")
    check_accessibility(page)
    page.keyboard.press("Enter")
    shows(page, "q4")
    owner = visit(server.links[None])
    expect(owner.locator(".notes li")).to_contain_text(f"answer soup. 1 of a kind {MARKUP}")
    Path("kinds.txt").write_text("\n".join([*kinds, "soup"]))
    while "soup" not in server.client("cook").get("form").json()["fields"]["answer"]:
        server.client().get("prices")
    owner.get_by_role("button", name="Show q3").click()
    owner.get_by_label("The answer to q3").fill("soup")
    owner.keyboard.press("Enter")
    expect(owner.locator("#rows")).to_contain_text("Saved.")
    assert answers(path).loc["q3", ["answer", "cost"]].tolist() == ["soup", 1]


def test_a_plate_takes_a_pasted_column(serve, visit):
    (path := Path("bench.toml")).write_text(
        BENCH_FILE.replace("10 *", "100 *")
        + 'batch_cost = 40\nbatch_size = 4\nshared = ["solvent"]'
    )
    page = visit(link := serve(path).links["bench"])
    shows(page, "q1")

    def paste(text):
        page.get_by_label("in well").first.evaluate(
            """(field, text) => {
                const clipboardData = new DataTransfer();
                clipboardData.setData("text", text);
                const options = { clipboardData, cancelable: true };
                field.dispatchEvent(new ClipboardEvent("paste", options));
            }""",
            text,
        )

    paste("1\n2\n3\n4\n5\n")
    expect(page.locator("#notice")).to_contain_text("Nothing was pasted")
    paste("Result\r\n61,5\r\nabc\r\n\r\nno result\r\n")
    page.reload()
    shows(page, "q1")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notice")).to_contain_text("Well A2: the result must be a number")
    expect(page.get_by_label("in well A2")).to_be_focused()
    check_accessibility(page)
    assert answers(path).empty
    page.keyboard.type("<0.5")
    page.keyboard.press("Control+Enter")
    shows(page, "q3")
    assert answers(path)["answer"].tolist() == [61.5, "<0.5"]

    page = visit(link)  # in another browser
    shows(page, "q3")
    page.keyboard.type("70")
    page.keyboard.press("Control+Enter")
    shows(page, "q5")
    page.keyboard.press("Alt+u")
    expect(page.get_by_label("in well A3")).to_have_value("70")
    with ww.Study.open(path) as study:
        plate = study.experiments()[:4]
    assert plate["state"].tolist() == ["answered", "answered", "undone", "failed"]
    assert plate["cost"].sum() == 60
