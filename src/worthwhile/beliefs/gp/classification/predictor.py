"""What a saved model keeps of a `ProbitProcess`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.columns import kinds_from_fields, kinds_to_fields
from worthwhile.beliefs.encoding import Encoder
from worthwhile.beliefs.gp.classification.averaging import Average
from worthwhile.beliefs.gp.classification.fitting import Fit, LatentPrior
from worthwhile.beliefs.gp.classification.geometry import Geometry, Points
from worthwhile.beliefs.gp.classification.kernel import Kernel
from worthwhile.beliefs.probit import ProbitLink
from worthwhile.beliefs.propagation import Posterior, Sites
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields

KERNEL_PARAMETERS = 6  # the amplitudes of the five parts, and the length scale


@dataclass(frozen=True, eq=False)
class ProbitPredictor:
    """Encodes rows, places them in the pool's geometry, and averages the members' forecasts."""

    tag: ClassVar[str] = "probit_process"
    kinds: Mapping[str, Kind]
    encoder: Encoder
    geometry: Geometry
    average: Average

    def __call__(self, rows: TypedRows) -> Floats:
        return self.average.probabilities(self.geometry.place(self.encoder(rows)))

    def to_fields(self) -> dict[str, Any]:
        fit, link = self.average.fit, self.average.link
        return {
            "columns": kinds_to_fields(self.kinds),
            "encoder": self.encoder.to_fields(),
            "geometry": self.geometry.to_fields(),
            "kernel": {"logs": fit.prior.kernel.logs, "relevance": fit.prior.kernel.relevance},
            "basis": fit.basis.to_fields(),
            "latents": {
                "means": fit.prior.means,
                "constants": fit.prior.constants,
                "scales": fit.prior.scales,
                "weights": np.array([own.weights for own in fit.posteriors]),
                "whiteners": np.array([own.whitener for own in fit.posteriors]),
            },
            "members": {
                "fits": link.fits,
                "inverse_temperatures": link.inverse_temperatures.astype(float),
                "weights": link.weights,
            },
        }

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        geometry = Geometry.from_fields(fields.part("geometry"))
        fit, members = _fit(fields, geometry), fields.part("members")
        each = 1 if len(outcomes) == 2 else len(outcomes)
        fits = members.positions("fits", len(fit.posteriors) // each, None)
        temperatures = members.floats("inverse_temperatures", len(fits))
        link = ProbitLink(len(outcomes), fits, temperatures, members.floats("weights", len(fits)))
        encoder = Encoder.from_fields(fields.part("encoder"))
        return cls(kinds_from_fields(fields), encoder, geometry, Average(fit, link))


def _fit(fields: Fields, geometry: Geometry) -> Fit:
    """A fit that can forecast. It lacks the sites, which only learning needs."""
    axes, tuned, latents = geometry.axes, fields.part("kernel"), fields.part("latents")
    logs = tuned.floats("logs", KERNEL_PARAMETERS)
    kernel = Kernel(axes, logs, tuned.floats("relevance", len(axes.centre)))
    basis = Points.from_fields(fields.part("basis"), axes.profiles.shape[1])
    weights = latents.floats("weights", None, len(basis))
    whiteners = latents.floats("whiteners", len(weights), len(basis), len(basis))
    moments = (latents.floats(name, len(weights)) for name in ("means", "constants", "scales"))
    posteriors = (
        Posterior(Sites.vague(np.empty(0)), own, whitener, np.empty((2, 0)))
        for own, whitener in zip(weights, whiteners, strict=True)
    )
    return Fit(LatentPrior(kernel, *moments), basis.double(), tuple(posteriors))
