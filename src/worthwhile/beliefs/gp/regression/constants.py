"""These are the Gaussian process regression's constants, with what is known of their origin.

The priors date from commit 7e328cb, which does not say how they were chosen. The only record is the
opening of docs/figures.md: the defaults were chosen on the benchmarks' own data, with seeds from
100. For experiments those data are direct_arylation, crossed_barrel and p3ht. Nothing records which
of them set which prior.
"""

# The normal prior of the latent function's mean. Plausible outcomes span 0 to 1 on its scale.
MEAN, MEAN_VARIANCE = 0.5, 0.3**2

# The log-normal priors have these medians, and these standard deviations of the logarithm. A length
# scale's median is multiplied by √inputs (Hvarfner, Hellsten and Nardi 2024).
NUMBER_LENGTH, CATEGORY_LENGTH = 0.25, 0.5
OWN_LENGTH_SD, SHARED_LENGTH_SD = 0.8, 0.5
AMPLITUDE, AMPLITUDE_SD = 0.25, 0.6
NOISE_SHARE, NOISE_SHARE_SD = 0.3, 1.2

# The warp's skew has a normal prior with a mean of 0.
SKEW_SD = 1.5

# Nothing records how the sampler's constants were chosen. benchmarks/hyperparameter_sampler.py
# checks them against long chains, on 10, 30 and 100 results of five tables. Every round runs the
# chain afresh, so a longer one makes a round slower.
OPTIMIZER_STEPS = 12
WARM_UP, THINNING, LEAPFROG_STEPS = 4, 2, 5
FIRST_STEP_SIZE, TARGET_ACCEPTANCE, ADAPTATION_RATE = 0.35, 0.8, 0.5
STEP_JITTER = 0.5
MOST_FITTED = 200  # results that the hyperparameters are drawn from; predictions use them all

# The constants from here on were chosen on crossed_barrel, cofs and simulated functions.

# The logit of the scatter's rough share has a normal prior. The rough part's length is a share of
# the unit cube's diagonal.
ROUGH_LOGIT, ROUGH_LOGIT_SD = 0.0, 1.5
ROUGH_LENGTH = 0.02

# The vague draw's added process has a length that is a share of the unit cube's diagonal. Its
# variance has halved after so many results.
VAGUE_DRAWS, VAGUE_AMPLITUDE, VAGUE_LENGTH, VAGUE_RESULTS = 1, 1.0, 0.2, 20
UNRANGED_AMPLITUDE = 0.5  # where no declared range says that there is room above the best result

# Each draw's noise variance is multiplied by its factor, once two repeats have differed.
NOISE_FACTORS = (1, 1, 1, 1, 1, 4, 9, 1)

# A related source's correlation with the truth is the tanh of a normal variable: its median is
# 0.86, and it is below 0.3 one time in seven. The ratio of its amplitude to the truth's and its
# noise are log-normal, and its offset is normal. These were set by hand.
CORRELATION, CORRELATION_SD = 1.3, 0.9
RATIO_SD = 0.5
RELATED_NOISE, RELATED_NOISE_SD = 0.03, 1.2
OFFSET_VARIANCE = 0.2**2

# Each draw's atanh of those correlations is multiplied by its factor. A simulator often errs most
# where the outcome is best, which agreement elsewhere does not show. These were chosen on simulated
# hills whose simulator puts the top in the wrong place.
CORRELATION_FACTORS = (0.5, 1, 0.5, 1, 0.5, 1, 0.5, 1)

# The chance, before any right result, that the related sources say nothing at all of the truth.
# Below the least chance, that gets none of the draws. The offsets are then all but unknown.
UNRELATED_CHANCE, LEAST_UNRELATED_CHANCE = 0.25, 0.03
UNRELATED_OFFSET_VARIANCE = 3.0**2
WEAK_CORRELATION = 0.45  # set by hand, after traces of a shuffled campaign on direct_arylation
