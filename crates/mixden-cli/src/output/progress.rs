//! A progress bar on standard error, drawn only if that is a terminal.

use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use mixden::dist::watch::watching;
use mixden::{Frame, Observer, Progress, Source};
use mixden_data::files::Selection;

use crate::output::unfamiliar::UnfamiliarRows;

/// The stage of a fit whose progress only the table knows.
pub const READING: &str = "reading";
const STEPS: u64 = 1000;

/// A bar that is wiped when it is dropped.
pub struct StageBar(ProgressBar);

impl StageBar {
    pub fn new(stage: &'static str) -> Self {
        let style = ProgressStyle::with_template("{msg:10} {bar:40} {percent:>3}%  {elapsed}");
        let bar = ProgressBar::new(STEPS);
        bar.set_style(style.expect("the template is well formed"));
        bar.set_message(stage);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self(bar)
    }

    /// A bar that is never drawn.
    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub fn set(&self, fraction: f64) {
        self.0.set_position((fraction * STEPS as f64) as u64);
    }

    /// Runs work on rows that are in memory, whose own stages move this bar.
    pub fn watching<T>(&self, work: impl FnOnce() -> T) -> T {
        let bar = self.0.clone();
        let show = move |stage, fraction| {
            bar.set_message(stage);
            bar.set_position((fraction * STEPS as f64) as u64);
            Ok(())
        };
        watching(show, work).expect("a bar never stops the work")
    }

    /// Rows that move this bar as they are read.
    pub fn following<'a>(&'a self, rows: &'a Selection) -> FollowedRows<'a> {
        FollowedRows { rows, bar: self, unfamiliar: None }
    }
}

/// See [`StageBar::following`].
pub struct FollowedRows<'a> {
    rows: &'a Selection<'a>,
    bar: &'a StageBar,
    /// Counts the rows as they are read.
    pub unfamiliar: Option<&'a UnfamiliarRows<'a>>,
}

impl Source for FollowedRows<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> mixden::Result<()>) -> mixden::Result<()> {
        self.rows.visit(|chunk| {
            self.bar.set(chunk.fraction);
            self.unfamiliar.map_or(Ok(()), |it| it.count(&chunk.frame))?;
            visit(&chunk.frame).map(ControlFlow::Continue)
        })
    }
}

impl Observer for &StageBar {
    fn progress(&mut self, progress: &Progress) -> bool {
        self.0.set_message(progress.stage);
        if progress.stage != READING {
            self.set(progress.fraction);
        }
        true
    }
}

impl Drop for StageBar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
