"""Turns a table and its target into the numbers that the peers take."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..scores import Prediction
from ..tables import Floats, Task

MAX_ONE_HOT_LEVELS = 40
MIN_SKEWNESS_FOR_LOG = 1.0


def _inputs(x: pd.DataFrame, time_column: str | None) -> pd.DataFrame:
    """The input columns, with each date as a day count and a weekday."""
    x = x.drop(columns=[time_column] if time_column else [])
    for name in x.select_dtypes("datetime"):
        x[f"{name}_weekday"] = x[name].dt.weekday
        x[name] = (x[name] - pd.Timestamp(0)).dt.days
    return x


class DenseEncoder:
    """Standardised numbers, with medians and flags for the missing, and one-hot categories."""

    def __init__(self, task: Task) -> None:
        self._time_column = task.time_column
        numbers = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        )
        categories = OneHotEncoder(
            max_categories=MAX_ONE_HOT_LEVELS,
            handle_unknown="infrequent_if_exist",
            sparse_output=False,
        )
        self._transformer = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")), remainder=categories
        ).fit(_inputs(task.x, task.time_column))

    def __call__(self, x: pd.DataFrame) -> Floats:
        return self._transformer.transform(_inputs(x, self._time_column))


class CategoryEncoder:
    """Text as pandas categories, which LightGBM splits on natively, as it does on missing cells."""

    def __init__(self, task: Task) -> None:
        self._time_column = task.time_column
        text = _inputs(task.x, task.time_column).select_dtypes(exclude="number")
        self._dtypes = text.astype("category").dtypes.to_dict()

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        return _inputs(x, self._time_column).astype(self._dtypes)


class TargetMap:
    """Standardises the target, after taking the log of one that is positive and skewed."""

    def __init__(self, y: Floats) -> None:
        self._log = y.min() > 0 and stats.skew(y) > MIN_SKEWNESS_FOR_LOG
        mapped = np.log(y) if self._log else y
        self._mean, self._std = mapped.mean(), mapped.std()

    def __call__(self, y: Floats) -> Floats:
        return ((np.log(y) if self._log else y) - self._mean) / self._std

    def restore(self, mapped: Prediction) -> Prediction:
        """The same prediction in the target's own units."""

        def logpdf(y: Floats) -> Floats:
            assert mapped.logpdf is not None
            return mapped.logpdf(self(y)) - np.log(self._std * (y if self._log else 1.0))

        quantiles = self._mean + self._std * mapped.quantiles
        return Prediction(np.exp(quantiles) if self._log else quantiles, logpdf)
