"""The two estimators, and the loading of either. Pickles name this module, so it stays here."""

import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Literal

from . import _mixden
from ._estimator.estimator import Estimator
from ._estimator.options import document


@dataclass(kw_only=True, repr=False, eq=False)
class MixtureDensityNetwork(Estimator):
    """A mixture density network (Bishop 1994).

    The network gives each component a weight, a location and a scale:
    p(y|x) = Σₖ wₖ(x) N(y; μₖ(x), σₖ(x)²). The recipe fills in the options left as None, and
    `options_` holds them all after a fit.
    """

    _MODEL = "mdn"

    covariance_type: Literal["isotropic", "diagonal", "full"] | None = None
    family: Literal["normal", "student_t", "laplace", "poisson", "negative_binomial"] | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class KernelMixtureNetwork(Estimator):
    """A kernel mixture network (Ambrogioni et al. 2017).

    Kernels stand at centres taken from the training targets, and the network gives only their
    weights: p(y|x) = Σₚⱼ wₚⱼ(x) N(y; cₚ, σⱼ²). The recipe fills in the options left as None, and
    `options_` holds them all after a fit.
    """

    _MODEL = "kmn"

    center_sampling_method: (
        Literal["all", "random", "k_means", "agglomerative", "distance"] | None
    ) = None
    keep_edges: bool | None = None
    init_scales: Sequence[float] | None = None
    train_scales: bool | None = None


_ESTIMATORS = {kind._MODEL: kind for kind in (MixtureDensityNetwork, KernelMixtureNetwork)}
for _name, _kind in _ESTIMATORS.items():
    _kind.__doc__ = f"{inspect.getdoc(_kind)}\n{document(_name)}"


def load(path: str | PathLike[str]) -> Estimator:
    """Reads a model that Python, the command or the crate saved. Nothing in the file is run."""
    model = _mixden.Model.load(path)
    found = json.loads(model.describe())
    options, roles = found["options"], found["roles"]
    kind = _ESTIMATORS[options.pop("model")]
    estimator = kind(**options, time_column=roles["time"], categorical=roles["categorical"] or None)
    estimator._adopt(model, None)
    return estimator
