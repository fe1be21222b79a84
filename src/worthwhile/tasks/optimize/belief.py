"""From a [belief] section to the belief before any answer."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.function import TiledFunction
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.beliefs.gp.regression.results import Traits
from worthwhile.beliefs.parametric.function_classes import FunctionClass, FunctionClasses
from worthwhile.beliefs.parametric.priors import prior
from worthwhile.core.belief import FunctionBelief
from worthwhile.errors import InputError, listed
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.formulas import RESERVED
from worthwhile.io.numbers import is_finite
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.outcomes import Outcomes, for_some, per_outcome
from worthwhile.tasks.optimize.settings import MAX_RELATED, BeliefKeys, Class
from worthwhile.tasks.settings import Tiles, model_name

MAX_PARAMETERS = 40
MODELS = ("gaussian_process", "bcmac", "kcmac")


def prior_belief(
    keys: BeliefKeys, space: Space, seed: int, origin: str, related: Sequence[str] = ()
) -> FunctionBelief:
    """`related` names the sources and earlier campaigns whose relation to the truth is learned."""
    place, declared = f"{origin}: belief", Outcomes.of(keys, space, origin)
    outcomes, ranges = declared.names, declared.ranges
    nothing = np.empty((0, space.width)), np.empty((len(outcomes), 0))
    model = model_name(keys.model, MODELS, place)
    tiled = {
        name: value for name, value in keys if name in Tiles.model_fields and value is not None
    }
    has_classes = bool(keys.classes) or keys.mean is not None
    is_tiled = bool(tiled) and model != MODELS[0]
    if model == MODELS[0] and (len(tiled) > 1 or has_classes):
        raise InputError(f"{place}: the Gaussian process takes no declared class and no tiles.")
    _check_abilities(
        keys, related, "a CMAC" if is_tiled else has_classes and "a declared class", place
    )
    if is_tiled:
        options, expert = _tile_options(keys, tiled, space, len(outcomes), place)
        traits = _traits(declared, None, place)
        return TiledFunction(space, ranges, *nothing, seed, options, expert, traits=traits)
    if keys.classes:
        if keys.mean is not None:
            raise InputError(f"{place}: with `classes`, each class has its own `mean`.")
        classes = [
            _function_class(name, own, keys, own.weight, space, outcomes, f"{place}.classes.{name}")
            for name, own in keys.classes.items()
        ]
    elif keys.mean is not None:
        classes = [_function_class("declared", keys, keys, 1, space, outcomes, place)]
    elif keys.priors:
        raise InputError(f"{place}: `priors` go with a `mean` formula.")
    else:
        traits = _traits(declared, keys.noise, place)
        return GaussianProcess(space, ranges, *nothing, seed, traits=traits, related=(*related,))
    return FunctionClasses(space, [_limited(own, declared) for own in classes], *nothing, seed)


def _check_abilities(
    keys: BeliefKeys, related: Sequence[str], other: str | bool, place: str
) -> None:
    """Refuse what only the Gaussian process can do, if the belief is this `other` one."""
    if len(related) > MAX_RELATED:
        raise InputError(
            f"{place}: it can relate at most {MAX_RELATED} sources and earlier campaigns."
        )
    if other and related:
        raise InputError(
            f"{place}: {other} cannot learn how {listed(related)} relates to the truth. Use the "
            "default belief."
        )
    if other and keys.binary:
        raise InputError(f"{place}: {other} takes no `binary` outcome. Use the default belief.")


def _traits(outcomes: Outcomes, noise: Any, place: str) -> tuple[Traits, ...]:
    noises = for_some(noise, outcomes.names, f"{place}.noise")
    if not all(own is None or (is_finite(own) and own >= 0) for own in noises):
        raise InputError(
            f"{place}.noise must be a standard deviation of 0 or more. As a formula, it goes with "
            "a `mean` formula."
        )
    return tuple(
        Traits((low, high), None if is_binary else own, is_binary)
        for (low, high), own, is_binary in zip(
            outcomes.limits, noises, outcomes.is_binary, strict=True
        )
    )


def _limited(declared: FunctionClass, outcomes: Outcomes) -> FunctionClass:
    """The class, with each mean kept within its outcome's limits."""

    def clipped(mean: Expression, limits: Floats) -> Expression:
        if not np.isfinite(limits).any():
            return mean
        return replace(mean, evaluate=lambda arrays: np.clip(mean.evaluate(arrays), *limits))

    return replace(declared, means=[*map(clipped, declared.means, outcomes.limits)])


def _tile_options(
    keys: BeliefKeys, tiled: dict[str, Any], space: Space, outcomes: int, place: str
) -> tuple[dict[str, Any], Expression | None]:
    if keys.classes or keys.priors or keys.mean is not None:
        raise InputError(f"{place}: a CMAC takes no declared class. For a guess, give `expert`.")
    if outcomes > 1 and (keys.expert is not None or keys.noise is not None):
        raise InputError(f"{place}: a CMAC takes `expert` and `noise` for one outcome only.")
    options = {name: tiled[name] for name in tiled.keys() - {"model", "expert"}}
    options |= {"kernel": "gaussian" if keys.model == "kcmac" else "tile", "noise": keys.noise}
    if keys.expert is None:
        return options, None
    if not (isinstance(keys.expert, str | Real) or callable(keys.expert)):
        raise InputError(f"{place}.expert must be a number or a formula.")
    return options, space.checked(expression(keys.expert, space.names, f"{place}.expert"))


def _function_class(
    name: str,
    own: Class,
    shared: Class,
    weight: float,
    space: Space,
    outcomes: list[str],
    place: str,
) -> FunctionClass:
    """`noise` and `priors` directly under [belief] are shared by its classes."""
    declared = {**shared.priors, **own.priors}
    if len(declared) > MAX_PARAMETERS:
        raise InputError(f"{place}: a class may have at most {MAX_PARAMETERS} parameters.")
    if taken := [p for p in declared if p in space.readable or p in RESERVED]:
        raise InputError(
            f"{place}.priors: {listed(taken)} already names something else. Rename it."
        )
    priors = {p: prior(entry, f"{place}.priors.{p}") for p, entry in declared.items()}

    def formulas(what: str, given: Any) -> list[Expression]:
        if given is None:
            raise InputError(f"{place}.{what} is missing. Give a number or a formula.")
        each = per_outcome(given, outcomes, f"{place}.{what}", shared=what == "noise")
        if not all(isinstance(f, str | Real) or callable(f) for f in each):
            raise InputError(f"{place}.{what} must be a number or a formula.")
        return [space.checked(expression(f, space.names, f"{place}.{what}", priors)) for f in each]

    means = formulas("mean", own.mean)
    noises = formulas("noise", shared.noise if own.noise is None else own.noise)
    used = {p: priors[p] for p in priors if any(p in f.names for f in (*means, *noises))}
    return FunctionClass(name, means, noises, used, weight)
