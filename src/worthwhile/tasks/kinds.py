"""The kinds of study, and which one a set of keys declares."""

from collections.abc import Mapping
from typing import Any

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key
from worthwhile.storage.cache import Cache
from worthwhile.tasks.base import NOUNS, Task
from worthwhile.tasks.settings import LabelSettings, Settings, checked

KINDS = tuple(NOUNS)


def kind_of(declared: Mapping[str, Any], origin: str) -> str:
    """Without `kind`, a study that has a space is an optimize study."""
    kind = key(declared.get("kind", "optimize" if "space" in declared else "label"))
    kind = kind.replace("optimise", "optimize")
    if kind not in KINDS:
        raise InputError(f"{origin}: there is no kind {quoted(kind)}. {suggestion(kind, KINDS)}")
    return kind


def assemble(declared: Mapping[str, Any], origin: str, cache: Cache) -> tuple[Settings, Task]:
    """Each kind is imported when it is needed: loading the others would cost a command a second."""
    keys = {**declared, "kind": kind_of(declared, origin)}
    if keys["kind"] == "label":
        from worthwhile.tasks.label.task import LabelTask

        labelling = checked(LabelSettings, keys, origin)
        return labelling, LabelTask(labelling, origin, cache)
    if keys["kind"] == "annotate":
        from worthwhile.tasks.annotate.settings import AnnotateSettings
        from worthwhile.tasks.annotate.task import AnnotateTask

        annotating = checked(AnnotateSettings, keys, origin)
        return annotating, AnnotateTask(annotating, origin, cache)
    from worthwhile.tasks.optimize.settings import OptimizeSettings
    from worthwhile.tasks.optimize.task import OptimizeTask

    optimizing = checked(OptimizeSettings, keys, origin)
    if optimizing.decision.horizon is not None:
        from worthwhile.tasks.optimize.online import OnlineTask

        return optimizing, OnlineTask(optimizing, origin)
    if optimizing.belief.counts or optimizing.belief.half_life:
        raise InputError(
            f"{origin}: `counts` and `half_life` are for an on-line study. Give the number of "
            "trials as `horizon` under [decision]."
        )
    return optimizing, OptimizeTask(optimizing, origin)
