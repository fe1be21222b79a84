"""The Gaussian mixture's priors and thresholds.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.
"""

import numpy as np

# The priors of the components. Data not recorded.
SHARED_ROWS = 100  # rows, beyond the number of inputs, that the shared covariance counts as
WITHIN_SHARE = 0.5  # the share of an input's variance that is expected within a component
CONCENTRATION = 4.0  # of the Dirichlet prior on the weights, summed over one class's components

# The label noise is the share of rows whose class has nothing to do with
# their component. These are its possible values and their prior probabilities. Data not recorded.
LABEL_NOISES = np.array([0.001, 0.02, 0.1, 0.25, 0.5, 0.75, 0.95])
LABEL_NOISE_PRIOR = np.array([0.35, 0.25, 0.15, 0.1, 0.07, 0.05, 0.03])

# From so many answers on, label noise above MOST_LABEL_NOISE is warned of. Data not recorded.
ANSWERS_FOR_A_CHECK = 10
MOST_LABEL_NOISE = 0.3
