"""The CMAC and its Bayesian forms (ch. 8)."""
