//! Evidence on whether a model's predicted distributions can be believed.
//!
//! ```no_run
//! # fn check(model: &mixden::Model, held_out: &mixden::Frame) -> mixden::Result<()> {
//! let evaluation = mixden_trust::evaluate(model, held_out, &mixden_trust::Options::default())?;
//! println!("{evaluation}");
//! let page = mixden_trust::report(model, held_out)?;
//! # Ok(()) }
//! ```

mod backtest;
mod clusters;
mod coverage;
mod evaluate;
mod evaluation;
mod evaluator;
mod events;
mod fan;
mod gather;
mod importance;
mod mean;
mod options;
mod pit;
mod random;
mod report;
mod rule;
mod slices;
mod spread;
mod tables;
mod tally;
pub mod text;
mod verdict;
mod walk;

pub use backtest::Backtest;
pub use coverage::Coverage;
pub use evaluate::{compare, evaluate, evaluate_distributions};
pub use evaluation::{Evaluation, Refusal, Scored, Slice};
pub use events::Events;
pub use fan::{Fan, fan};
pub use importance::{Importance, Shuffles, permutation_importance};
pub use mean::Estimate;
pub use options::Options;
pub use pit::{Pit, pit};
pub use report::report;
pub use rule::Rule;
pub use spread::member_spread;
pub use tables::Table;
pub use verdict::{Finding, Grade};
pub use walk::{Walk, walk_forward};
