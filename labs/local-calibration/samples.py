"""The usual mistakes, as edits of the solution."""

from grader.samples import Edit

_TRIPLES = "np.unique(np.column_stack(floors), axis=0, return_inverse=True)[1].ravel()"
_DEAL = "permutation(len(blocks)) % n_splits"
_KEPT = "kept = ~np.isnan(list(forecasts.values())).any(axis=0)"

_EDITS = [
    Edit("blocks", ', (X["DOY"] - 1) // days', "", "DOY ignored"),
    Edit("blocks", 'X["latitude"]', 'X["longitude"]', "latitude ignored"),
    Edit("blocks", '(X["DOY"] - 1)', 'X["DOY"] - 1', "DOY cut wrongly"),
    Edit(
        "blocks",
        'X["latitude"] // degrees',
        'round(X["latitude"] / degrees)',
        "latitude cut wrongly",
    ),
    Edit("blocks", _TRIPLES, "sum(floors)", "blocks share a number"),
    Edit("blocks", "// degrees", "// 5", "block size ignored"),
    Edit("blocks", " // degrees", ".div(degrees).astype(int)", "rounded towards zero"),
    Edit("blocks", '(X["DOY"] - 1)', 'X["DOY"]', "edge in the wrong block"),
    Edit("folds", "block_ids(X, degrees, days)", "range(len(X))", "blocks split between folds"),
    Edit("folds", "(X, degrees, days)", "(X)", "block size ignored"),
    Edit("folds", "% n_splits", "% 3", "n_splits ignored"),
    Edit("folds", _DEAL, "integers(n_splits, size=len(blocks))", "uneven folds"),
    Edit("folds", "default_rng(seed)", "default_rng()", "seed ignored"),
    Edit("regions", "p[here].mean() - y[here].mean()", "(y - p)[here].mean()", "bias reversed"),
    Edit("regions", ", bias, ece))", ", abs(bias), ece))", "bias unsigned"),
    Edit("regions", ", bias, ece))", ", 100 * bias, 100 * ece))", "percentages"),
    Edit("regions", "(y[here], p[here],", "(y[covered], p[covered],", "pooled ECE in every region"),
    Edit("regions", ", bias, ece))", ", bias, abs(bias)))", "size of the bias for the ECE"),
    Edit("regions", "here.sum()", "y[here].sum()", "wrong counts"),
    Edit("regions", "((region, ", "((len(rows), ", "regions mislabelled"),
    Edit("regions", "p[here], n_bins)", "p[here])", "n_bins ignored"),
    Edit("regions", "covered = ", "p = np.nan_to_num(p)\n    covered = ", "NaN not left out"),
    Edit("regions", "np.unique(regions[covered])", "np.unique(regions)", "empty region kept"),
    Edit(
        "local", "AdaSTEMClassifier(base,", "AdaSTEMClassifier(classifier,", "uncalibrated stixels"
    ),
    Edit(
        "local",
        None,
        """
def fit_local(classifier, X, y, grid, ridge=100, seed=0):
    ensemble = AdaSTEMClassifier(classifier, random_state=seed, **grid)
    cv = SpatioTemporalKFold(random_state=seed)
    return CrossValidatedCalibratedClassifier(ensemble, BetaCalibrator(ridge), cv).fit(X, y)
""",
        "one global calibrator",
    ),
    Edit("local", ", cv=cv", "", "random folds"),
    Edit("local", "n_splits=3", "n_splits=2", "wrong number of folds"),
    Edit("local", "(ridge=ridge)", "()", "ridge ignored"),
    Edit("local", ", random_state=seed)", ")", "seed ignored"),
    Edit("local", "**grid", '**grid | {"ensemble_fold": 1}', "grid ignored"),
    Edit("local", ".fit(X, y)", "", "unfitted model"),
    Edit("local", ".fit(X, y)", ".fit(X[20:], y[20:])", "other forecasts than expected"),
    Edit("compare", ', weights=table["count"]', "", "regions unweighted"),
    Edit("compare", "regions[kept]", "0 * regions[kept]", "pooled ECE for the regional"),
    Edit(
        "compare", "table = ", "kept = ~np.isnan(p)\n        table = ", "each model on its own rows"
    ),
    Edit("compare", _KEPT, "kept = slice(None)", "NaN not left out"),
]
MISTAKES = {f"{edit.part}: {edit.mistake}": edit for edit in _EDITS}
