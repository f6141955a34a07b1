"""What each effort costs, to fit and to predict."""

from functools import partial
from statistics import median

from mixden import KernelMixtureNetwork, MixtureDensityNetwork

from ..markdown import table
from ..timing import seconds
from .fits import N_ROWS, rows

CASES = (
    ("MDN", MixtureDensityNetwork, (1_000, 5_000, 20_000)),
    ("KMN", KernelMixtureNetwork, (1_000, 20_000)),
)
LEVELS = [0.05, 0.5, 0.95]
CALLS = 500


def costs(scale: float) -> str:
    lines, new = [], rows(1)[0]
    for name, estimator, sizes in CASES:
        for size in sizes:
            x, y = rows(size / N_ROWS)
            for effort in ("quick", "normal"):
                model = estimator(effort=effort)
                fit = median(seconds(partial(model.fit, x, y)) for _ in range(3))
                predict = model.predict_quantiles
                batch = median(seconds(partial(predict, new, LEVELS)) for _ in range(3)) / len(new)
                alone = seconds(partial(predict, x[:1], LEVELS), CALLS)
                lines.append(
                    {
                        "Model": f"{name}, {size:,} rows, `{effort}`",
                        "fit, seconds": f"{fit:.2f}",
                        "µs a row, in a batch": f"{batch * 1e6:.1f}",
                        "µs for one row": f"{alone * 1e6:.0f}",
                    }
                )
    return f"On two cores; the prediction is of three quantiles.\n\n{table(lines)}"
