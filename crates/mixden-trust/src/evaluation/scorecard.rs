//! Measures predictions batch by batch, in constant memory.

use std::iter::repeat_n;
use std::sync::Arc;

use mixden::dist::{Draws, TargetSpace};
use mixden::internal::{Batch, LikelihoodSum};
use mixden::{Calibration, Distribution, Frame, Model, Result};
use mixden_data::Observed;
use mixden_data::rows::cases::Parting;

use crate::check::coverage::{Hits, hits};
use crate::check::pit::{PitSums, transform};
use crate::check::{backtest::BacktestSums, events::EventSums};
use crate::evaluation::options::Options;
use crate::evaluation::results::{Evaluation, Refusal, Slice};
use crate::evaluation::slice_sums::{RowMeasures, SliceSums};
use crate::score::dependence::{RowRoles, lasting_groups};
use crate::{random::RandomUse, score::rule::Rule, slicer::Slicer};

/// A row's draws for several targets. Their noise averages out, and is in the standard errors.
const DRAWS: usize = 200;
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
    /// The rows' values in the columns that the results are broken down by.
    pub columns: Option<&'a Frame>,
}

impl Forecast<'_> {
    fn is_repeat(&self, row: usize) -> bool {
        row > 0 && self.numbers[row] == self.numbers[row - 1]
    }
}

/// The running sums behind an [`Evaluation`].
pub(crate) struct Scorecard {
    options: Options,
    rules: Vec<Rule>,
    targets: Vec<String>,
    overall: SliceSums,
    slices: Vec<(Slicer, Vec<SliceSums>)>,
    pits: Vec<PitSums>,
    events: EventSums,
    backtests: Vec<BacktestSums>,
    first_space: Option<Arc<TargetSpace>>,
    has_baseline: bool,
    calibration_rows: usize,
    /// The rows so far, with their repeats, and their total weight.
    seen: (usize, f64),
    /// Counts and names the impossible rows.
    likelihood: LikelihoodSum,
    /// The counts and refusals so far.
    found: Evaluation,
}

impl Scorecard {
    /// The options have been checked.
    pub fn new(options: &Options, targets: &[String], by: Vec<Slicer>, is_timed: bool) -> Self {
        let dims = targets.len();
        let rules = options.scores.clone().unwrap_or_else(|| Rule::defaults(dims));
        let lags = options.lags.unwrap_or(if is_timed { 10 } else { 0 });
        let empty = SliceSums::new(rules.len(), lags);
        let sums = Vec::from_iter(by.iter().map(|slicer| vec![empty.clone(); slicer.labels.len()]));
        let views = if options.pit { dims + usize::from(dims > 1) } else { 0 };
        Self {
            slices: by.into_iter().zip(sums).collect(),
            overall: empty,
            pits: vec![PitSums::new(lags); views],
            events: EventSums::new(lags),
            backtests: options.var.iter().map(|&p| BacktestSums::new(p, options.tail)).collect(),
            options: options.clone(),
            rules,
            targets: targets.into(),
            first_space: None,
            has_baseline: false,
            calibration_rows: 0,
            seen: (0, 0.0),
            likelihood: LikelihoodSum::default(),
            found: Evaluation::default(),
        }
    }

    /// Adds a model's predictions, beside a rival's or its own baseline's.
    pub fn add_batch(
        &mut self,
        (model, rival): (&Model, Option<&Model>),
        Batch { frame, rows, observed, predicted }: &Batch,
        numbers: Vec<usize>,
    ) -> Result<()> {
        let frame = frame.select(rows);
        self.found.outside += model.schema().outside(&frame)?.iter().flatten().count();
        let baseline = rival.map_or_else(|| model.baseline(), |rival| rival.predict(&frame))?;
        let mut observed = observed.clone();
        if let (Some(name), Some(found)) = (&model.schema().roles().group, &mut observed.groups) {
            *found = lasting_groups(frame.column(name)?, &numbers);
        }
        let (baseline, calibration, columns) = (Some(&baseline), model.calibration(), Some(&frame));
        let forecast =
            Forecast { predicted, baseline, calibration, observed: &observed, numbers, columns };
        self.add_cases(&forecast)
    }

    /// Adds the rows of a table of counts as the cases that they stand for.
    fn add_cases(&mut self, all: &Forecast) -> Result<()> {
        let Some(frequencies) = &all.observed.frequencies else { return self.add(all) };
        let cases: f64 = frequencies.iter().sum();
        let parting = Parting::new(frequencies.len(), cases);
        let copies = |row: usize| parting.copies(frequencies[row]);
        let rows =
            Vec::from_iter((0..frequencies.len()).flat_map(|row| repeat_n(row, copies(row))));
        let shares = rows.iter().map(|&row| frequencies[row] / copies(row) as f64).collect();
        let observed = Observed { frequencies: Some(shares), ..all.observed.select(&rows) };
        *self.found.cases.get_or_insert(0) += cases.round() as u64;
        if !self.options.var.is_empty() {
            self.refuse(BACKTEST.into(), "the rows are counts of cases, not periods");
        }
        let select = |of: &Distribution| of.select(if of.len() == 1 { &[0] } else { &rows });
        self.add(&Forecast {
            predicted: &all.predicted.select(&rows)?,
            baseline: all.baseline.map(select).transpose()?.as_ref(),
            calibration: all.calibration,
            observed: &observed,
            numbers: rows.iter().map(|&row| all.numbers[row]).collect(),
            columns: all.columns.map(|columns| columns.select(&rows)).as_ref(),
        })
    }

    pub fn add(&mut self, forecast: &Forecast) -> Result<()> {
        let observed = forecast.observed;
        self.has_baseline = forecast.baseline.is_some();
        self.calibration_rows = forecast.calibration.rows();
        self.found.censored +=
            observed.censored_rows().filter(|&row| !forecast.is_repeat(row)).count();
        self.note_refusals(forecast);
        let measures = RowMeasures { scores: self.scores(forecast)?, hits: self.check(forecast)? };
        let places = self.slices.iter().filter_map(|(by, _)| Some(by.assign(forecast.columns?)));
        let places = places.collect::<Result<Vec<_>>>()?;
        for at in 0..observed.rows() {
            let (row, is_repeat) = (RowRoles::of(observed, at), forecast.is_repeat(at));
            self.overall.add(&measures, at, row, is_repeat);
            for ((_, sums), places) in self.slices.iter_mut().zip(&places) {
                sums[places[at]].add(&measures, at, row, is_repeat);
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

    fn allows(&self, name: &str) -> bool {
        self.found.refused.iter().all(|refusal| refusal.name != name)
    }

    fn draws(&self) -> Draws {
        Draws { count: DRAWS, seed: self.options.random_state, first_row: self.seen.0 as u64 }
    }

    fn scores(&mut self, forecast: &Forecast) -> Result<Vec<[Vec<f64>; 2]>> {
        let draws =
            Draws { seed: RandomUse::Scores.seed(self.options.random_state), ..self.draws() };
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
        for (row, (&loss, &number)) in losses.iter().zip(&forecast.numbers).enumerate() {
            let weight = forecast.observed.weight(row);
            if !forecast.is_repeat(row) {
                self.likelihood.add(number, -loss, weight);
            }
            let cost = baselines.get(row).map_or(0.0, |it| loss - it) * weight;
            if cost > self.found.costliest.map_or(0.0, |(_, most)| most) {
                self.found.costliest = Some((number, cost));
            }
        }
    }

    /// Adds the PIT values and backtests, and finds which sets held their outcomes.
    fn check(&mut self, forecast: &Forecast) -> Result<Vec<Hits>> {
        let Forecast { predicted, observed, calibration, .. } = *forecast;
        let (dims, is_exact) = (observed.dims, self.found.censored == 0);
        let parts = (0..dims).filter(|_| dims > 1).map(|target| predicted.marginal(target));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let marginals = if dims > 1 { Vec::from_iter(&parts) } else { vec![predicted] };
        let has_backtests = is_exact && !self.backtests.is_empty();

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
        self.pits.iter_mut().zip(&pits).for_each(|(sums, values)| sums.add(values, observed));
        if self.options.pit && dims == 1 {
            self.events.add(predicted, observed, &pits[0])?;
        }
        for backtest in self.backtests.iter_mut().filter(|_| is_exact) {
            backtest.add(predicted, (observed, &forecast.numbers), &pits[0])?;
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

    pub fn finish(self) -> Evaluation {
        let results = |sums: &SliceSums| {
            let mut scores = sums.scores(&self.rules, self.has_baseline);
            scores.retain(|scored| self.allows(&scored.name.to_string()));
            let mut coverage = sums.coverage(&self.targets, self.calibration_rows);
            coverage.retain(|_| self.allows(COVERAGE));
            (scores, coverage)
        };
        let mut slices = Vec::new();
        for (Slicer { column, labels, .. }, all) in &self.slices {
            for (label, sums) in labels.iter().zip(all).filter(|(_, sums)| sums.rows > 0) {
                let (column, label, (scores, coverage)) =
                    (column.clone(), label.clone(), results(sums));
                slices.push(Slice { column, label, rows: sums.rows, scores, coverage });
            }
        }
        let (scores, coverage) = results(&self.overall);
        let pits = self.pits.iter().enumerate();
        let of_pits = self.pits.iter().map(PitSums::effective_rows);
        let effective_rows = of_pits.fold(self.overall.effective_rows(), f64::min);
        let backtests = self.backtests.iter().filter(|_| self.allows(BACKTEST));
        Evaluation {
            rows: self.overall.rows,
            scores,
            coverage,
            slices,
            pit: pits.map(|(view, sums)| sums.finish(self.targets.get(view).cloned())).collect(),
            backtests: backtests.map(BacktestSums::finish).collect(),
            events: self.events.finish(),
            effective_rows,
            costliest: self.found.costliest.map(|(row, cost)| (row, cost / self.seen.1)),
            impossible: self.likelihood.impossible,
            impossible_rows: self.likelihood.impossible_rows,
            ..self.found
        }
    }
}
