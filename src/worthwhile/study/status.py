"""Where a study stands, and what it will take to finish."""

from worthwhile.core.forecast import Forecast
from worthwhile.core.planner import Planner
from worthwhile.errors import InputError, WorthwhileError
from worthwhile.io.numbers import is_finite
from worthwhile.study.calibration import track_record
from worthwhile.study.engine import Engine
from worthwhile.study.results import Status, abilities
from worthwhile.study.wording import verdict


def status_of(engine: Engine) -> Status:
    """Return the planner's verdict, with the task's summary and the ledger's money."""
    history, settings = engine.history(), engine.settings
    with engine.state(history) as state:
        check, found = Planner(state.problem(None)).check(), state.summary()
    pending = len(history.having("pending"))
    accuracies = {name: own[0] for name, own in found.abilities.items()}
    return Status(
        *verdict(check, pending, engine.task.noun, settings.unit, found.earned is not None),
        observations=found.observations,
        pending=pending,
        spent=history.spent,
        expected_payoff=found.expected_payoff,
        reserved=history.reserved,
        budget=settings.budget,
        unit=settings.unit,
        audit=found.audit,
        warnings=(
            *engine.notes,
            *found.warnings,
            *track_record(history, accuracies).warnings(),
        ),
        kind=settings.kind,
        setting=found.setting,
        classes=found.classes,
        earned=found.earned,
        accuracy=found.accuracy,
        payoff_low=found.payoff_low,
        payoff_high=found.payoff_high,
        baseline_payoff=found.baseline_payoff,
        conclusion=found.conclusion,
        sources=abilities(settings.sources, history, found),
    )


def forecast_of(engine: Engine, payoff: float | None) -> Forecast:
    """Simulate the rest of the study, up to its stop or else to this expected `payoff`."""
    if not (payoff is None or is_finite(payoff)):
        raise InputError(f"The payoff to reach must be a finite number, not {payoff!r}.")
    with engine.state() as state:
        if (found := state.summary()).no_forecast:
            raise WorthwhileError(found.no_forecast)
        today = found.expected_payoff
        futures = Planner(state.problem(None)).futures(0.0 if payoff is None else payoff - today)
    return futures.forecast(today, payoff, engine.settings.unit, engine.task.noun)
