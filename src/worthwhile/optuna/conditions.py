"""When each conditional parameter is active, learned from which trials suggested it.

An Optuna objective does not declare its conditions. A parameter can depend only on those suggested
before it, so a decision tree on those is fitted to its presence. An inactive parameter is imputed
with a constant, so that settings which differ only in inactive parameters are one setting.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from worthwhile.arrays import Flags, Floats
from worthwhile.optuna.search_space import Categorical, SearchSpace

_ABSENT = -100.0  # below every coordinate, so that a tree can split on a parent's own absence


@dataclass(frozen=True)
class Rule:
    """A `tree` that says from the `parents`, which are positions in the space, who is active."""

    parents: list[int]
    tree: Any


@dataclass(frozen=True)
class Conditions:
    """The `rules` of the conditional parameters by position. Any other is always active."""

    space: SearchSpace
    rules: dict[int, Rule]

    @classmethod
    def learn(cls, space: SearchSpace, settings: Floats, is_complete: Flags) -> Self:
        """Only a complete trial shows absence, since another may have ended before it asked."""
        rules = {}
        for position, column in enumerate(settings.T):
            is_present = ~np.isnan(column)
            shown = is_present | is_complete
            if is_present.any() and not is_present[shown].all():
                rule = _simplest_rule(space, settings[shown], position)
                if rule is not None:
                    rules[position] = rule
        return cls(space, rules)

    def masked(self, settings: Floats) -> Floats:
        """The settings, with NaN for the parameters that would be inactive."""
        found = settings.copy()
        for position, rule in self.rules.items() if len(found) else ():
            is_active = rule.tree.predict(_features(self.space, found, rule.parents))
            found[~is_active, position] = np.nan
        return found

    def imputed(self, settings: Floats) -> Floats:
        """The settings, with the constant in place of each inactive or absent parameter."""
        masked = self.masked(settings)
        return np.where(np.isnan(masked), self.space.centres, masked)


def _simplest_rule(space: SearchSpace, settings: Floats, position: int) -> Rule | None:
    """The first tree that fits exactly: on categories, on all that is discrete, or one threshold.

    Floats can separate any trials by chance, as they would where the script gained a parameter.
    """
    earlier = [*enumerate(space.parameters[:position])]
    categories = [n for n, own in earlier if isinstance(own, Categorical)]
    discrete = [n for n, own in earlier if own.levels is not None]
    is_present = ~np.isnan(settings[:, position])
    for parents, depth in ((categories, None), (discrete, 2), ([*range(position)], 1)):
        if parents:
            features = _features(space, settings, parents)
            tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(features, is_present)
            if (tree.predict(features) == is_present).all():
                return Rule(parents, tree)
    return None


def _features(space: SearchSpace, settings: Floats, parents: list[int]) -> Floats:
    columns = []
    for n in parents:
        parameter, column = space.parameters[n], np.nan_to_num(settings[:, n], nan=_ABSENT)
        is_category = isinstance(parameter, Categorical)
        columns.append(parameter.features(column) if is_category else column[:, None])
    return np.hstack(columns)
