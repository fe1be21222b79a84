"""What a source is asked, what it charges, and how its answers can be wrong."""

from abc import abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from worthwhile.io.inputs import Inputs


@dataclass(frozen=True)
class Query:
    """A question for `source` about the inputs `x`, which are those of the pool row `item`.

    `value` is the gross gain in the whole end use's payoff that this one answer is expected to
    bring, given the queries pending and those before it in its batch. On a plate it has a `well`,
    and its `cost` includes its share of the plate's.
    """

    id: str
    item: str | None
    x: dict[str, Any]
    source: str
    value: float
    cost: float
    well: str | None = None


@runtime_checkable
class Source(Protocol):
    """Someone or something that answers queries at a price. Subclass it, and write `quote`.

    The attributes mean what the keys of a [sources.NAME] section do. `accuracy` and `noise` say how
    its answers can be wrong, and by default they are right.
    """

    accuracy: Any = 1.0
    noise: float | None = None
    repeats: bool = False

    @abstractmethod
    def quote(self, x: Inputs) -> Any:
        """The price of each query, as a number or an array that broadcasts to `x.shape`.

        Where work is paid as done, the bill is a quote on the amounts that were recorded.
        """

    @property
    def is_right(self) -> bool:
        """Whether its answers are taken as the truth."""
        return isinstance(self.accuracy, Real) and self.accuracy == 1 and not self.noise
