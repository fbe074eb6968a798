"""An HTTP scoring service that needs only Flask and the calmport runtime.

flask --app "examples/service.py:create_app('model.json')" run
"""

import math

from flask import Flask, abort, request
from werkzeug.exceptions import HTTPException

import calmport
from calmport.outputs import prediction_columns

MAX_BODY_BYTES = 10 * 2**20


def create_app(model_path):
    model = calmport.load(model_path)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.json.sort_keys = False

    @app.get("/model")
    def describe():
        inputs = [{"name": column.name, "levels": column.levels} for column in model.inputs]
        return {"content_hash": model.content_hash, "inputs": inputs}

    @app.post("/score")
    def score():
        rows = body()
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            abort(400, "the body must be a list of objects, one per row")
        batch = model.read(rows)
        columns = prediction_columns(model, batch, alpha())
        cells = zip(*(map(strict, values.tolist()) for values in columns.values()), strict=True)
        return {
            "results": [dict(zip(columns, each, strict=True)) for each in cells],
            "unfamiliar": [
                {"feature": name, "kind": kind, "rows": count}
                for (name, kind), count in batch.unfamiliar().items()
            ],
        }

    @app.post("/explain")
    def explain():
        return model.ledger(body(), alpha()).to_dict()

    @app.errorhandler(calmport.InputError)
    def faulty_rows(error):
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def faulty_request(error):
        return {"error": error.description}, error.code

    return app


def body():
    try:
        return request.get_json()
    except RecursionError:
        abort(400, "the body is nested too deeply")


def alpha():
    try:
        return float(request.args["alpha"]) if "alpha" in request.args else None
    except ValueError:
        abort(400, "alpha must be a number between 0 and 1")


def strict(value):
    """JSON has no infinity, so an infinite bound is null."""
    return None if isinstance(value, float) and math.isinf(value) else value
