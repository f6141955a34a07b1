"""Scores, calibration checks and backtests.

Most functions take a `Distribution` and the outcomes y; `evaluate`, `report`, `walk_forward` and
`permutation_importance` take an estimator and rows. Rows where y is missing are left out. `roles`
are as in an estimator's `fit`, and with a `Distribution` also `times`. A measure that can't allow
for censored or truncated rows refuses them.
"""

from ._of_distributions import (
    Scorer,
    backtest,
    balance,
    brier,
    cde_loss,
    compare,
    concordance,
    coverage,
    coverage_by,
    crps,
    energy_score,
    far_tails,
    interval_score,
    log_likelihood,
    pinball_loss,
    pit,
    pit_test,
    poisson_deviance,
    survival_curves,
)
from ._of_models import evaluate, permutation_importance, report, walk_forward
from ._results import (
    Backtest,
    Balance,
    Brier,
    Coverage,
    Estimate,
    Evaluation,
    Events,
    FarTail,
    Finding,
    Pit,
    Score,
    Slice,
    SurvivalCurve,
)

__all__ = [
    "Backtest",
    "Balance",
    "Brier",
    "Coverage",
    "Estimate",
    "Evaluation",
    "Events",
    "FarTail",
    "Finding",
    "Pit",
    "Score",
    "Scorer",
    "Slice",
    "SurvivalCurve",
    "backtest",
    "balance",
    "brier",
    "cde_loss",
    "compare",
    "concordance",
    "coverage",
    "coverage_by",
    "crps",
    "energy_score",
    "evaluate",
    "far_tails",
    "interval_score",
    "log_likelihood",
    "permutation_importance",
    "pinball_loss",
    "pit",
    "pit_test",
    "poisson_deviance",
    "report",
    "survival_curves",
    "walk_forward",
]
