"""Gaussian processes: a classifier for label studies, and a regressor for optimize studies."""
