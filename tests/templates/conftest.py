import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CALMPORT_CACHE", str(tmp_path / "cache"))
