"""Scores, calibration checks and backtests.

Most functions take a `Distribution` and the outcomes y; `evaluate`, `walk_forward` and
`permutation_importance` take an estimator and rows. Rows where y is missing are left out. `roles`
are `sample_weight`, `right_censored` and `left_censored`; a measure that can't allow for censored
rows refuses them.
"""

from ._of_distributions import (
    Scorer,
    backtest,
    cde_loss,
    compare,
    coverage,
    coverage_by,
    crps,
    energy_score,
    interval_score,
    log_likelihood,
    pinball_loss,
    pit,
    pit_test,
)
from ._of_models import evaluate, permutation_importance, walk_forward
from ._results import Backtest, Coverage, Estimate, Evaluation, Events, Finding, Pit, Score, Slice

__all__ = [
    "Backtest",
    "Coverage",
    "Estimate",
    "Evaluation",
    "Events",
    "Finding",
    "Pit",
    "Score",
    "Scorer",
    "Slice",
    "backtest",
    "cde_loss",
    "compare",
    "coverage",
    "coverage_by",
    "crps",
    "energy_score",
    "evaluate",
    "interval_score",
    "log_likelihood",
    "permutation_importance",
    "pinball_loss",
    "pit",
    "pit_test",
    "walk_forward",
]
