"""The compiled loops that hash words into features."""

import numpy as np

from worthwhile.arrays import Ints
from worthwhile.compiling import compiled

MIX = np.uint64(0x9E3779B97F4A7C15)
_u = np.uint64


@compiled(inline="always")
def _with(state: np.uint64, more: int | np.uint64) -> np.uint64:
    return (state ^ (state >> _u(29)) ^ _u(more)) * MIX


@compiled(inline="always")
def _of(letters: Ints, first: int, last: int) -> np.uint64:
    state = MIX
    for n in range(first, last):
        state = _with(state, letters[n])
    return state


@compiled(nogil=True)
def parts_of(letters: Ints, kinds: Ints, ends: Ints, lower: Ints, lower_ends: Ints) -> np.ndarray:
    """Hash each word's form, folded form, shape, length, four prefixes and five suffixes.

    A shape is the first six runs of the letters' `kinds`.
    """
    found = np.zeros((len(ends), 13), _u)
    for form in range(len(ends) - 1):
        first, last, shape, runs = lower_ends[form], lower_ends[form + 1], MIX, 0
        for n in range(ends[form], ends[form + 1]):
            if runs < 6 and (not runs or kinds[n] != kinds[n - 1]):
                shape, runs = _with(shape, kinds[n]), runs + 1
        found[form, 0] = _of(letters, ends[form], ends[form + 1])
        found[form, 1] = _of(lower, first, last)
        found[form, 2] = shape
        found[form, 3] = 1 + min(last - first, 9)
        for size in range(1, 6):
            found[form, 7 + size] = _of(lower, max(first, last - size), last)
            if size < 5:
                found[form, 3 + size] = _of(lower, first, min(last, first + size))
    return found


@compiled(nogil=True)
def mixed(table: np.ndarray, forms: Ints, starts: Ints, recipes: Ints, bits: int) -> Ints:
    """Combine the hashes of a word and its neighbours into features: (words, recipes).

    Past a sentence's ends, the `table`'s last row stands for the missing neighbour.
    """
    found, near = np.empty((len(forms), len(recipes)), np.int32), np.empty(5, np.int64)
    for sentence in range(len(starts) - 1):
        first, last = starts[sentence], starts[sentence + 1]
        for word in range(first, last):
            for gap in range(-2, 3):
                near[gap + 2] = forms[word + gap] if first <= word + gap < last else len(table) - 1
            for n in range(len(recipes)):
                state = _u(n + 1) * MIX
                for k in range(recipes.shape[1]):
                    if recipes[n, k, 0] >= 0:
                        state = _with(state, table[near[recipes[n, k, 1] + 2], recipes[n, k, 0]])
                found[word, n] = _with(state, 0) >> _u(64 - bits)
    return found
