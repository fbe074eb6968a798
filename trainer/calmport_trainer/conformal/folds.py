"""Which fold holds each row out."""

from itertools import islice
from typing import Any

import numpy as np
from sklearn.model_selection import KFold
from sklearn.utils import check_random_state

from calmport.arrays import Array, Bools, Ints
from calmport.errors import InputError
from calmport.spec.limits import MAX_FOLDS
from calmport.spec.values import is_missing
from calmport.tables.columns import distinct_values
from calmport_trainer.data.table import one_per_row

Splits = list[tuple[Ints, Ints]]  # per fold, the rows it trains on and the rows it holds out


def read_groups(groups: Any, n_rows: int) -> Ints | None:
    """Each row's group as a number."""
    if groups is None:
        return None
    values, codes = distinct_values(one_per_row(groups, n_rows, "groups"), "groups")
    if any(map(is_missing, values)):
        raise InputError("groups has a missing value; every row needs a group")
    return codes


def deal(
    n_folds: Any, n_rows: int, strata: Array | None, groups: Ints | None, shuffle: bool, seed: Any
) -> Splits:
    """Folds of similar size, which keep groups whole and otherwise balance the strata."""
    units, what = (n_rows, "rows") if groups is None else (len(np.unique(groups)), "groups")
    if not isinstance(n_folds, int | np.integer) or n_folds < 2:
        raise InputError(f"cv must be a splitter or a number of folds from 2, not {n_folds!r}")
    if n_folds > units:
        raise InputError(f"{n_folds} folds need as many {what}, but there are only {units}")
    _check_count(int(n_folds))
    if groups is None and strata is None:
        return list(
            KFold(n_folds, shuffle=shuffle, random_state=seed if shuffle else None).split(
                np.empty(n_rows)
            )
        )
    unit_of = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = check_random_state(seed).permutation(units) if shuffle else np.arange(units)
    if strata is not None:
        # Dealt class by class, a rare class is spread over as many folds as it can be.
        shares = np.bincount(unit_of, strata) / np.bincount(unit_of)
        order = order[np.argsort(shares[order], kind="stable")]
    fold_of = (np.argsort(order) % n_folds)[unit_of]
    return [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(n_folds)
    ]


def from_splitter(cv: Any, X: Any, y: Any, groups: Ints | None, n_rows: int) -> Splits:
    """The user's own splits, checked to be ones that CV+ is valid for."""
    given = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    rows = np.arange(n_rows)
    splits = [(rows[train], rows[test]) for train, test in islice(given, MAX_FOLDS + 1)]
    _check_count(len(splits))
    times = np.bincount(
        np.concatenate([test for _, test in splits] or [rows[:0]]), minlength=n_rows
    )
    if (times != 1).any():
        row = int((times != 1).argmax())
        raise InputError(
            f"cv must hold each row out exactly once, but holds out row {row} {times[row]} times"
        )
    unit_of = rows if groups is None else groups
    for train, test in splits:
        if np.isin(unit_of[test], unit_of[train]).any():
            raise InputError(
                f"cv puts a {'row' if groups is None else 'group'} on both sides of a split"
            )
    return splits


def keeping(splits: Splits, is_kept: Bools) -> Splits:
    """The splits without the other rows."""
    kept = [(train[is_kept[train]], test[is_kept[test]]) for train, test in splits]
    return [(train, test) for train, test in kept if len(test)]


def _check_count(n_folds: int) -> None:
    if n_folds > MAX_FOLDS:
        raise InputError(f"the limit is {MAX_FOLDS:,} folds; CV+ with 10 is nearly as tight")
