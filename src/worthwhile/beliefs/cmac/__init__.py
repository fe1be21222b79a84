"""The CMAC (cerebellar model articulation controller, or tile coding), made Bayesian (ch. 8)."""
