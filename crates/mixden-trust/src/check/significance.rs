//! Test statistics and their p-values.

use mixden::dist::special::gamma_q;

/// Twice the log-likelihood ratio of a binomial share, `observed` against `expected`.
pub(crate) fn deviance(trials: f64, observed: f64, expected: f64) -> f64 {
    let part =
        |seen: f64, due: f64| if seen > 1e-12 { seen * (seen / due.max(0.0)).ln() } else { 0.0 };
    (2.0 * trials * (part(observed, expected) + part(1.0 - observed, 1.0 - expected))).max(0.0)
}

pub(crate) fn chi_square_tail(statistic: f64, dof: f64) -> f64 {
    if statistic.is_finite() { gamma_q(dof / 2.0, statistic / 2.0) } else { 0.0 }
}

/// Kolmogorov's limit, with Stephens's (1970) correction for the number of rows.
pub(crate) fn kolmogorov_tail(distance: f64, rows: f64) -> f64 {
    let scaled = distance * (rows.sqrt() + 0.12 + 0.11 / rows.sqrt());
    // Below this the series converges slowly, and to 1.
    if scaled < 0.2 {
        return 1.0;
    }
    let term = |k: i32| -2.0 * (-1f64).powi(k) * (-2.0 * (f64::from(k) * scaled).powi(2)).exp();
    (1..=30).map(term).sum::<f64>().clamp(0.0, 1.0)
}

/// −ln of a probability that was found as 1 less another, and so is no finer than this.
pub(crate) fn surprise(probability: f64) -> f64 {
    -probability.max(f64::EPSILON).ln()
}

/// The mean of −ln u, for u spread evenly between two probabilities.
pub(crate) fn mean_surprise([least, most]: [f64; 2]) -> f64 {
    let (most, ratio) = (most.max(f64::MIN_POSITIVE), least / most);
    let spread = match ratio {
        0.0 => 1.0,
        ..1.0 => 1.0 + ratio * ratio.ln() / (1.0 - ratio),
        _ => 0.0,
    };
    spread - most.ln()
}
