"""Acquisition functions: the expected value of sample information (EVSI) of each kind of query."""
