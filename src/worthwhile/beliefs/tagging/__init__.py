"""Sequence tagging by a maximum entropy Markov model (§9.2.1), with fallible annotators."""
