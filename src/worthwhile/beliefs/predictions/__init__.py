"""Beliefs that start from a model which the user has, and learn how far to trust it."""
