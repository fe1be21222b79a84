"""The kinds of study, and which one a set of keys declares."""

from collections.abc import Mapping
from typing import Any

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.inputs.cells import key
from worthwhile.jobs.base import NOUNS, Job
from worthwhile.jobs.settings import LabelSettings, Settings, checked
from worthwhile.memo import Memo

KINDS = tuple(NOUNS)


def kind_of(declared: Mapping[str, Any], origin: str) -> str:
    """Without `kind`, a study that has a space is an optimize study."""
    kind = key(declared.get("kind", "optimize" if "space" in declared else "label"))
    kind = kind.replace("optimise", "optimize")
    if kind not in KINDS:
        raise InputError(f"{origin}: there is no kind {quoted(kind)}. {suggestion(kind, KINDS)}")
    return kind


def assemble(declared: Mapping[str, Any], origin: str, memo: Memo) -> tuple[Settings, Job]:
    """Each kind is imported when it is needed: loading the others would cost a command a second."""
    keys = {**declared, "kind": kind_of(declared, origin)}
    if keys["kind"] == "label":
        from worthwhile.jobs.label.job import LabelJob

        labelling = checked(LabelSettings, keys, origin)
        if all(source.accuracy == 1 for source in labelling.sources.values()):
            return labelling, LabelJob(labelling, origin, memo)
        from worthwhile.jobs.label.panel import PanelJob

        return labelling, PanelJob(labelling, origin, memo)
    if keys["kind"] == "annotate":
        from worthwhile.jobs.annotate.job import AnnotateJob
        from worthwhile.jobs.annotate.settings import AnnotateSettings

        annotating = checked(AnnotateSettings, keys, origin)
        return annotating, AnnotateJob(annotating, origin, memo)
    from worthwhile.jobs.optimize.job import OptimizeJob
    from worthwhile.jobs.optimize.settings import OptimizeSettings

    optimizing = checked(OptimizeSettings, keys, origin)
    if optimizing.decision.horizon is not None:
        from worthwhile.jobs.optimize.online import OnlineJob

        return optimizing, OnlineJob(optimizing, origin)
    if optimizing.belief.counts or optimizing.belief.half_life:
        raise InputError(
            f"{origin}: `counts` and `half_life` are for an on-line study. Give the number of "
            "trials as `horizon` under [decision]."
        )
    return optimizing, OptimizeJob(optimizing, origin)
