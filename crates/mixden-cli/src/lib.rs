//! The `mixden` command as a library, so that the Python package can offer it too.

mod commands;
/// The columns that `predict` writes.
mod columns {
    pub mod queries;
    pub mod sets;
}
/// The way from a table to a saved model.
mod fitting {
    pub mod calibrating;
    pub mod preview;
    pub mod training;
}
/// Flags that several subcommands share.
mod flags {
    pub mod known;
    pub mod measures;
    pub mod options;
    pub mod outcomes;
    pub mod roles;
    pub mod values;
}
mod input;
/// Everything that is printed or written.
mod output {
    pub mod files;
    pub mod interrupt;
    pub mod progress;
    pub mod rows;
    pub mod terminal;
    pub mod unfamiliar;
}

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
use mixden_trust::plain_text::printable;

use commands::{
    conformalize, explain, fit, inspect, predict, report, sample, score, tune, walk_forward,
};
use flags::options::settle_switches;
use output::interrupt;

/// Predicts the whole distribution of a target from a table.
#[derive(Parser)]
#[command(name = "mixden", bin_name = "mixden", version, max_term_width = 100)]
#[command(after_help = "Example:\n  \
    mixden fit geyser.csv --target duration --out geyser.mixden\n  \
    mixden predict geyser.mixden geyser.csv --quantiles 0.05,0.5,0.95")]
enum Command {
    /// Fit a model to a table and save it
    Fit(fit::FitArgs),
    /// Write quantiles, moments and risk measures for each row of a table
    Predict(predict::PredictArgs),
    /// Write each input's share in each row's prediction, as Shapley values
    Explain(explain::ExplainArgs),
    /// Measure how well a model predicts a table's targets
    Score(score::ScoreArgs),
    /// Write an HTML page on how far a model can be believed
    Report(report::ReportArgs),
    /// Calibrate a model's intervals and regions on rows that it hasn't seen
    Conformalize(conformalize::ConformalizeArgs),
    /// Refit as time advances, and score each period's forecasts
    WalkForward(walk_forward::WalkForwardArgs),
    /// Write random draws of the targets for each row of a table
    Sample(sample::SampleArgs),
    /// Choose options by cross-validation, then fit and save the best model
    Tune(tune::TuneArgs),
    /// Describe a saved model
    Inspect(inspect::InspectArgs),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        interrupt::listen()?;
        match self {
            Self::Fit(args) => args.run(),
            Self::Predict(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Score(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Conformalize(args) => args.run(),
            Self::WalkForward(args) => args.run(),
            Self::Sample(args) => args.run(),
            Self::Tune(args) => args.run(),
            Self::Inspect(args) => args.run(),
        }
    }
}

/// Runs the command and returns its exit code. `args` begins with the program's name.
///
/// It takes over Ctrl-C, which ends the process.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Command::try_parse_from(settle_switches(Vec::from_iter(args))) {
        Ok(command) => command,
        Err(usage) => {
            usage.print().ok();
            return usage.exit_code() as u8;
        }
    };
    match command.run() {
        Ok(()) => 0,
        // The reader has all that it wants, as with `| head`.
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            writeln!(io::stderr(), "error: {}", printable(&error.to_string())).ok();
            1
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
