"""The validated options of a Bayesian CMAC, and the layout of tiles that they ask for."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from worthwhile.beliefs.cmac.coordinates import Coordinates
from worthwhile.beliefs.cmac.tiles import Kernel, Layout, Tiling, gaussian
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key

MAX_WEIGHTS = 2_000_000
MAX_TOUCHED = 5000
LAYERS, TILES, MOST_JOINT = 8, 6, 3


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise ValueError("low must be below high")
    return pair


Finite = Annotated[float, Field(ge=-1e100, le=1e100)]
Positive = Annotated[float, Field(ge=1e-100, le=1e100)]
Span = Annotated[tuple[Finite, Finite], AfterValidator(_rising)]

_FORMS = {
    "kernel": '"tile", "gaussian" or a function of distance',
    "layers": "a whole number from 1 to 256",
    "tiles": "a whole number of 2 or more",
    "groups": "a list of lists of inputs",
    "bounds": "[low, high], or such a pair for each of some inputs by name",
    "prior": '"evidence", "empirical", "wide", or the [mean, variance] of each weight',
    "range": "[low, high]",
    "expert": "a function of the rows",
}


class Options(BaseModel):
    """The keyword options of `BCMAC`, described in `estimators.BCMACRegressor`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kernel: Literal["tile", "gaussian"] | Callable[..., Any] = "tile"
    layers: int | None = Field(default=None, ge=1, le=256)
    tiles: int | None = Field(default=None, ge=2)
    groups: list[Annotated[list[Any], Field(min_length=1)]] | None = Field(None, min_length=1)
    bounds: Span | dict[Any, Span] | None = None
    prior: Literal["evidence", "empirical", "wide"] | tuple[Finite, Positive] = "evidence"
    noise: Positive | None = None
    range: Span | None = None
    expert: Callable[..., Any] | None = None
    expert_sd: Positive | None = None
    half_life: Positive | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        try:
            options = cls(**given)
        except ValidationError as invalid:
            name = str(invalid.errors()[0]["loc"][0])
            if name not in cls.model_fields:
                hint = suggestion(name, cls.model_fields)
                raise InputError(f"There is no option {quoted(name)}. {hint}") from None
            form = _FORMS.get(name, "a finite number above 0")
            raise InputError(f"`{name}` must be {form}, not {quoted(given[name])}.") from None
        if options.expert_sd and (options.expert is None or options.prior != "evidence"):
            raise InputError("`expert_sd` goes with `expert`, and takes the place of `prior`.")
        if isinstance(options.prior, tuple) and not options.is_tiled:
            raise InputError("A prior for each weight needs the weights: give `tiles` too.")
        return options

    @property
    def is_tiled(self) -> bool:
        """Whether the user has laid out the tiles."""
        return bool(self.layers or self.tiles or self.groups)

    @property
    def kernel_function(self) -> Kernel | None:
        return self.kernel if callable(self.kernel) else {"gaussian": gaussian}.get(self.kernel)

    def spans(self, kinds: dict[str, Any]) -> dict[str, tuple[float, float]]:
        if isinstance(self.bounds, tuple):
            return {name: self.bounds for name, kind in kinds.items() if kind == "number"}
        names = list(kinds)
        return {names[position(n, names)]: pair for n, pair in (self.bounds or {}).items()}

    def layout(self, coordinates: Coordinates) -> Layout:
        """The tiles that the user has asked for.

        With no `groups`, up to three inputs are tiled together, and more are each tiled alone.
        """
        names = [own.name for own in coordinates.inputs]
        groups = [sorted({position(name, names) for name in group}) for group in self.groups or []]
        if not groups:
            every = list(range(len(names)))
            groups = [every] if len(every) <= MOST_JOINT else [[n] for n in every]
        layers, tiles = self.layers or LAYERS, self.tiles or TILES
        tilings = tuple(Tiling(tuple(group), tiles, layers) for group in groups)
        layout = Layout(coordinates, tilings, self.kernel_function)
        if sum(layout.sizes) > MAX_WEIGHTS or layout.touched > MAX_TOUCHED:
            raise InputError(
                f"These tiles are past the limit of {MAX_WEIGHTS:,} weights, of which a row may "
                f"touch {MAX_TOUCHED:,}. Use fewer tiles or layers, or smaller groups."
            )
        return layout


def position(name: Any, names: Sequence[str]) -> int:
    found = [n for n, known in enumerate(names) if key(known) == key(name)]
    if not found:
        raise InputError(
            f"There is no input {quoted(name)} that can serve. Choose from {listed(names)}."
        )
    return names.index(name) if name in names else found[0]
