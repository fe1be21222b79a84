"""What the states of a study that estimates a mean, and of one that chooses an option, share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import InputError, WorthwhileError, listed
from worthwhile.tasks.label.state import LabelState


class WholePoolState(LabelState, ABC):
    """Only sources that are right are asked. `decide` gives one row: the `conclusion`."""

    @property
    @abstractmethod
    def conclusion(self) -> dict[str, Any]: ...

    def decide(self, frame: Any) -> pd.DataFrame:
        if frame is not None:
            raise InputError(
                "This study makes one decision for its whole pool, so it takes no rows."
            )
        return pd.DataFrame([self.conclusion])

    def right_prices(self, source: str | None) -> Floats:
        """Each source's price for each row, or infinity where it is closed or can be wrong."""
        sources = self.task.sources
        if source is not None and not sources[source].is_right:
            right = [name for name, own in sources.items() if own.is_right]
            raise WorthwhileError(
                f"This study rests on right answers, so it asks only {listed(right)}. Give another "
                "source's answers as a column, and name it as `prediction` under [belief]."
            )
        prices = self.open_prices(source, self.pending_rows.tolist())
        prices[~sources.are_right] = np.inf
        return prices

    @cached_property
    def pending_rows(self) -> Ints:
        rows = {row for row, _ in self.located("pending")} - self.labels.of_row.keys()
        return np.array(sorted(rows), int)

    @cached_property
    def labelled(self) -> tuple[Ints, np.ndarray]:
        """The rows that have a right answer, and those answers."""
        known, form = self.labels.of_row, int if self.task.answers.outcomes else float
        return np.array([*known], int), np.array([*known.values()], form)
