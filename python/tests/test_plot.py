"""Plots draw the model's own numbers."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from conftest import mdn
from mixden import Distribution, plot
from numpy.testing import assert_allclose
from scipy import stats


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_densities_are_drawn_on_the_given_axes():
    ax = plt.subplots()[1]
    assert plot.densities(Distribution.normal(1, [[0], [3]], 1), ["$", "$_$"], ax=ax) is ax
    ys, heights = ax.get_legend_handles_labels()[0][1].get_data()
    assert_allclose(heights, stats.norm.pdf(ys, 3))
    ax.figure.canvas.draw()


def test_a_spike_at_a_bound_does_not_flatten_the_plot(rng):
    X = rng.normal(size=(400, 1))
    model = mdn(support="positive").fit(X, rng.gamma(0.3, size=400))
    ys, heights = plot.densities(model.predict_distribution(X[:1])).lines[0].get_data()
    assert heights.max() * (ys[1] - ys[0]) < 1


def test_counts_are_drawn_at_whole_numbers(rng):
    X = rng.normal(size=(200, 1))
    d = mdn().fit(X, rng.poisson(2, 200)).predict_distribution(X[:1])
    ys, heights = plot.densities(d).lines[0].get_data()
    assert ys[:3].tolist() == [0, 1, 2]
    assert heights.sum() == pytest.approx(1, abs=0.005)


def test_point_masses_have_an_axis_of_their_own(line):
    X, y = line
    d = mdn().fit(X, y.clip(min=0)).predict_distribution([[0, 0]])
    stems = plot.densities(d).figure.axes[1]
    assert_allclose(stems.lines[0].get_data(), [[0], d.cdf(0)])


def test_a_fan_chart_holds_the_other_inputs_at_their_medians(line):
    X, y = line[0][:399], line[1][:399]
    model = mdn().fit(X, y)
    xs, medians = plot.fan_chart(model, X, y=y).lines[0].get_data()
    rows = np.column_stack([xs, np.full_like(xs, np.median(X[:, 1]))])
    assert_allclose(medians, model.predict_distribution(rows).median())


@pytest.mark.parametrize("draw", [plot.fan_chart, plot.heat_map, plot.surface])
def test_plots_along_a_date(draw, mixed):
    model = mdn().fit(*mixed)
    ax = draw(model, mixed[0], "sold", points=10)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("sold", "price")
    assert "202" in ax.xaxis.get_major_formatter().format_ticks(ax.get_xticks())[0]
    with pytest.raises(ValueError, match="numbers or dates"):
        draw(model, mixed[0], "town")


def test_contours_outline_their_coverage():
    ax = plot.contours(Distribution.normal(1, [[[0, 0]]], 1), [0.9], points=60)
    radii = np.hypot(*ax.collections[0].get_paths()[0].vertices.T)
    assert np.median(radii) == pytest.approx(np.sqrt(stats.chi2.ppf(0.9, 2)), rel=0.02)


def test_learning_curves_show_every_member(line):
    model = mdn(n_members=2).fit(*line)
    lines = plot.learning_curves(model).lines
    assert_allclose(lines[4].get_ydata(), model.learning_curves_[1]["validation"])


def test_a_fan_chart_says_that_its_row_is_made_up_and_ignores_a_wild_input(line):
    X, y = line[0].copy(), line[1]
    X[0, 0] = 1e6
    ax = plot.fan_chart(mdn().fit(X, y), X, y=y)
    assert "made-up" in ax.get_title()
    assert "not theirs" in ax.get_legend_handles_labels()[1][-1]
    assert ax.get_xlim()[1] < 5 and "1 far outside" in ax.get_xlabel()
    assert not plot.fan_chart(mdn().fit(X[:, :1], y), X[:, :1], y=y).get_title()


def test_a_forecast_draws_each_rows_own_band_in_order_of_time():
    d = Distribution.normal(1, [[20], [0], [10]], 1)
    times = ["2024-03-01", "2024-01-01", "2024-02-01"]
    ax = plot.forecast(d, [np.nan, 0.5, 13], times, coverages=[0.9])
    median, _, missed = ax.lines
    assert median.get_xdata().astype("datetime64[D]").astype(str).tolist() == sorted(times)
    assert_allclose(median.get_ydata(), [0, 10, 20], atol=1e-9)
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(21.6449, abs=1e-3)
    assert np.isin(missed.get_ydata(), [13]).tolist() == [True]
    assert missed.get_label().endswith("50.0%")
    months = plot.forecast(d, times=pd.PeriodIndex(times, freq="M")).lines[0].get_xdata()
    assert months.tolist() == median.get_xdata().tolist()
    with pytest.raises(ValueError, match="not `spring`"):
        plot.forecast(d, times=["spring"] * 3)


@pytest.mark.parametrize("step", ["s", "m", "h", "D", "W"])
def test_date_labels_do_not_overlap(step):
    times = np.datetime64("2023-12-28", "s") + np.arange(150) * np.timedelta64(1, step)
    ax = plot.forecast(Distribution.normal(1, np.zeros((150, 1)), 1), times=times)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) > 1 and all(a.x1 < b.x0 for a, b in itertools.pairwise(boxes))


def test_an_effect_and_an_explanation_draw_the_models_numbers(mixed):
    X, model = mixed[0][:40], mdn().fit(*mixed)
    ax = plot.effect(model, X, "town")
    towns = [label.get_text() for label in ax.get_xticklabels()]
    expected = model.predict(X.assign(town="York")).mean()
    assert ax.lines[0].get_ydata()[towns.index("York")] == pytest.approx(expected)
    assert plot.effect(model, X, "sold", statistic=0.9).get_ylabel() == "q0.9 of price"

    found = model.explain(X[:2], X)
    ax = plot.explanation(found, 1, most=2)
    first, _, rest = ax.patches
    assert first.get_x() == found.base and abs(first.get_width()) == pytest.approx(
        abs(found.values[1]).max()
    )
    assert rest.get_x() + rest.get_width() == pytest.approx(found.predictions[1])
    assert ax.get_yticklabels()[2].get_text() == "3 other inputs"
