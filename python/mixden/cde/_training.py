"""cde's ways to fit, search, save and load."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import ParameterGrid

from .. import _training
from .._networks import load
from .._options import OPTIONS
from ._queries import Queries, matrix

_CONTINUOUS: dict[str, Any] = {"support": "real", "point_masses": [], "resolution": 0}
_ALWAYS_LISTED = ("n_centers", "center_sampling_method", "x_noise_std", "y_noise_std")


def _options(params: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """cde's parameters as mixden's options, for inputs of this shape."""
    options = {name: value for name, value in params.items() if name in OPTIONS}
    if "random_seed" in params:
        options["random_state"] = params["random_seed"]
    if (noise := params.get("adaptive_noise_fn")) is not None:
        options["x_noise_std"] = options["y_noise_std"] = float(noise(*shape))
    if (activation := params.get("hidden_nonlinearity")) is not None:
        # Also torch's classes and functions, by their names.
        name = getattr(activation, "__name__", str(activation))
        options["hidden_nonlinearity"] = name.removesuffix("()").lower()
    if isinstance(scales := params.get("init_scales"), str) and scales == "default":
        options["init_scales"] = None
    if params.get("center_sampling_method") == "all":
        options["n_centers"] = None
    return options


class Estimator(Queries):
    _NATIVE: ClassVar[type[_training.Estimator]]

    def fit(self, X: Any, Y: Any, eval_set: Any = None, verbose: Any = False) -> Self:
        """Fits the model, validating on `eval_set = (X, Y)` if it is given."""
        X, Y = matrix("X", X), matrix("Y", Y)
        if eval_set is not None:
            eval_set = [matrix("eval_set", part) for part in eval_set]
        self._keep(self._unfitted(X, verbose).fit(X, Y, eval_set=eval_set), X, Y)
        return self

    def fit_by_cv(
        self,
        X: Any,
        Y: Any,
        n_folds: int = 3,
        param_grid: Any = None,
        verbose: Any = True,
        n_jobs: int = -1,
        random_state: int | None = None,
    ) -> dict[str, Any]:
        """Searches `param_grid`, refits with the best parameters, and returns them."""
        X, Y = matrix("X", X), matrix("Y", Y)
        model, grids = self._unfitted(X, verbose).set_params(n_jobs=n_jobs), None
        if model.random_state is None:
            model.set_params(random_state=random_state)
        if param_grid is not None:
            candidates = list(ParameterGrid(param_grid))
            if unknown := {name for it in candidates for name in it} - {*self.get_params()}:
                raise ValueError(f"param_grid has unknown parameters: {sorted(unknown)}")
            grids = [{name: [it] for name, it in _options(c, X.shape).items()} for c in candidates]
        self._keep(model.fit_by_cv(X, Y, grids, cv=n_folds), X, Y)
        best = model.best_params_ if grids is None else candidates[model.best_index_]
        self.set_params(**{name: it for name, it in best.items() if name in self.get_params()})
        return best

    def eval_by_cv(self, X: Any, Y: Any, n_splits: int = 5, verbose: Any = True) -> float:
        """Fits on all the rows, and returns the cross-validated mean log-likelihood."""
        X, Y = matrix("X", X), matrix("Y", Y)
        self._keep(self._unfitted(X, verbose).fit_by_cv(X, Y, {}, cv=n_splits), X, Y)
        return self.model_.best_score_

    def get_configuration(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and the name of the class as `estimator`."""
        named = {"estimator": type(self).__name__}
        return dict.fromkeys(_ALWAYS_LISTED) | self.get_params(deep) | named

    def reset_fit(self) -> None:
        """Forgets the fit."""
        for name in ("model_", "x_mean", "x_std", "y_mean", "y_std"):
            self.__dict__.pop(name, None)

    def save_state(self, path: str | PathLike[str]) -> None:
        """Writes a mixden model file, and makes its folder if need be."""
        model = self._model()
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        model.save(path)

    def load_state(self, path: str | PathLike[str], map_location: Any = None) -> None:
        """Reads a mixden model file. The statistics of the training rows aren't in it."""
        model = load(path)
        if not isinstance(model, self._NATIVE):
            raise ValueError(f"{path} holds a {type(model).__name__}")
        self.reset_fit()
        self._start(model)

    def _unfitted(self, X: Any, verbose: Any) -> _training.Estimator:
        options = _options(self.get_params(), X.shape) | _CONTINUOUS
        return self._NATIVE(**options, verbose=bool(verbose))

    def _start(self, model: _training.Estimator) -> None:
        self.model_ = model
        self.ndim_x: int | None = model.n_features_in_
        self.ndim_y: int | None = len(model.target_names_)
        self._rng = np.random.default_rng(self.get_params()["random_seed"])

    def _keep(self, model: _training.Estimator, X: Any, Y: Any) -> None:
        self._start(model)
        self.x_mean, self.x_std = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        self.y_mean, self.y_std = np.nanmean(Y, axis=0), np.nanstd(Y, axis=0)
