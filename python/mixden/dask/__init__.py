"""Fits, predictions and scores on Dask DataFrames, which no one worker has to hold."""

try:
    import dask.dataframe  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("mixden.dask needs Dask: pip install 'mixden[dask]'") from error

from ._fit import fit
from ._predict import predict, predict_quantiles, score

__all__ = ["fit", "predict", "predict_quantiles", "score"]
