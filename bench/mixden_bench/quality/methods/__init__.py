"""The methods compared. Each is imported only when it is fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from ..scores import Predictor
from ..tables import Task

#: Takes the task and the number of threads.
Fit = Callable[[Task, int], Predictor]


@dataclass(frozen=True)
class Method:
    label: str
    module: str
    function: str = "fit"

    @property
    def is_peer(self) -> bool:
        return self.module != "ours"

    def load(self) -> Fit:
        return getattr(import_module(f".{self.module}", __name__), self.function)


MARGINAL = "marginal"
METHODS = {
    "mixden-mdn": Method("mixden MDN", "ours", "fit_mdn"),
    "mixden-kmn": Method("mixden KMN", "ours", "fit_kmn"),
    "mixden-search": Method("mixden MDN, searched", "ours", "search_mdn"),
    "cde-mdn": Method("cde MDN", "cde_networks", "fit_mdn"),
    "cde-mdn-stop": Method("cde MDN, stopped early", "cde_networks", "fit_stopped_mdn"),
    "cde-kmn": Method("cde KMN", "cde_networks", "fit_kmn"),
    "skpro-mdn": Method("skpro MDN", "skpro_mdn"),
    "ngboost": Method("NGBoost", "ngboost_normal"),
    "lightgbmlss": Method("LightGBMLSS", "lightgbm_normal"),
    "lightgbm": Method("LightGBM quantiles", "lightgbm_quantiles"),
    "catboost": Method("CatBoost quantiles", "catboost_quantiles"),
    "forest": Method("Quantile forest", "forest"),
    MARGINAL: Method("Ignoring x", "marginal"),
}
DEFAULTS = ["mixden-mdn", "mixden-kmn"]
