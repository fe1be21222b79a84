"""The constants of the value estimators that were fitted, each with what it was fitted on."""

TEMPERATURE_INFORMATION = 0.3
"""The Fisher information of one answer about the logarithm of a probit link's inverse temperature.

It is meant for the standard scores of the rows that get asked. Data not recorded.
"""

TRANSFER, REPEAT, CURVE, HEAD_START = 0.5, 1.0, 0.1, 5
"""The value of a sentence (docs/method.md).

A word's first annotation avoids the share `TRANSFER` of the errors on its other uses, and each
earlier one weakens that by `REPEAT`. Errors in general fall as the words annotated to the power
−`CURVE`, counted from `HEAD_START` words. `TRANSFER` and `CURVE` were fitted on the English and
Syriac corpora of docs/figures.md. For the other two, the data were not recorded.
"""
