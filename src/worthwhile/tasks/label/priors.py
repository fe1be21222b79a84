"""A label study's [belief] section, and the belief before any answer that it names."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.beliefs import BCMAC, Belief, LeastSquaresProcess, Mixture
from worthwhile.beliefs.cmac.options import Options
from worthwhile.beliefs.gp.classification.process import cached_probit_process
from worthwhile.beliefs.predictions.classes import RecalibratedClasses
from worthwhile.beliefs.predictions.numbers import RecalibratedNumber
from worthwhile.core.belief import Drifting
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key
from worthwhile.io.expressions import Expression, expression
from worthwhile.storage.cache import Cache
from worthwhile.tasks.label.model_columns import KEYS as MODEL_KEYS
from worthwhile.tasks.label.model_columns import model_columns
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import LabelBelief, LabelSettings, checked, model_name

MODELS = ("gaussian_process", "bcmac", "kcmac", "mixture", "least_squares")
MOST_PROBIT_OUTCOMES, MOST_SEPARATE_OUTCOMES = 20, 100  # by default; and where each has a latent


class Prior:
    """What the `settings` declare: a section, a belief, or nothing. Calling this makes the belief,
    which can take seconds. `model_columns` are those of a model that it starts from, whose
    residuals count as `is_least_squares` too.
    """

    def __init__(
        self,
        settings: LabelSettings,
        pool: Pool,
        outcomes: Sequence[str],
        origin: str,
        cache: Cache,
        descriptions: Mapping[str, str],
        renamed: Mapping[str, str],
    ) -> None:
        declared, seed = settings.belief, settings.seed
        self._has_votes = any(own.accuracy != 1 for own in settings.sources.values())
        self._place, self.outcomes = f"{origin}: belief", tuple(outcomes)
        self._make: Callable[[], Belief] = lambda: declared
        self.range = declared.get("range") if isinstance(declared, Mapping) else None
        self.model_columns: Collection[str] = ()
        if declared is not None and not isinstance(declared, Mapping):
            self._check(declared, origin)
            self.outcomes = tuple(declared.outcomes)
            self.half_life = declared.half_life if isinstance(declared, Drifting) else None
            self.is_least_squares = isinstance(declared, LeastSquaresProcess)
            return
        keys = checked(LabelBelief, declared or {}, origin, "belief")
        given = {name: value for name, value in keys if value not in (None, math.inf)}
        if not given.keys().isdisjoint(MODEL_KEYS):
            self._start_from_model(keys, [*given], pool, renamed, cache)
            return
        given.pop("model", None)
        self.half_life = given.get("half_life")
        model = self._model(keys.model, given, pool)
        arguments, self.is_least_squares = (pool.inputs, self.outcomes), model == "least_squares"
        if self.is_least_squares:
            self._make = partial(
                LeastSquaresProcess,
                *arguments,
                kinds=pool.kinds,
                encoders=pool.encoders,
                vectors=[*pool.vectors.values()],
                descriptions=descriptions,
                half_life=self.half_life,
                cache=cache,
            )
        elif model == "gaussian_process":
            self._make = partial(cached_probit_process, *arguments, pool.kinds, cache)
        elif model == "mixture":
            self._make = partial(Mixture, *arguments, kinds=pool.kinds, seed=seed, **given)
        else:
            given["kernel"] = "gaussian" if model == "kcmac" else "tile"
            if isinstance(keys.expert, str | int | float):
                formula = expression(keys.expert, list(pool.kinds), f"{self._place}.expert")
                given["expert"] = partial(_expected, formula)
            self._named(lambda: Options.of(given))
            self._make = partial(BCMAC, *arguments, kinds=pool.kinds, **given)

    def __call__(self) -> Belief:
        return self._make() if self.is_least_squares else self._named(self._make)

    def _start_from_model(
        self,
        keys: LabelBelief,
        given: list[str],
        pool: Pool,
        renamed: Mapping[str, str],
        cache: Cache,
    ) -> None:
        if others := [name for name in given if name not in MODEL_KEYS]:
            raise InputError(
                f"{self._place}: a model's predictions do not go with {listed(others)}."
            )
        model = model_columns(keys, pool, self.outcomes, renamed, self._place)
        self.model_columns, self.half_life, self.is_least_squares = model.kinds, None, True
        self._make = partial(
            RecalibratedClasses if self.outcomes else RecalibratedNumber,
            pool.inputs,
            model,
            kinds=pool.kinds,
            encoders=pool.encoders,
            vectors=[own for own in pool.vectors.values() if model.kinds.keys().isdisjoint(own)],
            cache=cache,
        )

    def _model(self, name: str | None, given: Mapping[str, Any], pool: Pool) -> str:
        """By default, the first that suits the outcome, the pool and the other keys."""
        tiled, classes = [*Options.model_fields], len(self.outcomes)
        takes = dict(zip(MODELS, ([], tiled, tiled, ["components"], ["half_life"]), strict=True))
        possible = MODELS if classes else (*MODELS[1:3], MODELS[-1])
        is_required = bool(pool.encoders) or classes > MOST_SEPARATE_OUTCOMES
        preferred: Sequence[str] = possible
        # Votes on text are often an LLM's, and too many for the probit process to be quick.
        is_voted_text = classes and self._has_votes and "text" in pool.kinds.values()
        if is_required:
            preferred = MODELS[-1:]
        elif pool.vectors or is_voted_text or classes > MOST_PROBIT_OUTCOMES:
            preferred = (MODELS[-1], *possible)
        other = MODELS[-1] if is_required else "bcmac"
        suited = next((m for m in preferred if given.keys() <= {*takes[m]}), other)
        model = model_name(name, MODELS, self._place) or suited
        if model not in possible:
            raise InputError(f"{self._place}.model: for a number, choose from {listed(possible)}.")
        if is_required and model != MODELS[-1]:
            why = "an encoder" if pool.encoders else f"over {MOST_SEPARATE_OUTCOMES} outcomes"
            raise InputError(
                f'{self._place}.model: only "least_squares" takes {why}. Remove `model`.'
            )
        if others := [name for name in given if name not in takes[model]]:
            raise InputError(f"{self._place}: the model {quoted(model)} takes no {listed(others)}.")
        return model

    def _named(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except InputError as error:
            is_named = str(error).startswith(self._place)
            raise InputError(str(error) if is_named else f"{self._place}: {error}") from None

    def _check(self, belief: Any, origin: str) -> None:
        if not isinstance(belief, Belief) or isinstance(belief, type):
            raise InputError(
                f'{origin}: belief must be a section, such as [belief] with model = "bcmac". In '
                "Python it can also be an instance with `update`, `predict` and `outcomes`, which "
                "is () for a number."
            )
        if sorted(map(key, belief.outcomes)) != sorted(map(key, self.outcomes)):
            theirs, ours = (listed(own) or "numbers" for own in (belief.outcomes, self.outcomes))
            raise InputError(
                f"{origin}: the belief's outcomes ({theirs}) are not those of the payoff table "
                f"({ours})."
            )


def _expected(formula: Expression, rows: pd.DataFrame) -> Floats:
    return formula({name: rows[name].to_numpy() for name in formula.names}, (len(rows),))
