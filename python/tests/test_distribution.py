"""Distributions against SciPy and mpmath, and the shapes of their results."""

import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from mixden import Distribution
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

WEIGHTS = np.array([[0.3, 0.7], [0.9, 0.1], [0.5, 0.5]])
LOCS = np.array([[-2.0, 1.0], [0.0, 6.0], [3.0, 3.0]])
SCALES = np.array([[0.5, 1.0], [2.0, 0.3], [0.1, 1.0]])
FAMILIES = {
    "normal": (Distribution.normal(WEIGHTS, LOCS, SCALES), stats.norm(LOCS, SCALES)),
    "laplace": (Distribution.laplace(WEIGHTS, LOCS, SCALES), stats.laplace(LOCS, SCALES)),
    "student_t": (Distribution.student_t(WEIGHTS, LOCS, SCALES, 7), stats.t(7, LOCS, SCALES)),
}
STANDARD = Distribution.normal(1, 0, 1)
COVARIANCE = np.array([[1.0, 1.2], [1.2, 4.0]])
JOINT = Distribution.normal([[1]], [[[1, -1]]], [[np.linalg.cholesky(COVARIANCE)]])


def mix(function, y):
    return (WEIGHTS * function(np.reshape(y, (-1, 1)))).sum(axis=1)


@pytest.mark.parametrize("family", FAMILIES)
def test_densities_and_quantiles_match_scipy(family):
    (d, parts), y, q = FAMILIES[family], [-1.5, 7.0, 3.05], [1e-9, 0.5, 0.97]
    for name in ("pdf", "cdf", "sf"):
        expected = mix(getattr(parts, name), y)
        assert_allclose(getattr(d, name)(y), expected, rtol=1e-11)
        assert_allclose(getattr(d, f"log{name}")(y), np.log(expected), rtol=1e-10)
    assert_allclose(mix(parts.cdf, d.ppf(q)), q, rtol=1e-9)
    assert_allclose(mix(parts.sf, d.isf(q)), q, rtol=1e-9)
    assert_allclose(mix(parts.cdf, d.median()), 0.5)
    assert_allclose([mix(parts.cdf, end) for end in d.interval(0.9).T], [[0.05] * 3, [0.95] * 3])
    assert_allclose(d.quantiles(q[:2]).T, [d.ppf(level) for level in q[:2]], rtol=1e-9)
    assert_allclose(d.pdf_grid(y[:2]).T, [mix(parts.pdf, it) for it in y[:2]])
    assert_allclose(d.cdf_grid(y[:2]).T, [mix(parts.cdf, it) for it in y[:2]])


@pytest.mark.parametrize("family", FAMILIES)
def test_moments_and_scores_match_scipy(family):
    d, parts = FAMILIES[family]
    mean = (WEIGHTS * LOCS).sum(axis=1)
    var, kurtosis = parts.stats("vk")
    off = LOCS - mean[:, None]
    fourth = off**4 + 6 * off**2 * var + (kurtosis + 3) * var**2
    m2, m3, m4 = (
        (WEIGHTS * it).sum(axis=1) for it in (off**2 + var, off**3 + 3 * off * var, fourth)
    )
    found = [d.mean(), d.var(), d.std(), d.cov()[:, 0, 0], d.skewness(), d.kurtosis()]
    assert_allclose(found, [mean, m2, m2**0.5, m2, m3 / m2**1.5, m4 / m2**2 - 3], atol=1e-12)

    def integral(function, start, end):
        ys = np.linspace(start, end, 20_001)
        return integrate.simpson(function(ys[:, None, None]), x=ys)

    def first(function):
        return lambda ys: (WEIGHTS * function(ys)).sum(axis=2)[:, 0]

    below, above = d[0].value_at_risk(0.05)[0], d[0].value_at_risk(0.05, "upper")[0]
    assert_allclose([d[0].cdf(below), d[0].sf(above)], 0.05)
    lower = below - integral(first(parts.cdf), -100, below) / 0.05
    upper = above + integral(first(parts.sf), above, 100) / 0.05
    assert_allclose(d[0].expected_shortfall(0.05), lower, rtol=1e-6)
    assert_allclose(d[0].expected_shortfall(0.05, tail="upper"), upper, rtol=1e-6)
    assert_allclose(d[0].restricted_mean(0), -integral(first(parts.cdf), -100, 0), rtol=1e-6)
    crps = integral(lambda ys: first(parts.cdf)(ys) ** 2, -50, 0)
    crps += integral(lambda ys: first(parts.sf)(ys) ** 2, 0, 50)
    assert_allclose([d[0].crps(0), d[0].energy_score(0)], crps, rtol=1e-6)


def test_far_tails_match_mpmath():
    with mpmath.workdps(50):
        expected = float(mpmath.log(mpmath.ncdf(-50)))
        level = float(mpmath.ncdf(-30))
    assert_allclose([STANDARD.logcdf(-50), STANDARD.logsf(50)], expected, rtol=1e-13)
    assert_allclose([-STANDARD.ppf(level), STANDARD.isf(level)], 30, rtol=1e-12)


def test_peaks_and_regions():
    d = Distribution.normal([1, 3], [-10, 10], 1)
    ((values, densities),) = d.modes()
    assert_allclose([values, densities], [[-10, 10], np.array([0.25, 0.75]) * stats.norm.pdf(0)])
    assert_allclose(d.mode(), 10)
    even, end = Distribution.normal([1, 1], [-10, 10], 1), stats.norm.ppf(0.95)
    (region,) = even.highest_density_region(0.9)
    assert_allclose(region.intervals, [[-10 - end, -10 + end], [10 - end, 10 + end]])
    assert_allclose([region.threshold, *even.density_threshold(0.9)], stats.norm.pdf(end) / 2)
    assert even.region_above(region.threshold)[0].probability == pytest.approx(0.9)
    assert even.region_contains([0, 11], region.threshold).tolist() == [False, True]
    assert_allclose(even.density_rank(10 + end), 0.9)
    assert_allclose(even.squared_pdf_integral(), 0.25 / np.sqrt(np.pi))


def test_divergences_between_normals():
    other = Distribution.normal(1, 1, 2)
    found = STANDARD.divergences(other)
    assert_allclose(found.kl, np.log(2) + 2 / 8 - 0.5)
    assert_allclose(found.hellinger, np.sqrt(1 - np.sqrt(4 / 5) * np.exp(-1 / 20)))
    assert_allclose(STANDARD.divergences(Distribution.normal(1, 99, 1)).jensen_shannon, np.log(2))
    outline = Distribution.normal(1, 0.1, 1.1)
    own = outline.divergences(other, logpdf=lambda _, y: -(y[0] ** 2 + np.log(2 * np.pi)) / 2)
    assert_allclose(own, found, rtol=1e-6)
    with pytest.raises(ZeroDivisionError):
        outline.divergences(other, logpdf=lambda row, y: 1 / 0)


def test_two_targets_match_scipy():
    reference, points = stats.multivariate_normal([1, -1], COVARIANCE), [[0, 0], [2, 1], [1, -3]]
    assert_allclose(JOINT.logpdf(points), reference.logpdf(points))
    assert_allclose(JOINT.pdf_grid(points), [reference.pdf(points)])
    cdf, error = JOINT.cdf_with_error([1, -1])
    assert_allclose(cdf, 0.25 + np.arcsin(0.6) / (2 * np.pi), atol=1e-6)
    assert error < 1e-4
    assert_allclose(JOINT.cov(), [COVARIANCE])
    given = JOINT.conditional({0: 2})
    assert_allclose([given.mean(), given.var()], [[0.2], [4 - 1.2**2]])
    draws = JOINT.sample(20_000, rng=0)
    assert draws.shape == (20_000, 1, 2)
    assert_allclose(np.cov(draws[:, 0].T), COVARIANCE, atol=0.1)


def test_samples_follow_their_rows_and_their_seed():
    d = FAMILIES["normal"][0]
    draws = d.sample(5000, rng=1)
    assert_allclose([draws.mean(axis=0), draws.std(axis=0)], [d.mean(), d.std()], atol=0.1)
    assert_array_equal(d.sample(5, rng=1), draws[:5])
    rng = np.random.default_rng(0)
    assert (d.sample(5, rng) != d.sample(5, rng)).all()


def test_rows_can_be_selected_and_read():
    d = FAMILIES["student_t"][0]
    for index in (slice(1, None), [2, 0, 0], np.array([True, False, True]), slice(0)):
        assert_array_equal(d[index].mean(), d.mean()[index])
    assert [len(row) for row in d] == [1, 1, 1]
    assert_array_equal(d[-1].locs, LOCS[-1:])
    assert_array_equal([d.weights, d.locs, d.scales, d.dofs], [WEIGHTS, LOCS, SCALES, 0 * LOCS + 7])
    assert_allclose(JOINT.scales[0, 0] @ JOINT.scales[0, 0].T, COVARIANCE)
    assert repr(d) == "Distribution(rows=3, components=2, family='student_t')"
    for original in (d, JOINT):
        assert_array_equal(pickle.loads(pickle.dumps(original)).cov(), original.cov())


def test_nothing_becomes_square_by_accident():
    d, y = FAMILIES["normal"][0], [0.0, 1.0, 2.0]
    for column in (np.array(y)[:, None], pd.DataFrame({"y": y}), pd.Series(y)):
        assert_array_equal(d.pdf(column), d.pdf(y), strict=True)
    assert d[0].pdf(np.zeros((4, 5))).shape == (4, 5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: d.pdf([1, 2]), ValueError, "2 values for 3 distributions"),
        (lambda d: d.pdf(np.zeros((3, 3))), ValueError, "pdf_grid"),
        (lambda d: d.cdf(np.nan), ValueError, "NaN"),
        (lambda d: d.cdf("one"), TypeError, "real numbers"),
        (lambda d: d.ppf(1.5), ValueError, "between 0 and 1"),
        (lambda d: d.value_at_risk(0.99), ValueError, "give 0.01"),
        (lambda d: d.value_at_risk(0.01, "left"), ValueError, "'lower' or 'upper'"),
        (lambda d: d.sample(-1), ValueError, "draws"),
        (lambda d: d.sample(10**12), ValueError, "limit"),
        (lambda d: d.restricted_mean(), ValueError, "horizon"),
        (lambda d: d[3], IndexError, "out of range"),
        (lambda d: JOINT.ppf(0.5), ValueError, "marginal"),
        (lambda d: JOINT.pdf([1, 2, 3]), ValueError, "2 targets"),
        (lambda d: Distribution.normal(1, 0, -1), ValueError, "scales must be positive"),
        (lambda d: Distribution.normal([1, 1], [0, 1, 2], 1), ValueError, "broadcast"),
        (lambda d: Distribution.normal(1, [[[0, 0]]], [[COVARIANCE]]), ValueError, "Cholesky"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(FAMILIES["normal"][0])


def test_fitted_tails_survive_indexing_and_pickling():
    # A quarter of a standard Laplace distribution lies past ln 2, where its Mills ratio is 1.
    bare = Distribution.laplace([[1.0]], [[0.0], [10.0]], [[1.0]])
    d = bare.with_tails(upper=(0.25, 1 / np.log(2), 0.5))
    assert d.tails["lower"] is None and d.tails["upper"].shape == 0.5
    assert "tails=['upper']" in repr(d) and "tails" not in repr(bare)
    expected = 10 + np.log(2) + stats.genpareto(0.5).isf(4e-6)
    for row in (d[1], pickle.loads(pickle.dumps(d))[1]):
        assert_allclose(row.isf(1e-6), expected, rtol=1e-12)
        assert row.var() == np.inf
    assert_array_equal(d.with_tails().var(), bare.var())
    with pytest.raises(ValueError, match="its shape"):
        bare.with_tails(lower=(0.1, 1.0, 1.0))


def test_hazards_layers_entropy_and_totals_agree_with_scipy():
    d, truth = Distribution.student_t(1, [[0], [3]], 2, 1.5), stats.t(1.5, [0, 3], 2)
    assert_allclose(d.hazard([1, 50]), truth.pdf([1, 50]) / truth.sf([1, 50]))
    assert_allclose(d.cumulative_hazard(4), -truth.logsf(4))
    assert_allclose(d.entropy(), truth.entropy())
    assert_allclose(d.sample_total(4, rng=1), d.sample(4, rng=1).sum(axis=1))
    # A Cauchy distribution has no mean, but its finite layers have one.
    cauchy = Distribution.student_t(1, [[0]], 1, 1)
    assert_allclose(cauchy.layer(0, [1, np.inf]), [0.25 + np.log(2) / (2 * np.pi), np.inf])
    assert_allclose(Distribution.student_t(1, [[0]], 1, 0.2).entropy(), stats.t(0.2).entropy())
    pair = Distribution.normal(1, [[[0, 0]]], 2)
    assert_allclose(pair.entropy(20_000), 2 * stats.norm(0, 2).entropy(), atol=0.03)
    with pytest.raises(ValueError, match="upper must be the layer's top"):
        d.layer(5, 1)


def test_the_log_likelihood_takes_intervals_and_truncation():
    d, normal = Distribution.normal(np.ones((3, 1)), 0.0, 1.0), stats.norm()
    found = d.log_likelihood(
        [0.5, 0.5, 0.5], event=[1, 1, 0], interval_end=[0.5, 2, np.nan], truncated_below=-1
    )
    terms = [normal.pdf(0.5), normal.cdf(2) - normal.cdf(0.5), normal.sf(0.5)]
    assert_allclose(found, np.log(terms) - normal.logsf(-1), rtol=1e-12)
    assert_allclose(d.log_likelihood(0.5, truncated_above=1), np.log(terms[0] / normal.cdf(1)))
