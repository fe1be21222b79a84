"""The inputs of many rows by name, for the formulas and functions that give each an amount."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.errors import InputError

MAX_AMOUNT = 1e15
_ROUNDING = 1e-9  # an amount so little below 0 is 0


class Inputs(Mapping[str, Any]):
    """Each of the `names` gives an array that broadcasts to `shape`. It is `read` when first used.

    `describe` says where a position in that shape is, for messages.
    """

    def __init__(
        self,
        names: Collection[str],
        read: Callable[[str], Any],
        shape: tuple[int, ...],
        describe: Callable[..., str],
        frame: Callable[[], pd.DataFrame] | None = None,
    ) -> None:
        self._names, self._read, self._describe, self._frame = names, read, describe, frame
        self._arrays: dict[str, Any] = {}
        self.shape = shape

    def __getitem__(self, name: str) -> Any:
        if name not in self._arrays:
            self._arrays[name] = self._read(name)
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def frame(self) -> pd.DataFrame:
        """All the inputs as a table."""
        return self._frame() if self._frame else pd.DataFrame(dict(self))

    def amounts(self, found: Any, place: str) -> Floats:
        """What the rule at `place` gave for these inputs, checked to be money or a weight."""
        try:
            values = np.broadcast_to(np.asarray(found, dtype=float), self.shape)
        except (TypeError, ValueError):
            raise InputError(
                f"{place}: the function must return a number for each row: one for all, or an "
                f"array of the shape {self.shape}."
            ) from None
        is_usable = (values > -_ROUNDING) & (values <= MAX_AMOUNT)
        if is_usable.all():
            return np.maximum(values, 0)
        at = np.unravel_index(is_usable.argmin(), self.shape)
        wrong = "not a number" if np.isnan(values[at]) else f"{values[at]:g}"
        raise InputError(
            f"{place} is {wrong} {self._describe(*map(int, at))}. It must be a finite number of 0 "
            "or more: check the formula, and look for blank cells."
        )
