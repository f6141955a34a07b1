"""cde's parameters as mixden's options."""

from collections.abc import Mapping
from typing import Any

from .._estimator.options import OPTIONS

NOISES = ("x_noise_std", "y_noise_std")


def noises(params: Mapping[str, Any], shape: tuple[int, ...]) -> list[float]:
    """Those of X and Y, in their own units. Adaptive noise depends on the `shape` of X."""
    if (noise := params.get("adaptive_noise_fn")) is not None:
        return [float(noise(*shape))] * 2
    return [params.get(name) or 0.0 for name in NOISES]


def translated(params: Mapping[str, Any]) -> dict[str, Any]:
    """All but the noises, which mixden measures in each column's spread."""
    options = {name: it for name, it in params.items() if name in OPTIONS and name not in NOISES}
    if "random_seed" in params:
        options["random_state"] = params["random_seed"]
    if (activation := params.get("hidden_nonlinearity")) is not None:
        # Also torch's classes and functions, by their names.
        name = getattr(activation, "__name__", str(activation))
        options["hidden_nonlinearity"] = name.removesuffix("()").lower()
    if isinstance(scales := params.get("init_scales"), str) and scales == "default":
        options["init_scales"] = None
    if params.get("center_sampling_method") == "all":
        options["n_centers"] = None
    return options
