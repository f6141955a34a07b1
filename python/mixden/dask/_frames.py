"""Checks of the arguments that every function on a Dask DataFrame takes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from dask.dataframe import DataFrame
from dask.dataframe.utils import make_meta

from .._tables.rows import AMOUNTS, is_neutral


def no_rows(frame: Any) -> Any:
    """An empty pandas DataFrame with the columns of `frame`."""
    if not isinstance(frame, DataFrame):
        raise TypeError(f"frame must be a Dask DataFrame, not {type(frame).__name__}")
    return make_meta(frame)


def check_names(y: Any, roles: Mapping[str, Any]) -> None:
    targets = y if isinstance(y, list | tuple) and y else [y]
    given = [("y", name) for name in targets] + [it for it in roles.items() if it[1] is not None]
    for label, name in given:
        is_number = label in AMOUNTS and isinstance(name, Real)
        if not (isinstance(name, str) or is_number or is_neutral(label, name)):
            raise TypeError(
                f"{label} must name a column of the frame, not be a {type(name).__name__}; "
                "add the values with frame.assign"
            )
