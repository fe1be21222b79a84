"""Gaussian process regression on embeddings, for a number or for any number of classes."""
