//! Evidence on whether a model's predicted distributions can be believed.
//!
//! ```no_run
//! # fn check(model: &mixden::Model, held_out: &mixden::Frame) -> mixden::Result<()> {
//! let evaluation = mixden_trust::evaluate(model, held_out, &mixden_trust::Options::default())?;
//! println!("{evaluation}");
//! let page = mixden_trust::report(model, held_out)?;
//! # Ok(()) }
//! ```

/// Proper scores, and means of them with standard errors.
mod score {
    pub mod dependence;
    pub mod estimate;
    pub mod rule;
}
/// Tests of calibration, one a file.
mod check {
    pub mod backtest;
    pub mod balance;
    pub mod correlation;
    pub mod coverage;
    pub mod events;
    pub mod far_tail;
    pub mod parts;
    pub mod pit;
    pub mod significance;
}
/// Scores and curves for times to an event.
mod survival {
    pub mod brier;
    pub mod cohort;
    pub mod concordance;
    pub mod curves;
    pub mod estimators;
}
/// Runs the scores and checks over a table.
mod evaluation {
    pub mod held_out;
    pub mod options;
    pub mod results;
    pub mod scorecard;
    pub mod slice_sums;
    pub mod survival;
    pub mod walk_forward;
}
/// What a model has learnt.
mod explain {
    pub mod background;
    pub mod effect;
    pub mod fan;
    pub mod game;
    pub mod importance;
    pub mod shapley;
    pub mod spread;
    pub mod statistic;
}
/// An evaluation in words and tables.
mod verdict {
    pub mod findings;
    pub mod many_targets;
    pub mod phrases;
    pub mod records;
    pub mod result_tables;
}
/// All of it on one HTML page.
mod report {
    pub mod chart;
    pub mod correlations;
    pub mod example_rows;
    pub mod html;
    pub mod page;
    pub mod plots;
    pub mod rates;
    pub mod survival;
}
mod in_memory;
pub mod plain_text;
mod random;
mod slicer;
mod weighted_sum;

pub use check::{backtest::Backtest, coverage::Coverage, events::Events, pit::Pit};
pub use check::{balance::Balance, far_tail::FarTail};
pub use evaluation::held_out::{
    compare, compare_on, evaluate, evaluate_distributions, pit, row_log_likelihoods,
};
pub use evaluation::options::Options;
pub use evaluation::results::{Evaluation, Refusal, Scored, Slice};
pub use evaluation::walk_forward::{Walk, walk_forward};
pub use explain::effect::{Effect, effect, usual_range};
pub use explain::fan::{Fan, fan};
pub use explain::importance::{Importance, Shuffles, permutation_importance};
pub use explain::shapley::{Explainer, Explanation, explain};
pub use explain::spread::member_spread;
pub use explain::{background::ExplainOptions, statistic::Statistic};
pub use report::page::report;
pub use score::{estimate::Estimate, rule::Rule};
pub use survival::{brier::Brier, curves::SurvivalCurve};
pub use verdict::findings::{Finding, Grade};
pub use verdict::result_tables::ResultTable;
pub use weighted_sum::{SumWeight, WeightedSum};
