//! Adds the measures that need all of a cohort's rows at once to an evaluation.

use mixden::Result;
use mixden_data::text::number;

use crate::evaluation::options::Options;
use crate::evaluation::results::{Evaluation, Refusal};
use crate::survival::cohort::{Cohort, cuts};
use crate::survival::{brier, concordance::concordance, curves::curves};

const CONCORDANCE: &str = "concordance";
const BRIER: &str = "brier";
const CURVES: &str = "survival curves";

impl Evaluation {
    /// The cohort has rows only if [`Options::keeps_cohort`].
    pub(super) fn add_survival(&mut self, cohort: &Cohort, options: &Options) -> Result<()> {
        let lives = cohort.lives();
        if lives.is_empty() {
            return Ok(());
        }
        let is_delayed = lives.iter().any(|life| life.entry.is_finite());
        let order = match (cohort.is_truncated_above, cohort.has_intervals) {
            (true, _) => Some("some rows are truncated above, so long lives are missing"),
            (_, true) => {
                Some("some rows are intervals or censored on the left, and have no one time")
            }
            _ => None,
        };
        let of_curves = order.filter(|_| is_delayed || cohort.is_truncated_above);
        let mut wanted = options.survival_measures(cohort.has_censoring);
        let reasons = [(CONCORDANCE, order), (BRIER, order), (CURVES, of_curves)];
        let mut refuse = |name: &str, reason: &str| {
            self.refused.push(Refusal { name: name.into(), reason: reason.into() });
        };
        for (is_wanted, (name, reason)) in wanted.iter_mut().zip(reasons) {
            if let (true, Some(reason)) = (*is_wanted, reason) {
                refuse(name, reason);
                *is_wanted = false;
            }
        }
        let mean_lives =
            if wanted[0] || wanted[2] { cohort.mean_lives(&lives)? } else { Vec::new() };
        if wanted[0] {
            self.concordance = concordance(&lives, &mean_lives);
            if self.concordance.is_none() {
                refuse(CONCORDANCE, "no row is known to have outlived another's event");
            }
        }
        if wanted[1] {
            let events = lives
                .iter()
                .filter(|life| life.is_event())
                .map(|life| (life.exit(), life.roles.cases));
            let times = options.brier.clone().unwrap_or_else(|| cuts(events, 4));
            self.brier = brier::scores(cohort, &lives, &times)?;
            match times.iter().find(|&&at| self.brier.iter().all(|it| it.at != at)) {
                Some(&at) => {
                    refuse(BRIER, &format!("too few rows are under observation at {}", number(at)))
                }
                None if times.is_empty() => refuse(BRIER, "no event was seen"),
                None => {}
            }
        }
        if wanted[2] {
            self.survival_curves = curves(cohort, (&lives, &mean_lives), options.risk_groups)?;
        }
        Ok(())
    }
}
