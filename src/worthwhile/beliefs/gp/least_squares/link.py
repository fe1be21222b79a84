"""From regressed one-hot scores to calibrated probabilities.

    p(class) ∝ (max(score, 0) + floor) ** exponent

Ridge regression shrinks the scores toward each other, and the exponent undoes that. It has a
log-normal prior, and is learned from how well each answer is forecast from the others.
"""

from dataclasses import dataclass, replace

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.least_squares import constants

MOST_SCORED, NEWTON_STEPS = 1500, 8
FEW_ANSWERS, RISE, MOST_RISES = 4, 1.1, 40  # for a rare class, and of its floor


@dataclass(frozen=True, eq=False)
class PowerLink:
    """`floors` is (classes,). `exponent_sd` is the standard deviation of the exponent's logarithm.

    `noise` is the variance of an answer about its row's scores, and there have been so many
    `answers`.
    """

    exponent: float
    floors: Floats
    exponent_sd: float = 0.0
    noise: float = 0.0
    answers: int = 0

    def __call__(self, scores: Floats) -> Floats:
        """The probabilities of these scores: (..., classes) for both."""
        powers = _powers(_logs(scores, self.floors), self.exponent).astype(float)
        powers /= powers.sum(axis=-1, keepdims=True)
        return powers

    def probabilities(self, mean: Floats, variance: Floats) -> Floats:
        """The same for a Gaussian shift's `mean`, (..., classes, rows). The variance plays no part,
        since a row that is far from every answer has scores near 0.
        """
        return self(mean.swapaxes(-1, -2))

    def for_pool(self, scores: Floats, counts: Ints) -> "PowerLink":
        """The link corrected for how clear a pool's classes look, from a sample of its `scores`.

        The classes with the fewest answers, if those `counts` are small, keep about the share
        that Laplace's rule gives a new class. So few answers cannot show that the others are clear.
        """
        guess = 1 / len(self.floors)
        confidence = (self(scores).max(axis=1).mean() - guess) / (1 - guess)
        change = constants.CLARITY * (max(confidence, 0.4) - constants.USUAL_CONFIDENCE)
        link = replace(self, exponent=self.exponent * float(np.exp(change)))
        fewest = counts.min()
        is_rare, least = counts == fewest, (1.5 if fewest else 1) / (self.answers + 2)
        for _ in range(MOST_RISES if fewest <= FEW_ANSWERS and not is_rare.all() else 0):
            if link(scores)[:, is_rare].sum(axis=1).mean() >= least:
                break
            link = replace(link, floors=np.where(is_rare, RISE * link.floors, link.floors))
        return link


def fitted_link(
    left_out: Floats, likelihoods: Floats, chosen: Flags, is_named: bool, noise: float
) -> tuple[PowerLink, float]:
    """The link, and the answers' log score under it, from their leave-one-out scores.

    `left_out` and `likelihoods` are (answers, classes). If `is_named`, each class has scores even
    without an answer.
    """
    count, classes = likelihoods.shape
    bits, seen = np.log2(classes), np.bincount(likelihoods.argmax(axis=1), minlength=classes)
    early = 1 / (1 + count / classes)
    usual = constants.FLOOR * (classes / 80) ** constants.FLOOR_POWER
    usual *= constants.NAMED_FLOOR ** (early * is_named)
    # By the Good–Turing estimate, unseen classes are together as common as those seen once.
    rarity = min(1, (np.sum(seen == 1) + 1) / (count + 1) * classes / max(1, np.sum(seen == 0)))
    unseen = usual * rarity ** (1 / 3) * (1 if is_named else constants.UNSEEN_FLOOR)
    floors = np.where(seen > 0, usual, unseen).astype(np.float32)

    scored = slice(None, None, 1 + count // MOST_SCORED)
    likelihoods, logs = likelihoods[scored], _logs(left_out[scored], floors)
    lone = np.flatnonzero(seen[told := likelihoods.argmax(axis=1)] == 1)
    logs[lone, told[lone]] = _logs(left_out[scored][lone, told[lone]], np.float32(unseen))
    ease = constants.EASE + constants.FEW_CLASSES_EASE / bits
    ease = ease / (1 + np.arange(count) / constants.EASE_ANSWERS) + constants.LATE_EASE
    logs *= np.exp(ease * chosen, dtype=np.float32)[scored, None]

    centre = np.log(constants.EXPONENT) - constants.FEW_CLASSES / bits
    centre -= constants.FEW_ANSWERS * early
    power, precision, score = _fitted_power(logs, likelihoods, centre, constants.EXPONENT_SD / bits)
    return PowerLink(float(np.exp(power)), floors, float(precision**-0.5), noise, count), score


def _fitted_power(
    logs: Floats, likelihoods: Floats, centre: float, sd: float
) -> tuple[float, float, float]:
    """The log exponent's posterior mode and precision, by Fisher scoring, and its log posterior."""
    power, weight, squares = centre, constants.ANSWER_WEIGHT, logs * logs
    for _ in range(NEWTON_STEPS):
        exponent, powers = np.exp(power), _powers(logs, np.exp(power))
        totals, joint = powers.sum(axis=1), powers * likelihoods
        mean, square = (np.einsum("rc,rc->r", powers, own) / totals for own in (logs, squares))
        chances = joint.sum(axis=1) + 1e-30
        told = np.einsum("rc,rc->r", joint, logs) / chances
        slope = weight * exponent * (told - mean).sum(dtype=float) - (power - centre) / sd**2
        precision = weight * exponent**2 * (square - mean**2).sum(dtype=float) + sd**-2
        score = (
            weight * np.log(chances / totals).sum(dtype=float) - ((power - centre) / sd) ** 2 / 2
        )
        power += (step := np.clip(slope / precision, -0.5, 0.5))
        if abs(step) < 0.01:
            break
    return float(power), float(precision), float(score)


def _logs(scores: Floats, floors: Floats | np.floating) -> Floats:
    found = np.maximum(scores, 0, dtype=np.float32)
    found += floors
    return np.log(found, out=found)


def _powers(logs: Floats, exponent: float) -> Floats:
    """The powers of the numbers with these logarithms, over the greatest in each row."""
    found = logs - logs.max(axis=-1, keepdims=True)
    found *= np.float32(exponent)
    return np.exp(found, out=found)
