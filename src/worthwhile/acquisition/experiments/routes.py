"""Which estimator of EVSI serves which belief about a function."""

from functools import singledispatch

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.reweighting import ReweightingEstimator
from worthwhile.acquisition.experiments.shift import ShiftEstimator
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.beliefs.parametric.function_classes import FunctionClasses
from worthwhile.decisions.adoption import Adoption


@singledispatch
def estimator_for(belief: object, adoption: Adoption) -> Estimator:
    """The estimator for this belief and this payoff. A new form of belief registers its own."""
    raise NotImplementedError(f"No estimator is registered for {type(belief).__name__}.")


@estimator_for.register
def _for_gaussians(belief: GaussianProcess, adoption: Adoption) -> Estimator:
    return ShiftEstimator(belief.processes, adoption)


@estimator_for.register
def _for_particles(belief: FunctionClasses, adoption: Adoption) -> Estimator:
    rng = np.random.default_rng([belief.seed, len(belief.settings)])
    return ReweightingEstimator.of(belief.hypotheses, adoption, rng)
