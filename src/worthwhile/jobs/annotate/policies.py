"""The baselines of §9.3 and §9.8. Each ranks the sentences that have no answer yet."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.jobs.annotate.learner import Scholar

MEMBERS = 3
Generator = np.random.Generator


def _entropies(scholar: Scholar) -> Floats:
    chances = scholar.guesses.chances
    return entr(chances).sum(axis=1) + entr(np.maximum(1 - chances.sum(axis=1), 0))


def _summed(scholar: Scholar, amounts: Floats) -> Floats:
    return np.add.reduceat(amounts, scholar.text.starts[:-1])


def _weighted(scholar: Scholar, _: Generator) -> Floats:
    types = scholar.text.types
    return _summed(scholar, _entropies(scholar) * np.bincount(types)[types])


def _committee(scholar: Scholar, rng: Generator) -> Floats:
    votes = np.array(scholar.committee(MEMBERS, rng))
    return _summed(scholar, -np.log((votes[:, None] == votes).mean(axis=0)).mean(axis=0))


BASELINES: dict[str, Callable[[Scholar, Generator], Floats]] = {
    "random": lambda scholar, _: np.zeros(len(scholar.text.lengths)),
    "longest": lambda scholar, _: scholar.text.lengths.astype(float),
    "entropy": lambda scholar, _: _summed(scholar, _entropies(scholar)),
    "viterbi": lambda scholar, _: -np.log(scholar.reading.path_chances + 1e-300),
    "committee": _committee,
    "normalised": lambda scholar, _: _summed(scholar, _entropies(scholar)) / scholar.text.lengths,
    "weighted": _weighted,
}
_SPELLINGS = {"evsi": "roi", "normalized": "normalised", "uncertainty": "entropy"}


def check_policy(name: str, place: str) -> str:
    name, known = _SPELLINGS.get(name.lower(), name.lower()), ["roi", *BASELINES]
    if name not in known:
        raise InputError(f"{place}: there is no policy {quoted(name)}. {suggestion(name, known)}")
    return name


def ranks(policy: str, scholar: Scholar, rng: Generator) -> Floats | None:
    """None for return on investment. Ties fall to chance, as does all before the first answer."""
    if policy == "roi":
        return None
    scores = BASELINES[policy if scholar.answers or policy == "longest" else "random"](scholar, rng)
    return np.lexsort((rng.random(len(scores)), scores)).argsort().astype(float)
