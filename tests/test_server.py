"""The JSON API and its guards, on a real server."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from support import TRUTH, edit

import worthwhile as ww
from worthwhile.study.study import engine_of

SECOND = "cost = 12\n\n[sources.temp]\ncost = 12"


def test_tokens_and_guards(serve, study_file, cli):
    edit(study_file, "cost = 12", SECOND)
    server = serve(study_file, fresh=True)
    owner, analyst, temp = map(server.client, (None, "analyst", "temp"))
    stranger = httpx.Client(base_url=server.base, trust_env=False)
    paths = stranger.get("api/openapi.json").json()["paths"]
    assert {"/api/ask", "/api/tell", "/api/status", "/api/decide"} <= paths.keys()
    for path, methods in paths.items():
        for method in methods:
            named = path.format(name="ledger.jsonl", change="undo")
            assert stranger.request(method, named, json={"id": "q1"}).status_code == 401
    assert "loans" not in stranger.get("").text

    (query,) = analyst.post("ask", json={"worker": "w"}).json()
    assert (query["source"], query["value"]) == ("analyst", None)
    assert analyst.post("ask", json={"worker": "w"}).json() == [query]
    told = {"id": query["id"], "answer": "good"}
    refused = [
        temp.post("tell", json=told),
        *(temp.post(change, json={"id": query["id"]}) for change in ("skip", "fail", "undo")),
        temp.post("ask", json={"source": "analyst"}),
        analyst.post("tell", json=told | {"cost": 900}),
        *map(analyst.get, ("status", "decide", "overview", "download/ledger.jsonl")),
        analyst.post("tell", json=told, headers={"Origin": "http://elsewhere.example"}),
    ]
    assert {response.status_code for response in refused} == {403}
    assert temp.get("pending").json() == []
    assert owner.get("status", headers={"Host": "elsewhere.example"}).status_code == 400
    assert analyst.post("tell", content=b" " * (2**20 + 1)).status_code == 413
    assert analyst.post(
        "tell", content=b"[" * 10**5, headers={"Content-Type": "application/json"}
    ).status_code in (400, 422)
    assert "possible answers" in analyst.post("tell", json=told | {"answer": ["x"]}).text

    assert "from 0 to 1" in analyst.post("tell", json=told | {"confidence": 2}).json()["detail"]
    assert analyst.post("tell", json=told | {"seconds": 1e6, "confidence": 0.5}).status_code == 200
    assert "confidence" in owner.get("download/answers.csv").text
    status = owner.get("status").json()
    assert (status["observations"], status["spent"]) == (1, 12)
    assert status["sources"]["analyst"]["seconds"] < 600
    rows = [{"income": 50, "debt": 20, "region": "east"}]
    assert len(owner.post("decide", json={"rows": rows}).json()) == 1
    assert len(owner.get("decide").json()) == len(TRUTH)
    assert owner.post("ask", json={}).json()[0]["value"] > 0

    assert cli("revoke", study_file, "analyst", "--json").json == {"revoked": 1}
    deadline = time.monotonic() + 30
    while analyst.get("form").status_code != 401:
        assert time.monotonic() < deadline
    assert temp.get("form").status_code == 200
    kept = server.stop().encode() + b"".join(map(Path.read_bytes, Path().glob("loans.db*")))
    assert not any(link.split("#")[1].encode() in kept for link in server.links.values())
    with ww.Study.open(study_file) as study:
        assert study.status().pending == 1  # the owner's


def test_a_killed_server_loses_no_answer_and_repeats_no_query(serve, study_file, database):
    edit(study_file, "cost = 12", "cost = 0.001")
    first = serve(study_file, fresh=True)
    given, acknowledged = [], []

    def work(worker):
        client = first.client("analyst")
        for turn in range(3):
            (query,) = client.post("ask", json={}).json()
            given.append(query["id"])
            told = {"id": query["id"], "answer": TRUTH[query["item"]]}
            for _ in range(2 * (turn < 2)):
                client.post("tell", json=told).raise_for_status()
            acknowledged.extend([query["id"]] * (turn < 2))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
        first.stop(gently=False)
        serve(study_file, first.port)
        list(threads.map(work, range(4)))
    assert len({*given}) == len(given) == 24
    with ww.Study.open(study_file) as study:
        told = [
            f"q{event.query}" for event in engine_of(study).ledger.events() if event.kind == "told"
        ]
    assert sorted(told) == sorted(acknowledged)
    with ww.Study.open(study_file) as study:
        assert {query.id for query in study.pending()} == {*given} - {*acknowledged}
