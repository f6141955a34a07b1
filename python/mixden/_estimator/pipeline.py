"""Estimators inside scikit-learn's wrappers, and the rows that reach them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.pipeline import Pipeline

from .._distribution.distribution import Distribution
from .._tables.rows import KNOWN
from .explanation import Background, Explanation, Statistic


class LastStep(NamedTuple):
    model: Any
    inputs: Any
    """X, as the earlier steps leave it."""
    X: Any
    transformers: list[Pipeline]

    def find(self, key: Any) -> Any:
        """An argument that may name columns, with values for any that the earlier steps drop."""
        names = [key] if isinstance(key, str) else key
        is_names = isinstance(names, list | tuple) and all(isinstance(it, str) for it in names)
        if not is_names or set(names) <= _names(self.inputs):
            return key
        return self.original(key)

    def original(self, key: Any) -> Any:
        """The values of the columns that `key` names, before any step has changed them."""
        names = [key] if isinstance(key, str) else list(key)
        if self.inputs is self.X or not names or not set(names) <= _names(self.X):
            return key
        return nw.from_native(self.X, eager_only=True).select(names).to_native()

    def predict(self, roles: Mapping[str, Any]) -> Distribution:
        """The distributions of these rows, at any exposure or offset among `roles`."""
        known = {role: self.find(roles[role]) for role in KNOWN if roles.get(role) is not None}
        return self.model.predict_distribution(self.inputs, **known)

    def background(self, roles: Mapping[str, Any]) -> Any:
        """These rows as the background of an explanation, with their own exposures or offsets."""
        layout = self.model._layout
        if layout.known is None:
            return self.inputs
        given = roles.get(layout.known)
        name = layout.roles[layout.known] if given is None or np.ndim(given) else given
        found = self.find(name)
        return self.inputs if found is name else Background(self.inputs, {layout.known: found})

    def shown_names(self) -> dict[str, str]:
        """The earlier steps' name for each input that the model knows only by its position."""
        known = None if self.model._layout.has_names else self.input_names()
        return dict(zip(self.model._layout.names, known or [], strict=False))

    def input_names(self) -> list[str] | None:
        """What the earlier steps call their outputs, if they all say."""
        names = None
        for steps in self.transformers:
            try:
                names = [str(name) for name in steps.get_feature_names_out(names)]
            except AttributeError:
                return None
        return names


def _names(table: Any) -> set[str]:
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    return set(frame.columns) if isinstance(frame, nw.DataFrame) else set()


def last_step(estimator: Any, X: Any) -> LastStep:
    """The estimator at the end of any pipelines and searches."""
    inputs, transformers = X, []
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        if isinstance(estimator, Pipeline) and len(estimator) > 1:
            transformers.append(estimator[:-1])
            inputs = estimator[:-1].transform(inputs)
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    if not hasattr(estimator, "predict_distribution"):
        raise TypeError(
            f"{type(estimator).__name__} gives no distributions; pass a fitted mixden estimator, "
            "or a pipeline or a refitted search that ends in one"
        )
    return LastStep(estimator, inputs, X, transformers)


def predict_distribution(
    estimator: Any, X: Any, *, exposure: Any = None, offset: Any = None
) -> Distribution:
    """The distributions from a fitted estimator, or a pipeline or search that ends in one."""
    step = last_step(estimator, X)
    return step.predict({"exposure": exposure, "offset": offset})


def explain(
    estimator: Any, X: Any, background: Any = None, statistic: Statistic = "mean", **options: Any
) -> Explanation:
    """The estimator's own `explain`. A pipeline's is of the inputs of its last step."""
    step = last_step(estimator, X)
    others = None if background is None else last_step(estimator, background).background(options)
    known = {role: step.find(options[role]) for role in KNOWN if role in options}
    found, shown = (
        step.model.explain(step.inputs, others, statistic, **options | known),
        step.shown_names(),
    )
    return replace(found, names=[shown.get(name, name) for name in found.names])
