import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import calmport_templates
from calmport import InputError, Model, UnfamiliarValueWarning
from calmport.tables.batch import Batch
from calmport_templates.targets.c.native import cache_folder
from calmport_templates.toolchains import MissingToolchainError, ToolchainError
from calmport_templates.verification.probes import probing_rows
from tests.random_models import random_model
from tests.templates.parity.cases import SHAPES, trained
from tests.templates.parity.tools import needing_tools

SMALL = random_model(0, folds=0, n_features=1)


def compile_native(model):
    with needing_tools():
        return calmport_templates.compile_native(model)


@pytest.mark.parametrize(
    "shape",
    ["adaptive median", "shared inputs", "jackknife+", "an early feature rereads", "many classes"],
)
def test_batches_of_every_size_equal_the_runtime(shape):
    model = SHAPES[shape]()
    native, probes = compile_native(model), model.read(probing_rows(model))
    assert isinstance(native, Model)
    for size in (0, 1, 513, 70_001):
        batch = probes[np.arange(size) % len(probes)]
        for method in ("predict", "decision_function", "contributions"):
            assert np.array_equal(getattr(native, method)(batch), getattr(model, method)(batch))
        for alpha in (0.001, 0.3):
            if model.classes:
                assert np.array_equal(
                    native.predict_set(batch, alpha), model.predict_set(batch, alpha)
                )
                continue
            actual, expected = (each.predict_interval(batch, alpha) for each in (native, model))
            np.testing.assert_allclose(actual, expected, 0, 1e-10 if model.link == "log" else 0)


def test_it_equals_the_estimator():
    estimator, X = trained("regressor")
    native = compile_native(estimator.to_model())
    assert np.array_equal(native.predict(X), estimator.predict(X))
    assert np.array_equal(native.predict_interval(X), estimator.predict_interval(X))
    with pytest.warns(UnfamiliarValueWarning, match="day"):
        native.predict(X.assign(day="holiday"))


def test_columns_of_any_type_and_stride():
    native, values = compile_native(SMALL), np.arange(2000) % 9
    kinds = ["f8", "f4", "f2", ">f8", "i8", "i4", "i2", "i1", "u1", "u8", "?"]
    columns = [values.astype(kind)[::step] for kind in kinds for step in (1, -1, 3)]
    packed = np.zeros(2000, [("pad", "u1"), ("x", "f8")])
    packed["x"] = values
    for column in [*columns, packed["x"], np.broadcast_to(2.0, 9), pd.array([1, None], "Int64")]:
        batch = SMALL.read({"f0": column})
        assert np.array_equal(native.predict(batch), SMALL.predict(batch))


def test_a_batch_made_by_hand_cannot_read_out_of_range():
    model = random_model(1, folds=0, n_features=2)
    native = compile_native(model)
    with pytest.raises(InputError, match="do not fit"):
        native.predict(Batch(model.features, (np.zeros(9), np.zeros(2))))
    wild = Batch(model.features, (np.zeros(2), np.array([-5, 2**31 - 1])))
    unseen = model.read({"f0": [0, 0], "f1": ["new", "new"]})
    assert np.array_equal(native.predict(wild), model.predict(unseen))


def test_a_build_is_reused_and_another_model_gets_its_own(monkeypatch):
    native, X = compile_native(SMALL), {"f0": [1.0]}
    other = replace(SMALL, full=replace(SMALL.full, baseline=100.0))
    assert compile_native(other).predict(X) == other.predict(X) != native.predict(X)
    monkeypatch.setenv("CC", "no-such-compiler")
    assert compile_native(SMALL).predict(X) == SMALL.predict(X)
    assert pickle.loads(pickle.dumps(native)).predict(X) == SMALL.predict(X)


def test_racing_processes_replace_a_damaged_build(tmp_path):
    compile_native(SMALL)
    [library] = cache_folder().iterdir()
    library.unlink()
    library.write_text("not a library")
    SMALL.save(tmp_path / "model.json")
    code = (
        "import calmport, calmport_templates as t; "
        "print(t.compile_native(calmport.load('model.json')).predict([[1.0]])[0])"
    )
    command = [sys.executable, "-c", code]
    racers = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(3)]
    assert [float(each.communicate()[0]) for each in racers] == [SMALL.predict([[1.0]])[0]] * 3
    assert list(cache_folder().iterdir()) == [library]


def test_a_missing_or_failing_compiler_is_named(monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingToolchainError, match="needs a C compiler"):
        calmport_templates.compile_native(SMALL)
    monkeypatch.setenv("CC", f"'{sys.executable}' -c 'exit(\"out of order\")'")
    with pytest.raises(ToolchainError, match="out of order"):
        calmport_templates.compile_native(SMALL)
    assert not list(cache_folder().iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_cache_that_others_can_write_to_is_refused():
    cache_folder().chmod(0o777)
    with pytest.raises(PermissionError, match="CALMPORT_CACHE"):
        calmport_templates.compile_native(SMALL)
