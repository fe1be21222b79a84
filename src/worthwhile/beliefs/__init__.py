"""What is believed. A belief is a value that learns from answers and never sees a payoff."""

from worthwhile.beliefs.base import Belief, Categorical, Observations
from worthwhile.beliefs.probit_process import ProbitProcess

__all__ = ["Belief", "Categorical", "Observations", "ProbitProcess"]
