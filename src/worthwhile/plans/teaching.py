"""Teaching (Eq. 6.25): one who knows the answers picks the examples, and a student decides."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from worthwhile.arrays import Floats, Ints, threads_for
from worthwhile.beliefs import Observations, ProbitProcess
from worthwhile.beliefs.finite.belief import Dirichlets, Finite, FunctionSet
from worthwhile.beliefs.finite.domain import Domain, Names
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError
from worthwhile.io.cells import text
from worthwhile.plans.exact.queries import Generative, Queries
from worthwhile.plans.exact.uses import Locked, Use
from worthwhile.plans.sequential import Plan, solved

MAX_EXAMPLES = 500
TRIED, MOST_GRADED = 24, 2000


def teach(
    student: Any,
    truth: Any,
    horizon: int,
    *,
    queries: Queries | None = None,
    use: Use | None = None,
    cost: Any = 0.0,
    outcomes: Iterable[Any] | None = None,
) -> Plan:
    """The best plan of at most `horizon` examples. By default any input can be shown, and the
    student gains 1 for each input whose outcome it then gets right.

    `truth` gives each input's outcome or probabilities, as a list or by name. `student` is a finite
    belief, or any `student(examples, input)` that returns an outcome or probabilities. Its examples
    are (input, outcome) pairs in a fixed order, and `outcomes` lists those that it may name.
    """
    given = dict(truth) if isinstance(truth, Mapping) else dict(enumerate(truth))
    if isinstance(student, Finite):
        inputs, outcomes = student._domain.inputs, student._domain.outcomes.names
        order = inputs.positions(given) if isinstance(truth, Mapping) else np.arange(len(given))
        if sorted(order) != [*range(len(inputs))]:
            raise InputError("The truth must cover each of the student's inputs once.")
        given = dict(
            zip(inputs.names, np.array([*given.values()], object)[order.argsort()], strict=True)
        )
    elif not callable(student):
        raise InputError("A student is a FunctionSet, Dirichlets, or a function of the examples.")
    true = FunctionSet([[*given.values()]], inputs=given, outcomes=outcomes)
    mind = student if isinstance(student, Finite) else _Pupil(true._domain, student)
    queries, use = queries or Generative(), use or Locked()
    return solved(mind, queries, use, horizon, cost, True, true._tables[0])


class _Pupil(Dirichlets):
    """Any learner. Its state is how often it has seen each example."""

    def __init__(self, domain: Domain, learner: Callable[..., Any]) -> None:
        self._domain, self._learner = domain, learner
        self._pairs = [(x, y) for x in domain.inputs.names for y in domain.outcomes.names]
        self._state = np.zeros(len(self._pairs))

    def _forecasts(self, states: Floats) -> Floats:
        shown = (np.repeat(np.arange(len(own)), own.astype(int)) for own in states)
        examples = (tuple(self._pairs[n] for n in own) for own in shown)
        names = self._domain.outcomes
        return np.array([[names.guess(self._learner(e, x)) for x in self.inputs] for e in examples])


def teach_table(
    rows: Any, labels: Any, count: int, *, student: Any = None, payoff: Any = None, seed: int = 0
) -> pd.DataFrame:
    """The `count` rows of a labelled table that teach it best, found one at a time.

    `student` is a scikit-learn classifier, and by default the belief of label studies. `payoff` is
    a payoff table, and by default 1 for a right label. The result is indexed like the rows, with
    each example's `position`, its `label`, and the student's mean `payoff` on the table after it.
    """
    if isinstance(rows, pd.DataFrame) and isinstance(labels, pd.Series):
        labels = (
            labels if labels.index.equals(rows.index) else rows[[]].join(labels.rename("y"))["y"]
        )
    frame, labels = pd.DataFrame(rows), np.asarray(labels)
    if labels.shape != (len(frame),) or pd.isna(labels).any():
        raise InputError("Give one label for each row, with none blank.")
    if not (isinstance(count, Integral) and 1 <= count <= min(len(frame), MAX_EXAMPLES)):
        raise InputError(f"Choose from 1 to {min(len(frame), MAX_EXAMPLES)} examples.")
    classes, y = np.unique(labels, return_inverse=True)
    names = Names.of("label", classes, len(classes))
    table, rng = Locked(payoff)._table(Domain(names, names)), np.random.default_rng(seed)
    graded = np.sort(rng.permutation(len(y))[:MOST_GRADED])
    forecast = _student(student, rows, y, classes, graded)
    chosen: list[int] = []
    payoffs, best, paid = [], table.payoffs.max(axis=0)[y[graded]], np.full(len(graded), -np.inf)
    for _ in range(count):
        # Rows that the student gets wrong, and those of labels that it has not seen, come first.
        wanted = 0.1 + (paid < best) + 10 * ~np.isin(y[graded], y[chosen])
        waits = rng.exponential(size=len(graded)) / wanted
        tried = [row for row in graded[waits.argsort()].tolist() if row not in chosen][:TRIED]
        with threads_for(0):
            marks = [_marks(table, forecast([*chosen, row]), y[graded]) for row in tried]
        winner = max(range(len(tried)), key=lambda n: marks[n][1])
        paid = marks[winner][0]
        chosen.append(tried[winner])
        payoffs.append(paid.mean())
    columns = {"position": chosen, "label": labels[chosen], "payoff": payoffs}
    return pd.DataFrame(columns, index=frame.index[chosen])


def _marks(table: PayoffTable, forecasts: Floats, y: Ints) -> tuple[Floats, tuple[float, float]]:
    """Each row's payoff, and a mark. Between equal payoffs, the surer student is ahead."""
    paid = (table.chances(forecasts) * table.payoffs.T[y]).sum(axis=1)
    return paid, (round(paid.mean(), 12), forecasts[np.arange(len(y)), y].mean())


def _student(
    model: Any, rows: Any, y: Ints, classes: np.ndarray, graded: Ints
) -> Callable[[list[int]], Floats]:
    """From the examples' positions to forecasts for the `graded` rows."""
    if model is None:
        prior = ProbitProcess(pd.DataFrame(rows), [*map(text, classes)])
        x = prior.encode(pd.DataFrame(rows))
        return lambda shown: (
            prior.update(Observations(x.take(np.array(shown)), y[shown]))
            .predict(x.take(graded))
            .probabilities
        )
    x = rows if isinstance(rows, pd.DataFrame) else np.asarray(rows)
    evaluator = x.take(graded, axis=0)
    try:
        clone(model).fit(evaluator, classes[y[graded]])
    except (TypeError, ValueError) as error:
        raise InputError(f"The student cannot learn from this table: {error}") from error

    def forecast(shown: list[int]) -> Floats:
        forecasts = np.zeros((len(graded), len(classes)))
        try:
            fitted = clone(model).fit(x.take(shown, axis=0), classes[y[shown]])
            if not hasattr(fitted, "predict_proba"):
                return np.equal.outer(fitted.predict(evaluator), classes).astype(float)
            forecasts[:, np.searchsorted(classes, fitted.classes_)] = fitted.predict_proba(
                evaluator
            )
        except ValueError:  # too few examples or classes for it, so it can only repeat them
            forecasts[:] = np.bincount(y[shown], minlength=len(classes)) / len(shown)
        return forecasts

    return forecast
