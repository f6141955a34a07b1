//! Measures predictions batch by batch, in constant memory.

use std::cmp::Ordering;
use std::sync::Arc;

use mixden::dist::{Draws, TargetSpace};
use mixden::{Calibration, Distribution, Error, Observed, Result, Score};

use crate::backtest::Backtester;
use crate::clusters::Row;
use crate::coverage::{Hits, hits};
use crate::events::EventTally;
use crate::pit::{PitTally, transform};
use crate::random::Stream;
use crate::tally::{Measures, Tally};
use crate::{Evaluation, Options, Refusal, Rule, Slice};

/// A row's draws for several targets. Their noise averages out, and is in the standard errors.
const DRAWS: usize = 200;
/// A series may have this share of repeated times.
const FEW_TIES: f64 = 0.02;
const COVERAGE: &str = "coverage";
const BACKTEST: &str = "backtest";
const CENSORED: &str = "some rows are censored, and only the NLL and the PIT allow for that";
const UNLIKE: &str = "the models differ in point masses or resolution, so one's densities can't \
                      be set against the other's probabilities; compare crps";
const UNSTEADY: &str = "the periods' fits found different point masses or resolutions, so their \
                        densities and probabilities can't be averaged; set `point_masses` and \
                        `resolution`, or read crps";

/// A batch of rows, all with a target and some weight.
pub(crate) struct Forecast<'a> {
    pub predicted: &'a Distribution,
    pub baseline: Option<&'a Distribution>,
    pub calibration: &'a Calibration,
    pub observed: &'a Observed,
    /// Each row's place in the table, counted from 1. Repeats of a row follow it.
    pub numbers: Vec<usize>,
    /// For each grouping, each row's group.
    pub groups: Vec<Vec<usize>>,
}

impl Forecast<'_> {
    fn is_repeat(&self, row: usize) -> bool {
        row > 0 && self.numbers[row] == self.numbers[row - 1]
    }
}

/// A column, and the labels of its groups.
pub(crate) type Grouping = (String, Vec<String>);

pub(crate) struct Evaluator {
    options: Options,
    rules: Vec<Rule>,
    targets: Vec<String>,
    overall: Tally,
    groups: Vec<(Grouping, Vec<Tally>)>,
    pits: Vec<PitTally>,
    events: EventTally,
    backtesters: Vec<Backtester>,
    first_space: Option<Arc<TargetSpace>>,
    has_baseline: bool,
    calibration_rows: usize,
    /// The last time seen, and the way that times have run so far.
    clock: Option<(f64, Ordering)>,
    /// The rows that have the time of the row before.
    ties: usize,
    /// The rows so far, with their repeats, and their total weight.
    seen: (usize, f64),
    /// The counts and refusals so far.
    pub found: Evaluation,
}

impl Evaluator {
    pub fn new(
        options: &Options,
        targets: &[String],
        groupings: Vec<Grouping>,
        is_timed: bool,
    ) -> Result<Self> {
        let dims = targets.len();
        options.check(dims)?;
        let rules = options.scores.clone().unwrap_or_else(|| Rule::defaults(dims));
        let lags = options.lags(is_timed);
        let empty = Tally::new(rules.len(), lags);
        let tallies = |grouping: Grouping| {
            let tallies = vec![empty.clone(); grouping.1.len()];
            (grouping, tallies)
        };
        let views = if options.pit { dims + usize::from(dims > 1) } else { 0 };
        Ok(Self {
            groups: groupings.into_iter().map(tallies).collect(),
            overall: empty,
            pits: vec![PitTally::new(lags); views],
            events: EventTally::new(lags),
            backtesters: options.var.iter().map(|&p| Backtester::new(p, options.tail)).collect(),
            options: options.clone(),
            rules,
            targets: targets.into(),
            first_space: None,
            has_baseline: false,
            calibration_rows: 0,
            clock: None,
            ties: 0,
            seen: (0, 0.0),
            found: Evaluation::default(),
        })
    }

    pub fn add(&mut self, forecast: &Forecast) -> Result<()> {
        let observed = forecast.observed;
        self.has_baseline = forecast.baseline.is_some();
        self.calibration_rows = forecast.calibration.rows();
        self.found.censored +=
            observed.censored_rows().filter(|&row| !forecast.is_repeat(row)).count();
        self.note_refusals(forecast);
        let measures = Measures { scores: self.scores(forecast)?, hits: self.check(forecast)? };
        for at in 0..observed.rows() {
            let (row, is_repeat) = (Row::of(observed, at), forecast.is_repeat(at));
            self.overall.add(&measures, at, row, is_repeat);
            for ((_, tallies), groups) in self.groups.iter_mut().zip(&forecast.groups) {
                tallies[groups[at]].add(&measures, at, row, is_repeat);
            }
            self.seen = (self.seen.0 + 1, self.seen.1 + row.weight);
        }
        Ok(())
    }

    fn note_refusals(&mut self, forecast: &Forecast) {
        let space = forecast.predicted.space();
        let first = Arc::clone(self.first_space.get_or_insert_with(|| Arc::clone(space)));
        let others =
            [(Some(&first), UNSTEADY), (forecast.baseline.map(Distribution::space), UNLIKE)];
        let is_censored = self.found.censored > 0;
        let scores = self.rules.iter().filter_map(|&rule| {
            let unlike =
                others.iter().find(|(it, _)| it.is_some_and(|it| !rule.compares(space, it)));
            let reason = (is_censored && rule != Rule::Nll).then_some(CENSORED);
            Some((rule.to_string(), reason.or(unlike.map(|it| it.1))?))
        });
        let checks = [(COVERAGE, &self.options.coverage), (BACKTEST, &self.options.var)];
        let checks = checks.into_iter().filter(|(_, levels)| is_censored && !levels.is_empty());
        for (name, reason) in Vec::from_iter(scores.chain(checks.map(|c| (c.0.into(), CENSORED)))) {
            self.refuse(name, reason);
        }
    }

    fn refuse(&mut self, name: String, reason: &str) {
        if self.allows(&name) {
            self.found.refused.push(Refusal { name, reason: reason.into() });
        }
    }

    /// Notes that the next rows stand for this many cases.
    pub fn count_cases(&mut self, cases: u64) {
        *self.found.cases.get_or_insert(0) += cases;
        if !self.options.var.is_empty() {
            self.refuse(BACKTEST.into(), "the rows are counts of cases, not periods");
        }
    }

    fn allows(&self, name: &str) -> bool {
        self.found.refused.iter().all(|refusal| refusal.name != name)
    }

    fn draws(&self) -> Draws {
        Draws { count: DRAWS, seed: self.options.random_state, first_row: self.seen.0 as u64 }
    }

    fn scores(&mut self, forecast: &Forecast) -> Result<Vec<[Vec<f64>; 2]>> {
        let draws = Draws { seed: Stream::Scores.seed(self.options.random_state), ..self.draws() };
        let mut scores = Vec::new();
        for &rule in &self.rules {
            let rows = |of: Option<&Distribution>| match of {
                Some(of) if self.allows(&rule.to_string()) => {
                    rule.rows(of, forecast.observed, draws)
                }
                _ => Ok(Vec::new()),
            };
            scores.push([rows(Some(forecast.predicted))?, rows(forecast.baseline)?]);
        }
        if let Some(nll) = self.rules.iter().position(|&rule| rule == Rule::Nll) {
            self.note_worst_rows(forecast, &scores[nll]);
        }
        Ok(scores)
    }

    fn note_worst_rows(&mut self, forecast: &Forecast, [losses, baselines]: &[Vec<f64>; 2]) {
        let found = &mut self.found;
        for (row, (&loss, &number)) in losses.iter().zip(&forecast.numbers).enumerate() {
            if loss == f64::INFINITY && !forecast.is_repeat(row) {
                found.impossible += 1;
                found.impossible_rows.push(number);
            }
            let cost =
                baselines.get(row).map_or(0.0, |it| loss - it) * forecast.observed.weight(row);
            if cost > found.costliest.map_or(0.0, |(_, most)| most) {
                found.costliest = Some((number, cost));
            }
        }
        found.impossible_rows.truncate(Score::MOST_NAMED);
    }

    /// Adds the PIT values and backtests, and finds which sets held their outcomes.
    fn check(&mut self, forecast: &Forecast) -> Result<Vec<Hits>> {
        let Forecast { predicted, observed, calibration, .. } = *forecast;
        let (dims, is_exact) = (observed.dims, self.found.censored == 0);
        let parts = (0..dims).filter(|_| dims > 1).map(|target| predicted.marginal(target));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let marginals = if dims > 1 { Vec::from_iter(&parts) } else { vec![predicted] };
        let has_backtests = is_exact && !self.backtesters.is_empty();

        let mut pits = Vec::new();
        for (target, marginal) in marginals.iter().enumerate() {
            if self.options.pit || has_backtests {
                let targets = observed.targets.iter().skip(target).step_by(dims).copied().collect();
                let alone = Observed { dims: 1, targets, ..observed.clone() };
                pits.push(transform(marginal, &alone, self.draws())?);
            }
        }
        let has_ranks = dims > 1 && (self.options.pit || !self.options.coverage.is_empty());
        if has_ranks {
            // Conformal levels were found among as many draws as this.
            let count = if calibration.rows() > 0 { Draws::default().count } else { DRAWS };
            pits.push(transform(predicted, observed, Draws { count, ..self.draws() })?);
        }
        for (tally, values) in self.pits.iter_mut().zip(&pits) {
            values
                .iter()
                .enumerate()
                .for_each(|(row, &pit)| tally.add(pit, Row::of(observed, row)));
        }
        if self.options.pit && dims == 1 {
            self.events.add(predicted, observed, &pits[0])?;
        }
        if has_backtests {
            self.check_order(forecast)?;
            for backtester in &mut self.backtesters {
                backtester.add(predicted, observed, &pits[0])?;
            }
        }

        let (own, mut found) = (Calibration::default(), Vec::new());
        let ranks = pits.last().filter(|_| has_ranks).map(Vec::as_slice);
        for sets in [Some(&own), (calibration.rows() > 0).then_some(calibration)].iter().flatten() {
            for &level in self.options.coverage.iter().filter(|_| is_exact) {
                found.extend(hits((predicted, &marginals), (observed, ranks), (sets, level))?);
            }
        }
        Ok(found)
    }

    /// Breaches can only be seen to cluster in rows that run forwards, or backwards, in time.
    fn check_order(&mut self, forecast: &Forecast) -> Result<()> {
        for (&time, number) in forecast.observed.times.iter().flatten().zip(&forecast.numbers) {
            let (last, so_far) = self.clock.unwrap_or((time, Ordering::Equal));
            match time.partial_cmp(&last) {
                Some(step) if step.is_eq() || step != so_far.reverse() => {
                    self.ties += usize::from(step.is_eq() && self.clock.is_some());
                    self.clock = Some((time, so_far.then(step)));
                }
                _ => {
                    return Err(Error::BadTable(format!(
                        "row {number} is out of order or has no time; sort the table by time to \
                         backtest it"
                    )));
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Evaluation {
        let results = |tally: &Tally| {
            let mut scores = tally.scores(&self.rules, self.has_baseline);
            scores.retain(|scored| self.allows(&scored.name.to_string()));
            let mut coverage = tally.coverage(&self.targets, self.calibration_rows);
            coverage.retain(|_| self.allows(COVERAGE));
            (scores, coverage)
        };
        let mut slices = Vec::new();
        for ((column, labels), tallies) in &self.groups {
            for (label, tally) in labels.iter().zip(tallies).filter(|(_, tally)| tally.rows > 0) {
                let (column, label, (scores, coverage)) =
                    (column.clone(), label.clone(), results(tally));
                slices.push(Slice { column, label, rows: tally.rows, scores, coverage });
            }
        }
        let (scores, coverage) = results(&self.overall);
        let pits = self.pits.iter().enumerate();
        let is_series = self.ties as f64 <= FEW_TIES * self.overall.rows as f64;
        let of_pits = self.pits.iter().map(PitTally::effective_rows);
        let effective_rows = of_pits.fold(self.overall.effective_rows(), f64::min);
        let backtesters = self.backtesters.iter().filter(|_| self.allows(BACKTEST));
        Evaluation {
            rows: self.overall.rows,
            scores,
            coverage,
            slices,
            pit: pits.map(|(view, tally)| tally.finish(self.targets.get(view).cloned())).collect(),
            backtests: backtesters.map(|it| it.finish(is_series)).collect(),
            events: self.events.finish(),
            effective_rows,
            costliest: self.found.costliest.map(|(row, cost)| (row, cost / self.seen.1)),
            ..self.found
        }
    }
}
