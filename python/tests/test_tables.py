"""Every way of giving the same rows gives the same model."""

import io
from decimal import Decimal

import mixden
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import command, mdn
from numpy.testing import assert_allclose, assert_array_equal

LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "packed": lambda X: np.rec.fromarrays([X, X[:, 0]], [("X", "f8", 2), ("pad", "i1")])["X"],
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "int8": lambda X: X.astype(np.int8),
    "objects": lambda X: X.astype(object),
    "decimals": lambda X: [[Decimal(cell) for cell in row] for row in X],
    "lists": np.ndarray.tolist,
    "unnamed table": pd.DataFrame,
}

TABLES = {
    "categories": lambda table: table.astype({"town": "category"}),
    "objects": lambda table: table.astype(object),
    "time zone": lambda table: table.assign(
        sold=table["sold"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "pandas on arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars categories": lambda table: pl.from_pandas(table).cast(
        {"town": pl.Categorical, "sold": pl.Date}
    ),
    "arrow": pa.Table.from_pandas,
    "arrow dictionary": lambda table: pa.Table.from_pandas(table.astype({"town": "category"})),
    "rows": lambda table: table.to_numpy().tolist(),
}


def predictions(X, y, **options):
    return mdn(n_training_epochs=2, **options).fit(X, y).predict(X)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrays_of_any_layout_and_type(layout, line):
    X, y = (line[0] * 10).round(), line[1]
    assert_array_equal(predictions(LAYOUTS[layout](X), y), predictions(X, y))


@pytest.mark.parametrize("library", TABLES)
def test_tables_of_any_library(library, mixed):
    X, y = mixed
    assert_array_equal(predictions(TABLES[library](X), y), predictions(X, y))


def test_a_masked_cell_is_a_gap(line):
    X, y = line
    masked = np.ma.masked_greater(X, 1)
    assert_array_equal(predictions(masked, y), predictions(masked.filled(np.nan), y))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_and_pandas_give_the_same_model(suffix, mixed, tmp_path):
    X, y = mixed
    table, saved = tmp_path / f"homes.{suffix}", tmp_path / "homes.mixden"
    getattr(X.assign(price=y), f"to_{suffix}")(table, index=False)
    options = ["--n-members", 1, "--n-training-epochs", 3, "--hidden-sizes", 8]
    command("fit", table, "--target", "price", "--out", saved, *options)
    model = mixden.MixtureDensityNetwork(n_members=1, n_training_epochs=3, hidden_sizes=[8])
    assert_array_equal(mixden.load(saved).predict(X), model.fit(X, y).predict(X))

    model.save(saved)
    printed = pd.read_csv(io.StringIO(command("predict", saved, table, "--quantiles", "0.1,0.9")))
    assert_allclose(printed, model.predict_quantiles(X, [0.1, 0.9]), rtol=1e-12)


def test_columns_are_matched_by_name(mixed):
    X, y = mixed
    model = mdn().fit(X, y)
    shuffled = X[X.columns[::-1]].rename(columns=str.upper).assign(extra=[{}] * len(X))
    assert_array_equal(model.predict(shuffled), model.predict(X))
    with pytest.raises(ValueError, match="no column named `town`; the columns are `size`"):
        model.predict(X.drop(columns="town"))


def test_a_category_is_learnt_and_a_new_one_is_tolerated(mixed):
    model = mdn(n_training_epochs=40).fit(*mixed)
    rows = mixed[0].iloc[[0, 0, 0]].assign(town=["Ely", "York", "Bath"], size=0.0)
    ely, york, bath = model.predict(rows)
    assert york - ely == pytest.approx(3, abs=0.3)
    assert ely - 1 < bath < york + 1


def test_codes_are_one_level_in_any_spelling(rng):
    codes = rng.integers(0, 4, 200)
    model = mdn(categorical=["code"]).fit(pd.DataFrame({"code": codes}), rng.normal(codes % 2))
    assert "4 levels" in model.summary()
    spellings = [[1], [1.0], ["1"], pd.Categorical([1])]
    assert len({model.predict(pd.DataFrame({"code": it}))[0] for it in spellings}) == 1


def test_long_codes_stay_apart(rng):
    codes = 2**60 + rng.integers(0, 3, (100, 1))
    assert "3 levels" in mdn(categorical=[0]).fit(codes, rng.normal(size=100)).summary()


def test_a_column_with_a_role_is_never_an_input(mixed, rng):
    X, y = mixed
    table = X.assign(price=y, weight=rng.uniform(1, 2, len(X)), street=rng.integers(0, 30, len(X)))
    by_name = mdn().fit(table, "price", "weight", groups="street")
    by_series = mdn().fit(table, table["price"], table["weight"], groups=table["street"])
    by_array = mdn().fit(X, y.to_numpy(), table["weight"].to_numpy(), groups=list(table["street"]))
    for model in (by_series, by_array):
        assert_array_equal(model.predict(X), by_name.predict(X))


def test_a_series_derived_from_an_input_leaves_that_input_in(mixed):
    X = mixed[0]
    model = mdn().fit(X, 2 * X["size"])
    assert model.target_names_ == ["size_"]
    assert model.summary_["without_target"] == X["size"].isna().sum()
    assert model.score(X, 2 * X["size"]) > -1.5


def test_a_loaded_model_takes_the_array_that_it_was_fitted_on(line, tmp_path):
    X = np.column_stack([np.ones(400), line[0], np.arange(400)])
    model = mdn(time_column=3).fit(X, line[1])
    assert model.summary_["left_out"] == {"x0": "it is constant"}
    model.save(tmp_path / "model")
    assert_array_equal(mixden.load(tmp_path / "model").predict(X), model.predict(X))


def test_a_model_of_a_table_takes_the_same_arrays_once_loaded(line, tmp_path):
    X = pd.DataFrame({"b": line[0][:, 0], "same": 1.0, "a": line[0][:, 1]})
    model = mdn().fit(X, line[1])
    model.save(tmp_path / "model")
    for it in model, mixden.load(tmp_path / "model"):
        assert list(it.feature_names_in_) == list(X)
        assert_array_equal(it.predict(X.to_numpy()), model.predict(X))
        assert_array_equal(it.predict(X[["b", "a"]].to_numpy()), model.predict(X))


def test_a_model_with_no_useful_input_predicts_every_row(rng):
    model = mdn().fit(np.ones((50, 1)), rng.normal(size=50))
    assert model.predict(np.ones((7, 1))).shape == (7,)
    assert model.predict(np.ones((0, 1))).shape == (0,)


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        ([[1], [2, 3]], [1, 2], ValueError, "different lengths"),
        ([[1], [2]], [1, 2, 3], ValueError, "y has 3 rows, but X has 2"),
        (np.zeros((2, 2, 2)), [1, 2], ValueError, "rows and columns"),
        ("homes.csv", [1, 2], TypeError, "not str"),
        ([[1], [2]], [1, "many"], ValueError, "row 2, column `y`: `many` is not a number"),
        ([[1], [2]], [1, np.inf], ValueError, "row 2, column `y`"),
        ([[1], [2]], "price", ValueError, "no column named `price`"),
        (pl.LazyFrame({"x": [1, 2]}), [1, 2], TypeError, "collect"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], ValueError, "'a'"),
        (pd.DataFrame({"x": [[1], [2]]}), [1, 2], TypeError, "column `x`"),
        ([[1], [2]], [np.nan, None], ValueError, "no row has a value"),
    ],
)
def test_bad_rows_are_refused_by_name(X, y, error, message):
    with pytest.raises(error, match=message):
        mdn().fit(X, y)


def test_names_match_however_their_accents_are_encoded(rng):
    frame = pd.DataFrame(rng.random((60, 3)), columns=["x", "a\u00f1o", "pond\u00e9r\u00e9"])
    model = mdn().fit(frame, "a\u00f1o", sample_weight="pond\u00e9r\u00e9")
    decomposed = frame.set_axis(["x", "an\u0303o", "ponde\u0301re\u0301"], axis=1)
    assert model.score(decomposed, "a\u00f1o") == model.score(frame, "a\u00f1o")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_few_rows_are_read_as_they_are_among_many(library, mixed, rng):
    table, y = mixed
    table = table.assign(code=rng.choice([2**60, 2**60 + 1], len(y)), kind=y.round() % 2)
    table = table.astype({"town": "category"}).assign(small=table["size"].astype("float32"))
    model = mdn(categorical=["code", "kind"]).fit(table, y + (table["code"] % 2))
    if library == "polars":
        table = pl.from_pandas(table)
    each = [model.predict(table[at : at + 2]) for at in range(0, 40, 2)]
    assert_array_equal(np.concatenate(each), model.predict(table)[:40])
