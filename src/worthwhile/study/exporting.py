"""Write what a study has bought, in the form that a file's ending names."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from worthwhile.errors import InputError
from worthwhile.io.sheets import ENDINGS
from worthwhile.storage import archive, transfer
from worthwhile.study.engine import Engine
from worthwhile.study.sheets.answers import answer_table, write_answers

if TYPE_CHECKING:
    from worthwhile.study.model import Model


def export(
    engine: Engine, path: Path, corpus: Any, probabilities: bool, keep_tags: bool, inputs: bool
) -> None:
    """Write the model, the ledger, the answers or a tagged corpus. See `Study.export`."""
    kind, is_edition = engine.settings.kind, corpus is not None or probabilities or keep_tags
    if path.suffix.lower() == archive.ENDING:
        if is_edition or inputs:
            raise InputError(f"{path}: a model is exported with no other options.")
        return model_of(engine).save(path)
    with engine.locked() as ledger:
        if transfer.is_export(path) and not is_edition:
            return transfer.write(path, ledger.events(), kind)
        if path.suffix.lower() in ENDINGS and not is_edition:
            return write_answers(path, answer_table(ledger.read(), engine.task, inputs))
        if kind != "annotate":
            raise InputError(
                f"{path}: name a .csv, .tsv or .xlsx file for the answers, or a .jsonl file "
                "for the ledger, or a .model file for a label study's model. CoNLL-U and its "
                "options are for annotate studies."
            )
        from worthwhile.study.sheets.editions import write_edition

        write_edition(path, ledger.read(), cast(Any, engine.task), corpus, probabilities, keep_tags)


def model_of(engine: Engine) -> "Model":
    """Return a label study's belief and decision as they are now."""
    from worthwhile.models.contents import Contents
    from worthwhile.study.model import Model

    engine.row_task("model")
    with engine.state_of("label", "model", is_bulk=True) as state:
        return Model(Contents.of(state))
