"""Functions that the user declares as formulas, with priors on their parameters."""
