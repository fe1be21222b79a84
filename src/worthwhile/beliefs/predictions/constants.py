"""The constants of the beliefs that start from a model's predictions.

They were chosen on models trained on the suite's tables, and the prior's widths also on the stance
and misinformation sets. Those for numbers were not fitted. See docs/figures.md.
"""

# Before any answer, a prediction with no confidence is right with USUAL_CHANCE, and none is surer
# than MOST_CHANCE.
USUAL_CHANCE, MOST_CHANCE = 0.85, 0.998

# Prior standard deviations, in log odds of being right: of a shift for all rows, of a factor on the
# stated log odds, and of a shift at each of KNOTS levels of confidence.
SHIFT_SD, SLOPE_SD, KNOT_SD, KNOTS = 0.7, 0.55, 0.7, 6

# The same for each predicted class. Up to FEW_CLASSES, each has a slope too. With more, their
# spread is learned, and the prior's counts as CLASS_EVIDENCE classes.
CLASS_SD, CLASS_SLOPE_SD, FEW_CLASSES, CLASS_EVIDENCE = 0.9, 0.3, 12, 5

# A forecast allows for half of the uncertainty in its log odds after so many answers. With none, it
# is what the model states.
MODERATED_ANSWERS = 5

# The prior on what a wrong prediction should have been counts as one of these numbers of errors,
# each with its log prior weight. The model's own ranking of the other classes counts as so many.
CONFUSION_ERRORS = {3.0: 0.0, 1.0: -1.0, 10.0: -0.5, 50.0: -1.0, 1000.0: -2.0}
RANKING_ERRORS = 4.0

# The residuals' process: each (noise variance, kernel decay) with its log prior weight, the first
# being the default; the weight of a table beside an embedding; and the most answers that it takes.
RESIDUAL_KERNELS = {
    (2.0, 1.8): 0.0,
    (2.0, 0.5): 0.0,
    (0.3, 1.8): -1.0,
    (0.3, 0.5): -1.0,
    (10.0, 1.8): -0.5,
    (100.0, 1.8): -1.5,
}
TABLE_WEIGHT, MOST_RESIDUALS, MOST_TUNED = 0.4, 2000, 600

# The prior mean and standard deviation of the log odds that a unit of smoothed residual adds: to
# its own class, and to whichever class was predicted.
RESIDUAL_EFFECTS, RESIDUAL_EFFECT_SD = (2.0, 1.0), 4.0

# For a number. Its errors are first guessed at ERROR_SHARE of the predictions' spread, which counts
# as ERROR_ANSWERS answers. The prior standard deviations of the mean's shift, slope and knots are
# in units of an error, and that of the log variance's terms is VARIANCE_SD. From the lowest
# confidence to the highest, the log variance is expected to fall by CONFIDENCE_EFFECT. Errors have
# heavy tails, so each says only ERROR_WEIGHT of what a normal one would about their size.
ERROR_SHARE, ERROR_ANSWERS, MEAN_SDS = 0.6, 2.0, (1.0, 0.5, 0.3)
VARIANCE_SD, CONFIDENCE_EFFECT, ERROR_WEIGHT = 0.5, 0.5, 0.6
