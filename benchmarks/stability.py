"""How far the curves and the chosen pairs move between two halves of a table, beside an EBM's."""

import numpy as np

from benchmarks import peers
from benchmarks.measures import default_calm
from benchmarks.timing import print_table

TABLES = ["airfoil", "car_prices", "college", "concrete", "hmda", "sacramento"]
HALVINGS = 3
N_ROWS, N_VALUES = 100, 50  # rows whose curves are traced, and the values that each is traced at


def run(folder):
    header = ["set", "average curves move", "each row's curves move", "pairs shared", "pairs"]
    title = "Two halves of a table: calmport, and an EBM in brackets"
    print_table(title, header, rows(map(folder.table, folder.names(TABLES))))


def rows(tables):
    results = []
    for table in tables:
        results.append([measure(table, fit) for fit in (fit_calm, fit_ebm)])
        yield [table.name, *cells(*results[-1])]
    yield ["mean", *cells(*np.nanmean(results, axis=0))]


def cells(ours, theirs):
    forms = [".2f", ".2f", ".0%", ".1f"]
    texts = (f"{a:{form}} ({b:{form}})" for a, b, form in zip(ours, theirs, forms, strict=True))
    return [text.replace("nan%", "no pairs") for text in texts]


def fit_calm(half):
    """A fitted model, and the unordered pairs of features that it lets interact."""
    calm = default_calm(half).fit(half.X, half.y)
    return calm, {
        frozenset([name, other])
        for name, info in calm.interactions_info_.items()
        for other in info["conditioning_features"]
    }


def fit_ebm(half):
    ebm = peers.fit_ebm(half, n_jobs=-1)
    return ebm, {frozenset(term) for term in ebm.term_features_ if len(term) == 2}


def measure(table, fit):
    """The four figures of a row, each the mean over the halvings."""
    figures = []
    for seed in range(HALVINGS):
        first = np.random.RandomState(seed).permutation(len(table.y)) % 2 == 0
        fits = [fit(table.holding_out(half)) for half in (first, ~first)]
        models, pairs = zip(*fits, strict=True)
        one, other = (what_if_curves(model, table) for model in models)
        averages = movement(one.mean(axis=1), other.mean(axis=1))
        n_pairs = np.mean([len(each) for each in pairs])
        shared = len(pairs[0] & pairs[1]) / n_pairs if n_pairs else np.nan
        figures.append([averages, movement(one, other), shared, n_pairs])
    return np.nanmean(figures, axis=0)


def what_if_curves(model, table):
    """(features, rows, values): a row's centred score as one feature takes other rows' values.

    Only predictions are read, so it does not matter how a model divides them among its terms.
    """
    rng = np.random.default_rng(0)
    traced, donors = (rng.integers(len(table.y), size=size) for size in (N_ROWS, N_VALUES))
    X, values = table.X.iloc[traced.repeat(N_VALUES)], table.X.iloc[np.tile(donors, N_ROWS)]
    score = model.decision_function if table.is_classification else model.predict
    scores = [score(X.assign(**{name: values[name].array})) for name in X]
    curves = np.reshape(scores, (-1, N_ROWS, N_VALUES))
    return curves - curves.mean(axis=2, keepdims=True)


def movement(one, other):
    """The size of the difference, as a share of the size of the two halves' mean."""
    return np.linalg.norm(one - other) / np.linalg.norm((one + other) / 2)
