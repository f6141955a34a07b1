"""Distributions from estimators inside scikit-learn's wrappers."""

from typing import Any

from sklearn.pipeline import Pipeline

from .._distribution.distribution import Distribution


def predict_distribution(estimator: Any, X: Any) -> Distribution:
    """The distributions from a fitted estimator, or a pipeline or search that ends in one."""
    if isinstance(estimator, Pipeline):
        inputs = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return predict_distribution(estimator[-1], inputs)
    if hasattr(estimator, "best_estimator_"):
        return predict_distribution(estimator.best_estimator_, X)
    if not hasattr(estimator, "predict_distribution"):
        raise TypeError(
            f"{type(estimator).__name__} gives no distributions; pass a fitted mixden estimator, "
            "or a pipeline or a refitted search that ends in one"
        )
    return estimator.predict_distribution(X)
