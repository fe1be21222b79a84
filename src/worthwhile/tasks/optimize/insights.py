"""What a scientist asks of an optimize study: which inputs matter, and what the trade-offs are.

Each answer is a table whose `attrs` say what it is, so that it can be plotted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments import pareto
from worthwhile.acquisition.experiments.choice import best_setting
from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.acquisition.experiments.sensitivity import total_effects
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats
from worthwhile.decisions.adoption import Adoption
from worthwhile.errors import InputError, WorthwhileError, listed, quoted, warn
from worthwhile.io.expressions import Expression
from worthwhile.tasks.optimize.answers import matching
from worthwhile.tasks.optimize.payoff import PayoffPosterior

ONE_WAY = 0.95  # of the changes in an objective must move the payoff the same way


@dataclass(frozen=True)
class Insights:
    """`judged` gives `decide`'s rows for some settings under a posterior. `best` is the setting to
    adopt, and money is in this `unit`. `seen` has the settings of all results, earlier ones too.
    """

    state: ExperimentState
    posterior: PayoffPosterior
    judged: Callable[[Floats, PayoffPosterior], pd.DataFrame]
    best: Floats
    unit: str
    rng: np.random.Generator
    seen: Floats

    def importances(self) -> pd.DataFrame:
        """See `Study.importances`."""
        space, outcomes = self.state.space, [*self.state.adoption.outcomes]

        def forecast(settings: Floats) -> Floats:
            payoff = self.state.estimator.expected(settings).mean(axis=0)
            return np.vstack([payoff, self._means(outcomes, settings)])

        effects = total_effects(space, forecast, self.rng)
        shares = effects / np.maximum(effects.sum(axis=1, keepdims=True), 1e-300)
        names = ["importance", *(f"{name}_importance" for name in outcomes)]
        table = pd.DataFrame({"input": space.names, **dict(zip(names, shares, strict=True))})
        is_same = (self.seen == self.seen[:1]).all(axis=0)
        unvaried = [*compress(space.names, is_same[: len(space.names)] & (shares[0] > 0))]
        if unvaried:
            warn(f"No result has varied {listed(unvaried)}, so that importance is only a guess.")
        table = table.sort_values(names, ascending=False)
        return self._marked(table, "importances", unvaried=unvaried)

    def front(self, maximize: Sequence[str], minimize: Sequence[str]) -> pd.DataFrame:
        """See `Study.front`."""
        signs = self._directions(maximize, minimize)

        def objectives(settings: Floats) -> Floats:
            return self._means([*signs], settings) * np.array([*signs.values()])[:, None]

        settings = pareto.front(self.state, objectives, self.rng)
        table = self.judged(settings[np.argsort(-objectives(settings)[0])], self.posterior)
        return self._marked(table, "front", objectives=signs)

    def scenarios(self) -> pd.DataFrame:
        """See `Study.scenarios`."""
        if not self.posterior.scenarios:
            raise WorthwhileError(
                "This study has one payoff. If the trade-off is not settled, list the candidates "
                "as [[decision.scenarios]], each with a `payoff` and a `weight`."
            )
        rows, fallback = [], self.state.adoption.fallback
        is_kept = (
            not self.judged(self.best[None], self.posterior)["expected_payoff"].iat[0] > fallback
        )
        for scenario in self.posterior.scenarios:
            own = self.posterior.under(scenario.adoption)
            state = replace(self.state, estimator=own.estimator, adoption=own.adoption)
            both = self.judged(np.vstack([best_setting(state, self.rng)[0], self.best]), own)
            row = both.iloc[[both["expected_payoff"].argmax()]]
            todays = fallback if is_kept else both["expected_payoff"].iat[1]
            regret = max(row["expected_payoff"].iat[0], fallback) - todays
            added = {
                "scenario": scenario.name,
                "scenario_weight": scenario.weight,
                "regret": regret,
            }
            row = row.rename(columns={name: f"{name} (input)" for name in added})
            rows.append(row.assign(**added)[["scenario", "scenario_weight", *row, "regret"]])
        return self._marked(pd.concat(rows), "scenarios", fallback=fallback)

    def _marked(self, table: pd.DataFrame, what: str, **about: Any) -> pd.DataFrame:
        table = table.reset_index(drop=True)
        table.attrs = {"shows": what, "unit": self.unit, **about}
        return table

    def _means(self, names: Sequence[str], settings: Floats) -> Floats:
        """The forecast of each of these outcomes, or the value of each input: (names, settings)."""
        space, outcomes, found = self.state.space, self.state.adoption.outcomes, []
        for name in names:
            if name in outcomes:
                itself = Adoption(Expression(name, name, frozenset(), itemgetter(name)), outcomes)
                found.append(self.posterior.under(itself).estimator.expected(settings).mean(axis=0))
            else:
                found.append(settings[:, space.names.index(name)])
        return np.array(found)

    def _directions(self, maximize: Sequence[str], minimize: Sequence[str]) -> dict[str, int]:
        """1 for each objective that is to be high, and −1 for each that is to be low."""
        space, adoption = self.state.space, self.state.adoption
        numbers = [n for n, own in zip(space.names, space.is_category, strict=True) if not own]
        signs = {
            matching(
                name, [*adoption.outcomes, *numbers], "outcome or numeric input", "front"
            ): sign
            for sign, names in ((1, maximize), (-1, minimize))
            for name in ([names] if isinstance(names, str) else names)
        }
        if not signs:
            priced = [name for name in numbers if name in adoption.payoff.names]
            names = (
                adoption.outcomes if len(adoption.outcomes) > 1 else [*adoption.outcomes, *priced]
            )
            signs = {name: self._favoured(name) for name in names} if len(names) > 1 else {}
        if len(signs) < 2:
            raise InputError(
                "A front needs two objectives. Name them with `maximize` and `minimize`, from "
                f"among {listed([*adoption.outcomes, *numbers])}."
            )
        return signs

    def _favoured(self, name: str) -> int:
        """The way in which the payoff wants an outcome or an input to go."""
        space, adoption = self.state.space, self.state.adoption
        settings = space.sample(64, self.rng)
        y = self.posterior.belief.plausible(settings, self.rng)
        other_settings, other_y = settings.copy(), y.copy()
        if name in adoption.outcomes:
            n = adoption.outcomes.index(name)
            other_y[n] = np.roll(y[n], 1, axis=(0, 1))
            change = other_y[n] - y[n]
        else:
            n = space.names.index(name)
            other_settings[:, n] = np.roll(settings[:, n], 1)
            change = other_settings[:, n] - settings[:, n]
        gain = paid(space, adoption, other_settings, other_y) - paid(space, adoption, settings, y)
        ways = np.sign(gain * change)
        if not ways.any() or abs(ways.sum()) < (2 * ONE_WAY - 1) * np.count_nonzero(ways):
            raise InputError(
                f"The payoff does not say whether {quoted(name)} should be high or low. Name the "
                "objectives with `maximize` and `minimize`."
            )
        return int(np.sign(ways.sum()))
