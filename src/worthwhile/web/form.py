"""What the work page needs to know of a study: its question, and what an answer consists of."""

from typing import Any

import numpy as np

from worthwhile.io.axes import Choice
from worthwhile.study.showing import shown_pictures
from worthwhile.study.study import Study, engine_of
from worthwhile.study.views import unit_of

MOST_CHOICES = 2000


def form_of(study: Study, source: str | None) -> dict[str, Any]:
    """`fields` are to be filled in, each with its likely answers. No money is in it."""
    engine = engine_of(study)
    task: Any = engine.task
    answered = engine.ledger.read().having("answered")
    found = {
        "kind": study.kind,
        "source": source,
        "fields": dict(task.answer_columns),
        "pictures": shown_pictures(task),
        "question": engine.settings.question or _usual_question(study, source),
        "instructions": engine.settings.instructions,
        "units": dict(engine.settings.units),
        "ranges": {},
        "levels": {},
        "descriptions": {},
        "answered": sum(record.opening.source == source for record in answered),
    }
    if study.kind == "annotate":
        told = [record.answer for record in answered]
        seen = {tag for tags in (*told, *task.pool.known.values()) for tag in tags}
        return found | {"fields": {"answer": sorted({*task.pool.allowed, *seen})[:MOST_CHOICES]}}
    if study.kind == "label":
        ranges = {"answer": [*map(float, task.plausible)]} if task.plausible else {}
        about = {"descriptions": task.descriptions, "has_model": not engine.is_about_the_pool}
        return found | about | {"ranges": ranges}
    pairs = zip(task.answer_columns, task.measured.ranges, strict=True)
    ranges = {name: own.tolist() for name, own in pairs if np.isfinite(own).all()}
    levels = {}
    for axis in task.space.axes:
        if isinstance(axis, Choice):
            levels[axis.name] = [*map(str, axis.levels[:MOST_CHOICES])]
        else:
            ranges[axis.name] = [axis.low, axis.high]
    if not task.measured.is_named and (unit := unit_of(study, task.outcomes[0])):
        found["units"] = {"answer": unit, **engine.settings.units}
    return found | {"ranges": ranges, "levels": levels, "inputs": task.space.names}


def runs_plates(study: Study, source: str | None) -> bool:
    task: Any = engine_of(study).task
    return study.kind == "optimize" and task.plate(source) is not None


def _usual_question(study: Study, source: str | None) -> str:
    if study.kind == "annotate":
        return "Correct any tag that is wrong."
    if study.kind == "optimize":
        what = "plate" if runs_plates(study, source) else "experiment"
        return f"Run this {what}, and enter what you measured."
    is_class = engine_of(study).task.answer_columns["answer"]
    return "Which answer is right for this one?" if is_class else "What is the number for this one?"
