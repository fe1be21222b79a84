"""Write a first study file for a corpus."""

import os
from collections.abc import Sequence
from pathlib import Path

from worthwhile.io.corpora import BLANK, read_corpus
from worthwhile.study.file import parse_study_file
from worthwhile.study.templates.toml import toml_line, toml_name, toml_value
from worthwhile.tasks.annotate.corpus import UPOS
from worthwhile.tasks.annotate.settings import AnnotateSettings, CorpusData
from worthwhile.tasks.annotate.task import AnnotateTask
from worthwhile.tasks.settings import checked

TEMPLATE = """\
# A Worthwhile study. Edit costs and pay at any time: no answer is lost.
kind = "annotate"
seed = 0
unit = "$"               # what costs are counted in
{budget}

[data]
pool = {pool}
{data}

[decision]
error_cost = 0.25        # A PLACEHOLDER: what one wrong tag in the finished corpus costs you

[decision.parts]         # where an error costs more or less: a document, a file or a sent_id
{parts}
{sources}"""
SOURCE = """
[sources.{name}]
{cost}
per = "hour"             # or sentence, word, correction
{accuracy}
"""


def scaffold_corpus(
    pool: Path,
    study: Path,
    layer: str,
    printed: Sequence[str],
    sources: Sequence[str],
    cost: float | None,
    budget: float | None,
    encoding: str | None,
) -> tuple[str, AnnotateTask, int]:
    """The file's text, its task, and how many sentences have tags. They are taken as known only if
    others have none, since otherwise there would be nothing to ask.
    """
    given = checked(CorpusData, {"pool": pool, "layer": layer, "encoding": encoding}, str(pool))
    corpus, layer = read_corpus(pool, given.encoding), given.layer
    tags = [own.tags(layer) for own in corpus.sentences]
    tagged = sum(BLANK not in own for own in tags)
    heads = {tag.split("|")[0] for own in tags for tag in own} - {BLANK}
    data = [
        toml_line("layer", layer, "", "what is tagged: upos, xpos or upos+feats"),
        toml_line(
            "known", 0 < tagged < len(tags), "", "true if the tags already in the file are right"
        ),
    ]
    if encoding:
        data.append(f"encoding = {toml_value(encoding)}")
    if layer != "xpos" and heads - {*UPOS.split()}:
        data.append(toml_line("tags", sorted(heads | {*UPOS.split()}), "", "those allowed"))
    accuracy = toml_line(
        "accuracy", "learn" if sources else 1.0, "", 'the share of words tagged right, or "learn"'
    )
    price = toml_line("cost", 25 if cost is None else cost, "", "pay")
    parts = [f"{toml_name(name)} = 2.5" for name in printed] or ['# "Genesis*" = 2.5']
    content = TEMPLATE.format(
        budget=toml_line("budget", budget, "5000", "a cap on spend"),
        pool=toml_value(Path(os.path.relpath(pool.resolve(), study.resolve().parent)).as_posix()),
        data="\n".join(data),
        parts="\n".join(dict.fromkeys(parts)),
        sources="".join(
            SOURCE.format(name=toml_name(name), cost=price, accuracy=accuracy)
            for name in dict.fromkeys(sources or ["annotator"])
        ),
    )
    declared = parse_study_file(content, study)
    declared["data"]["pool"] = corpus
    return (
        content,
        AnnotateTask(checked(AnnotateSettings, declared, str(study)), str(study)),
        tagged,
    )
