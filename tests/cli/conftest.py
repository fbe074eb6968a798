import pytest

from tests.cli.sample import as_csv, sample_model, write


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Works in an empty folder, with the sample as data.csv and its model as model.json."""
    monkeypatch.chdir(tmp_path)
    write("data.csv", as_csv())
    model = sample_model()
    model.save("model.json")
    return model
