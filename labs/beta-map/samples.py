"""The usual mistakes, as edits of the solution."""

from grader.samples import Edit

_PENALTY = "(a - 1) ** 2 + (b - 1) ** 2 + c**2"
_FIT = "minimize(beta_objective, [0.5, 0.5, 0], args=(p, y, ridge), bounds=bounds).x"
_UNBOUNDED = 'minimize(beta_objective, [0.5, 0.5, 0], args=(p, y, ridge), method="Nelder-Mead").x'
_SIGMOID = "sigmoid = Logistic"

_EDITS = [
    Edit("map", "- b *", "+ b *", "wrong sign on b"),
    Edit("map", "a, b, c = theta", "b, a, c = theta", "a and b swapped"),
    Edit("map", "- b *", "- a *", "one slope for both ends"),
    Edit("map", "np.log(", "np.log10(", "not the natural logarithm"),
    Edit("map", " + c)", ")", "c left out"),
    Edit("map", " + c)", " - c)", "wrong sign on c"),
    Edit("map", "expit(", "(", "log-odds returned"),
    Edit("map", "expit(", "1 - expit(", "sigmoid upside down"),
    Edit("map", "np.clip(p, 1e-10, 1 - 1e-10)", "p", "0 and 1 not clipped"),
    Edit("objective", "-np.sum", "np.sum", "sign of the loss"),
    Edit("objective", " + (1 - y) * np.log(1 - g)", "", "events only"),
    Edit("objective", "beta_map(p, theta)", "p", "raw forecasts scored"),
    Edit("objective", "np.sum", "np.mean", "mean instead of sum"),
    Edit("objective", _PENALTY, "a**2 + b**2 + c**2", "pulls towards zero"),
    Edit("objective", " + c**2", "", "c not penalised"),
    Edit("objective", "c**2", "(c - 1) ** 2", "c pulled towards 1"),
    Edit("objective", f"({_PENALTY})", _PENALTY, "penalty without brackets"),
    Edit("objective", _PENALTY, "0", "no penalty"),
    Edit("objective", "ridge / 2", "ridge", "ridge not halved"),
    Edit("objective", "ridge / 2", "50", "ridge ignored"),
    Edit("objective", "1e-10, 1 - 1e-10", "0, 1", "infinite or NaN"),
    Edit("fit", ").x", ")", "the optimiser's report returned"),
    Edit("fit", "(p, y, ridge)", "(p, y)", "ridge ignored"),
    Edit("fit", "(p, y, ridge)", "(p, y, 0)", "no penalty"),
    Edit("fit", "(p, y, ridge)", "(p, y, ridge * len(y))", "mean instead of sum"),
    Edit("fit", "(p, y, ridge)", "(p, y, 2 * ridge)", "ridge not halved"),
    Edit("fit", _FIT, _UNBOUNDED, "bounds ignored"),
    Edit(
        "fit",
        _FIT,
        f"{_UNBOUNDED}.clip(*np.transpose(bounds))",
        "not the minimum within the bounds",
    ),
    Edit("fit", _FIT, f"{_FIT} if y.any() else (1, 1, 0)", "fails without events"),
    Edit("folds", "X[~held], y[~held]", "X, y", "trained on the held-out rows"),
    Edit("folds", "~held", "held", "trained on one fold"),
    Edit(
        "folds",
        "held = folds == k",
        "held = np.arange(len(y)) * len(set(folds)) // len(y) == k",
        "folds ignored",
    ),
    Edit("folds", "predict_proba(X[held])[:, 1]", "predict(X[held])", "hard labels"),
    Edit("folds", "[:, 1]", "[:, 0]", "wrong column"),
    Edit("folds", "return p", "return np.c_[1 - p, p]", "both columns"),
    Edit("folds", "p[held] =", "p[np.sort(folds) == k] =", "forecasts in fold order"),
    Edit("folds", "np.unique(folds)", "range(3)", "number of folds fixed"),
    Edit("folds", "np.unique(folds)", "range(folds.max())", "folds left out"),
    Edit(
        "calibrated",
        "out_of_fold(model, X, y, folds)",
        "model.fit(X, y).predict_proba(X)[:, 1]",
        "map fitted on the training forecasts",
    ),
    Edit("calibrated", "beta_map(raw, theta)", "raw", "map not applied"),
    Edit("calibrated", "y, ridge)", "y)", "ridge ignored"),
    Edit("calibrated", "predict_proba(X_new)[:, 1]", "predict(X_new)", "hard labels"),
    Edit("calibrated", "[:, 1]", "[:, 0]", "wrong column"),
    Edit(
        "compare",
        _SIGMOID,
        f"p, y = p_test, y_test\n    {_SIGMOID}",
        "maps fitted on the test rows",
    ),
    Edit(
        "compare", _SIGMOID, f"p_test, y_test = p, y\n    {_SIGMOID}", "scored on the fitting rows"
    ),
    Edit("compare", "C=1e6", "", "penalised sigmoid"),
    Edit(
        "compare",
        "sigmoid = LogisticRegression(C=1e6)",
        "from scipy.special import logit\n"
        "    from sklearn.pipeline import make_pipeline\n"
        "    from sklearn.preprocessing import FunctionTransformer\n"
        "    sigmoid = make_pipeline(FunctionTransformer(logit), LogisticRegression(C=1e6))",
        "sigmoid on the log-odds",
    ),
    Edit(
        "compare",
        "predict_proba(p_test.reshape(-1, 1))[:, 1]",
        "predict(p_test.reshape(-1, 1))",
        "hard labels",
    ),
    Edit("compare", "y, ridge)", "y)", "ridge ignored"),
    Edit("compare", "log_loss(y_test, g)", "log_loss(y_test, g) * len(g)", "wrong log_loss"),
    Edit("compare", 'out_of_bounds="clip"', "", "NaN outside the range"),
]
MISTAKES = {f"{edit.part}: {edit.mistake}": edit for edit in _EDITS}
