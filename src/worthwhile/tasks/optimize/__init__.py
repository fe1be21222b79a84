"""Optimize studies: a space of settings, a payoff formula, and sources that run experiments."""
