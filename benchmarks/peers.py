"""The peers, with the settings of the benchmark protocol."""

import json
import pickle
from pathlib import Path

import joblib

from benchmarks.timing import timed

BUILD = Path(__file__).parent.parent / "build"
CACHE = BUILD / "peers"


def pickle_path(dataset):
    return CACHE / f"{dataset.name}-{joblib.hash(dataset.y.to_numpy())}.pickle"


def fit_calm_additive(dataset):
    """A fresh fit with default settings, and its seconds."""
    from calm_additive import CALMClassifier, CALMRegressor

    peer = CALMClassifier() if dataset.is_classification else CALMRegressor()
    peer, seconds = timed(lambda: peer.fit(dataset.X, dataset.y))
    CACHE.mkdir(parents=True, exist_ok=True)
    pickle_path(dataset).write_bytes(pickle.dumps(peer))
    return peer, seconds


def calm_additive_on(dataset):
    """A fitted calm-additive to time predictions with. Its fit takes a minute, so it is kept."""
    if not pickle_path(dataset).exists():
        fit_calm_additive(dataset)
    return pickle.loads(pickle_path(dataset).read_bytes())


def fit_ebm(dataset, interactions=10, **settings):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    classify = dataset.is_classification
    kind = ExplainableBoostingClassifier if classify else ExplainableBoostingRegressor
    interactions = 0 if classify and dataset.y.nunique() > 2 else interactions
    return kind(interactions=interactions, outer_bags=4, **settings).fit(dataset.X, dataset.y)


def kept(path, name, measure):
    """A figure, kept in a file by its table's name, since an EBM's fits take minutes."""
    known = json.loads(path.read_bytes()) if path.exists() else {}
    if name not in known:
        known[name] = measure()
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(known, indent=2) + "\n", encoding="utf-8")
    return known[name]
