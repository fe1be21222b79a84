"""The priors of the bank of Kalman filters, and the grid that its filters span.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.
"""

# Standard deviations, as shares of the plausible range of the latent. Data not recorded.
LEVEL_SD = 0.25  # of the constant
SLOPE_SD = 0.5  # of each linear coefficient

# The bank has a filter for each combination of these, weighted by each study's own answers. For
# the grids themselves: data not recorded.
LENGTHS = (0.35, 0.9)  # the Matérn part's length scale, on inputs that run from 0 to 1
AMPLITUDES = (0.04, 0.12, 0.3)  # its standard deviation, as a share of the range
NOISES = (0.02, 0.06, 0.18)  # the noise's standard deviation, as a share of the range
DISPERSIONS = (0.0, 0.12, 0.35)  # for counts instead: that of the logarithm, beyond Poisson's
DRIFTS = (0.06, 0.15, 0.4)  # the drifting part's standard deviation, over the lasting part's
