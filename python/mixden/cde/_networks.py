"""cde's two constructors, with its arguments in its order. None takes mixden's default."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from .. import _networks
from ._estimator import CdeEstimator

Noise = Callable[[int, int], float]


@dataclass(repr=False, eq=False)
class MixtureDensityNetwork(CdeEstimator):
    """`mixden.MixtureDensityNetwork`, as `cde` spells it."""

    _NATIVE = _networks.MixtureDensityNetwork

    name: str = "MixtureDensityNetwork"
    ndim_x: int | None = None
    ndim_y: int | None = None
    n_centers: int | None = None
    hidden_sizes: Sequence[int] | None = None
    hidden_nonlinearity: Any = None
    n_training_epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    x_noise_std: float | None = None
    y_noise_std: float | None = None
    adaptive_noise_fn: Noise | None = None
    entropy_reg_coef: float | None = None
    weight_decay: float | None = None
    weight_normalization: bool | None = None
    data_normalization: bool | None = None
    dropout: float | None = None
    l2_reg: float | None = None
    l1_reg: float | None = None
    random_seed: int | None = None
    _: KW_ONLY
    device: Any = None

    def fit(self, X: Any, Y: Any, eval_set: Any = None, verbose: Any = False) -> Self:
        """Fits the model. cde's MDN takes `verbose` before `eval_set`, so either order will do."""
        if isinstance(eval_set, int):
            eval_set, verbose = verbose or None, eval_set
        return super().fit(X, Y, eval_set, verbose)


@dataclass(repr=False, eq=False)
class KernelMixtureNetwork(CdeEstimator):
    """`mixden.KernelMixtureNetwork`, as `cde` spells it."""

    _NATIVE = _networks.KernelMixtureNetwork

    name: str = "KernelMixtureNetwork"
    ndim_x: int | None = None
    ndim_y: int | None = None
    center_sampling_method: str | None = None
    n_centers: int | None = None
    keep_edges: bool | None = None
    init_scales: Sequence[float] | str | None = None
    hidden_sizes: Sequence[int] | None = None
    hidden_nonlinearity: Any = None
    train_scales: bool | None = None
    n_training_epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    x_noise_std: float | None = None
    y_noise_std: float | None = None
    adaptive_noise_fn: Noise | None = None
    entropy_reg_coef: float | None = None
    weight_decay: float | None = None
    l2_reg: float | None = None
    data_normalization: bool | None = None
    dropout: float | None = None
    random_seed: int | None = None
    _: KW_ONLY
    weight_normalization: bool | None = None
    l1_reg: float | None = None
    device: Any = None
