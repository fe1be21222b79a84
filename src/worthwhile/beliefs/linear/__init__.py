"""Linear-Gaussian models: Bayesian linear regression, and Kalman filters."""
