"""Consensus labels from a table of votes, with no study and no features."""

import os
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from worthwhile.beliefs.annotators.confusion import fit_confusions
from worthwhile.beliefs.annotators.crowd import calibrated
from worthwhile.beliefs.annotators.items import Votes
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key, text
from worthwhile.io.tables import Table, as_table

MAX_OUTCOMES = 100
HEADINGS = {
    "item": ("item", "task", "id", "item_id", "task_id", "item id"),
    "annotator": (
        "annotator",
        "source",
        "worker",
        "rater",
        "labeler",
        "labeller",
        "reviewer",
        "annotator_id",
        "worker_id",
    ),
    "label": ("label", "answer", "vote"),
}
MAX_CELLS = 5e7
Source: TypeAlias = pd.DataFrame | Table | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Consensus:
    """`labels` has each item's `label` and `p_<label>`. `sources` has each annotator's `answers`
    and `accuracy`, with its 90% interval from `low` to `high`. `warnings` say if the chances have
    not been checked against known answers. `log_odds_sd` is the standard deviation of an error,
    common to all items, in the log odds that an item's label is right.
    """

    labels: pd.DataFrame
    sources: pd.DataFrame
    warnings: tuple[str, ...] = ()
    log_odds_sd: float = 0.0


def aggregate(votes: Source, *, known: Source | None = None) -> Consensus:
    """From a table of `item`, `annotator` and `label`. Of one annotator's votes on an item, the
    last stands. `known` is a table of `item` and `label`, for those whose truth is known.
    About 40 of them, drawn at random, show how often all the annotators are wrong together.
    """
    cast = read_votes(votes, [*HEADINGS], "the votes")
    sure = cast[:0] if known is None else read_votes(known, ["item", "label"], "the known labels")
    every = pd.concat([cast["label"], sure["label"]])
    names = sorted(every.groupby(every.map(key).to_numpy()).first(), key=_order)
    if not 2 <= len(names) <= MAX_OUTCOMES:
        raise InputError(
            f"The votes must name from 2 to {MAX_OUTCOMES} labels, and they name {len(names):,}: "
            f"{listed(names, 5)}."
        )
    (item, items), (source, sources) = (pd.factorize(cast[n]) for n in ("item", "annotator"))
    if max(len(cast), len(sources) * len(names)) * len(names) > MAX_CELLS:
        raise InputError(
            f"{len(cast):,} votes by {len(names)} labels is too many. Split the items."
        )
    keys, priors = pd.Index([*map(key, names)]), np.full((len(items), len(names)), np.nan)
    if len(strays := sure["item"][~sure["item"].isin(items)]) == len(sure) > 0:
        raise InputError(f"No known item has a vote: {quoted(strays.iat[0])}, for one, has none.")
    sure = sure[sure["item"].isin(items)]
    truths = np.eye(len(names))[keys.get_indexer(sure["label"].map(key))]
    priors[items.get_indexer(sure["item"])] = truths
    counted = Votes(item, source, keys.get_indexer(cast["label"].map(key)), len(items))
    given = [None] * len(sources)
    crowd = calibrated(fit_confusions(counted, given, priors), given, priors)
    chances = crowd.posteriors(priors)
    labels = pd.DataFrame(chances, pd.Index(items, name="item"), [f"p_{n}" for n in names])
    labels.insert(0, "label", np.take(names, chances.argmax(axis=1)))
    figures = ["accuracy", "low", "high"]
    abilities = pd.DataFrame(crowd.abilities(), pd.Index(sources, name="annotator"), figures)
    abilities.insert(0, "answers", np.bincount(source))
    return Consensus(labels, abilities, tuple(crowd.warnings(priors)), crowd.log_odds_sd)


def read_votes(source: Source, roles: list[str], what: str) -> pd.DataFrame:
    """These columns as text, without the rows that have no label. Letter case does not tell
    annotators apart.
    """
    table = as_table(source, what)
    found = {
        role: next(filter(None, map(table.find, HEADINGS[role])), None)
        or table.column(role, f"each vote's {role}")
        for role in roles
    }
    cells = pd.DataFrame({role: table.cells[name].map(text) for role, name in found.items()})
    cells = cells[~cells["label"].str.lower().isin(["", "nan", "n/a", "#n/a", "na", "null"])]
    for role in roles:
        if len(blank := cells.index[cells[role] == ""]):
            raise InputError(f"{table.place(blank[0], found[role])}: the {role} is blank.")
    if not len(cells):
        raise InputError(f"{table.name}: there are no labels under the header.")
    if "annotator" in roles:
        names = cells["annotator"]
        cells = cells.assign(annotator=names.groupby(names.str.casefold()).transform("first"))
    return cells.drop_duplicates(roles[:-1], keep="last")


def _order(name: str) -> tuple[int, str]:
    return len(name) if name.isdecimal() else 0, name.casefold()
