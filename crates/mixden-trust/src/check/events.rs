//! The number of outcomes that were seen before censoring: a one-sample log-rank test.
//!
//! Where most rows are censored their PIT values are mostly random draws, which hide a wrong model.

use mixden::dist::Censoring;
use mixden::{Distribution, Result};
use mixden_data::Observed;
use serde::Serialize;

use crate::check::pit::spans;
use crate::check::significance::{chi_square_tail, mean_surprise};
use crate::score::dependence::RowRoles;
use crate::score::estimate::RunningMean;

/// Keeps one row's rate finite.
const LEAST_HAZARD: f64 = 1e-4;

/// The outcomes that were seen, exactly or in an interval, as a share of the rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Events {
    /// The share that was seen.
    pub observed: f64,
    /// The mean cumulative hazard, which is the share to expect.
    pub expected: f64,
    /// The chance of so large a gap between those two if the predictions are right.
    pub p_value: f64,
    #[serde(skip)]
    pub(crate) is_left_censored: bool,
}

#[derive(Clone)]
pub(crate) struct EventSums {
    /// Whether some rows were censored on the right, and on the left.
    sides: [bool; 2],
    seen: RunningMean,
    /// For each side, the hazard that a row met on its way from the other end.
    hazards: [RunningMean; 2],
    /// Events for each unit of that hazard. Rows that merely share their follow-up agree on this.
    rates: [RunningMean; 2],
}

impl EventSums {
    pub fn new(lags: usize) -> Self {
        let rates = [(); 2].map(|()| RunningMean::with_lags(lags));
        Self { sides: [false; 2], seen: RunningMean::default(), hazards: Default::default(), rates }
    }

    pub fn add(&mut self, model: &Distribution, observed: &Observed) -> Result<()> {
        let Some(censoring) = &observed.censoring else { return Ok(()) };
        let spans = spans(model, observed)?;
        for (at, &censoring) in censoring.iter().enumerate() {
            let row = RowRoles::of(observed, at);
            let is_seen = matches!(censoring, Censoring::None | Censoring::Until(_));
            self.sides[0] |= censoring == Censoring::Right;
            self.sides[1] |= censoring == Censoring::Left;
            self.seen.add(f64::from(is_seen), row);
            let [low, high] = match (censoring, spans[at]) {
                (Censoring::None | Censoring::Until(_), span) => span,
                (Censoring::Right, [limit, _]) | (Censoring::Left, [_, limit]) => [limit; 2],
            };
            // Found as 1 less another, a probability is no finer than the least of these.
            let hazard = |span: [f64; 2]| mean_surprise(span.map(|it| it.max(f64::EPSILON)));
            let hazards = [[1.0 - high, 1.0 - low], [low, high]].map(hazard);
            for (side, hazard) in hazards.into_iter().enumerate() {
                self.hazards[side].add(hazard, row);
                let hazard = hazard.max(LEAST_HAZARD);
                let exposed = RowRoles { weight: row.weight * hazard, ..row };
                self.rates[side].add(f64::from(is_seen) / hazard, exposed);
            }
        }
        Ok(())
    }

    pub fn finish(&self) -> Option<Events> {
        let [right, left] = self.sides;
        let side = usize::from(left);
        let (observed, expected) = (self.seen.value(), self.hazards[side].value());
        let rows = self.seen.weighted_rows() / self.rates[side].inflation();
        let ln_ratio = if observed > 0.0 { (observed / expected).ln() } else { 0.0 };
        // Poisson's deviance.
        let deviance = 2.0 * rows * (observed * ln_ratio - observed + expected);
        (right != left).then(|| Events {
            observed,
            expected,
            is_left_censored: left,
            p_value: chi_square_tail(deviance, 1.0),
        })
    }
}
