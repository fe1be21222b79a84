"""Programs written against these names and signatures keep working. Add to them; change none."""

import dataclasses
import functools
import inspect

import pytest
import typer

import worthwhile as ww
from worthwhile.cli import app

EXPORTS = {
    "": "Ability Audit Band Consensus Forecast Model Offer Optimized Query Status Study Told "
    "WorthwhileError aggregate optimize plot",
    "beliefs": "BCMAC Belief Categorical Dirichlets FunctionSet LinearGaussian Mixture Normal "
    "Observations ProbitProcess LeastSquaresProcess",
    "optuna": "Sampler",
    "decisions": "Decision PayoffTable",
    "sources": "Inputs Source",
    "estimators": "BCMACClassifier BCMACRegressor BayesianClassifier BayesianMixture "
    "CMACRegressor MEMMTagger",
    "plans": "Adopting Earning GaussianModel Generative Inductive Locked Online Passive Plan Pool "
    "Queryable SampleSize SimulatedModel Stream Valuation plan teach teach_table value",
    "theory": "Result Witness active_no_free_lunch bayesian_active_no_free_lunch "
    "bayesian_no_free_lunch bayesian_optimization_no_free_lunch best_learner expected_utility "
    "inner_product no_free_dinner no_free_lunch optimization_no_free_lunch witness",
}
SIZES = "inputs=4, classes=2, size=2, prior=None"
SIGNATURES = {
    "Study": "(**settings)",
    "Study.open": "(path)",
    "Study.ask": "(self, n=1, *, source=None, force=False, audit=False, among=None, client=None)",
    "Study.tell": "(self, query_id, answer, *, cost=None, at=None, seconds=None, confidence=None)",
    "Study.run": "(self, function=None, *, source=None, parallel=None, max_queries=None, "
    "timeout=None, client=None)",
    "Study.add": "(self, frame, *, cost=None)",
    "Study.cancel": "(self, id, *more)",
    "Study.fail": "(self, id, *, cost=None, at=None)",
    "Study.undo": "(self, id, *more)",
    "Study.pending": "(self, *, source=None)",
    "Study.write_sheet": "(self, path, queries)",
    "Study.tell_sheet": "(self, path)",
    "Study.status": "(self)",
    "Study.decide": "(self, frame=None, *, client=None)",
    "Study.offer": "(self, row, *, remaining=None, source=None)",
    "Study.forecast": "(self, payoff=None)",
    "Study.export": "(self, path, corpus=None, *, probabilities=False, keep_tags=False, "
    "inputs=False)",
    "Study.answers": "(self, *, inputs=False)",
    "Study.import_ledger": "(self, path)",
    "aggregate": "(votes, *, known=None)",
    "estimators.MEMMTagger": "(*, warm_start=False, random_state=0)",
    "Study.close": "(self)",
    "Study.unit.fget": "(self)",
    "Study.kind.fget": "(self)",
    "Study.belief": "(self)",
    "Study.model": "(self)",
    "Study.suspects": "(self)",
    "Model.load": "(path, *, encoder=None, picture_encoder=None)",
    "Model.save": "(self, path)",
    "Model.decide": "(self, frame, *, client=None)",
    "Model.predict": "(self, frame)",
    "Model.predict_proba": "(self, frame)",
    **{
        f"Model.{name}.fget": "(self)"
        for name in ("classes_", "feature_names_in_", "unit", "observations", "warnings")
    },
    "Study.optimum": "(self)",
    "Study.experiments": "(self)",
    "Study.importances": "(self)",
    "Study.front": "(self, *, maximize=(), minimize=())",
    "Study.scenarios": "(self)",
    "optuna.Sampler": "(*, value=None, payoff=None, range=None, cost_per_hour=0.0, "
    "cost_per_trial=0.0, budget=None, unit='$', stop=True, seed=None)",
    "optuna.Sampler.status": "(self, study)",
    "optimize": "(function, space, *, cost=None, payoff=None, range=None, parallel=1, "
    "client=None, **settings)",
    "plot": "(study, path=None, *, inputs=())",
    "beliefs.Observations": "(x, y, chosen=None, time=None, likelihoods=None, noise=None, "
    "sources=None, censored=None)",
    "beliefs.Categorical": "(outcomes, probabilities)",
    "beliefs.ProbitProcess": "(rows, outcomes, *, kinds=None)",
    "beliefs.ProbitProcess.encode": "(self, frame)",
    "beliefs.ProbitProcess.update": "(self, observations)",
    "beliefs.ProbitProcess.predict": "(self, x)",
    "beliefs.Normal": "(mean, sd)",
    "beliefs.BCMAC": "(rows, outcomes=(), *, kinds=None, **options)",
    "beliefs.BCMAC.at": "(self, time)",
    "beliefs.Mixture": "(rows, outcomes, *, kinds=None, components=1, seed=0)",
    "beliefs.Mixture.hypotheses": "(self, x)",
    **{
        f"beliefs.{belief}.{name}": f"(self, {argument})"
        for belief in ("BCMAC", "Mixture")
        for name, argument in (("encode", "frame"), ("update", "observations"), ("predict", "x"))
    },
    "beliefs.LinearGaussian": "(mean, variance, noise=1.0)",
    "beliefs.LinearGaussian.update": "(self, design, y, *, weight=1.0, age=0.0)",
    "beliefs.LinearGaussian.aged": "(self, half_lives)",
    "beliefs.LinearGaussian.with_prior": "(self, variance, noise)",
    "beliefs.LinearGaussian.predict": "(self, design, *, noisy=True)",
    "beliefs.LinearGaussian.sample": "(self, count=1, seed=0)",
    "decisions.Decision.decide": "(self, forecasts)",
    "decisions.Decision.payoff_of": "(self, actions, forecasts)",
    "decisions.Decision.reads": "(self)",
    "decisions.Decision.regret": "(self, before, after, weights)",
    "decisions.Decision.expected_payoff": "(self, forecasts, weights)",
    "sources.Source.quote": "(self, x)",
    "decisions.PayoffTable": "(actions, outcomes, payoffs, strategy='pure')",
    "decisions.PayoffTable.of": "(table, *, strategy='pure')",
    "decisions.PayoffTable.average": "(tables, weights)",
    "decisions.PayoffTable.ordered": "(self, outcomes)",
    **{
        f"decisions.PayoffTable.{name}": "(self, probabilities)"
        for name in ("expected", "best", "chances", "payoff", "evpi", "tangent")
    },
    "estimators.BayesianClassifier": "(classes=None)",
    "estimators.BayesianClassifier.fit": "(self, X, y)",
    "estimators.BayesianClassifier.predict": "(self, X)",
    "estimators.BayesianClassifier.predict_proba": "(self, X)",
    "estimators.BCMACRegressor": "(kernel='tile', *, layers=None, tiles=None, groups=None, "
    "bounds=None, prior='evidence', noise=None, expert=None, expert_sd=None, half_life=None)",
    "estimators.BCMACRegressor.fit": "(self, X, y, *, time=None)",
    "estimators.BCMACRegressor.partial_fit": "(self, X, y, *, time=None)",
    "estimators.BCMACRegressor.predict": "(self, X, return_std=False)",
    "estimators.BCMACClassifier": "(kernel='tile', *, layers=None, tiles=None, groups=None, "
    "bounds=None, half_life=None)",
    "estimators.BCMACClassifier.fit": "(self, X, y, *, time=None)",
    "estimators.BCMACClassifier.partial_fit": "(self, X, y, classes=None, *, time=None)",
    "estimators.CMACRegressor": "(*, layers=8, tiles=6, groups=None, bounds=None, rate=0.1, "
    "passes=20)",
    "estimators.CMACRegressor.partial_fit": "(self, X, y)",
    "estimators.BayesianMixture": "(classes=None, *, components=1, random_state=0)",
    "estimators.BayesianMixture.fit": "(self, X, y=None)",
    "estimators.BayesianMixture.same_class_proba": "(self, X, Y=None)",
    "estimators.BayesianMixture.cluster": "(self, X, *, joined=1.0, parted=1.0)",
    "beliefs.FunctionSet": "(functions, weights=None, *, inputs=None, outcomes=None, "
    "transition=None, column=None)",
    "beliefs.FunctionSet.after": "(self, input, answer)",
    "beliefs.Dirichlets": "(inputs, outcomes, prior=1.0, *, column=None)",
    "plans.plan": "(belief, queries, use, horizon, *, cost=0.0, stopping=True)",
    "plans.Plan.asks": "(self, input)",
    "plans.Plan.chances": "(self, input)",
    "plans.Plan.after": "(self, input, answer=None)",
    "plans.Generative": "(inputs=None)",
    "plans.Pool": "(items=None)",
    "plans.Stream": "(sequence=None, chances=None)",
    "plans.Passive": "(chances=None)",
    "plans.Inductive": "(payoff=None, uses=1, chances=None)",
    "plans.Locked": "(payoff=None, items=None)",
    "plans.Queryable": "(payoff=None, items=None)",
    "plans.Online": "(payoff=None)",
    "plans.Earning": "(payoff)",
    "plans.Adopting": "(payoff, uses=1)",
    "plans.value": "(prior, payoff, tests=None, *, horizon=1)",
    "plans.GaussianModel": "(parameters, payoff, *, correlation=None, uses=1.0)",
    "plans.GaussianModel.evpi": "(self, parameter=None)",
    "plans.GaussianModel.evsi": "(self, parameter, n, noise)",
    "plans.GaussianModel.best_sample_size": "(self, parameter, noise, cost, *, fixed_cost=0.0)",
    "plans.SimulatedModel": "(draws, payoff, *, uses=1.0)",
    "plans.teach": "(student, truth, horizon, *, queries=None, use=None, cost=0.0, outcomes=None)",
    "plans.teach_table": "(rows, labels, count, *, student=None, payoff=None, seed=0)",
    "theory.expected_utility": f"(learner, *, {SIZES}, payoff=None, off_training_set=True)",
    "theory.no_free_lunch": f"(*learners, {SIZES}, payoff=None, off_training_set=True)",
    "theory.bayesian_no_free_lunch": f"(*, {SIZES}, off_training_set=True)",
    "theory.inner_product": f"(learner, *, {SIZES}, payoff=None, leak=0.0)",
    "theory.active_no_free_lunch": f"(*searchers, learner, {SIZES}, cost=0.0)",
    "theory.bayesian_active_no_free_lunch": f"(*, {SIZES}, cost=0.0)",
    "theory.optimization_no_free_lunch": f"(*searchers, {SIZES})",
    "theory.bayesian_optimization_no_free_lunch": f"(*, {SIZES}, cost=0.0)",
    "theory.no_free_dinner": f"(*learners, {SIZES}, end_uses=None)",
    "theory.best_learner": f"(rival, *, {SIZES}, payoff=None, believed=None)",
    "theory.witness": "(predictive, summary)",
}
FIELDS = {
    "Query": "id item x source value cost well",
    "Status": "verdict reason observations pending spent expected_payoff reserved budget unit "
    "audit warnings kind setting classes earned sources accuracy payoff_low payoff_high "
    "baseline_payoff conclusion",
    "Audit": "rows payoff low high confidence forecast answers fixed_low fixed_high",
    "Optimized": "setting expected_payoff spent status experiments study",
    "Told": "new repeated blank moved",
    "Offer": "query action expected_payoff value cost action_for",
    "Ability": "accuracy low high answers seconds bias scatter",
    "Consensus": "labels sources warnings log_odds_sd",
    "Band": "low median high",
    "Forecast": "queries cost gain expected_payoff target chance horizon unit noun curve",
    "plans.Valuation": "action expected_payoff evpi tests horizon plan_value plan unit",
    "plans.SampleSize": "n evsi cost",
    "theory.Result": "holds values",
    "theory.Witness": "payoff loss",
}
COMMANDS = {
    "demo": "name --runs",
    "init": "table --out -o --outcomes --id --known --truth --ignore --uses --cost --budget "
    "--decimal --day-first --kind --layer --print --source --separator --header --encoding "
    "--mistake --encoder --no-encoder --picture-encoder --prediction --confidence "
    "--probabilities --estimate --among --within --level --choose",
    "ask": "study -n --number --source --out -o --force --audit --pending --among --scheduler",
    "tell": "study query_id label --file --cost --at --seconds --confidence",
    "status": "study",
    "decide": "study rows --out -o --optimum --scheduler --encoder --picture-encoder",
    "suspects": "study -n --number --out -o",
    "replay": "study --truth --policies --seeds --max-labels --max-experiments --plot "
    "--accuracy --votes --scheduler",
    "run": "study command --source --max-experiments --max-queries --timeout --parallel "
    "--scheduler",
    "experiments": "study",
    "importances": "study --plot",
    "front": "study --maximize --minimize --plot",
    "scenarios": "study --plot",
    "plot": "study --out -o --input",
    "reproduce": "name --out -o --runs --abalone --corpus",
    "aggregate": "votes --out -o --known --separator --header --encoding",
    "import": "study file",
    "serve": "study --host --port --allow-host",
    "report": "study --out -o",
    "revoke": "study source --all",
    "export": "study --out -o --probabilities --keep-tags --inputs",
    "forecast": "study --payoff --plot",
    "value": "problem --horizon",
    "add": "study file --cost",
    "cancel": "study query_ids",
    "fail": "study query_id --cost --at",
    "undo": "study query_id more",
}


def find(path):
    return functools.reduce(getattr, filter(None, path.split(".")), ww)


def shown(parameter):
    return str(parameter.replace(annotation=parameter.empty))


def is_compatible(released, function):
    """Whether every call that suited the `released` signature suits `function` as well."""
    old = inspect.signature(eval(f"lambda {released[1:-1]}: None")).parameters
    new = inspect.signature(function).parameters
    kept = [own for own in new.values() if own.name in old]
    added = [own for own in new.values() if own.name not in old]
    by_position = [name for name, own in old.items() if own.kind is own.POSITIONAL_OR_KEYWORD]
    return (
        {(shown(own), own.kind) for own in kept} == {(shown(own), own.kind) for own in old.values()}
        and [*new][: len(by_position)] == by_position
        and all(own.default is not own.empty for own in added)
    )


def test_a_signature_may_only_gain_optional_parameters():
    released = "(a, b=1, *, c=2)"
    assert is_compatible(released, lambda a, b=1, d=0, *, e=3, c=2: 0)
    assert not is_compatible(released, lambda a, b=1: 0)
    assert not is_compatible(released, lambda a, d=0, b=1, *, c=2: 0)
    assert not is_compatible(released, lambda a, b=1, *, c=3: 0)
    assert not is_compatible(released, lambda a, b=1, *, c=2, d: 0)


@pytest.mark.parametrize("module", EXPORTS)
def test_exports(module):
    assert {*find(module).__all__} >= {*EXPORTS[module].split()}
    assert all(getattr(find(module), name) for name in find(module).__all__)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    assert is_compatible(SIGNATURES[name], find(name))


@pytest.mark.parametrize("name", FIELDS)
def test_fields(name):
    released = FIELDS[name].split()
    assert [field.name for field in dataclasses.fields(find(name))][: len(released)] == released


@pytest.mark.parametrize("name", COMMANDS)
def test_commands(name):
    parameters = typer.main.get_command(app).commands[name].params
    released = [*COMMANDS[name].split(), "--json"]
    assert {option for own in parameters for option in own.opts} >= {*released}
    assert all(own.opts[0] in released for own in parameters if own.required)
    arguments = [word for word in released if not word.startswith("-")]
    found = [own.opts[0] for own in parameters if not own.opts[0].startswith("-")]
    assert found[: len(arguments)] == arguments
