"""The priors about how sources err and how long annotators take.

Each note says what its constants were fitted on. Where it says "data not recorded", all that is
known is in docs/figures.md: defaults in general were chosen on the benchmarks' data, with other
seeds or other parts of the corpora than the figures use. Limits on size and iterations, and
numerical tolerances, stay beside the code that uses them.
"""

import numpy as np

# The priors of the confusion model. Data not recorded.
PRIOR_ACCURACY = 0.8  # a source's accuracy before it has voted
ABILITY_VOTES = 8  # the votes that the prior on a source's accuracy counts as
PATTERN_VOTES = 30  # the same, per cell of the matrix, for the shared pattern of errors
CLASS_ITEMS = 50  # the items that the even prior on the classes' frequency counts as

# Grids that are searched on each study's own votes, starting from the first entry. For the grids
# themselves: data not recorded.
SHRINKAGES = (30, 12, 80, 5, 300, 2)  # votes that a row of a confusion matrix is shrunk by
OVERLAPS = (0.1, 0.05, 0.15, 0.02, 0.2, 0, 0.3, 0.4, 0.5, 0.7)  # correlations of sources' errors

# The chosen overlap is multiplied by this, because votes show how far sources share errors, but not
# the errors that all of them make. Data not recorded.
OVERLAP_INFLATION = 1.3

# The normal prior on a crowd's calibration. Chosen on barzan, bluebirds and music, on panels of
# models that answered CoLA and Emotion, and on simulated crowds. Polarity, weather, QNLI, stance
# and misinfo played no part.
SHARED_MEDIAN = 0.05  # the median share of items on which the votes say nothing, for two classes
SHARED_SD = 1.7  # of that share's log odds
POWER_SD = 0.9  # of the logarithm of the votes' inverse temperature
COUNTING_MEDIAN = 0.7  # a majority's weight beside Dawid–Skene
COUNTING_SD = 2.5  # of that weight's log odds
CLASS_BIAS_SD = 0.5  # of the crowd's bias in each class's log odds

# The calibration until there are known answers, and the width of the shift in the log odds that
# stands for what is unknown of it. Chosen on the same data.
UNCHECKED_SHARED = 0.05  # the share of items on which the votes say nothing, for two classes
UNCHECKED_COUNTING = 0.2  # a majority's weight
UNCHECKED_CHANCE = 0.35  # its prior probability, against the normal prior above
UNCHECKED_SD = 1.5  # the shift's standard deviation
WIDENING = 1.1  # the factor on the posterior's own standard deviation, once there are known answers

# Set by judgement, and not fitted to any data.
FIRST_CHECKS = 8  # the known answers over which the assumed calibration's weight falls by e
SURE_SHARE = 0.4  # the surest items, among which a check of any one serves for all
AS_SURE = 0.75  # an item with this share of another's log odds counts as being as sure
DOUBTFUL_SHARES = (0.1, 0.3)  # the quantiles at which the strata of doubtful items end
DECLARED_SD = 0.5  # in place of `UNCHECKED_SD`, for sources whose accuracy is declared
MOST_IMPLIED = 0.5  # the most items on which declared accuracies can imply that votes say nothing
LONE_ERROR = 0.06  # the least error rate assumed of a learned source's votes with no second opinion
INDEPENDENT_RATIO = 3  # a source declared to err so many times less than the worst shares no errors

# The normal prior on the log odds that a vote gains for each standard deviation of its stated
# confidence. Set by judgement, and then tried on stance and misinfo.
TRUST_MEAN = 0.8
TRUST_SD = 0.6

# The seconds that a word, a correction and a sentence take. Not fitted here: they are those of
# the dissertation's §9.6.
PRIOR_SECONDS = np.array([3.795, 5.387, 12.57])

# Standard deviations in the time model, all of logarithms. Data not recorded.
SPEED_SD = 0.8  # of an annotator's overall speed
PART_SD = 0.5  # of each coefficient, given that speed
LOG_TIME_SD = 0.4  # the scale of one recorded time about the model

# A time this many times the expected one is taken for a break. Data not recorded.
BREAK_RATIO = 10

# The priors of the measurement model. They are set by judgement, and were not fitted to any data.
# The first two are in standard deviations of all the answers.
BIAS_SD = 0.5  # of a source's bias
LEVEL_SD = 2.0  # of an error that all the belief's forecasts share
SCATTER_SD = 0.7  # of the logarithm of a source's scatter, about that of `PRIOR_ACCURACY`
INFLATION_SD = 0.35  # of the logarithm of the factor by which the belief's sds are off
