"""The classifier's eigensolver is checked on matrices whose eigenvalues are known."""

import numpy as np
import pytest
from scipy import sparse

from worthwhile.beliefs.gp.classification.geometry import eigenpairs


def clusters(count, size):
    """Return the random walk on separate cliques, which has an eigenvalue of 1 for each."""
    return sparse.csr_array(sparse.block_diag([np.full((size, size), 1 / size)] * count))


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (clusters(40, 20), [1] * 40),
        (clusters(150, 5), [1] * 100),
        (np.eye(1000) - 1 / 1000, [1] * 100),
        (np.diag(np.repeat([4, 2, 0.01], [30, 70, 400])), [4] * 30 + [2] * 70),
        (np.diag([1.0, 0, 3]), [3, 1]),
        (np.zeros((500, 500)), []),
        (np.zeros((1, 1)), []),
        (np.zeros((0, 0)), []),
    ],
)
def test_every_copy_of_an_eigenvalue_is_found_and_no_zero(matrix, expected):
    values, vectors = eigenpairs(matrix, 100, iterations=2)
    np.testing.assert_allclose(values, expected, atol=1e-6)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-6)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-6)


def test_small_eigenvalues_are_not_lost_beside_large_ones():
    expected = 1 / np.arange(1, 301) ** 2
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300)))
    values, _ = eigenpairs(rotation * expected @ rotation.T, 128, iterations=2)
    np.testing.assert_allclose(values, expected[:128], rtol=0.02)


def test_the_choice_among_equal_eigenvalues_is_repeatable_and_leaves_out_no_cluster():
    first, second = (eigenpairs(clusters(150, 5), 100, iterations=8)[1] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert np.linalg.norm(first, axis=1).min() > 0.1
