"""The constants of the value estimators that were fitted, each with what it was fitted on."""

MISSPECIFICATION, MISSPECIFIED_ANSWERS = 0.1, 100
"""After n answers, wrong assumptions move a pool's real payoff by a share of its EVPI.

That share has the standard deviation `MISSPECIFICATION` / √(1 + n / `MISSPECIFIED_ANSWERS`). The
first was fitted to the interval's coverage and width on half `a` of the suite of docs/figures.md.
The second was not fitted.
"""

UNSTATED_ERROR = 1.5
"""A belief with no covariance is off by a further share, of this over √(1 + n). Not fitted."""

UNSEEN_ERROR = 0.2
"""A review seldom asks about rows like those it leaves, so its share is at least this."""

LATER_SPREAD, MEMBERS_SHARE = 0.3, 0.4
"""The marginal values that rank queries about two classes (docs/method.md).

Later answers are taken to spread a row's score by the share `LATER_SPREAD` of its posterior
standard deviation. A move that comes from reweighting the belief's members counts for the share
`MEMBERS_SHARE`, since the answers that are bought for other reasons show those weights too. Both
were chosen on half `a` of the suite and the six older tables.
"""

TRANSFER, REPEAT, CURVE, HEAD_START = 0.5, 1.0, 0.1, 5
"""The value of a sentence (docs/method.md).

A word's first annotation avoids the share `TRANSFER` of the errors on its other uses, and each
earlier one weakens that by `REPEAT`. Errors in general fall as the words annotated to the power
−`CURVE`, counted from `HEAD_START` words. `TRANSFER` and `CURVE` were fitted on the English and
Syriac corpora of docs/figures.md. For the other two, the data were not recorded.
"""

UNFORESEEN_SHARE = 0.01
"""Early answers also reshape the classifier's kernel, which no look-ahead foresees.

While a study has one of its belief's `early_answers`, each further one is taken to gain at least
this share of the EVPI. The share and that range were chosen by letting early stops go on, on half
`a` of the suite and on six tables of half `b`.
"""

FIRST_GAIN, LAST_GAIN, GAIN_ANSWERS, CLASS_GAIN_ANSWERS = 1.0, 5.5, 30, 4
"""The share of a target's EVPI that an unsure answer gains, for each share of variance explained.

It rises from `FIRST_GAIN` toward `LAST_GAIN`, since the variance that is left is more and more of
a kind that no decision depends on. It is halfway after `GAIN_ANSWERS`, plus
`CLASS_GAIN_ANSWERS` for each class.
They were fitted to real gains on the texts that shaped the least-squares process.
"""

EXPONENT_ERROR = 0.05
"""The error in the logarithm of a power link's exponent that chosen answers cannot show."""

RESIDUAL_GAIN = 4.0
"""The same share as `FIRST_GAIN`, for a user's model's residuals. Chosen on the suite's tables."""

DRAW_FLOOR, MISSED_TERMS, CONTROL_DRAWS, PROJECTION_DRAWS = 0.2, 1.5, 10, 40
"""For an estimate. A row is drawn in proportion to its term's standard deviation plus the share
`DRAW_FLOOR` of the mean one. The variance allows for one term that has not been drawn, of
`MISSED_TERMS` times the terms' range and the chances' unevenness, which gives the rule of three.
The control variates' usual coefficients count as `CONTROL_DRAWS` draws, and the belief's forecast
of the variance as `PROJECTION_DRAWS`. None was fitted.
"""

CONSENSUS, CONSENSUS_SD, OPTION_SD, OUTCOME_SD, FOCUS = 2.5, 2.0, 0.8, 0.7, 3.0
"""For a choice. An outcome that all the options favour gains `CONSENSUS` in log odds. The standard
deviations are of that, of one option's own say, and of an outcome's intercept. Rows are drawn in
proportion to their scores to the power `FOCUS`. They were chosen on models trained on the suite.
"""
