"""The baselines of §9.3 and §9.8. Each ranks the sentences that have no answer yet."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from worthwhile.arrays import Floats
from worthwhile.beliefs.tagging.posterior import TaggerPosterior

MEMBERS = 3
Generator = np.random.Generator


def _entropies(posterior: TaggerPosterior) -> Floats:
    chances = posterior.guesses.chances
    return entr(chances).sum(axis=1) + entr(np.maximum(1 - chances.sum(axis=1), 0))


def _summed(posterior: TaggerPosterior, amounts: Floats) -> Floats:
    return np.add.reduceat(amounts, posterior.text.starts[:-1])


def _weighted(posterior: TaggerPosterior, _: Generator) -> Floats:
    types = posterior.text.types
    return _summed(posterior, _entropies(posterior) * np.bincount(types)[types])


def _committee(posterior: TaggerPosterior, rng: Generator) -> Floats:
    votes = np.array(posterior.committee(MEMBERS, rng))
    return _summed(posterior, -np.log((votes[:, None] == votes).mean(axis=0)).mean(axis=0))


BASELINES: dict[str, Callable[[TaggerPosterior, Generator], Floats]] = {
    "random": lambda posterior, _: np.zeros(len(posterior.text.lengths)),
    "longest": lambda posterior, _: posterior.text.lengths.astype(float),
    "entropy": lambda posterior, _: _summed(posterior, _entropies(posterior)),
    "viterbi": lambda posterior, _: -np.log(posterior.decoding.path_chances + 1e-300),
    "committee": _committee,
    "normalised": lambda posterior, _: (
        _summed(posterior, _entropies(posterior)) / posterior.text.lengths
    ),
    "weighted": _weighted,
}
NAMES = ("roi", *BASELINES)
SYNONYMS = {"evsi": "roi", "normalized": "normalised", "uncertainty": "entropy"}


def ranks(policy: str, posterior: TaggerPosterior, rng: Generator) -> Floats | None:
    """None for return on investment. Ties fall to chance, as does all before the first answer."""
    if policy == "roi":
        return None
    scores = BASELINES[policy if posterior.answers or policy == "longest" else "random"](
        posterior, rng
    )
    return np.lexsort((rng.random(len(scores)), scores)).argsort().astype(float)
