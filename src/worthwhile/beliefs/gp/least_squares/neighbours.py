"""The mean of each row's nearest neighbours, in one compiled pass over their similarities."""

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.compiling import compiled

RAMP = 0.03  # a part of a saved model's format


@compiled(nogil=True, fastmath=True)
def neighbour_means(similarities: Floats, vectors: Floats, count: int) -> Floats:
    """For each row of `similarities`, (rows, vectors), the mean of its `count` nearest `vectors`.

    A neighbour's weight rises from 0 to 1 as its similarity exceeds that of the nearest vector left
    out by `RAMP`. So the mean does not jump when rounding swaps two of them.
    """
    count = min(count, len(vectors) - 1)
    means = np.zeros((len(similarities), vectors.shape[1]), np.float32)
    best, places = np.empty(count + 1, np.float32), np.zeros(count + 1, np.int64)
    for row in range(len(similarities)):
        best[:], mean = -9, means[row]
        for place, similarity in enumerate(similarities[row]):
            if similarity > best[count]:
                rank = count
                while rank and best[rank - 1] < similarity:
                    best[rank], places[rank] = best[rank - 1], places[rank - 1]
                    rank -= 1
                best[rank], places[rank] = similarity, place
        total = np.float32(0)
        for rank in range(count):
            weight, vector = (
                np.float32(min(1, (best[rank] - best[count]) / RAMP)),
                vectors[places[rank]],
            )
            for column in range(len(mean)):
                mean[column] += weight * vector[column]
            total += weight
        mean /= np.maximum(total, np.float32(1))
    return means
