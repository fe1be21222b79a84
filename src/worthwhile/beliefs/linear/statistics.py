"""What a linear-Gaussian belief keeps of its answers: the rows while they are few, and then sums.

Rows are divided by the square root of their own share of the noise, so that all count alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats, blocks

MOST_ROWS = 4000
DENSE_WEIGHTS = 5000  # up to here the weights' precision is a dense matrix
PROBES = 32
_DENSE_FROM = 0.02  # the share of filled cells at which dense products are faster


@dataclass(frozen=True, eq=False)
class Rows:
    """The answers `y`, kept with their rows of the `design` and their `ages` in half-lives."""

    design: sparse.csr_array
    y: Floats
    ages: Floats

    def __len__(self) -> int:
        return len(self.y)

    def plus(self, more: "Rows") -> "Rows | Sums":
        if len(self):
            design = sparse.vstack([self.design, more.design], format="csr")
            more = Rows(design, np.append(self.y, more.y), np.append(self.ages, more.ages))
        if more.ages.any():
            kept = np.sort(np.argsort(-more.ages, kind="stable")[-MOST_ROWS:])
            return Rows(more.design[kept], more.y[kept], more.ages[kept])
        size = more.design.shape[1]
        return more if len(more) <= min(size, MOST_ROWS) else Sums.empty(size).plus(more)


@dataclass(frozen=True, eq=False)
class Sums:
    """The sufficient statistics HᵀH, Hᵀy and yᵀy of `count` rows, whose size is fixed.

    Where HᵀH is sparse, `probes` is Hᵀε for `PROBES` vectors ε of random signs.
    """

    gram: Floats | sparse.csr_array
    moments: Floats
    squares: float
    count: int
    probes: Floats | None

    @classmethod
    def empty(cls, size: int) -> "Sums":
        if size <= DENSE_WEIGHTS:
            return cls(np.zeros((size, size)), np.zeros(size), 0.0, 0, None)
        return cls(sparse.csr_array((size, size)), np.zeros(size), 0.0, 0, np.zeros((size, PROBES)))

    def __len__(self) -> int:
        return self.count

    def plus(self, more: Rows) -> "Sums":
        transposed, probes = more.design.T.tocsr(), self.probes
        if probes is None:
            gram = self.gram.copy()
            for part in blocks(len(more), len(self.moments) // 4):
                block = more.design[part].T.tocsr()
                gram += product(block, block)
        else:
            gram = self.gram + transposed @ more.design
            signs = np.random.default_rng(self.count).choice([-1.0, 1.0], (len(more), PROBES))
            probes = probes + transposed @ signs
        squares = self.squares + float(more.y @ more.y)
        return Sums(
            gram, self.moments + transposed @ more.y, squares, len(self) + len(more), probes
        )


def product(a: sparse.csr_array, b: sparse.csr_array) -> Floats:
    """a bᵀ, as a dense matrix."""
    if not (is_dense(a) and is_dense(b)):
        return (a @ b.T).toarray()
    left = a.toarray()
    return left @ (left if a is b else b.toarray()).T


def is_dense(design: sparse.csr_array) -> bool:
    return bool(design.nnz >= _DENSE_FROM * design.shape[0] * design.shape[1])


def times(design: sparse.csr_array, matrix: Floats) -> Floats:
    return (design.toarray() if is_dense(design) else design) @ matrix


def scaled(design: sparse.csr_array, by: Floats) -> sparse.csr_array:
    """The design with each column multiplied by its entry in `by`."""
    cells = design.data * by[design.indices]
    return sparse.csr_array((cells, design.indices, design.indptr), shape=design.shape)
