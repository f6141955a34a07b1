"""Hands one column to the engine, which says what its cells mean."""

import datetime
import sys
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .._mixden import ArrowTable, bytes_level, iso_seconds, seconds

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Column(NamedTuple):
    """A column as the engine takes it. A code with no level is a gap."""

    kind: str
    values: NDArray[Any]
    levels: tuple[str | None, ...] = ()
    is_index: bool = False

    def same_as(self, other: "Column") -> bool:
        return self.levels == other.levels and np.array_equal(self.values, other.values, True)


def is_categorical(cells: Any) -> bool:
    return isinstance(cells, nw.Series) and cells.dtype in (nw.Categorical, nw.Enum)


def read_cells(name: str, cells: Any, as_levels: bool) -> Column:
    """An array, a list or a series. With `as_levels`, whole numbers keep every digit."""
    if isinstance(cells, np.ndarray):
        return _from_numpy(name, cells, as_levels)
    if isinstance(cells, list):
        return _from_objects(name, cells, as_levels)
    return _from_series(name, cells, as_levels or is_categorical(cells))


def read_arrow(name: str, table: ArrowTable, position: int, as_levels: bool) -> Column:
    kind, values, levels = table.column(position, name, as_levels)
    return Column(kind, values, tuple(levels))


def _from_series(name: str, cells: nw.Series[Any], as_levels: bool) -> Column:
    native, library = cells.to_native(), cells.implementation
    if library.is_pandas_like():
        if native.dtype.name == "category":
            return _from_codes(name, native.cat.categories, np.asarray(native.cat.codes))
        # Others are kept by NumPy, and pyarrow may not be installed.
        if not hasattr(native.array, "_pa_array"):
            if as_levels and native.dtype.kind in "iu":
                return _from_objects(name, native.tolist(), as_levels)
            return _from_numpy(name, cells.to_numpy(), as_levels)
        native = native.array.__arrow_array__()
    elif cells.null_count() == len(cells):
        return Column("numbers", np.full(len(cells), np.nan))
    elif cells.dtype in (nw.Float32, nw.Float64):
        # The engine can read these where they lie.
        return _from_numpy(name, cells.to_numpy(), as_levels)
    elif cells.dtype in (nw.Int128, nw.UInt128, nw.Object):
        # Types of Polars's own, which Arrow lacks.
        return _from_objects(name, cells.to_list(), as_levels)
    table = native.to_frame() if library.is_polars() else sys.modules["pyarrow"].table({"": native})
    try:
        exported = ArrowTable(table)
    except TypeError as error:
        raise TypeError(f"column `{name}`: {error}") from None
    return read_arrow(name, exported, 0, as_levels)


def _from_codes(name: str, categories: Any, codes: NDArray[Any]) -> Column:
    """The code of a gap is -1, which picks what is appended."""
    column = _from_series(name, nw.from_native(categories.to_series(), series_only=True), True)
    gap = len(column.levels) if column.kind == "levels" else np.nan
    return column._replace(values=np.append(column.values, gap).astype(column.values.dtype)[codes])


def _from_numpy(name: str, cells: NDArray[Any], as_levels: bool) -> Column:
    match cells.dtype.kind:
        case "f" if cells.dtype == np.float32 and cells.flags.aligned:
            return Column("singles", cells)
        case "i" | "u" if as_levels:
            return _from_objects(name, cells.tolist(), as_levels)
        case "f" | "i" | "u":
            return Column("numbers", cells.astype(np.float64, copy=not cells.flags.aligned))
        case "b":
            return Column("levels", cells.astype(np.uint32), ("false", "true"))
        case "M" | "m" as kind:
            unit = np.datetime_data(cells.dtype)[0]
            unit = unit if unit in _TICKS else "ns" if unit.endswith("s") else "s"
            ticks = cells.astype(f"{kind}8[{unit}]").view(np.int64)
            return Column("dates" if kind == "M" else "numbers", seconds(ticks, _TICKS[unit]))
        case "O" | "U" | "S" | "T":
            return _from_objects(name, cells.tolist(), as_levels)
        case "c":
            raise ValueError(f"column `{name}`: Complex data not supported")
    raise TypeError(f"column `{name}` holds {cells.dtype}, not numbers, text or dates")


def _from_objects(name: str, cells: list[Any], as_levels: bool) -> Column:
    """Python objects as numbers or dates if they all are, and otherwise as text."""
    try:
        codes_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise TypeError(
            f"column `{name}`: each cell of the argument must be a string, a number, a boolean "
            f"or a date ({error})"
        ) from None
    codes = np.fromiter(map(codes_of.__getitem__, cells), np.uint32, len(cells))
    levels = [cell if type(cell) is str else _plain(cell) for cell in codes_of]
    types = set(map(type, levels)) - {type(None)}
    if types == {_Date}:
        dates = [None if it is None else iso_seconds(str(it)) for it in levels]
        return Column("dates", np.array(dates, np.float64)[codes])
    if types <= {int, float} and not (as_levels and int in types):
        return Column("numbers", np.array(levels, np.float64)[codes])
    return Column("levels", codes, tuple(None if it is None else str(it) for it in levels))


class _Date(str):
    """A date or a timestamp in ISO 8601."""


def _plain(cell: Any) -> str | int | float | None:
    """A cell as text, a number, or None for a gap."""
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None
    if isinstance(cell, bool | np.bool_ | str):
        return str(cell)
    if isinstance(cell, bytes):
        return bytes_level(cell)
    if isinstance(cell, datetime.date):
        return _Date(cell.isoformat())
    if isinstance(cell, np.datetime64):
        return _Date(np.datetime_as_string(cell + np.timedelta64(0, "s")))
    if isinstance(cell, np.timedelta64):
        return float(_from_numpy("", np.array([cell]), False).values[0])
    if isinstance(cell, datetime.time):
        return iso_seconds(cell.replace(tzinfo=None).isoformat())
    if isinstance(cell, datetime.timedelta):
        return iso_seconds(str(cell))
    if isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.as_tuple().exponent == 0):
        return int(cell)
    return float(cell) if isinstance(cell, Real | Decimal) else str(cell)
