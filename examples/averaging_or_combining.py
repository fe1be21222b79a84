"""Model averaging against model combination (§11.3.3), with a CMAC's layers as the models.

Averaging assumes that one layer is the truth, and asks which. With more data it puts all its
weight on one, and is no better than that layer. Combination lets the truth be a sum of layers.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from worthwhile.beliefs import LinearGaussian

LAYERS, TILES, NOISE = 8, 8, 0.3


def layer(x: np.ndarray, number: int) -> sparse.csr_array:
    """One layer's design on the unit square: a 1 for each row, in the column of its tile."""
    shifts = (number * np.array([1, 3]) % LAYERS + 0.5) / LAYERS
    tile = (x * (TILES - 1) + shifts).astype(int) @ [TILES, 1]
    return sparse.csr_array((np.ones(len(x)), (np.arange(len(x)), tile)), (len(x), TILES**2))


def truth(x: np.ndarray) -> np.ndarray:
    return np.sin(6 * x).sum(axis=1)


rng = np.random.default_rng(0)
test = rng.random((5000, 2))
tested = [layer(test, number) for number in range(LAYERS)]
results = {}
print("Answers  Top layer's weight  Error of averaging  Error of combining")
for count in (10, 30, 100, 300, 1000, 3000):
    x = rng.random((count, 2))
    y, designs = rng.normal(truth(x), NOISE), [layer(x, number) for number in range(LAYERS)]

    alone = [LinearGaussian(0, np.ones(TILES**2), NOISE).update(design, y) for design in designs]
    weights = softmax([belief.log_evidence for belief in alone])
    averaged = weights @ [design @ own.mean for design, own in zip(tested, alone, strict=True)]

    prior = LinearGaussian(0, np.full(LAYERS * TILES**2, 1 / LAYERS), NOISE)
    combined = sparse.hstack(tested) @ prior.update(sparse.hstack(designs), y).mean

    errors = [np.sqrt(np.mean((found - truth(test)) ** 2)) for found in (averaged, combined)]
    results[count] = weights.max(), *errors
    print("{:>7}{:>20.3f}{:>20.3f}{:>20.3f}".format(count, *results[count]))
