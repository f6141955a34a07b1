"""Conditional density estimation with mixture density networks and kernel mixture networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._mixden import VERSION as __version__

if TYPE_CHECKING:
    from . import cde as cde
    from . import dask as dask
    from . import datasets as datasets
    from . import metrics as metrics
    from . import plot as plot
    from ._distribution.distribution import Distribution
    from ._distribution.results import Divergences, Modes, Region
    from ._estimator.explanation import Explanation
    from ._estimator.pipeline import explain, predict_distribution
    from ._estimator.report import Report
    from ._networks import KernelMixtureNetwork, MixtureDensityNetwork, load
    from ._warnings import HorizonWarning, LeftOutWarning, ZeroProbabilityWarning

__all__ = [
    "Distribution",
    "Divergences",
    "Explanation",
    "HorizonWarning",
    "KernelMixtureNetwork",
    "LeftOutWarning",
    "MixtureDensityNetwork",
    "Modes",
    "Region",
    "Report",
    "ZeroProbabilityWarning",
    "__version__",
    "explain",
    "load",
    "predict_distribution",
]

# Names are imported on first use, so that the command doesn't wait for scikit-learn.
_HOMES = {
    "Distribution": "_distribution.distribution",
    "Divergences": "_distribution.results",
    "Explanation": "_estimator.explanation",
    "HorizonWarning": "_warnings",
    "KernelMixtureNetwork": "_networks",
    "LeftOutWarning": "_warnings",
    "MixtureDensityNetwork": "_networks",
    "Modes": "_distribution.results",
    "Region": "_distribution.results",
    "Report": "_estimator.report",
    "ZeroProbabilityWarning": "_warnings",
    "explain": "_estimator.pipeline",
    "load": "_networks",
    "predict_distribution": "_estimator.pipeline",
}
_MODULES = ("cde", "dask", "datasets", "metrics", "plot")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f".{_HOMES[name]}", __name__), name)
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
