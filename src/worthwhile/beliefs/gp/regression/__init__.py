"""Gaussian process regression on a search space, averaged over its hyperparameters."""
