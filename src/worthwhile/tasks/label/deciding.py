"""The table of decisions about some rows, which a label study and its model both give."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Flags, Floats, blocks
from worthwhile.core.decision import Decision
from worthwhile.decisions.table import PayoffTable
from worthwhile.io.tables import Table
from worthwhile.tasks.pool import item_ids

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # before pandas 3
    create_dataframe_from_blocks = None


def row_index(given: Any, table: Table, id_column: str | None, is_pool: bool = False) -> pd.Index:
    """The index of the DataFrame that was `given`, or else its table's ids or row numbers."""
    if isinstance(given, pd.DataFrame):
        return given.index
    ids = table.find(id_column) if id_column else None
    # Another table's row numbers are not the pool's items.
    return pd.Index(item_ids(table, ids), name="item" if ids or is_pool else "row")


def row_draws(seed: Sequence[int], index: pd.Index, table: Table) -> Floats:
    """A uniform draw for each row, for a decision that acts at random.

    They are seeded by the rows too, or rows decided one at a time would all get the same draw.
    """
    first = zlib.crc32(ascii([*index[:1], *table.cells[:1].to_numpy().tolist()]).encode())
    return np.random.default_rng([*seed, first]).random(len(table))


def decision_table(
    decision: Decision,
    forecasts: Floats,
    names: tuple[str, ...],
    importance: Floats | float,
    draws: Floats,
    labelled: Flags,
    index: pd.Index,
) -> pd.DataFrame:
    """Each row's action and expected payoff, and then its `forecasts` under these `names`."""
    acted = _acted(decision, forecasts, draws)
    actions, payoffs = acted.pop("action"), importance * acted.pop("expected_payoff")
    is_usual = not acted and isinstance(actions, np.ndarray) and actions.dtype.kind in "Uf"
    if not (is_usual and len(index) and create_dataframe_from_blocks):
        columns = {"action": actions, "expected_payoff": payoffs}
        columns |= dict(zip(names, forecasts.T, strict=True)) | acted | {"labelled": labelled}
        return pd.DataFrame(columns, index=index)
    # The same frame. For one row and many outcomes, a column at a time costs more than all else.
    last = len(names) + 2
    parts = [
        (_action_block(actions), np.array([0])),
        (np.asarray(payoffs, float)[None], np.array([1])),
        (forecasts.T, np.arange(2, last)),  # not copied, since it can take most of the memory
        (labelled[None], np.array([last])),
    ]
    return create_dataframe_from_blocks(parts, index.view(), _header(names).view())


def _acted(decision: Decision, forecasts: Floats, draws: Floats) -> dict[str, Any]:
    """A table acts on a block of rows at a time. Another decision may be about them all."""
    parts = [*blocks(len(forecasts), forecasts.shape[1])]
    if type(decision) is not PayoffTable or len(parts) < 2:
        return decision.act(forecasts, draws)
    each = [decision.act(forecasts[rows], draws[rows]) for rows in parts]
    return {name: np.concatenate([own[name] for own in each]) for name in each[0]}


def _action_block(actions: np.ndarray) -> Any:
    """The actions in the type that pandas would give their column."""
    if actions.dtype.kind == "f":
        return actions[None].copy()
    block = _lone_action(actions.item()).copy() if len(actions) == 1 else pd.Series(actions).values
    return block[None].copy() if isinstance(block, np.ndarray) else block


@functools.lru_cache(maxsize=2048)
def _lone_action(action: str) -> Any:
    return pd.Series([action]).values


@functools.lru_cache(maxsize=32)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(["action", "expected_payoff", *names, "labelled"])
