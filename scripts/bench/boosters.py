"""Fits LightGBM or an EBM to a CSV file whose last column is the target, for `--suite sums`.

python boosters.py lightgbm|ebm classify|regress TRAIN TEST THREADS
"""

from __future__ import annotations

import json
import sys
import time
from typing import Any

import pandas as pd
from sklearn import metrics


def estimator(peer: str, numeric: bool, threads: int) -> Any:
    if peer == "lightgbm":
        import lightgbm

        booster = lightgbm.LGBMRegressor if numeric else lightgbm.LGBMClassifier
        return booster(n_jobs=threads, random_state=1, verbose=-1)
    from interpret import glassbox

    ebm = (
        glassbox.ExplainableBoostingRegressor if numeric else glassbox.ExplainableBoostingClassifier
    )
    return ebm(outer_bags=2, n_jobs=threads, random_state=1)  # a seventh of its default work


def read(train: str, test: str) -> tuple[pd.DataFrame, pd.Series, int]:
    """Returns the rows of both files, so that they share categories, and the first's number."""
    frames = [pd.read_csv(path, na_values="?") for path in (train, test)]
    X = pd.concat(frames, ignore_index=True)
    y = X.pop(X.columns[-1])
    X.columns = [f"x{c}" for c in range(X.shape[1])]  # LightGBM refuses some names
    words = X.columns.difference(X.select_dtypes("number").columns)
    return X.astype(dict.fromkeys(words, "category")), y, len(frames[0])


def scores(model: Any, X: pd.DataFrame, y: pd.Series, numeric: bool) -> dict[str, float]:
    if numeric:
        return {"test_r2": metrics.r2_score(y, model.predict(X))}
    found = {"test_accuracy": metrics.accuracy_score(y, model.predict(X))}
    if len(model.classes_) == 2:
        risks = model.predict_proba(X)[:, 1]
        found["test_auc"] = metrics.roc_auc_score(y == model.classes_[1], risks)
    return found


def main() -> None:
    peer, task, train, test, threads = sys.argv[1:]
    numeric = task == "regress"
    X, y, rows = read(train, test)
    y = y if numeric else y.astype(str)
    model, known, targets = estimator(peer, numeric, int(threads)), X[:rows].copy(), y[:rows]
    clock = time.process_time if threads == "1" else time.perf_counter
    started = clock()
    model.fit(known, targets)
    seconds = clock() - started
    print(json.dumps({"seconds": seconds, **scores(model, X[rows:], y[rows:], numeric)}))


if __name__ == "__main__":
    main()
