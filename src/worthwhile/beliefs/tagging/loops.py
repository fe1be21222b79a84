"""The tagger's compiled loops: scoring, training by Adagrad, and decoding by beam search.

Feature f has weights from `rows[f]` to `rows[f + 1]`, each for one of the `outputs`. The first
outputs are the tags. The others are parts that tags share, and `parts`, (most, tags), lists each
tag's, padded with the last output, which is always 0.
"""

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.compiling import compiled

_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_f = np.float32
BEAM = 10  # tags kept for each word
_LEAST_MASS, _BEAM_MARGIN, _LEAST_GRADIENT = 1e-4, 9.0, 2e-3


@compiled(inline="always", **_OPTIONS)
def _add(
    feature: int, scale: np.float32, rows: Ints, outputs: Ints, weights: Floats, sums: Floats
) -> None:
    for n in range(np.uint64(rows[feature]), np.uint64(rows[feature + 1])):
        sums[outputs[n]] += scale * weights[n]


@compiled(inline="always", **_OPTIONS)
def _gather(sums: Floats, parts: Ints) -> None:
    for own in parts:
        for tag in range(len(own)):
            sums[tag] += sums[own[tag]]


@compiled(**_OPTIONS)
def scores(
    features: Ints, rows: Ints, outputs: Ints, weights: Floats, parts: Ints, size: int
) -> Floats:
    """Sum the weights of each list of `features`, padded with −1, into scores: (lists, tags)."""
    found, sums = np.empty((len(features), parts.shape[1]), _f), np.empty(size, _f)
    for n in range(len(features)):
        sums[:] = 0
        for feature in features[n]:
            if feature >= 0:
                _add(feature, _f(1), rows, outputs, weights, sums)
        _gather(sums, parts)
        for tag in range(parts.shape[1]):
            found[n, tag] = sums[tag]
    return found


@compiled(**_OPTIONS)
def descend(
    features: Ints,
    tags: Ints,
    chances: Floats,
    order: Ints,
    rows: Ints,
    outputs: Ints,
    weights: Floats,
    squares: Floats,
    parts: Ints,
    size: int,
    settings: tuple[float, float, float, int],
) -> None:
    """Train the weights in place by Adagrad, on the words in `order`, with soft labels.

    The labels are the `chances` of each word's `tags`. The `settings` are the learning rate, the
    chance that a feature is dropped, the chance that the lexical features are dropped together as
    if the word had never been seen, and the number of those, which come first.
    """
    rate, dropout, word_dropout, lexical = settings
    count, scale, state = parts.shape[1], _f(1 / (1 - dropout)), np.uint64(len(order))
    sums, kept = np.empty(size, _f), np.empty(features.shape[1], np.int64)
    for word in order:
        sums[:], used, is_new = 0, 0, False
        for n in range(-1, features.shape[1]):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            draw = (state >> np.uint64(40)) / 2**24
            if n < 0:
                is_new = bool(draw < word_dropout)
            elif features[word, n] >= 0 and draw >= dropout and not (is_new and n < lexical):
                kept[used], used = features[word, n], used + 1
                _add(features[word, n], scale, rows, outputs, weights, sums)
        _gather(sums, parts)
        top, total = _f(-1e30), _f(0)
        for tag in range(count):
            top = max(top, sums[tag])
        for tag in range(count):
            sums[tag] = np.exp(sums[tag] - top) if sums[tag] > top - 12 else 0
            total += sums[tag]
        mass, worst = chances[word].sum(), _f(0)
        for tag in range(size):
            sums[tag] = sums[tag] * mass / total if tag < count else 0
        for n in range(tags.shape[1]):
            sums[tags[word, n]] -= chances[word, n]
        for tag in range(count):
            worst = max(worst, abs(sums[tag]))
            if sums[tag] != 0:
                for own in parts:
                    sums[own[tag]] += sums[tag]
        if worst > _LEAST_GRADIENT:
            for feature in kept[:used]:
                for at in range(np.uint64(rows[feature]), np.uint64(rows[feature + 1])):
                    gradient = sums[outputs[at]]
                    squares[at] += gradient * gradient
                    weights[at] -= _f(rate) * gradient / np.sqrt(squares[at])


@compiled(inline="always", **_OPTIONS)
def _shortlist(beam_scores: Floats, kept: Ints) -> int:
    """Put the best tags first in `kept`, and say how many there are."""
    top, count = _f(-1e30), 0
    for tag in range(len(beam_scores)):
        top = max(top, beam_scores[tag])
    for tag in range(len(beam_scores)):
        if beam_scores[tag] > top - _BEAM_MARGIN and (
            count < BEAM or beam_scores[tag] > beam_scores[kept[BEAM - 1]]
        ):
            n, count = min(count, BEAM - 1), min(count + 1, BEAM)
            while n and beam_scores[kept[n - 1]] < beam_scores[tag]:
                kept[n], n = kept[n - 1], n - 1
            kept[n] = tag
    return count


@compiled(**_OPTIONS)
def decode(
    own: Floats, starts: Ints, first: Floats, second: Floats, joint: Floats, pairs: Ints
) -> tuple[Ints, Floats, Ints, Floats]:
    """Run the forward and Viterbi algorithms over a beam of tags for each word.

    Returns each word's likely tags and their marginals, and each sentence's best path and its
    chance.

    `own` is each word's scores. `first` and `second` add those of the last two tags, and
    `joint[pairs[second last, last]]` that of the pair. Their last row is the sentence's start.
    Every step is normalised, so the forward pass alone gives the marginals.
    """
    words, count = own.shape
    tags, marginals = np.zeros((words, BEAM), np.int16), np.zeros((words, BEAM), _f)
    path, chances = np.empty(words, np.int16), np.ones(len(starts) - 1)
    back, start = np.zeros((words, BEAM, BEAM), np.int8), np.full(BEAM, count, np.int16)
    mass, best = np.zeros((2, BEAM, BEAM)), np.zeros((2, BEAM, BEAM))
    beam_scores, step = np.empty(count, _f), np.empty(BEAM, _f)
    for sentence in range(len(chances)):
        older, last, olders, lasts, now = start, start, 1, 1, 0
        mass[1, 0, 0] = best[1, 0, 0] = 1
        for word in range(starts[sentence], starts[sentence + 1]):
            for tag in range(count):
                beam_scores[tag] = own[word, tag] + second[older[0], tag]
            for b in range(lasts):
                share = marginals[word - 1, b] if word > starts[sentence] else _f(1)
                if share > 0.02:
                    for tag in range(count):
                        beam_scores[tag] += share * first[last[b], tag]
            kept = tags[word]
            size, whole, peak = _shortlist(beam_scores, kept), 0.0, 0.0
            for b in range(lasts):
                for c in range(size):
                    mass[now, b, c] = best[now, b, c] = 0
            for a in range(olders):
                for b in range(lasts):
                    if mass[1 - now, a, b] < _LEAST_MASS and best[1 - now, a, b] < 0.01:
                        continue
                    pair, top, total = pairs[older[a], last[b]], _f(-1e30), _f(0)
                    for c in range(size):
                        tag = kept[c]
                        step[c] = own[word, tag] + first[last[b], tag] + second[older[a], tag]
                        step[c] += joint[pair, tag]
                        top = max(top, step[c])
                    for c in range(size):
                        step[c] = np.exp(step[c] - top)
                        total += step[c]
                    path_mass, path_best = mass[1 - now, a, b] / total, best[1 - now, a, b] / total
                    whole, peak = whole + path_mass * total, max(peak, path_best)
                    for c in range(size):
                        mass[now, b, c] += path_mass * step[c]
                        if path_best * step[c] > best[now, b, c]:
                            best[now, b, c], back[word, b, c] = path_best * step[c], a
            for c in range(size):
                for b in range(lasts):
                    mass[now, b, c] /= whole
                    best[now, b, c] /= peak
                    marginals[word, c] += mass[now, b, c]
            chances[sentence] *= peak
            older, last, olders, lasts, now = last, kept, lasts, size, 1 - now
        b, c = divmod(int(best[1 - now, :olders, :lasts].argmax()), lasts)
        for word in range(starts[sentence + 1] - 1, starts[sentence] - 1, -1):
            path[word] = tags[word, c]
            b, c = back[word, b, c], b
    return tags, marginals, path, chances
