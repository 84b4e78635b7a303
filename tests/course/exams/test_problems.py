"""Every template, over many seeds, against a computation that shares no code with it."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.isotonic import isotonic_regression
from sklearn.model_selection import TimeSeriesSplit
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import proportion_confint, proportions_ztest

from course.exams import PROBLEMS, Template

FILES = sorted(PROBLEMS.glob("[0-9]*.md"))
SEEDS = 40
NUMBER = r"(?<![\d.])-?\d+(?:\.\d+)?"


def rows(p, n, events):
    """The outcomes and forecasts behind a table of counts."""
    y = np.concatenate(
        [np.arange(size) < count for size, count in zip(n, np.round(events), strict=True)]
    )
    return y, np.repeat(p, n)


def brier(y, p):
    return np.mean((p - y) ** 2)


def argmin(function, low=0, high=1):
    return optimize.minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-9}).x


def z_test(events, n, p):
    return proportions_ztest(events, n, p, prop_var=p)[0]


def rejects(pvalue):
    """The decision at the 5% level, which rounding must not be able to change."""
    assert not 0.04 < pvalue < 0.062
    return pvalue < 0.05


def ranks_covered(n, rank):
    """Let each of n + 1 distinct scores be the new one in turn."""
    scores = list(range(n + 1))
    return np.mean([new <= (scores[:new] + scores[new + 1 :])[rank - 1] for new in scores])


def arithmetic(latex):
    """The value of one side of an equation, or None if it has a symbol in it."""
    code = re.sub(r"\\(ln|operatorname\{logit\}) ([\d.]+)", r"\1(\2)", latex)
    code = re.sub(r"([\d.]) ?\\?(ln|sqrt)", r"\1*\2", code).replace("operatorname{logit}", "logit")
    for old, new in ("\\times", "*"), ("\\sqrt", "sqrt"), ("^", "**"), ("{", "("), ("}", ")"):
        code = code.replace(old, new)
    if re.fullmatch(r"(?:ln|logit|sqrt|[-+*/()., \d])+", code) and code.count("(") == code.count(
        ")"
    ):
        return eval(code, {"ln": np.log, "logit": special.logit, "sqrt": np.sqrt})
    return None


# Each function below is named after a template. It takes the drawn values, and yields the numbers
# and phrases that the worked solution must hold.


def check_01_auc(v):
    assert len(set(v.p)) == len(v.p)
    yield metrics.roc_auc_score(v.y, v.p / v.divisor)
    yield from (stats.bernoulli(v.p).mean().sum(), sum(v.p / v.divisor))


def check_01_curve(v):
    y, p = rows(v.p, [v.n] * 5, v.n * v.share)
    assert np.all(np.diff(v.share) > 0)
    yield from (y[p == v.p[v.i]].sum(), p[p == v.p[v.i]].sum(), y.mean())
    if np.isclose(y.mean(), p.mean()):
        yield (
            "are overconfident"
            if stats.linregress(v.p, v.share).slope < 1
            else "are underconfident"
        )
    else:
        assert len(set(np.sign(v.share - v.p))) == 1
        yield "are too high" if p.mean() > y.mean() else "are too low"


def check_02_proper(v):
    yield argmin(lambda p: np.average([v.w * (1 - p) ** 2, p**2], weights=[v.q, 1 - v.q]))


def check_02_scores(v):
    score = metrics.brier_score_loss(v.y, v.p)
    yield from (score, metrics.log_loss(v.y, v.p), 1 - score / brier(v.y, v.base))
    yield "is better" if score < brier(v.y, v.base) else "is worse"


def check_03_clusters(v):
    for events, n, significant in (v.events, v.n, True), (v.events / v.m, v.storms, False):
        yield (z := z_test(events, n, v.p))
        assert rejects(2 * stats.norm.sf(abs(z))) == significant


def check_03_wilson(v):
    low, high = proportion_confint(v.events, v.n, method="wilson")
    assert min(abs(v.p - low), abs(v.p - high)) > 0.01
    yield from (low, high, stats.binom.sf(0, v.bins, 0.05))
    yield "inside" if low < v.p < high else "too high" if v.p > high else "too low"


def check_04_ece(v):
    share, mean = calibration_curve(*rows(v.p, v.n, v.events), n_bins=3)
    yield np.average(abs(share - mean), weights=v.n)
    yield stats.halfnorm.mean(scale=stats.binom.std(v.n, v.p)).sum() / v.n.sum()
    test = stats.chisquare([*v.events, *(v.n - v.events)], [*v.n * v.p, *v.n * (1 - v.p)], ddof=2)
    yield from (test.statistic, "so we reject" if rejects(test.pvalue) else "do not reject")


def check_04_suppliers(v):
    for n, bins, ece in zip(v.n, v.bins, v.ece, strict=True):
        yield 0.4 / np.sqrt(n / bins)
        worst_floor = stats.halfnorm.mean(scale=0.5 / np.sqrt(n / bins))
        assert ece > 2 * worst_floor if ece == min(v.ece) else ece < worst_floor
    yield f"{'AB'[v.ece.argmin()]}'s ECE is"


def check_05_isotonic(v):
    assert np.all(np.diff(v.scores) > 0)
    fitted = isotonic_regression(v.y.astype(float))
    assert fitted[0] == 0
    yield from (fitted, brier(v.y, fitted))


def check_05_learning_curves(v):
    for size, part in (v.few, "(b)"), (v.many, "(c)"):
        (best, name), (second, _), _ = sorted(
            (c[v.sizes.index(size)], name) for name, c in v.curves.items()
        )
        assert second > best
        yield f"{part} {name}."
    yield v.curves["No map"][0] - best
    yield abs(v.curves["A"][-1] - v.curves["B"][-1])
    yield f"(a) {max('AB', key=lambda name: v.curves[name][0])}."


def check_06_folds(v):
    folds = list(TimeSeriesSplit(v.k, gap=v.horizon).split(np.empty(v.n)))
    train, test = folds[v.fold - 1]
    yield f"rows {test[0] + 1} to {test[-1] + 1}, and trains on rows 1 to {train[-1] + 1}."
    yield v.n - len(folds[-1][0])


def check_06_leak(v):
    yield from (stats.bernoulli.var(v.rate), stats.binom.sf(0, v.m - 1, (v.k - 1) / v.k))


def check_07_variance(v):
    n = np.round(np.array([v.weight, 1 - v.weight]) * 2000).astype(int)
    y, p = rows([v.low, v.high], n, n * [v.low, v.high])
    yield from (y.mean(), 1 - brier(y, p) / brier(y, y.mean()))


def check_07_winner(v):
    low, high = stats.norm.interval(1 - 2 * stats.norm.sf(1.96), v.gain, v.sd / v.n**0.5)
    assert low > 0
    yield from (low, high, stats.binom.sf(0, v.tried, 0.025))


def check_08_costs(v):
    def cost(threshold):
        y, p = rows(v.p, [100] * 3, 100 * v.p)
        return np.mean(v.alarm * ((p > threshold) & ~y) + v.miss * ((p <= threshold) & y))

    yield optimize.brentq(lambda p: p * v.miss - (1 - p) * v.alarm, 0, 1)
    yield from (min(map(cost, [0, *v.p])), cost(0.5))


def check_08_decomposition(v):
    y, p = rows(v.p, v.n, v.events)
    repaired = np.repeat(isotonic_regression(v.events / v.n, sample_weight=v.n), v.n)
    raw, best, constant = brier(y, p), brier(y, repaired), brier(y, y.mean())
    yield from (raw - best, constant - best, constant, raw, best)


def check_09_ridge(v):
    odds = np.exp(v.c) * v.p**v.a / (1 - v.p) ** v.b
    prior = stats.norm([1, 1, 0], v.ridge**-0.5)
    penalty = np.sum(prior.logpdf([1, 1, 0]) - prior.logpdf([v.a, v.b, v.c]))
    assert abs(penalty / (v.n * v.saving) - 1) > 0.1
    yield from (odds / (1 + odds), penalty, penalty / v.saving)
    yield "prefers this map" if v.n * v.saving > penalty else "prefers the identity"


def check_09_undo(v):
    def distort(q):
        return special.expit(v.stretch * special.logit(q) + v.shift)

    q = np.linspace(0.2, 0.7, 5)
    design = np.c_[np.log(distort(q)), -np.log(1 - distort(q)), np.ones(5)]
    yield from np.linalg.lstsq(design, special.logit(q), rcond=None)[0]
    yield optimize.brentq(lambda q: distort(q) - v.p, 1e-9, 1 - 1e-9)


def check_10_pooling(v):
    n = np.round(np.array([v.weight, 1 - v.weight]) * 2000).astype(int)
    events = [n[0] * v.first, 2000 * v.p - n[0] * v.first]
    y, own_rate = rows(events / n, n, events)
    yield from (own_rate[-1], brier(y, v.p) - brier(y, own_rate))


def check_10_regions(v):
    events = v.n * (v.p - v.bias / 100)
    z = np.array([-z_test(*region, v.p) for region in zip(events, v.n, strict=True)])
    flagged = [
        name
        for name, pvalue in zip(v.names, 2 * stats.norm.sf(abs(z)), strict=True)
        if rejects(pvalue)
    ]
    assert v.names[abs(v.bias).argmax()] not in flagged
    yield from (100 * (v.p - events.sum() / v.n.sum()), z, f"size: {', '.join(flagged)}.")


def check_11_blocks(v):
    assert v.random_folds < v.blocked < v.later < v.before < np.log(2)
    yield from ((v.before - loss) / v.before for loss in (v.random_folds, v.later))


def check_11_shrinkage(v):
    for n, events in zip(v.n, v.events, strict=True):
        information = stats.binom.var(n, v.p)
        estimate = (events - n * v.p) / information
        yield argmin(lambda c: information * (c - estimate) ** 2 + (c / v.tau) ** 2)  # noqa: B023


def check_12_evidence(v):
    ill, well = v.base * np.prod(v.p / v.base), (1 - v.base) * np.prod((1 - v.p) / (1 - v.base))
    assert v.base < v.p.mean() < ill / (ill + well)
    yield from (ill / (ill + well), brier(1, v.p), brier(1, v.p.mean()))


def check_12_slope(v):
    covariance = v.variance * np.array([[1, v.correlation], [v.correlation, 1]])
    yield from (covariance.mean(), np.diag(covariance).mean() / covariance.mean())


def check_13_temperature(v):
    for temperature in 1, v.temperature:
        yield special.softmax(v.logits / temperature)
        yield -special.log_softmax(v.logits / temperature)[v.label]


def check_13_training(v):
    gap = v.confidence - v.accuracy
    assert gap[0] < 0 < gap[-1] and v.confidence.max() < 100 and np.all(np.diff(v.accuracy) >= 0)
    [epoch] = np.array(v.epochs)[gap == 0]
    yield f"(c) At epoch {epoch}."
    yield from stats.binom.mean(v.n, 1 - np.array([v.confidence[-1], v.accuracy[-1]]) / 100)


def check_14_letters(v):
    assert np.sum(v.tokens == v.tokens.max()) == 1
    yield from (
        special.softmax(np.log(v.tokens)),
        1 - sum(v.tokens),
        f"answer is {'ABCD'[v.tokens.argmax()]}",
    )
    yield stats.sem(np.arange(v.samples) < v.agreeing, ddof=0)


def check_14_prompt(v):
    low, high = proportion_confint(v.correct, v.n)
    assert low < v.confidence < high and not rejects(
        stats.binomtest(v.correct, v.n, v.confidence).pvalue
    )
    yield from (low, high)


def bayes(p, old, new):
    weights = np.array([p * new / old, (1 - p) * (1 - new) / (1 - old)])
    return weights[0] / weights.sum(axis=0)


def check_15_prevalence(v):
    yield bayes(v.p, v.old, v.new)
    even = optimize.brentq(lambda p: bayes(p, v.old, v.new) - 0.5, 0, 1)
    yield [special.logit(even), even]


def check_15_shift(v):
    old, new = (np.average(v.risk, weights=[1 - share, share]) for share in (v.then, v.now))
    shifted = bayes(v.risk, old, new)
    yield from (old, new, *shifted, np.average(shifted, weights=[1 - v.now, v.now]))


def check_16_error_rates(v):
    for n, events in zip(v.n, v.events, strict=True):
        assert events / n == pytest.approx(v.p)
        y, p = rows(v.p, n, events)
        yield from (np.mean(p[y] < 0.5), np.mean(p[~y] > 0.5), y.mean())
    assert v.events[0].sum() != v.events[1].sum()


def check_16_impossibility(v):
    yield (base := optimize.brentq(lambda rate: rate * v.m1 + (1 - rate) * v.m0 - rate, 0, 1))
    yield optimize.brentq(lambda m0: v.other * v.m1 + (1 - v.other) * m0 - v.other, 0, v.m1)
    assert abs(base - v.other) > 0.04


def check_17_groups(v):
    found, corrected, *_ = multipletests([*v.pvalues, *[0.5] * (v.m - 3)], method="bonferroni")
    assert (
        list(np.flatnonzero(found)) == [0]
        and max(v.pvalues) < 0.05
        and sum(map(rejects, corrected)) == 1
    )
    yield stats.binom.sf(0, v.m, 0.05)
    effect = np.log(v.factor) * stats.bernoulli.std(v.p)
    assert NormalIndPower().power(effect, v.needed, 0.05, ratio=0) == pytest.approx(0.8, abs=0.002)
    assert NormalIndPower().power(effect, v.n, 0.05, ratio=0) < 0.5
    yield f"about {round(v.needed)} are"


def check_17_slope(v):
    low, high = stats.norm.interval(0.95, v.beta, v.se_beta)
    yield from (low, high, statistic := -2 * (v.null - v.fitted))
    yield "so we reject" if rejects(stats.chi2.sf(statistic, 2)) else "do not reject"
    significant = rejects(2 * stats.norm.sf(abs(v.beta - 1) / v.se_beta))
    yield (
        "includes 1"
        if not significant
        else "are overconfident"
        if high < 1
        else "are underconfident"
    )


def check_18_pit(v):
    assert v.percent.sum() == 100
    z = z_test(v.percent[0] / 100 * v.n, v.n, 0.2)
    assert rejects(2 * stats.norm.sf(abs(z))) and sum(v.percent[1:4]) != 60
    yield from (z, 1 - (v.percent[0] + v.percent[-1]) / 100)
    pit = np.repeat([0.1, 0.3, 0.5, 0.7, 0.9], v.percent)
    if np.isclose(pit.mean(), 0.5):
        yield "are too narrow" if pit.var() > 0.08 else "are too wide"
    else:
        yield "are too low" if pit.mean() > 0.5 else "are too high"


def check_18_scores(v):
    yield metrics.mean_pinball_loss(v.y, [v.quantile] * 3, alpha=v.level)
    for members in v.members, v.members[[1]]:
        yield stats.energy_distance(members, [v.observed]) ** 2 / 2


def check_18_value_at_risk(v):
    yield from (z := z_test(v.breaches, v.n, 0.05), v.repeats / v.breaches)
    assert not rejects(2 * stats.norm.sf(abs(z))) and rejects(
        stats.binom.sf(v.repeats - 1, v.breaches, 0.05)
    )


def check_19_interval(v):
    scores = np.array([*abs(v.residuals), np.inf])
    assert len(set(scores)) == len(scores)
    margin = np.quantile(scores, v.percent / 100, method="inverted_cdf")
    yield from (
        v.forecast - margin,
        v.forecast + margin,
        ranks_covered(v.n, np.sum(scores <= margin)),
    )
    yield f"such $n$ is {next(n for n in range(1, 200) if 100 * n >= v.strict * (n + 1))}."


def check_19_ranks(v):
    rank = int(np.quantile(np.arange(1, v.n + 2), v.percent / 100, method="inverted_cdf"))
    assert sum(v.p) == pytest.approx(1) and min(abs(1 - v.p - v.threshold)) > 0.01
    yield from (f"$k = {rank}$", ranks_covered(v.n, rank))
    yield f": {', '.join(np.array(v.names)[v.p >= 1 - v.threshold])}."


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_key_agrees_with_an_independent_computation(file):
    template, check = Template(file), globals()["check_" + file.stem.replace("-", "_")]
    problems = [template.draw(np.random.default_rng(seed)) for seed in range(SEEDS)]
    for problem in problems:
        printed = [float(number) for number in re.findall(NUMBER, problem.solution)]
        for expected in check(SimpleNamespace(**problem.values)):
            if isinstance(expected, str):
                assert expected in problem.solution
                continue
            run = np.atleast_1d(expected)
            windows = np.lib.stride_tricks.sliding_window_view(printed, len(run))
            assert np.isclose(windows, run, 6e-4, 1e-9).all(axis=1).any(), (run, problem.solution)
        for formula in re.findall(r"\$([^$]+)\$", problem.solution.replace("$$", "$")):
            sides = [value for value in map(arithmetic, formula.split("=")) if value is not None]
            assert sides == pytest.approx(sides[-1:] * len(sides), rel=2e-3, abs=1.5e-3), formula
        prose = re.sub(r"<svg.*</svg>", "", problem.question, flags=re.DOTALL)
        assert not re.search(r"\.\d{5}", prose), "A question's numbers are short and exact."
        assert not re.search(
            r"\b(nan|inf|None|True|False)\b(?! \w)", problem.question + problem.solution
        )
    assert len({problem.solution for problem in problems}) >= 0.85 * SEEDS, "Versions repeat."


@pytest.mark.parametrize(
    "file", [f for f in FILES if "chart(" in f.read_text()], ids=lambda file: file.stem
)
def test_every_value_in_a_figure_lies_on_a_grid_line(file):
    template = Template(file)
    for seed in range(SEEDS):
        svg = template.draw(np.random.default_rng(seed)).question
        heights = re.findall(r'cy="(.*?)"', svg) + re.findall(r"V([\d.]+)H[\d.]+V", svg)
        assert heights and set(heights) <= set(re.findall(r"M60 ([\d.]+)H380\"", svg))


def test_each_of_the_nineteen_lessons_has_two_problems_of_different_kinds():
    kinds = {lesson: set() for lesson in range(1, 20)}
    for template in map(Template, FILES):
        kinds[template.lesson].add(template.kind)
    assert min(map(len, kinds.values())) >= 2
    assert set().union(*kinds.values()) == {"computing", "figure", "study", "proof"}
