"""The `status` command."""

from dataclasses import asdict

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer


def status(study: StudyFile, as_json: AsJson = False) -> None:
    """Say whether to continue, stop or wait, and why; and what has been spent."""
    from worthwhile.report.status import status_lines

    with ww.Study.open(study) as opened:
        found = opened.status()
    answer(as_json, asdict(found), status_lines(found))
