"""The Gaussian process classifier's priors and fitted constants.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.
"""

# Each kernel parameter's log-normal prior: its median, and the standard deviation of its logarithm.
# "linear", "smooth", "all directions", "clusters" and "length" were last changed in commit 68e66e7,
# together with the neighbour graph, whose effect was measured by total loss on the development
# seeds. Whether they were fitted there, and on which tables, is not recorded. For "constant" and
# "main directions": data not recorded.
PRIOR = {
    "constant": (1.0, 0.5),
    "linear": (2.0, 1.2),
    "smooth": (3.0, 1.2),
    "main directions": (2.0, 1.0),
    "all directions": (1.5, 1.2),
    "clusters": (3.0, 1.0),
    "length": (1.0, 0.4),
}

# The log-normal prior of the link's inverse_temperature, an inverse temperature. Data not recorded.
INVERSE_TEMPERATURE_MEDIAN = 1.1
INVERSE_TEMPERATURE_SD = 0.6  # of its logarithm

# How forecasts are scored when the link is fitted. Data not recorded.
CONTRASTING_ANSWERS = 4  # answers outside the commonest class, from which scores count in full
FORECAST_DECAY = 0.99  # a chosen answer's weight is multiplied by this with each later one

# The prior of the link's noise: see `tuning.fit_link`. Data not recorded.
CLEAN_INVERSE_TEMPERATURE = 1.8  # that of clean classes; a lower one is a sign of noise
# The noise is expected to be up to this power of the temperature over that of clean classes.
NOISE_POWER = 1.5
NOISE_SD = 0.25  # of its logarithm
