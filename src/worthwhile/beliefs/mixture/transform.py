"""Bring a mixture's numbers nearer to normal components, by a Yeo–Johnson transform and PCA."""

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
    """An optional Yeo–Johnson transform, and then an optional projection on principal `axes`.

    `powers` is (3, inputs): each input's exponent, and then its transformed mean and sd.
    """

    powers: Floats | None = None
    axes: Floats | None = None

    @classmethod
    def of(cls, numbers: Floats, components: int) -> "PowerPCA":
        """Fit the transform to `numbers`, (rows, inputs).

        A mixture with components of unequal sizes is skewed too, and a power would distort them. So
        the power is used only if it makes the rows more probable under so many `components`.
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
                    whole = power if judged.shape == numbers.shape else _power(numbers)
                    powers = _parameters(whole.lambdas_, numbers)
        if numbers.shape[1] <= MOST_NUMBERS:
            return cls(powers)
        transformed = cls(powers)(numbers)
        return cls(powers, np.linalg.eigh(transformed.T @ transformed)[1][:, -MOST_NUMBERS:])

    def __call__(self, numbers: Floats) -> Floats:
        if self.powers is not None and len(numbers):
            exponents, mean, sd = self.powers
            numbers = np.clip((_yeo_johnson(numbers, exponents) - mean) / sd, -FARTHEST, FARTHEST)
        return numbers if self.axes is None else numbers @ self.axes


def _power(numbers: Floats) -> Any:
    from sklearn.preprocessing import PowerTransformer  # here, or every command would load it

    return PowerTransformer().set_output(transform="default").fit(numbers)


def _parameters(exponents: Floats, numbers: Floats) -> Floats:
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(_yeo_johnson(numbers, exponents))
    return np.array([exponents, scaler.mean_, scaler.scale_])


def _yeo_johnson(numbers: Floats, exponents: Floats) -> Floats:
    from scipy.stats import yeojohnson

    transformed = np.empty_like(numbers)
    for n, exponent in enumerate(exponents):
        transformed[:, n] = yeojohnson(numbers[:, n], exponent)
    return transformed


def _log_likelihood(numbers: Floats, components: int) -> float:
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(components, covariance_type="tied", reg_covar=1e-3, random_state=0)
    return float(mixture.fit(numbers).score(numbers))
