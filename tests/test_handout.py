"""Queries chosen ahead: which may still be handed out once the ledger has moved on."""

import asyncio
import time
from types import SimpleNamespace

import pandas as pd
import pytest
from support import TRUTH, label, loans, make_bench, make_study

from worthwhile.storage.history import Event
from worthwhile.study.proposals import propose
from worthwhile.study.study import engine_of
from worthwhile.web import dispatcher
from worthwhile.web.handout import Handout, Wish


def take(handout, *batches, source="analyst", worker=None, count=1):
    return handout.take(Wish(source, worker, count, time.time()), batches)


def ahead(study, count=5, assumed=None):
    return propose(study, {"analyst": count}, assumed)["analyst"]


def test_a_proposal_reserves_nothing_until_it_is_taken():
    study = make_study(1)
    batch, handout = ahead(study), Handout(study, True)
    assert (len(batch.proposals), study.pending(), study.status().reserved) == (5, [], 0)
    taken = take(handout, batch, worker="w")
    assert study.pending() == taken == take(handout, batch, worker="w")
    assert [query.id for query in take(handout, batch, worker="v")] == ["q2"]


def test_a_row_that_anyone_has_asked_about_or_answered_meanwhile_is_passed_over():
    study = make_study(0.001)
    batch = ahead(study, 3)
    first, second, third = (own.query.item for own in batch.proposals)
    assert take(Handout(study, True), batch)[0].item == first  # as another server would
    study.add(pd.DataFrame({"loan": [second], "answer": "good"}))
    assert take(Handout(study, True), batch)[0].item == third
    assert take(Handout(study, True), batch) is None


@pytest.mark.parametrize("limit", [{"budget": 0.002}, {"max_labels": 2}])
def test_the_limits_hold_when_someone_else_has_used_them_up(limit):
    study = make_study(0.001, **limit)
    batch = ahead(study)
    study.ask(2, audit=True)
    assert take(Handout(study, True), batch) is None


def test_many_answers_at_once_outdate_what_was_chosen_on_a_few():
    study = make_study(100)
    label(study, 3)
    batch, handout = ahead(study), Handout(study, True)
    label(study, 1)
    assert take(handout, batch)
    study.add(loans(65, seed=1).drop(columns="loan").rename(columns={"risk": "answer"}))
    assert take(handout, batch) is None


def test_the_query_chosen_for_the_answer_that_came_is_the_one_that_ask_would_give():
    study, alone = make_study(), make_study()
    for own in (study, alone):
        label(own, 4)
        (query,) = own.ask()
    told = [Event("told", 5, time.time(), cost=12, answer=own) for own in ("good", "bad")]
    branches = [ahead(study, 1, event) for event in told]
    for own in (study, alone):
        own.tell(query.id, TRUTH[query.item])
    assert take(Handout(study, True), *branches) == alone.ask()


def test_a_row_that_is_being_corrected_is_not_sold_again():
    study = make_study(1, {"pool": loans()[:2]}, {"uses": None})
    (query,) = label(study, 1)
    study.undo(query.id)
    assert [own.query.item for own in ahead(study).proposals] == [*{"001", "002"} - {query.item}]


def test_one_sources_unseen_rows_are_no_reason_to_refuse_another():
    sources = {"analyst": {"cost": 12}, "temp": {"cost": 12}}
    study = make_study(decision={"uses": None}, budget=12, sources=sources)
    batches = propose(study, {"analyst": 1, "temp": 1})
    assert take(Handout(study, True), batches["temp"], source="temp") is None
    assert take(Handout(study, True), propose(study, {"temp": 1})["temp"], source="temp")
    assert take(Handout(study, True), ahead(study)) == []


def test_an_experiment_is_never_taken_from_before_the_last_result():
    study = make_bench(0.001)
    (query,) = study.ask()
    batch = propose(study, {"bench": 1})["bench"]
    study.tell(query.id, 50)
    assert take(Handout(study, False), batch, source="bench") is None


class Planner:
    """Stands for the server's worker process, and works on the same study at once."""

    def __init__(self, study):
        self.study, self.rounds, self.edition = study, [], None

    async def do(self, work, *arguments):
        self.rounds.append(arguments)
        return work(self.study, *arguments)


def dispatching(study, scenario, monkeypatch):
    """Run a scenario, which is given `ask`, a `think` that lets 5 seconds pass, and the rounds."""
    planner, start, thinking = Planner(study), time.monotonic, [0]
    clock = SimpleNamespace(time=time.time, monotonic=lambda: start() / 1e3 + thinking[0])
    monkeypatch.setattr(dispatcher, "time", clock)

    async def on_ledger(work, *arguments):
        found = work(*arguments)
        own.see(engine_of(study).ledger.read())
        return found

    async def think():
        await on_ledger(lambda: None)
        count = None
        while count != (count := len(planner.rounds)):
            await asyncio.sleep(0.02)
        thinking[0] += 5

    async def main():
        choosing = asyncio.create_task(own.run())
        await scenario(lambda worker: own.take("analyst", worker, 1), think, planner.rounds)
        choosing.cancel()

    own = dispatcher.Dispatcher(
        planner, Handout(study, True), on_ledger, engine_of(study).ledger.read()
    )
    asyncio.run(main())


def test_one_labeller_is_asked_what_ask_would_ask_to_the_same_stop_with_no_wait(monkeypatch):
    study, alone = make_study(400), make_study(400)

    async def scenario(ask, think, rounds):
        while queries := await ask("w"):
            assert queries == alone.ask()
            await think()
            assert study.pending() == queries
            for own in (study, alone):
                own.tell(queries[0].id, TRUTH[queries[0].item])
        assert [assumed is None for _, assumed in rounds].count(True) == 1  # only for the first

    dispatching(study, scenario, monkeypatch)
    assert (alone.status().verdict, alone.status().observations > 10) == ("stop", True)


def test_a_team_gets_nothing_more_once_added_answers_have_brought_the_stop(monkeypatch):
    study = make_study(200)

    async def scenario(ask, think, rounds):
        asked = [query for worker in "abc" for query in await ask(worker)]
        for query in asked:
            study.tell(query.id, TRUTH[query.item])
        await think()
        assert (len({query.item for query in asked}), study.pending()) == (3, [])
        study.add(loans()[:100].rename(columns={"risk": "answer"}))
        assert (study.status().verdict, await ask("a")) == ("stop", [])

    dispatching(study, scenario, monkeypatch)


def test_a_supposed_answer_that_has_already_come_gives_no_row_twice():
    study = make_study(0.001)
    (query,) = label(study, 1)
    batch = ahead(study, 2, Event("told", 1, time.time(), answer=TRUTH[query.item]))
    first, second = (take(Handout(study, True), batch)[0].item for _ in range(2))
    assert first != second
