"""The predictive distribution of a Bayesian linear regression, in a form that can be saved.

For a design A, scaled by the weights' prior standard deviations, a factor gives F. The function's
covariance at those rows is F Fᵀ or, if the factor `subtracts`, A Aᵀ − F Fᵀ.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.linear.statistics import MOST_ROWS, product, scaled, times
from worthwhile.core.belief import Normal
from worthwhile.storage.fields import Fields, sparse_fields

_SMALL = 2**24


@dataclass(frozen=True, eq=False)
class DualFactor:
    """From the answers' scaled `design`, each one's `decay` with age, and their `whitener`."""

    tag: ClassVar[str] = "dual"
    subtracts: ClassVar[bool] = True
    design: sparse.csr_array
    decay: Floats
    whitener: Floats

    def __call__(self, design: sparse.csr_array) -> Floats:
        if self.design.shape[0] * self.design.shape[1] <= _SMALL:
            return times(design, self._whitened_design)
        return product(design, self.design) * self.decay @ self.whitener.T

    def to_fields(self) -> dict[str, Any]:
        design = sparse_fields(self.design)
        return {"design": design, "decay": self.decay, "whitener": self.whitener}

    @classmethod
    def from_fields(cls, fields: Fields, weights: int) -> Self:
        rows = len(decay := fields.floats("decay", None))
        design = fields.sparse("design", rows, weights)
        return cls(design, decay, fields.floats("whitener", rows, rows))

    @cached_property
    def _whitened_design(self) -> Floats:
        return times(self.design.T.tocsr(), (self.whitener * self.decay).T)


@dataclass(frozen=True, eq=False)
class PrimalFactor:
    """From the `whitener` W of the whitened weights, whose posterior covariance is WᵀW."""

    tag: ClassVar[str] = "primal"
    subtracts: ClassVar[bool] = False
    whitener: Floats

    def __call__(self, design: sparse.csr_array) -> Floats:
        return times(design, self.whitener.T)

    def to_fields(self) -> dict[str, Any]:
        return {"whitener": self.whitener}

    @classmethod
    def from_fields(cls, fields: Fields, weights: int) -> Self:
        return cls(fields.floats("whitener", weights, weights))


@dataclass(frozen=True, eq=False)
class SampledFactor:
    """From `draws`, (weights, draws), of the whitened weights less their mean."""

    tag: ClassVar[str] = "sampled"
    subtracts: ClassVar[bool] = False
    draws: Floats

    def __call__(self, design: sparse.csr_array) -> Floats:
        return design @ self.draws / np.sqrt(self.draws.shape[1])

    def to_fields(self) -> dict[str, Any]:
        return {"draws": self.draws}

    @classmethod
    def from_fields(cls, fields: Fields, weights: int) -> Self:
        return cls(fields.floats("draws", weights, None))


Factor = DualFactor | PrimalFactor | SampledFactor


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """The weights' posterior `mean` and `prior_sds`, an answer's `noise`, and the `factor`."""

    mean: Floats
    prior_sds: Floats
    noise: float
    factor: Factor

    def predict(self, design: sparse.csr_array, noisy: bool) -> Normal:
        """The distribution of a new answer at each row or, if not `noisy`, of the function."""
        variance = np.empty(design.shape[0])
        for part in blocks(len(variance), min(design.shape[1], MOST_ROWS) // 2):
            rows = scaled(design[part], self.prior_sds)
            variance[part] = variances_of(rows, self.factor(rows), self.factor.subtracts)
        if noisy:
            variance += self.noise**2
        return Normal(design @ self.mean, np.sqrt(variance))

    def to_fields(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "prior_sds": self.prior_sds,
            "noise": self.noise,
            "factor": {"tag": self.factor.tag, **self.factor.to_fields()},
        }

    @classmethod
    def from_fields(cls, fields: Fields, weights: int) -> Self:
        known: list[type[Factor]] = [DualFactor, PrimalFactor, SampledFactor]
        part = fields.part("factor")
        factor = part.choice("tag", {own.tag: own for own in known}).from_fields(part, weights)
        mean, prior_sds = fields.floats("mean", weights), fields.floats("prior_sds", weights)
        return cls(mean, prior_sds, fields.number("noise", least=0), factor)


def variances_of(rows: sparse.csr_array, factor: Floats, subtracts: bool) -> Floats:
    """The function's variance at each of the scaled `rows`, from their factor F."""
    own = np.einsum("ij,ij->i", factor, factor)
    return np.maximum(rows.power(2).sum(axis=1) - own, 0) if subtracts else own
