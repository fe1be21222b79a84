"""Beliefs over a few inputs and outcomes, on which plans can be worked out exactly."""
