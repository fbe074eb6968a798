"""The example service, called over HTTP on loopback."""

import json
import math
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from werkzeug.serving import make_server

from examples.service import MAX_BODY_BYTES, create_app
from tests.random_models import HOSTILE, SlowScorer, random_model, random_rows

MODEL = random_model(1, names=HOSTILE[:5], residuals=30)
ROWS = [row for row in random_rows(MODEL, 30) if not {math.inf, -math.inf} & set(row.values())]


@contextmanager
def serving(model, folder):
    model.save(folder / "model.json")
    server = make_server("127.0.0.1", 0, create_app(folder / "model.json"), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()

    def call(path, body=None, **headers):
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, path, text, {"Content-Type": "application/json"} | headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read(), parse_constant=pytest.fail)

    try:
        yield call
    finally:
        server.shutdown()


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    with serving(MODEL, tmp_path_factory.mktemp("service")) as call:
        yield call


def test_scores_are_exact(call):
    slow = SlowScorer(MODEL)
    status, reply = call("/score?alpha=0.2", ROWS)
    assert status == 200
    assert [list(result.values()) for result in reply["results"]] == [
        [slow.score(row), *slow.interval(row, 0.2)] for row in ROWS
    ]
    unseen = sum(slow.match(HOSTILE[1], row)[0] == "unseen" for row in ROWS)
    assert {"feature": HOSTILE[1], "kind": "unseen", "rows": unseen} in reply["unfamiliar"]


def test_infinite_bounds_and_no_rows(call):
    assert call("/score?alpha=0.001", ROWS[:1])[1]["results"][0]["upper"] is None
    assert call("/score", []) == (200, {"results": [], "unfamiliar": []})


def test_ledger_and_description(call):
    assert call("/explain", ROWS[0]) == (200, MODEL.ledger(ROWS[0]).to_dict())
    reply = call("/model")[1]
    assert reply["content_hash"] == MODEL.content_hash
    assert [each["name"] for each in reply["inputs"]] == HOSTILE[:5]


def test_classifier(tmp_path):
    model = random_model(2, "logit", names=HOSTILE[:5], residuals=30)
    with serving(model, tmp_path) as call:
        results = call("/score", ROWS)[1]["results"]
    assert [tuple(result.values()) for result in results] == [
        (each.prediction, each.probability, "|".join(each.prediction_set))
        for each in map(model.ledger, ROWS)
    ]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/score", [{}], "lacks columns"),
        ("/score", [ROWS[0] | {"O'B": "many"}], "is numeric, but holds 'many'"),
        ("/score", ROWS[0], "a list of objects"),
        ("/score", [[1, "a", 1, 1, 1]], "a list of objects"),
        ("/score?alpha=5", ROWS, "alpha must be"),
        ("/score?alpha=low", ROWS, "alpha must be"),
        ("/explain", ROWS, "must be a mapping"),
        ("/explain", "{", "could not understand"),
        pytest.param("/explain", "[" * 3_000_000, "nested too deeply", id="nested"),
    ],
)
def test_faulty_requests(call, path, body, message):
    status, reply = call(path, body)
    assert status == 400
    assert message in reply["error"]


def test_a_body_past_the_limit(call):
    assert call("/score", "", **{"Content-Length": MAX_BODY_BYTES + 1})[0] == 413
