"""The axis of a plot whose rows are ordered in time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._mixden import plain_seconds
from .._tables.columns import Columns
from ._canvas import Axes, dates, frame_usual, text


def times_of(times: Any, rows: int) -> NDArray[Any]:
    """Numbers or datetimes, read as a table's column is; by default the rows' positions."""
    if times is None:
        return np.arange(rows, dtype=float)
    columns = Columns("times", times)
    if columns.shape != (rows, 1):
        raise ValueError(f"times must be one value for each of {rows} rows, not {columns.shape}")
    column = columns.column(0, "times")
    if column.kind != "levels":
        return dates(column.values) if column.kind == "dates" else column.values
    seconds = [np.nan if level is None else plain_seconds(level) for level in column.levels]
    if None in seconds:
        unread = column.levels[seconds.index(None)]
        raise ValueError(f"times must be numbers or dates such as 2024-01-31, not `{unread}`")
    return dates(np.array([*seconds, np.nan])[np.minimum(column.values, len(seconds))])


def along_time(ax: Axes, xs: NDArray[Any], times: Any) -> None:
    """Names and frames the x axis."""
    name = getattr(times, "name", None) or ("row" if times is None else "time")
    ax.set_xlabel(text(name))
    frame_usual(ax, xs)
