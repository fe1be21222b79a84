"""Beliefs: immutable Bayesian models that learn from answers and never see a payoff."""

from worthwhile.beliefs.cmac.belief import BCMAC
from worthwhile.beliefs.finite.belief import Dirichlets, FunctionSet
from worthwhile.beliefs.gp.classification.process import ProbitProcess
from worthwhile.beliefs.gp.least_squares.process import LeastSquaresProcess
from worthwhile.beliefs.linear.gaussian import LinearGaussian
from worthwhile.beliefs.mixture.belief import Mixture
from worthwhile.core.belief import Belief, Categorical, Normal, Observations

__all__ = [
    "BCMAC",
    "Belief",
    "Categorical",
    "Dirichlets",
    "FunctionSet",
    "LeastSquaresProcess",
    "LinearGaussian",
    "Mixture",
    "Normal",
    "Observations",
    "ProbitProcess",
]
