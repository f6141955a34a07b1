"""Peers that predict one multivariate normal a row: ridge regression, and NGBoost."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from ngboost import NGBRegressor
from ngboost.distns import MultivariateNormal
from scipy import special, stats
from sklearn.covariance import ShrunkCovariance
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV

from ..quality.methods.encoding import MIN_SKEWNESS_FOR_LOG, DenseEncoder
from ..quality.methods.ngboost_normal import LEARNING_RATE, MAX_ROUNDS
from ..quality.methods.validation import PATIENCE, Holdout
from ..quality.tables import Floats, Task
from .tables import JointSplit

DRAWS = 200
#: NGBoost fits d(d + 3)/2 trees a round, and inverts a matrix of that side for each row.
MOST_NGBOOST_TARGETS = 10

#: The means and covariances of some rows.
Normals: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
Learner: TypeAlias = Callable[[Floats, Floats, Holdout], Normals]


class JointPrediction(NamedTuple):
    log_likelihoods: Floats
    #: (draws, rows, targets).
    draws: Floats


def ridge_with_errors(x: Floats, y: Floats) -> tuple[Callable[[Floats], Floats], Floats]:
    """A ridge regression and its leave-one-out errors. It adds squared inputs if they help."""

    def attempt(degree: int) -> tuple[Callable[[Floats], Floats], Floats]:
        def features(x: Floats) -> Floats:
            return np.hstack([x**power for power in range(1, degree + 1)])

        model = RidgeCV(np.logspace(-3, 6, 28), alpha_per_target=True).fit(features(x), y)
        centered, errors = features(x) - features(x).mean(axis=0), y - model.predict(features(x))
        left, sizes, _ = np.linalg.svd(centered, full_matrices=False)
        leverages = left**2 @ (sizes[:, None] ** 2 / (sizes[:, None] ** 2 + model.alpha_))
        return lambda x: model.predict(features(x)), errors / (1 - leverages - 1 / len(x))

    return min(map(attempt, (1, 2)), key=lambda fit: np.log(np.mean(fit[1] ** 2, axis=0)).sum())


def ridge(x: Floats, y: Floats, _: Holdout) -> Normals:
    mean, errors = ridge_with_errors(x, y)
    spreads, shrinkages = errors.std(axis=0), {"shrinkage": np.logspace(-5, 0, 16)}
    search = GridSearchCV(ShrunkCovariance(), shrinkages).fit(errors / spreads)
    covariance = search.best_estimator_.covariance_ * np.outer(spreads, spreads)
    return lambda x: (mean(x), np.broadcast_to(covariance, (len(x), *covariance.shape)))


def ngboost(x: Floats, y: Floats, holdout: Holdout) -> Normals:
    def booster(rounds: int) -> NGBRegressor:
        return NGBRegressor(
            Dist=MultivariateNormal(y.shape[1]),
            n_estimators=rounds,
            learning_rate=LEARNING_RATE,
            random_state=0,
            verbose=False,
        )

    train, valid = holdout.train, holdout.valid
    model = booster(MAX_ROUNDS).fit(
        x[train], y[train], X_val=x[valid], Y_val=y[valid], early_stopping_rounds=PATIENCE
    )
    rounds = model.best_val_loss_itr + 1
    if holdout.is_small:
        model = booster(rounds).fit(x, y)

    def predict(x: Floats) -> tuple[Floats, Floats]:
        predicted = model.pred_dist(x, max_iter=rounds)
        return predicted.loc, predicted.cov

    return predict


def predict(learner: Learner, split: JointSplit) -> JointPrediction:
    """Counts are fitted as they are or spread over their cells, whichever held-out rows prefer."""
    task = Task(split.x, split.y[:, 0])
    encode, rng = DenseEncoder(task), np.random.default_rng(0)
    x, y = encode(split.x), split.y

    def attempt(rows: slice | Floats, width: float, at: Floats, truth: Floats) -> JointPrediction:
        blurred = y[rows] + width * rng.uniform(-0.5, 0.5, y[rows].shape)
        holdout = Holdout(Task(split.x.iloc[rows], blurred[:, 0]))
        return _predict(learner, (x[rows], blurred, holdout), at, truth, split.are_counts)

    width = 0.0
    if split.are_counts:
        held = Holdout(task)
        width = max(
            (0.0, 0.5, 1.0),
            key=lambda it: attempt(held.train, it, x[held.valid], y[held.valid])[0].mean(),
        )
    return attempt(slice(None), width, encode(split.test_x), split.test_y)


def _predict(
    learner: Learner,
    training: tuple[Floats, Floats, Holdout],
    at: Floats,
    truth: Floats,
    are_counts: bool,
) -> JointPrediction:
    """Positive, skewed targets are fitted by their logarithms, and all are standardised."""
    x, y, holdout = training
    is_log = (y.min(axis=0) > 0) & (stats.skew(y) > MIN_SKEWNESS_FOR_LOG)

    def logged(y: Floats) -> Floats:
        return np.log(y, where=is_log, out=y.copy())

    center, unit = logged(y).mean(axis=0), logged(y).std(axis=0)
    means, covariances = learner(x, (logged(y) - center) / unit, holdout)(at)
    means, factors = center + unit * means, unit[:, None] * np.linalg.cholesky(covariances)
    rng = np.random.default_rng(0)
    draws = means + np.einsum("rij,drj->dri", factors, rng.normal(size=(DRAWS, *means.shape)))
    if are_counts:
        lower = np.where(truth == 0, -np.inf, truth - 0.5)
        ln_cells = _ln_box(lower - means, truth + 0.5 - means, factors, rng)
        return JointPrediction(ln_cells, draws.round().clip(0))
    whitened = np.linalg.solve(factors, (logged(truth) - means)[..., None])[..., 0]
    densities = stats.norm.logpdf(whitened) - np.log(np.diagonal(factors, axis1=1, axis2=2))
    densities -= np.where(is_log, logged(truth), 0)
    return JointPrediction(densities.sum(axis=1), np.exp(draws, where=is_log, out=draws))


def _ln_box(lower: Floats, upper: Floats, factors: Floats, rng: np.random.Generator) -> Floats:
    """The log of a centred normal's probability within a box, drawing one axis after another."""
    drawn, total = np.zeros((10 * DRAWS, *lower.shape)), 0.0
    for axis in range(lower.shape[1]):
        center = np.einsum("rj,drj->dr", factors[:, axis], drawn)
        low, high = ((end[:, axis] - center) / factors[:, axis, axis] for end in (lower, upper))
        # Mirrored into the lower tail, a far cell keeps its precision.
        sign = np.where(low > 0, -1.0, 1.0)
        below, above = special.log_ndtr(np.sort([sign * low, sign * high], axis=0))
        share = -np.expm1(below - above)
        total = total + above + np.log(share)
        place = above + np.log1p(-share * rng.uniform(size=share.shape))
        drawn[..., axis] = sign * special.ndtri_exp(place)
    return special.logsumexp(total, axis=0) - np.log(len(drawn))
