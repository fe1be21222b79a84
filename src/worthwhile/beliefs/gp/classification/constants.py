"""The Gaussian process classifier's priors and fitted constants.

They were chosen on half `a` of the suite of docs/figures.md, with seeds from 100, while the six
older tables were watched for a loss. Limits on size and iterations, and numerical tolerances, stay
beside the code that uses them.
"""

# Each kernel parameter's log-normal prior: its median, and the standard deviation of its logarithm.
PRIOR = {
    "linear": (2.0, 1.5),
    "smooth": (2.0, 1.5),
    "main directions": (3.0, 1.2),
    "all directions": (0.8, 1.5),
    "clusters": (3.0, 1.2),
    "length": (1.0, 0.4),
}

# The constant's variance, as a share of the variance of a row's latent and the link's noise.
CONSTANT_SHARE = 0.4

# The spike-and-slab prior of the columns that matter on their own: how many are expected, the
# greatest chance for any one, and the equally likely variances of such a column's weight.
RELEVANT_COLUMNS, MOST_RELEVANT_CHANCE = 1.0, 0.3
SLAB_VARIANCES = (1.0, 4.0, 16.0)

# The variance that the inputs give a latent in each fit but the first, whose variance is tuned.
AMPLITUDES = (1.2, 0.08)

# The members of the average: each one's fit, its inverse temperature, and its prior weight.
MEMBERS = ((0, 2.5, 2.5), (0, 1.15, 3.0), (1, 1.0, 5.0), (2, 1.0, 3.5))

# The same for more than two classes, where each rival latent's variance flattens a forecast. Chosen
# on pendigits' digits, abalone's age and sex, and the regions of the suite's `insured`.
MULTICLASS_MEMBERS = ((0, 2.4, 5.0), (0, 1.6, 3.0), (1, 1.2, 4.0), (2, 1.0, 2.0))

FORECAST_DECAY = 0.99  # a chosen answer's score is multiplied by this with each later one
CONTRASTING_ANSWERS = 3  # answers outside the commonest class, from which scores count in full
UNFORESEEN_ANSWERS = range(10, 40)  # see UNFORESEEN_SHARE in acquisition/constants.py
