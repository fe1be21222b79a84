"""The clustering that pays most (Eq. 2.15), when each wrongly placed pair of rows costs."""

import numpy as np

from worthwhile.arrays import Floats, Ints

STARTS, MOST_PASSES = 32, 20


def best_clustering(chances: Floats, joined: float, parted: float) -> Ints:
    """From the classes' `chances` under equally likely functions, (draws, rows, classes).

    A pair wrongly `joined` or wrongly `parted` costs that much (Binder 1978). So joining a pair
    gains its chance of sharing a class, less joined / (joined + parted). The search starts from the
    best of the functions' own clusterings, and moves single rows while that gains.
    """
    draws, rows, _ = chances.shape
    # Two rows' product is their chance of sharing a class.
    factors = np.moveaxis(chances, 0, 1).reshape(rows, -1) / np.sqrt(draws)
    bar, own = joined / (joined + parted), np.einsum("ij,ij->i", factors, factors)

    def totals(clusters: Ints) -> tuple[Floats, Floats]:
        members = (clusters == np.arange(clusters.max() + 2)[:, None]).astype(float)
        return members @ factors, members.sum(axis=1)

    def gain(clusters: Ints) -> float:
        sums, sizes = totals(clusters)
        return float((sums**2).sum() - bar * sizes @ sizes)

    clusters = max([np.zeros(rows, int), *chances[:: -(-draws // STARTS)].argmax(axis=2)], key=gain)
    sums, sizes = totals(clusters)
    for _ in range(MOST_PASSES):
        before = clusters.copy()
        for row, factor in enumerate(factors):
            gains, old = sums @ factor - bar * sizes, clusters[row]
            gains[old] += bar - own[row] + 1e-9
            if (new := int(gains.argmax())) != old:
                clusters[row] = new
                sums[[old, new]] += [-factor, factor]
                sizes[[old, new]] += [-1, 1]
                if sizes.all():
                    sums, sizes = np.vstack([sums, 0 * factor]), np.append(sizes, 0)
        if np.array_equal(before, clusters):
            break
    _, positions, counts = np.unique(clusters, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-counts, kind="stable"))[positions]
