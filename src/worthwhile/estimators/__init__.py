"""The beliefs in scikit-learn's conventions."""

from worthwhile.estimators.bcmac import BCMACClassifier, BCMACRegressor
from worthwhile.estimators.classifier import BayesianClassifier
from worthwhile.estimators.cmac import CMACRegressor
from worthwhile.estimators.mixture import BayesianMixture
from worthwhile.estimators.tagger import MEMMTagger

__all__ = [
    "BCMACClassifier",
    "BCMACRegressor",
    "BayesianClassifier",
    "BayesianMixture",
    "CMACRegressor",
    "MEMMTagger",
]
