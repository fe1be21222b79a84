"""Gaussian process classification, with a probit link and expectation propagation."""
