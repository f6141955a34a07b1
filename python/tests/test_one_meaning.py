"""A column of any type means the same in every library and file, or is refused by its name."""

import datetime as dt
import uuid
from decimal import Decimal

import mixden
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from mixden._mixden import run_command
from numpy.testing import assert_allclose, assert_array_equal

ROWS = 120
VERSIONS = sorted(f"{major}.{minor}" for major in (1, 2) for minor in range(1, 13))
START = dt.datetime(1965, 3, 1)
TINY = {"n_members": 1, "n_training_epochs": 2, "hidden_sizes": [4], "n_jobs": 1}
FLAGS = ["--n-members", 1, "--n-training-epochs", 2, "--hidden-sizes", 4, "--n-jobs", 1]


def moment(k):
    return START + dt.timedelta(days=17 * k, seconds=61 * k, milliseconds=250 * k)


def span(k):
    return dt.timedelta(seconds=977 * k - 5000, milliseconds=125 * k)


def clock(k):
    return dt.time(k % 24, k % 60, k % 7)


def since_1970(time):
    return np.datetime64(time, "us")


def of(*levels):
    return lambda k: levels[k % len(levels)]


def seconds(k):
    return 3600 * (k % 24) + 60 * (k % 60) + k % 7


# Each type, its cell for a whole number below 100, what that cell means, and which of Excel (x),
# CSV (c) and JSON lines (j) can hold it. Levels mean their rank among the others.
TYPES = {
    **{
        it: (pa.type_for_alias(it), int, float, "xcj")
        for it in ("int8", "uint16", "int32", "uint64")
    },
    "float32": (pa.float32(), lambda k: k / 8, lambda k: k / 8, "xcj"),
    "float64": (pa.float64(), lambda k: k / 7, lambda k: k / 7, "c"),
    "infinite": (pa.float64(), *[lambda k: k / 8 if k % 9 else np.inf] * 2, "xc"),
    "decimal": (
        pa.decimal128(9, 2),
        lambda k: Decimal(k - 50) / 100,
        lambda k: (k - 50) / 100,
        "c",
    ),
    "boolean": (pa.bool_(), of(False, True), of("a", "b"), "xcj"),
    "date": (
        pa.date32(),
        lambda k: moment(k).date(),
        lambda k: since_1970(moment(k).date()),
        "xcj",
    ),
    **{
        f"timestamp {unit} {zone}": (
            pa.timestamp(unit, zone),
            moment,
            lambda k: since_1970(moment(k)),
            held,
        )
        for unit, zone, held in [("ms", None, "xcj"), ("ns", None, "c"), ("us", "Asia/Tokyo", "cj")]
    },
    **{
        f"duration {unit}": (pa.duration(unit), span, lambda k: span(k).total_seconds(), "cj")
        for unit in ("ms", "us", "ns")
    },
    "time s": (pa.time32("s"), clock, seconds, "xcj"),
    "time ns": (pa.time64("ns"), clock, seconds, "c"),
    "text": (pa.string(), of("Köln", "New York", "none"), of("a", "b", "c"), "xcj"),
    "gap words": (pa.large_string(), of("NA", "None", "US"), of("a", "b", "c"), ""),
    "versions": (pa.string(), of("1.1", "1.10", "1.2"), of("a", "b", "c"), "xcj"),
    "padded codes": (pa.string(), of("001", "01", "1"), of("a", "b", "c"), "xcj"),
    "many versions": (pa.string(), lambda k: VERSIONS[k % 24], lambda k: f"v{k % 24:02}", "xcj"),
    "postcodes": (pa.string(), of("01067", "04109", "80331"), of("a", "b", "c"), "xcj"),
    "padded amounts": (pa.string(), lambda k: f"{k / 4:06.2f}", lambda k: k / 4, "xcj"),
    "dates in text": (
        pa.string(),
        lambda k: moment(k).strftime("%m/%d/%Y"),
        lambda k: since_1970(moment(k).date()),
        "xcj",
    ),
    "amounts in text": (pa.string(), lambda k: f"{k * 33_333:,}", lambda k: k * 33_333, "xcj"),
    "times in text": (pa.string(), lambda k: str(clock(k)), seconds, "xcj"),
    "categories": (
        pa.dictionary(pa.int8(), pa.string()),
        of("p", "q", "r"),
        of("a", "b", "c"),
        "xcj",
    ),
    "binary": (pa.binary(), of(b"\xfe", b"\xff", b"ff"), of("a", "b", "c"), ""),
    "uuid": (pa.binary(16), lambda k: uuid.UUID(int=k % 3).bytes, of("a", "b", "c"), ""),
    "null": (pa.null(), lambda k: None, lambda k: np.nan, "xcj"),
}


def mixden_command(*args):
    return run_command(["mixden", *map(str, args)])


def saved(table, held, folder):
    """The table in each format that can hold it."""
    frame = table.to_pandas()
    writers = {
        "arrow.parquet": lambda path: pyarrow.parquet.write_table(table, path, row_group_size=50),
        "polars.parquet": pl.from_arrow(table).write_parquet,
        "feather": lambda path: pyarrow.feather.write_feather(table, path, chunksize=70),
    }
    if "x" in held:
        writers["xlsx"] = lambda path: frame.to_excel(path, index=False)
    if "c" in held:
        writers["csv"] = lambda path: frame.to_csv(path, index=False)
    if "j" in held:
        options = {"orient": "records", "lines": True, "date_format": "iso", "double_precision": 15}
        writers["jsonl"] = lambda path: frame.to_json(path, **options)
    for suffix, write in writers.items():
        write(folder / f"table.{suffix}")
        yield folder / f"table.{suffix}"


@pytest.mark.parametrize("name", TYPES)
def test_every_type_means_the_same_in_every_front(name, tmp_path):
    kind, cell, meaning, held = TYPES[name]
    rng = np.random.default_rng(list(name.encode()))
    draws = [int(k) if rng.random() > 0.1 else None for k in rng.integers(0, 100, ROWS)]
    y = (rng.normal(size=ROWS) + [(k or 0) % 3 for k in draws]).round(3)
    v, w = pa.array([k if k is None else cell(k) for k in draws], kind), rng.random(ROWS).round(3)
    table = pa.table({"v": v, "w": w, "y": y})

    def fit(X):
        return mixden.MixtureDensityNetwork(**TINY).fit(X, "y")

    plain = pd.DataFrame({"v": [k if k is None else meaning(k) for k in draws], "w": w, "y": y})
    expected, model = fit(plain).predict(plain), fit(table)
    assert ("v" in model.summary_["left_out"]) == (name == "null")
    for X in (
        table,
        table.to_batches()[0],
        table.to_pandas(),
        table.to_pandas(types_mapper=pd.ArrowDtype),
        table.to_pandas().astype(object),
        pl.from_arrow(table),
        table.to_pydict(),
        table.to_pylist(),
    ):
        assert_array_equal(fit(X).predict(X), expected)
        assert_array_equal(model.predict(X), expected)
    rows = table.to_pandas()
    assert_allclose([model.predict(rows.iloc[at])[0] for at in range(9)], expected[:9], rtol=1e-5)

    ours, theirs, out = tmp_path / "ours", tmp_path / "theirs", tmp_path / "out.parquet"
    model.save(ours)
    medians = model.predict_quantiles(table, [0.5])[:, 0]
    for path in saved(table, held, tmp_path):
        assert mixden_command("fit", path, "--target", "y", "--out", theirs, *FLAGS) == 0, path
        assert_array_equal(mixden.load(theirs).predict(table), expected, path.name)
        assert mixden_command("predict", ours, path, "--quantiles", 0.5, "--out", out) == 0, path
        assert_array_equal(pd.read_parquet(out)["q0.5"], medians, path.name)


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}])
def test_a_nested_column_is_refused_by_name_in_every_front(cell, tmp_path, capfd):
    table = pa.table({"v": [cell] * 20, "y": np.arange(20.0)})
    arrays = pl.DataFrame({"v": np.ones((20, 2)), "y": np.arange(20.0)})
    for X in table, table.to_pandas(), pl.from_arrow(table), table.to_pylist(), arrays:
        with pytest.raises((TypeError, ValueError), match="column `v`"):
            mixden.MixtureDensityNetwork(**TINY).fit(X, "y")
    for path in saved(table, "j", tmp_path):
        fit = ["fit", path, "--target", "y", "--out", tmp_path / "model", *FLAGS]
        assert mixden_command(*fit) != 0
        assert "column `v`: holds lists or structures" in capfd.readouterr().err
        assert mixden_command(*fit, "--ignore", "v") == 0


@pytest.fixture
def table(rng):
    x, k = rng.uniform(0, 10, ROWS).round(3), rng.integers(1, 6, ROWS)
    cities = np.sort(rng.choice(["Köln", "Paris", "Zürich"], ROWS))
    return pd.DataFrame({"x": x, "k": k, "y": rng.normal(3 * x).round(3), "city": cities})


def fitted(path, *flags):
    out = path.parent / "model"
    assert mixden_command("fit", path, "--target", "y", "--out", out, *FLAGS, *flags) == 0
    return mixden.load(out)


def in_parts(table, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for part in range(12):
        rows = table[10 * part :][:10]
        rows = rows[rows.columns[::-1]].astype({"k": float}) if part == 5 else rows
        rows.to_parquet(path / f"part.{part}.parquet", index=False)


def with_merged_rows(table, path):
    table.assign(n=range(ROWS)).set_index(["city", "n"]).to_excel(path)


def with_merged_header(table, path):
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, startrow=1, index=False)
        sheet = book.sheets["Sheet1"]
        sheet["A1"], sheet["C1"], sheet["D1"] = "sizes", "y", "city"
        for cells in "A1:B1", "C1:C2", "D1:D2":
            sheet.merge_cells(cells)


def with_far_cell(table, path):
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, index=False)
        book.sheets["Sheet1"]["XFD1048576"] = " "


SAVERS = {
    "t.csv.zip": lambda table, path: table.to_csv(path, index=False),
    "t.jsonl.gz": lambda table, path: table.to_json(path, orient="records", lines=True),
    "brotli.parquet": lambda table, path: table.to_parquet(path, compression="brotli"),
    "zstd.feather": lambda table, path: table.to_feather(path, compression="zstd"),
    "t.arrows": lambda table, path: pl.from_pandas(table).write_ipc_stream(path),
    "parts": in_parts,
    "hive": lambda table, path: table.to_parquet(path, partition_cols=["city"], index=False),
    "header.xlsx": with_merged_header,
    "far.xlsx": with_far_cell,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_table_is_the_same_however_it_was_saved(name, table, tmp_path):
    SAVERS[name](table, tmp_path / name)
    expected = mixden.MixtureDensityNetwork(**TINY).fit(table, "y").predict(table)
    assert_array_equal(fitted(tmp_path / name).predict(table), expected)


def test_cells_merged_downward_fill_their_rows(table, tmp_path):
    with_merged_rows(table, tmp_path / "t.xlsx")
    expected = mixden.MixtureDensityNetwork(**TINY).fit(table[["city", "x", "k", "y"]], "y")
    found = fitted(tmp_path / "t.xlsx", "--ignore", "n")
    assert_array_equal(found.predict(table), expected.predict(table))


def test_the_summary_names_the_sheets(table, tmp_path, capfd):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in "2023", "2024":
            table.to_excel(book, sheet_name=name, index=False)
    fitted(tmp_path / "t.xlsx")
    assert "the sheet `2023` was read, and not `2024`" in capfd.readouterr().out


@pytest.mark.parametrize("name", ["__null_dask_index__", "rank"])
def test_an_index_is_never_an_input(name, table, tmp_path):
    ranked = table.sort_values("y").set_index(pd.Index(np.arange(ROWS) ** 2, name=name))
    ranked.to_parquet(tmp_path / "t.parquet")
    arrow = pyarrow.parquet.read_table(tmp_path / "t.parquet")
    models = [mixden.MixtureDensityNetwork(**TINY).fit(X, "y") for X in (arrow, arrow.to_reader())]
    for model in *models, fitted(tmp_path / "t.parquet"):
        assert model.summary_["left_out"] == {name: "it is an index, which only identifies rows"}
    assert fitted(tmp_path / "t.parquet", "--time", name).summary_["left_out"] == {}


def test_named_columns_are_never_read_by_position(rng):
    X, y = pd.DataFrame(rng.normal(size=(50, 2)), columns=["x0", "x1"]), rng.normal(size=(50, 2))
    targets = pd.DataFrame(y, columns=["p", "q"])
    model = mixden.MixtureDensityNetwork(**TINY).fit(X, targets)
    turned = X[["x1", "x0"]]
    for rows in pa.RecordBatch.from_pandas(turned), turned.to_records(), turned.to_dict():
        assert_array_equal(model.predict(rows), model.predict(X))
    for row in turned.iloc[0], dict(turned.iloc[0]), next(turned.itertuples()):
        assert_array_equal(model.predict(row), model.predict(X[:1]))
    with pytest.raises(ValueError, match="no column named `x1`"):
        model.predict(X.rename(columns={"x1": "z"}))
    assert model.score(X, targets[["q", "p"]].rename(columns=str.upper)) == model.score(X, y)
    with pytest.raises(ValueError, match="y has no column named `p`"):
        model.score(X, targets.rename(columns={"p": "r"}))


def test_the_wide_integers_of_polars_are_numbers(table):
    narrow = pl.from_pandas(table)
    wide = narrow.cast({"k": pl.Int128})
    models = [mixden.MixtureDensityNetwork(**TINY).fit(X, "y") for X in (narrow, wide)]
    assert_array_equal(models[1].predict(wide), models[0].predict(narrow))


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_wide_integers_in_a_file_are_refused_by_name(write, tmp_path, capfd):
    wide = pl.Series([1, 2, 3], dtype=pl.Int128)
    write(pl.DataFrame({"y": [0.5, 1.5, 4.0], "wide": wide}), tmp_path / "table")
    assert mixden_command("fit", tmp_path / "table", "--target", "y", "--out", tmp_path / "m") == 1
    assert "column `wide`: holds 128-bit integers" in capfd.readouterr().err


def test_amounts_in_two_spellings_stay_numbers_in_a_csv(table, tmp_path):
    table["x"] = np.arange(ROWS) % 30 / 20
    spelt = [f"{x:.2f}" if row < 90 else str(x) for row, x in enumerate(table.x)]
    table.assign(x=spelt).to_csv(tmp_path / "t.csv", index=False)
    expected = mixden.MixtureDensityNetwork(**TINY).fit(table, "y").predict(table)
    assert_array_equal(fitted(tmp_path / "t.csv").predict(table), expected)


def test_gap_words_are_levels_where_levels_are_asked_for(table, tmp_path):
    table["city"] = table["city"].map({"Köln": "NA", "Paris": "None", "Zürich": "US"})
    table.to_csv(tmp_path / "t.csv", index=False)
    model = mixden.MixtureDensityNetwork(**TINY).fit(table, "y")
    found = fitted(tmp_path / "t.csv", "--categorical", "city")
    assert_array_equal(found.predict(table), model.predict(table))
    model.save(tmp_path / "ours")
    out = tmp_path / "out.parquet"
    mixden_command(
        "predict", tmp_path / "ours", tmp_path / "t.csv", "--quantiles", 0.5, "--out", out
    )
    assert_array_equal(pd.read_parquet(out)["q0.5"], model.predict_quantiles(table, [0.5])[:, 0])


@pytest.mark.parametrize(
    ("spell", "reason"),
    [
        ("{} kg".format, "a unit, `kg`"),
        ("about {}".format, "not a number or a date"),
        (lambda x: f"{hash(x) % 10**9:010}", "digits as"),
        (lambda x: 2**60 + int(x), "agree in the 15 or so digits"),
    ],
)
def test_a_column_that_is_lost_is_warned_of_with_its_reason(spell, reason, table):
    with pytest.warns(mixden.LeftOutWarning, match=f"column `x` is left out: .*{reason}"):
        mixden.MixtureDensityNetwork(**TINY).fit(table.assign(x=table.x.map(spell)), "y")


@pytest.mark.filterwarnings("error::mixden.LeftOutWarning")
def test_a_column_that_says_nothing_is_left_out_quietly(table):
    table = table.assign(name=[f"row-{it}" for it in range(ROWS)], same=1, none=None)
    model = mixden.MixtureDensityNetwork(**TINY).fit(table, "y")
    assert list(model.summary_["left_out"]) == ["name", "same", "none"]
