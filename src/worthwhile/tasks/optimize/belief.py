"""From a [belief] section to the belief before any answer."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.function import TiledFunction
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.beliefs.parametric.function_classes import FunctionClass, FunctionClasses
from worthwhile.beliefs.parametric.priors import prior
from worthwhile.core.belief import FunctionBelief
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key, text
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.formulas import RESERVED
from worthwhile.io.numbers import is_finite
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.settings import BeliefKeys, Class
from worthwhile.tasks.settings import Tiles, model_name

MAX_PARAMETERS = 40
MODELS = ("gaussian_process", "bcmac", "kcmac")


def outcome_names(keys: BeliefKeys, space: Space, origin: str) -> list[str]:
    """An unnamed outcome is `y`, unless a column has that name."""
    names = keys.outcomes or ["outcome" if "y" in space.readable else "y"]
    if (
        len({*map(key, names)}) < len(names)
        or not all(map(text, names))
        or {*names} & {*space.readable}
    ):
        raise InputError(
            f"{origin}: belief.outcomes: {listed(names)} must differ from each other and from "
            "the inputs."
        )
    if taken := [name for name in names if key(name) in ("id", "item", "source")]:
        raise InputError(f"{origin}: belief.outcomes: sheets use {listed(taken)}. Rename it.")
    return names


def prior_belief(
    keys: BeliefKeys, space: Space, outcomes: list[str], seed: int, origin: str
) -> FunctionBelief:
    place = f"{origin}: belief"
    nothing = np.empty((0, space.width)), np.empty((len(outcomes), 0))
    ranges = outcome_ranges(keys.range, outcomes, f"{place}.range")
    model = model_name(keys.model, MODELS, place)
    tiled = {
        name: value for name, value in keys if name in Tiles.model_fields and value is not None
    }
    if model == MODELS[0] and (len(tiled) > 1 or keys.classes or keys.mean is not None):
        raise InputError(f"{place}: the Gaussian process takes only `outcomes` and `range`.")
    if tiled and model != MODELS[0]:
        options, expert = _tile_options(keys, tiled, space, len(outcomes), place)
        return TiledFunction(space, ranges, *nothing, seed, options, expert)
    if keys.classes:
        if keys.mean is not None:
            raise InputError(f"{place}: with `classes`, each class has its own `mean`.")
        classes = [
            _function_class(name, own, keys, own.weight, space, outcomes, f"{place}.classes.{name}")
            for name, own in keys.classes.items()
        ]
    elif keys.mean is not None:
        classes = [_function_class("declared", keys, keys, 1, space, outcomes, place)]
    elif keys.noise is not None or keys.priors:
        raise InputError(
            f"{place}: `noise` and `priors` go with a `mean` formula. Without one, the default "
            "belief learns the noise by itself."
        )
    else:
        return GaussianProcess(space, ranges, *nothing, seed)
    return FunctionClasses(space, classes, *nothing, seed)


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
        each = _per_outcome(given, outcomes, f"{place}.{what}", shared=what == "noise")
        if not all(isinstance(f, str | Real) or callable(f) for f in each):
            raise InputError(f"{place}.{what} must be a number or a formula.")
        return [space.checked(expression(f, space.names, f"{place}.{what}", priors)) for f in each]

    means = formulas("mean", own.mean)
    noises = formulas("noise", shared.noise if own.noise is None else own.noise)
    used = {p: priors[p] for p in priors if any(p in f.names for f in (*means, *noises))}
    return FunctionClass(name, means, noises, used, weight)


def outcome_ranges(given: Any, outcomes: list[str], place: str) -> Floats:
    """Each outcome's plausible low and high, (outcomes, 2), or NaN where none is declared."""
    if isinstance(given, Mapping):
        given = {**dict.fromkeys(outcomes), **given}
    ranges = np.full((len(outcomes), 2), np.nan)
    for n, pair in enumerate(_per_outcome(given, outcomes, place, shared=True)):
        if pair is None:
            continue
        is_pair = isinstance(pair, Sequence | np.ndarray) and len(pair) == 2
        if not (is_pair and all(map(is_finite, pair)) and pair[0] < pair[1]):
            raise InputError(
                f"{place} must be [low, high] with low below high, not {quoted(pair)}."
            )
        ranges[n] = pair
    return ranges


def _per_outcome(given: Any, outcomes: list[str], place: str, shared: bool) -> list[Any]:
    if isinstance(given, Mapping) and set(given) == set(outcomes):
        return [given[name] for name in outcomes]
    if isinstance(given, Mapping) or (len(outcomes) > 1 and not shared):
        raise InputError(f"{place} must have one entry for each outcome: {listed(outcomes)}.")
    return [given] * len(outcomes)
