"""What is believed. A belief is a value that learns from answers and never sees a payoff."""

from worthwhile.beliefs.base import Belief, Categorical, Normal, Observations
from worthwhile.beliefs.cmac.belief import BCMAC
from worthwhile.beliefs.finite import Dirichlets, FunctionSet
from worthwhile.beliefs.linear import LinearGaussian
from worthwhile.beliefs.mixture import Mixture
from worthwhile.beliefs.probit_process import ProbitProcess

__all__ = [
    "BCMAC",
    "Belief",
    "Categorical",
    "Dirichlets",
    "FunctionSet",
    "LinearGaussian",
    "Mixture",
    "Normal",
    "Observations",
    "ProbitProcess",
]
