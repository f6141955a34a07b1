"""Finds the columns, and any names, in arrays, lists, dicts and tables."""

import math
from collections.abc import Callable, Container, Mapping
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from numpy.typing import NDArray

from .._mixden import ArrowTable
from .cells import Column, is_categorical, read_arrow, read_cells

FEW_CELLS = 1000
"""To read so few cells through a table's own columns would take far longer than to predict."""
_POLARS_TEXT = "String", "Categorical", "Enum"


class Columns:
    """The columns of an array, a list or a table, each converted only when it is asked for."""

    def __init__(self, label: str, data: Any) -> None:
        self.label = label
        self.names: list[str] | None = None
        self.is_flat = False
        self.shape: tuple[int, ...]
        self._cells: Callable[[int], Any]
        self._declared: Mapping[str, str | None] = {}
        if not isinstance(data, np.ndarray | list | dict):
            data = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(data, nw.LazyFrame):
            raise TypeError(f"{label} is a lazy table; collect it first")
        if isinstance(data, nw.DataFrame):
            keys = data.columns
            self.names, self.shape = [str(key) for key in keys], data.shape
            self._cells = lambda position: data.get_column(keys[position])
            if data.implementation.is_pyarrow() and data.to_native().schema.metadata:
                self._declared = dict(ArrowTable(data.to_native().slice(0, 0)).fields)
        elif isinstance(data, nw.Series):
            self.names = None if data.name in (None, "") else [str(data.name)]
            self.shape, self._cells = (len(data), 1), lambda _: data
        elif (named := _named_columns(label, data)) is not None:
            columns = list(named.values())
            self.names, self._cells = [str(key) for key in named], columns.__getitem__
            self.shape = (len(columns[0]) if columns else 0, len(columns))
        elif hasattr(data, "__arrow_c_stream__"):
            table = ArrowTable(data)
            self.names, self._declared = [name for name, _ in table.fields], dict(table.fields)
            self.shape, self._cells = (table.rows, len(self.names)), lambda _: table
        else:
            array = _array(label, data)
            self.is_flat = array.ndim == 1
            matrix = array[:, None] if self.is_flat else array
            self.shape, self._cells = matrix.shape, matrix.T.__getitem__

    @property
    def has_names(self) -> bool:
        return self.names is not None and _are_names(self.names)

    def declares_categories(self, position: int) -> bool:
        return self._declaration(position) == "categories" or is_categorical(self._cells(position))

    def column(self, position: int, name: str, categorical: Container[str] = ()) -> Column:
        cells, declared = self._cells(position), self._declaration(position)
        if isinstance(cells, ArrowTable):
            as_levels = name in categorical or declared == "categories"
            column = read_arrow(name, cells, position, as_levels)
        else:
            column = read_cells(name, cells, name in categorical)
        return column._replace(is_index=True) if declared == "index" else column

    def _declaration(self, position: int) -> str | None:
        return self._declared.get(self.names[position]) if self.names else None


class FewRows:
    """A small pandas or Polars table to predict for, whose plain cells are read as objects."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.names, self.shape = [str(key) for key in list(table.columns)], table.shape
        self._matrix = None if is_polars_dataframe(table) else table.to_numpy()

    def _objects(self, position: int) -> list[Any]:
        """A column's cells, or none if objects wouldn't say what they are."""
        if self._matrix is None:
            cells = self._table.to_series(position)
            is_plain = cells.dtype.is_numeric() or cells.dtype.base_type().__name__ in _POLARS_TEXT
            return cells.to_list() if is_plain else []
        return self._matrix[:, position].tolist() if self._matrix.dtype.kind in "fiuO" else []

    @staticmethod
    def suits(data: Any) -> bool:
        is_table = is_pandas_dataframe(data) or is_polars_dataframe(data)
        is_small = is_table and 0 < math.prod(data.shape) <= FEW_CELLS
        return is_small and len({*data.columns}) == data.shape[1]

    @property
    def has_names(self) -> bool:
        return _are_names(self.names)

    def column(self, position: int, name: str, categorical: Container[str] = ()) -> Column:
        cells = self._objects(position)
        types = {*map(type, cells)}
        if types == {str}:
            return read_cells(name, cells, name in categorical)
        if types and types <= {float, int} and name not in categorical:
            return Column("numbers", np.array(cells, np.float64))
        return self._whole.column(position, name, categorical)

    @cached_property
    def _whole(self) -> Columns:
        return Columns("X", self._table)


def _are_names(labels: list[str]) -> bool:
    """pandas labels the columns of an array 0, 1, 2, which are their positions."""
    return any(it != str(at) for at, it in enumerate(labels))


def _named_columns(label: str, data: Any) -> dict[Any, Any] | None:
    """The columns of a dict, of a structured array, or of rows that each name their cells."""
    if isinstance(data, np.ndarray | np.void):
        fields = data.dtype.names or ()
        return {name: _column(name, np.atleast_1d(data[name])) for name in fields} or None
    if hasattr(data, "_asdict"):
        data = data._asdict()
    if isinstance(data, list | tuple) and data and _as_record(data[0]) is not None:
        rows = [record for record in map(_as_record, data) if record is not None]
        if len(rows) < len(data):
            raise TypeError(f"some rows of {label} name their cells, and others don't")
        keys = dict.fromkeys(key for row in rows for key in row)
        return {key: [row.get(key) for row in rows] for key in keys}
    # SciPy has a sparse matrix that is a dict.
    if not isinstance(data, Mapping) or hasattr(data, "toarray"):
        return None
    if data and all(isinstance(column, Mapping) for column in data.values()):
        labels = dict.fromkeys(key for column in data.values() for key in column)
        return {name: [column.get(key) for key in labels] for name, column in data.items()}
    columns = {name: _column(name, cells) for name, cells in data.items()}
    lengths = {name: len(cells) for name, cells in columns.items() if cells is not None}
    rows_count = next(iter(lengths.values()), 1)
    for name, length in lengths.items():
        if length != rows_count:
            raise ValueError(f"column `{name}` has {length} rows, but others have {rows_count}")
    return {name: [data[name]] * rows_count if it is None else it for name, it in columns.items()}


def _as_record(row: Any) -> Mapping[Any, Any] | None:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    return row.to_dict() if nw.dependencies.is_pandas_like_series(row) else None


def _column(name: Any, cells: Any) -> Any:
    """A value of a dict as a list, an array or a series; None if it is one cell."""
    if isinstance(cells, list | tuple | range):
        return list(cells)
    cells = nw.from_native(cells, allow_series=True, pass_through=True)
    if isinstance(cells, nw.Series):
        return cells
    if np.ndim(cells) > 1:
        raise ValueError(f"column `{name}` must be one value a row, not {np.shape(cells)}")
    return _array(name, cells) if np.ndim(cells) else None


def _array(label: str, data: Any) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        raise TypeError(f"{label} is sparse, which isn't supported; use {label}.toarray()")
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.array(None), data.data.astype(object))
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(f"the rows of {label} have different lengths") from None
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        # One word in a list would make text of all its numbers.
        array = np.asarray(data, dtype=object)
    if array.ndim == 0:
        raise TypeError(f"{label} must be an array, a list or a table, not {type(data).__name__}")
    if array.ndim > 2:
        raise ValueError(f"{label} must have rows and columns, but its shape is {array.shape}")
    return array
