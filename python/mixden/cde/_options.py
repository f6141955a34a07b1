"""cde's parameters as mixden's options."""

from collections.abc import Mapping
from typing import Any

from .._estimator.options import OPTIONS


def translated(params: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """`shape` is that of the inputs, on which adaptive noise depends."""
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
