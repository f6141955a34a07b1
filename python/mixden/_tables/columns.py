"""Turns arrays, lists and tables into named columns of numbers, dates or levels."""

import datetime
from collections.abc import Callable, Container
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

_SECOND = np.timedelta64(1, "s")


class Column(NamedTuple):
    """A column as the engine takes it."""

    kind: str
    values: NDArray[Any]
    levels: tuple[str | None, ...] = ()

    def same_as(self, other: "Column") -> bool:
        return self.levels == other.levels and np.array_equal(self.values, other.values, True)


class Columns:
    """The columns of an array, a list or a table, each converted only when it is asked for."""

    def __init__(self, label: str, data: Any) -> None:
        self.label = label
        self.names: list[str] | None = None
        self.is_flat = False
        self._cells: Callable[[int], Any]
        if not isinstance(data, np.ndarray | list):
            data = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(data, nw.LazyFrame):
            raise TypeError(f"{label} is a lazy table; collect it first")
        if isinstance(data, nw.DataFrame):
            keys = data.columns
            self.names, self.shape = [str(key) for key in keys], data.shape
            self._cells = lambda position: data.get_column(keys[position])
        elif isinstance(data, nw.Series):
            self.names = None if data.name in (None, "") else [str(data.name)]
            self.shape, self._cells = (len(data), 1), lambda _: data
        else:
            array = _array(label, data)
            self.is_flat = array.ndim == 1
            matrix = array[:, None] if self.is_flat else array
            self.shape, self._cells = matrix.shape, matrix.T.__getitem__

    def declares_categories(self, position: int) -> bool:
        return _is_categorical(self._cells(position))

    def column(self, position: int, name: str, categorical: Container[str] = ()) -> Column:
        cells = self._cells(position)
        if isinstance(cells, np.ndarray):
            return _convert(name, cells, name in categorical)
        if _is_categorical(cells):
            return _levels(name, cells.to_list(), as_text=True)
        # NumPy would make floats of whole numbers with gaps, and merge long codes.
        if name in categorical and cells.dtype.is_integer():
            return _levels(name, cells.to_list(), as_text=True)
        return _convert(name, cells.to_numpy(), name in categorical)


def _is_categorical(cells: Any) -> bool:
    return isinstance(cells, nw.Series) and cells.dtype in (nw.Categorical, nw.Enum)


def _array(label: str, data: Any) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        raise TypeError(f"{label} is sparse, which isn't supported; use {label}.toarray()")
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.array(None), data.data.astype(object))
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(f"the rows of {label} have different lengths") from None
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        # One word in a list would make text of all its numbers.
        array = np.asarray(data, dtype=object)
    if array.ndim == 0:
        raise TypeError(f"{label} must be an array, a list or a table, not {type(data).__name__}")
    if array.ndim > 2:
        raise ValueError(f"{label} must have rows and columns, but its shape is {array.shape}")
    return array


def _convert(name: str, cells: NDArray[Any], as_text: bool) -> Column:
    match cells.dtype.kind:
        case "f" if cells.dtype == np.float32 and cells.flags.aligned:
            return Column("singles", cells)
        case "i" | "u" if as_text:
            return _levels(name, cells.tolist(), as_text)
        case "f" | "i" | "u":
            return Column("numbers", cells.astype(np.float64, copy=not cells.flags.aligned))
        case "b":
            return Column("levels", cells.astype(np.uint32), ("false", "true"))
        case "M":
            return Column("dates", (cells - np.datetime64(0, "s")) / _SECOND)
        case "m":
            return Column("numbers", cells / _SECOND)
        case "O" | "U" | "S" | "T":
            return _levels(name, cells.tolist(), as_text)
        case "c":
            raise ValueError(f"column `{name}`: Complex data not supported")
    raise TypeError(f"column `{name}` holds {cells.dtype}, not numbers, text or dates")


def _levels(name: str, cells: list[Any], as_text: bool) -> Column:
    """Python objects as levels, or as numbers if they all are. The engine reads dates in text."""
    try:
        codes_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise TypeError(
            f"column `{name}`: each cell of the argument must be a string, a number, a boolean "
            f"or a date ({error})"
        ) from None
    codes = np.fromiter(map(codes_of.__getitem__, cells), np.uint32, len(cells))
    levels = [_plain(cell) for cell in codes_of]
    if not as_text and not any(isinstance(level, str) for level in levels):
        return Column("numbers", np.array(levels, np.float64)[codes])
    return Column("levels", codes, tuple(None if it is None else str(it) for it in levels))


def _plain(cell: Any) -> Any:
    """A cell as text, a number, or None for a gap."""
    if isinstance(cell, str):
        return cell
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None
    if isinstance(cell, datetime.time):
        return cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        return cell
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
