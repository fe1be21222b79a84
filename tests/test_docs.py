"""Run the manual's examples, page by page, in order.

A block with a title is a file. Python blocks share their names. In a console block each `$` line
is run, and must print the lines under it, where … stands for anything.
"""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from tiny_models import text_model

from worthwhile.encoders import TEXT_ENCODER

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(python|console|toml|csv|txt)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, cli):
    names = {"__name__": __name__}
    for language, title, body in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).write_text(body, "utf-8")
        if language == "python":
            exec(compile(body, page.name, "exec"), names)
        elif not title:
            assert language == "console", "give a file a title, so that an example can use it"
            for command, *expected in map(str.splitlines, re.split(r"^\$ ", body, flags=re.M)[1:]):
                result = cli(*shlex.split(command)[1:])
                assert result.status == 0, result.err
                for line in expected:
                    assert re.search(".*".join(map(re.escape, line.split("…"))), result.out)


def test_the_readme_commands_run(cli):
    Path("loans.csv").write_text("loan,amount\n" + "".join(f"a{n},{n * n}\n" for n in range(40)))
    readme = PAGES[0].read_text("utf-8")
    init, *commands = re.findall(r"^worthwhile (.*)", readme, re.M)
    assert cli(*shlex.split(init)).status == 0
    (edited,) = [body for _, title, body in BLOCK.findall(readme) if title == "loans.toml"]
    Path("loans.toml").write_text(edited.replace("[data]", '[data]\nid = "loan"'))
    assert [cli(*shlex.split(line, comments=True)).status for line in commands] == [0] * 7
    assert Path("loans-report.html").exists()


def tickets_to_a_model(cli):
    """Run the five commands of the guide to text, and return the two new tickets' queues."""
    subjects = [f"{own} {n}" for n in range(15) for own in ("my card lost", "my top up")]
    pd.DataFrame({"subject": subjects}).to_csv("tickets.csv", index=False)
    Path("queues.txt").write_text("lost_card\ntop_up\n")
    Path("new.csv").write_text("subject\nmy card lost again\nmy top up failed\n")
    commands = re.findall(r"^worthwhile (.*)", (ROOT / "docs/text.md").read_text("utf-8"), re.M)
    assert len(commands) == 5
    for line in commands:
        if line.startswith("tell"):
            sheet = pd.read_csv("todo.csv")
            answers = (
                sheet["subject"].str.contains("card").map({True: "lost_card", False: "top_up"})
            )
            sheet.assign(answer=answers).to_csv("todo.csv", index=False)
        assert (result := cli(*shlex.split(line, comments=True))).status == 0, result.err
    assert "\nencoder = " in Path("tickets.toml").read_text()
    return pd.read_csv("routed.csv")["action"].tolist()


def test_the_five_commands_with_a_folder_in_place_of_the_hub(cli):
    text_model(TEXT_ENCODER)
    assert tickets_to_a_model(cli) == ["lost_card", "top_up"]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
