"""The thresholds of declared function classes, whose priors are the user's.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.
"""

# The answers contradict a class if their posterior predictive p-value is below this. Data not
# recorded.
CONTRADICTED_BELOW = 1e-3

# The least noise, as a share of the spread of the prior's outcomes. Exact answers would have no
# likelihood to temper. Data not recorded.
LEAST_NOISE = 1e-4
