"""The usual mistakes, as edits of the solution. The demo, the tests and the benchmark use them."""

from grader.samples import Edit

_BINS = 'np.searchsorted(edges[1:-1], p, side="left")'
_FOLDS = "cv=TimeSeriesSplit(3)"
_SPLIT = """X_train, y_train = X.iloc[:n_train], y.iloc[:n_train]
    X_test, y_test = X.iloc[n_train:], y.iloc[n_train:]"""
_SHUFFLE = """from sklearn.model_selection import train_test_split
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=test_size{})"""
_PEEKING = "ordinary or shuffled folds"

MISTAKES = {
    "absolute error": Edit("brier", "(p - y) ** 2", "np.abs(p - y)", "absolute error"),
    "sum instead of mean": Edit("brier", "np.mean", "np.sum", "sum instead of mean"),
    "root": Edit("brier", "** 2))", "** 2) ** 0.5)", "not the plain mean"),
    "p = 1 in its own bin": Edit(
        "table", _BINS, f"{_BINS} + (p == 1)", "p = 1 in a bin of its own, or dropped"
    ),
    "p = 0 dropped": Edit(
        "table", "edges = ", "y, p = y[p > 0], p[p > 0]\n    edges = ", "p = 0 dropped or misplaced"
    ),
    "edges go up": Edit("table", '"left"', '"right"', "edge in the bin above"),
    "n_bins ignored": Edit("table", "n_bins + 1", "11", "n_bins ignored"),
    "bin centres": Edit(
        "table",
        "np.bincount(bins, weights=p)[used] / count[used]",
        "(used + 0.5) / n_bins",
        "bin centres for mean forecasts",
    ),
    "empty bins kept": Edit(
        "table", "np.flatnonzero(count)", "np.arange(len(count))", "empty bins kept"
    ),
    "bins from 1": Edit("table", '"bin": used', '"bin": used + 1', "bins numbered wrongly"),
    "edges from the data": Edit(
        "table", "(0, 1, n_bins", "(p.min(), p.max(), n_bins", "edges taken from the data"
    ),
    "one edge too few": Edit("table", "n_bins + 1", "n_bins", "one edge too few"),
    "rows counted wrongly": Edit(
        "table", '"count": count[used]', '"count": len(p)', "wrong counts"
    ),
    "column misnamed": Edit("table", '"mean_predicted":', '"mean_pred":', "wrong labels"),
    "table rounded": Edit(
        "table", "        }\n    )", "        }\n    ).round(2)", "rounded result"
    ),
    "Brier score rounded": Edit("brier", "** 2))", "** 2).round(2))", "rounded result"),
    "ECE rounded": Edit("ece", '["count"]))', '["count"]).round(4))', "rounded result"),
    "ECE unweighted": Edit("ece", ', weights=table["count"]', "", "ECE unweighted"),
    "ECE signed": Edit("ece", ".abs()", "", "ECE signed"),
    "ECE ignores n_bins": Edit("ece", "(y, p, n_bins)", "(y, p)", "n_bins ignored"),
    "seed ignored": Edit("forest", ", random_state=seed", "", "seed ignored"),
    "seed fixed": Edit("forest", "random_state=seed", "random_state=0", "seed ignored"),
    "leaves of one": Edit("forest", "min_samples_leaf=5, ", "", "wrong leaf size"),
    "unfitted forest": Edit("forest", ".fit(X, y)", "", "unfitted model"),
    "half of the days": Edit(
        "forest", ".fit(X, y)", ".fit(X[::2], y[::2])", "other forecasts than expected"
    ),
    "unfitted wrapper": Edit("calibrated", ".fit(X, y)", "", "unfitted model"),
    "ordinary folds": Edit("calibrated", _FOLDS, "cv=3", _PEEKING),
    "shuffled folds": Edit(
        "calibrated",
        f"model = CalibratedClassifierCV(forest, method=method, {_FOLDS})",
        "from sklearn.model_selection import KFold\n    "
        "model = CalibratedClassifierCV(forest, method=method, cv=KFold(3, shuffle=True))",
        _PEEKING,
    ),
    "five folds": Edit("calibrated", "Split(3)", "Split()", "wrong number of folds"),
    "method ignored": Edit("calibrated", "method=method, ", "", "method ignored"),
    "wrapper's seed ignored": Edit("calibrated", ", random_state=seed", "", "seed ignored"),
    "shuffled split": Edit(
        "study", _SPLIT, _SHUFFLE.format(", random_state=seed"), "shuffled train/test split"
    ),
    "unseeded shuffle": Edit("study", _SPLIT, _SHUFFLE.format(""), "shuffled train/test split"),
    "stratified split": Edit(
        "study",
        _SPLIT,
        _SHUFFLE.format(", stratify=y, random_state=42"),
        "shuffled train/test split",
    ),
    "study rounded": Edit("study", '"index")', '"index").round(4)', "rounded result"),
    "study transposed": Edit("study", '"index"', '"columns"', "wrong labels"),
    "row misnamed": Edit("study", '"base_rate":', '"Base rate":', "wrong labels"),
    "ECE in percent": Edit("study", "error(y_test, p)", "error(y_test, p) * 100", "wrong ece"),
    "base rate of 0": Edit("study", "full(len(y_test)", "full_like(y_test", "wrong base_rate row"),
    "test_size ignored": Edit("study", "(1 - test_size)", "0.7", "test_size ignored"),
    "base rate of the test days": Edit(
        "study", "y_train.mean()", "y_test.mean()", "base rate taken from the test days"
    ),
    "base rate of all days": Edit(
        "study", "y_train.mean()", "y.mean()", "base rate taken from the test days"
    ),
    "scored on the training days": Edit(
        "study",
        "X.iloc[n_train:], y.iloc[n_train:]",
        "X_train, y_train",
        "scored on the training days",
    ),
    "trained on all days": Edit(
        "study", "(X_train, y_train,", "(X, y,", "trained on the test days"
    ),
    "hard labels": Edit("study", "predict_proba(X_test)[:, 1]", "predict(X_test)", "hard labels"),
    "chance of a down day": Edit("study", "[:, 1]", "[:, 0]", "wrong column"),
    "study's options ignored": Edit(
        "study", ", n_estimators, seed)", ")", "n_estimators and seed ignored"
    ),
    "study's seed ignored": Edit("study", "n_estimators, seed)", "n_estimators)", "seed ignored"),
}
