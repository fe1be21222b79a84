"""The tagger's training settings, and its priors about annotators and calibration.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.
"""

import numpy as np

# Training by Adagrad. Data not recorded.
LEARNING_RATE = 0.17
INITIAL_ACCUMULATOR = 1.0  # where each weight's sum of squared gradients starts
DROPOUT = 0.35  # the chance that a feature is dropped
WORD_DROPOUT = 0.25  # the chance that all the features that name the word itself are dropped

# The beta prior on an annotator's accuracy. Data not recorded.
PRIOR_ACCURACY = 0.95  # its mean
ABILITY_VOTES = 20  # the votes that it counts as

# How annotators' errors on one word go together. Data not recorded.
ERROR_RATIO = 3.0  # after one error, another is so many times as likely
REPEAT_CHANCE = 0.3  # the chance that it repeats a wrong tag outright

# The normal prior on the calibration's five terms. The first two are the log of the power to which
# marginals are raised, for a known word and for a new one. The others give the log odds that the
# right tag is not even listed: a constant, a coefficient on the log of the tagger's own chance of
# error, and a term for a new word. Data not recorded.
CALIBRATION_MEAN = np.array([0, 0, -2.5, 0.8, 0.5])
CALIBRATION_SD = np.array([0.3, 0.3, 1.5, 0.15, 1.0])

# How far the real cost of errors is from the expected one. Chosen on stretches of EWT dev and of
# the Syriac Genesis, with simulated annotators. The figures use EWT test and later Syriac books.
TAGGER_SD = 0.11  # relative, of the words that have no votes
VOTED_SD = 0.5  # relative, of those that have
DESIGN_EFFECT = 3.0  # the factor on the words' own variance, since a word's uses err together
