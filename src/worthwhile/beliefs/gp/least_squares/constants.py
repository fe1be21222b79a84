"""The constants of the least-squares process.

They were chosen on WordNet's glosses, Debian's package descriptions, emoji names, and the stance,
misinformation and SMS texts, while Banking77 was watched. See docs/figures.md.
"""

NGRAM_WEIGHT = 0.6  # of a text's character n-grams, beside an embedding of weight 1
FEW_CLASSES_NGRAM_WEIGHT = 1.0  # for two or three, which often turn on wording more than topic
DIMENSIONS, TABLE_DIMENSIONS = 384, 128

# The anchors are unlabelled rows: at least so many, so many for each class, and at most so many.
LEAST_ANCHORS, CLASS_ANCHORS, MOST_ANCHORS = 4096, 12, 12_000

# A row's neighbours are this share of the anchors of an average class, within these bounds.
NEIGHBOUR_SHARE, LEAST_NEIGHBOURS, MOST_NEIGHBOURS = 0.5, 5, 36

# The weight of its neighbours in a row's vector. It has halved when the answers are this share of
# the anchors, and is 0 when they are as many.
SMOOTHING, SMOOTHING_HALF = 1.5, 0.12

# Each hyperparameter's choices, with their log prior weights. The first is the default.
CLASS_NOISES = {0.1: 0.0, 0.02: -3.0, 0.5: -2.0, 2.0: -3.0}
LONE_SHARE = 0.15  # of answers that are alone in their class, above which that noise is not tuned
NUMBER_NOISES = {0.5: 0.0, 0.01: -2.0, 0.05: -1.0, 0.15: 0.0, 1.5: 0.0, 5.0: -1.0}
EMBEDDED_DECAYS = {1.8: 0.0}
DECAYS = {1.8: 0.0, 0.2: -1.0, 0.6: 0.0, 4.0: -1.0}
TABLE_WEIGHTS = {0.1: 0.0, 0.0: -1.0, 0.4: 0.0, 1.0: -1.0}

# A class's name is an answer with one of these noise variances, or is left out. Names are first
# trusted, weakly and then fully, where the pool's rows are so similar to the nearest of them.
NAME_NOISES, NAME_SIMILARITIES, NAME_LOG_ODDS = (0.1, 1.0), (0.2, 0.3), 2.0
NAME_PASSES, NAME_TEMPERATURE, NAME_PULL, NAME_ROWS = 2, 0.05, 1.5, 3  # of self-training

# The link's floor, for 80 classes. It scales with their number to FLOOR_POWER. It is multiplied by
# UNSEEN_FLOOR for a class with no answer and no name, and by NAMED_FLOOR before any answer if there
# are names.
FLOOR, FLOOR_POWER, UNSEEN_FLOOR, NAMED_FLOOR = 0.036, -0.25, 2.2, 0.5

# The prior of the logarithm of the link's exponent. With b = log₂(classes), its mean is
# log(EXPONENT) − FEW_CLASSES / b − FEW_ANSWERS / (1 + answers for each class), and its standard
# deviation is EXPONENT_SD / b. Each answer's score counts for ANSWER_WEIGHT.
EXPONENT, FEW_CLASSES, FEW_ANSWERS, EXPONENT_SD, ANSWER_WEIGHT = 3.45, 0.6, 0.35, 0.6, 0.5

# The first rows to be chosen lie in the middle of clusters, and are easier to forecast than most.
# Their log exponent is higher by EASE + FEW_CLASSES_EASE / b, which has halved after EASE_ANSWERS.
# Later ones are harder, by LATE_EASE.
EASE, FEW_CLASSES_EASE, EASE_ANSWERS, LATE_EASE = 0.15, 0.45, 150, -0.06

# Chosen answers say little about the rows that look sure. Where most rows do, those are right more
# often than the answers suggest, and elsewhere less often. So the log exponent gains CLARITY times
# the pool's mean confidence less USUAL_CONFIDENCE, on a scale from 0 for a guess to 1.
CLARITY, USUAL_CONFIDENCE = 0.4, 0.68
