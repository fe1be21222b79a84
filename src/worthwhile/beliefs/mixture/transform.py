"""Bring a mixture's numbers nearer to normal clouds: less skew, and fewer directions."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.coordinates import FARTHEST

MOST_NUMBERS = 12
JUDGED_ROWS, JUDGED_COLUMNS = 1000, 50


@dataclass(frozen=True, eq=False)
class PowerPCA:
    """Yeo and Johnson's power of each number, if any, and then the principal `axes`, if any."""

    powers: Any = None
    axes: Floats | None = None

    @classmethod
    def of(cls, numbers: Floats, components: int) -> "PowerPCA":
        """Clouds of unequal sizes are skewed too, and a power would bend them. So it is taken only
        if it makes the rows more probable under that many clouds.
        """
        powers, judged = None, numbers[:: -(-len(numbers) // JUDGED_ROWS), :JUDGED_COLUMNS]
        if judged.size and len(judged) > 5 * components:
            with warnings.catch_warnings(action="ignore"):
                power = _power(judged)
                transformed = power.transform(judged)
                derivatives = (power.transform(judged + 1e-6) - transformed) / 1e-6
                log_jacobian = np.log(np.maximum(derivatives, 1e-9)).sum(axis=1).mean()
                with_power = _log_likelihood(transformed, components) + log_jacobian
                if with_power > _log_likelihood(judged, components):
                    powers = _power(numbers)
        if numbers.shape[1] <= MOST_NUMBERS:
            return cls(powers)
        transformed = cls(powers)(numbers)
        return cls(powers, np.linalg.eigh(transformed.T @ transformed)[1][:, -MOST_NUMBERS:])

    def __call__(self, numbers: Floats) -> Floats:
        if self.powers is not None and len(numbers):
            numbers = np.clip(self.powers.transform(numbers), -FARTHEST, FARTHEST)
        return numbers if self.axes is None else numbers @ self.axes


def _power(numbers: Floats) -> Any:
    from sklearn.preprocessing import PowerTransformer  # here, or every command would load it

    return PowerTransformer().set_output(transform="default").fit(numbers)


def _log_likelihood(numbers: Floats, components: int) -> float:
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(components, covariance_type="tied", reg_covar=1e-3, random_state=0)
    return float(mixture.fit(numbers).score(numbers))
