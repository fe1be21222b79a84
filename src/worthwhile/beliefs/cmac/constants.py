"""The Bayesian CMAC's priors and fitted constants.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.

"The noisy tables" are ten of half `a` of the suite, each with one numeric column as the outcome,
three of them again with that column shuffled, and concrete and abalone.
"""

# When the prior and the noise are both learned from n answers, each forecast's variance is
# multiplied by 1 + INFLATION_ANSWERS / n. Fitted to held-out errors on the noisy tables.
INFLATION_ANSWERS = 8

# The share of the outcome's variance that each group of weights is expected to explain. Data not
# recorded.
SLOPES_SHARE = 0.4
TEXT_SHARE = 0.3
TILINGS_SHARES = (0.3, 0.15, 0.05)  # of all the tilings over one, two and three inputs
FINER_SHARE = 0.4  # of a tiling's share goes to the one with twice its tiles
NOISE_SHARE = 0.25  # chosen on the noisy tables

# The standard deviations in the hierarchical prior on the log variances. Data not recorded.
SHARED_SD = 1.5  # of a term that all groups share, so of the signal; chosen on the noisy tables
FAMILY_SD = 1.0  # of a term that the tilings of one size share
INPUT_SD = 1.0  # of a term that the tilings over one input share
OWN_SD = 1.0  # of each group's own term
NOISE_SD = 1.6  # of the noise's; wide enough that a study with no answers allows for little noise

# The expected variance of a class's latent function. Data not recorded.
LATENT_VARIANCE = 4.0

# The variance of the "wide" prior, in units of the outcome's. Not fitted: it defines the option.
WIDE = 100.0

# The least estimated gain in log evidence for which a tiling is added. Among hundreds of
# candidates, many gain a little by chance. Chosen on the noisy tables.
LEAST_GAIN = 0.3

# The standard deviation of the Gaussian kernel, in tiles. Data not recorded.
GAUSSIAN_WIDTH = 0.75
