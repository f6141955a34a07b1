//! Measures predictions batch by batch, in constant memory.

use std::sync::Arc;

use mixden::dist::{Draws, TargetSpace};
use mixden::internal::{Batch, LikelihoodSum};
use mixden::{Calibration, Distribution, Error, Frame, Model, Result};
use mixden_data::Observed;

use crate::check::balance::{Expectation, expectations};
use crate::check::coverage::{Hits, hits};
use crate::check::far_tail::FarTailSums;
use crate::check::pit::{PitSums, rank_spans, spans, spread_ranks, transform};
use crate::check::{backtest::BacktestSums, events::EventSums};
use crate::evaluation::options::Options;
use crate::evaluation::results::{Evaluation, Refusal, Slice};
use crate::evaluation::slice_sums::{RowMeasures, SliceSums};
use crate::score::dependence::{RowRoles, lasting_groups};
use crate::survival::cohort::Cohort;
use crate::{random::RandomUse, score::rule::Rule, slicer::Slicer};

/// A row's draws for several targets. Their noise averages out, and is in the standard errors.
const DRAWS: usize = 200;
const COVERAGE: &str = "coverage";
const BALANCE: &str = "balance";
const BACKTEST: &str = "backtest";
const CENSORED: &str = "some rows are censored, and these need exact outcomes";
const TRUNCATED: &str = "some rows are truncated, and so aren't draws from their predictions; the \
                         NLL, the PIT and the far tails condition on that";
const UNLIKE: &str = "the models differ in point masses or resolution, so one's densities can't \
                      be set against the other's probabilities; compare crps";
const UNSTEADY: &str = "the periods' fits found different point masses or resolutions, so their \
                        densities and probabilities can't be averaged; set `point_masses` and \
                        `resolution`, or read crps";

/// A model to compare with, and all its rows' inputs if those aren't the table's own.
pub(crate) type Rival<'a> = (&'a Model, Option<&'a Frame>);

/// A batch of rows, all with a target and some weight.
pub(crate) struct Forecast<'a> {
    pub predicted: &'a Distribution,
    pub baseline: Option<&'a Distribution>,
    pub calibration: &'a Calibration,
    pub observed: &'a Observed,
    /// Each row's place in the table, counted from 1.
    pub numbers: Vec<usize>,
    /// The rows' values in the columns that the results are broken down by.
    pub columns: Option<&'a Frame>,
}

/// The rows, with just one of their targets.
fn alone(observed: &Observed, target: usize) -> Observed {
    let targets = observed.targets.iter().skip(target).step_by(observed.dims).copied().collect();
    Observed { dims: 1, targets, ..observed.clone() }
}

/// The running sums behind an [`Evaluation`].
pub(crate) struct Scorecard {
    options: Options,
    rules: Vec<Rule>,
    targets: Vec<String>,
    overall: SliceSums,
    slices: Vec<(Slicer, Vec<SliceSums>)>,
    pits: Vec<PitSums>,
    far_tails: Vec<FarTailSums>,
    events: EventSums,
    cohort: Cohort,
    backtests: Vec<BacktestSums>,
    first_space: Option<Arc<TargetSpace>>,
    has_baseline: bool,
    calibration_rows: usize,
    /// The rows so far, and their total weight.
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
            far_tails: vec![FarTailSums::new(lags); if options.far_tails { dims } else { 0 }],
            events: EventSums::new(lags),
            cohort: Cohort::default(),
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
        (model, rival): (&Model, Option<Rival>),
        Batch { frame, rows, observed, predicted }: &Batch,
        numbers: Vec<usize>,
    ) -> Result<()> {
        let frame = frame.select(rows);
        self.found.outside += model.schema().outside(&frame)?.iter().flatten().count();
        let mut baseline = match rival {
            None => model.baseline_for(observed)?,
            Some((rival, None)) => rival.predict(&frame)?,
            Some((rival, Some(inputs))) => {
                rival.predict(&inputs.select(&Vec::from_iter(numbers.iter().map(|it| it - 1))))?
            }
        };
        let mut observed = observed.clone();
        if let (Some(name), Some(found)) = (&model.schema().roles().group, &mut observed.groups) {
            *found = lasting_groups(frame.column(name)?, &numbers);
        }
        let (mut predicted, mut calibration) = (predicted, model.calibration());
        let (summed, uncalibrated);
        if let Some(sum) = &self.options.linear {
            if observed.dims == 1 {
                return Err(Error::option("linear", "needs a model of several targets"));
            }
            let weights =
                sum.of_rows(&model.schema().roles().targets, &frame, |row| numbers[row])?;
            let terms = Vec::from_iter(observed.targets.iter().zip(&weights).map(|(y, w)| y * w));
            observed.targets = terms.chunks(observed.dims).map(|row| row.iter().sum()).collect();
            (observed.dims, baseline) = (1, baseline.linear(&weights)?);
            (summed, uncalibrated) = (predicted.linear(&weights)?, Calibration::default());
            (predicted, calibration) = (&summed, &uncalibrated);
        }
        let (baseline, columns) = (Some(&baseline), Some(&frame));
        let forecast =
            Forecast { predicted, baseline, calibration, observed: &observed, numbers, columns };
        self.add(&forecast)
    }

    pub fn add(&mut self, forecast: &Forecast) -> Result<()> {
        let observed = forecast.observed;
        self.has_baseline = forecast.baseline.is_some();
        self.calibration_rows = forecast.calibration.rows();
        self.found.censored += observed.censored_rows().count();
        self.found.truncated += observed.truncated_rows().count();
        if self.options.keeps_cohort(observed) {
            let sources = [forecast.predicted].into_iter().chain(forecast.baseline);
            self.cohort.add(sources.cloned().collect(), observed, &forecast.numbers)?;
        }
        if let Some(frequencies) = &observed.frequencies {
            let cases = self.found.cases.get_or_insert(0);
            *cases = cases.saturating_add(frequencies.iter().sum::<f64>() as u64);
        }
        self.note_refusals(forecast);
        let (predicted, dims) = (forecast.predicted, observed.dims);
        let parts = (0..dims).filter(|_| dims > 1).map(|target| predicted.marginal(target));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let marginals = if dims > 1 { Vec::from_iter(&parts) } else { vec![predicted] };
        let measures = RowMeasures {
            scores: self.scores(forecast)?,
            hits: self.check(forecast, &marginals)?,
            expectations: self.expectations(observed, &marginals)?,
        };
        let places = self.slices.iter().filter_map(|(by, _)| Some(by.assign(forecast.columns?)));
        let places = places.collect::<Result<Vec<_>>>()?;
        for at in 0..observed.rows() {
            let row = RowRoles::of(observed, at);
            self.overall.add(&measures, at, row);
            for ((_, sums), places) in self.slices.iter_mut().zip(&places) {
                sums[places[at]].add(&measures, at, row);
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
        let partial = self.partial();
        let scores = self.rules.iter().filter_map(|&rule| {
            let unlike =
                others.iter().find(|(it, _)| it.is_some_and(|it| !rule.compares(space, it)));
            let reason = partial.filter(|_| rule != Rule::Nll);
            Some((rule.to_string(), reason.or(unlike.map(|it| it.1))?))
        });
        let checks = [
            (COVERAGE, !self.options.coverage.is_empty()),
            (BALANCE, self.options.balance),
            (BACKTEST, !self.options.var.is_empty()),
        ];
        let checks = checks
            .into_iter()
            .filter_map(|(name, is_asked)| Some((name.into(), partial.filter(|_| is_asked)?)));
        for (name, reason) in Vec::from_iter(scores.chain(checks)) {
            self.refuse(name, reason);
        }
        if forecast.observed.frequencies.is_some() && !self.options.var.is_empty() {
            self.refuse(BACKTEST.into(), "the rows have frequencies, and so aren't periods");
        }
    }

    /// Why the outcomes so far aren't whole, if they aren't.
    fn partial(&self) -> Option<&'static str> {
        let reasons = [(self.found.censored, CENSORED), (self.found.truncated, TRUNCATED)];
        reasons.into_iter().find(|(rows, _)| *rows > 0).map(|(_, reason)| reason)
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
        let deviance = self.rules.iter().position(|&rule| rule == Rule::PoissonDeviance);
        if deviance.is_some_and(|at| scores[at].iter().flatten().any(|value| value.is_nan())) {
            self.refuse(
                Rule::PoissonDeviance.to_string(),
                "some outcomes or predicted means are negative",
            );
        }
        if let Some(nll) = self.rules.iter().position(|&rule| rule == Rule::Nll) {
            self.note_worst_rows(forecast, &scores[nll]);
        }
        Ok(scores)
    }

    fn note_worst_rows(&mut self, forecast: &Forecast, [losses, baselines]: &[Vec<f64>; 2]) {
        for (row, (&loss, &number)) in losses.iter().zip(&forecast.numbers).enumerate() {
            let weight = forecast.observed.weight(row);
            self.likelihood.add(number, -loss, weight);
            let cost = baselines.get(row).map_or(0.0, |it| loss - it) * weight;
            if cost > self.found.costliest.map_or(0.0, |(_, most)| most) {
                self.found.costliest = Some((number, cost));
            }
        }
    }

    /// For each target, each row's outcome and predicted mean; nothing if the balance is refused.
    fn expectations(
        &mut self,
        observed: &Observed,
        marginals: &[&Distribution],
    ) -> Result<Vec<Vec<Expectation>>> {
        if !(self.options.balance && self.allows(BALANCE)) {
            return Ok(Vec::new());
        }
        let of = |(target, marginal): (usize, &&Distribution)| {
            expectations(marginal, &alone(observed, target), self.draws())
        };
        let found: Option<Vec<_>> = marginals.iter().enumerate().map(of).collect::<Result<_>>()?;
        if found.is_none() {
            self.refuse(BALANCE.into(), "some predictions have tails too heavy for a mean");
        }
        Ok(found.unwrap_or_default())
    }

    /// Adds the PIT values, far tails and backtests, and finds which sets held their outcomes.
    fn check(&mut self, forecast: &Forecast, marginals: &[&Distribution]) -> Result<Vec<Hits>> {
        let Forecast { predicted, observed, calibration, .. } = *forecast;
        let (dims, is_exact, draws) = (observed.dims, self.partial().is_none(), self.draws());
        for (target, marginal) in marginals.iter().enumerate() {
            let alone = alone(observed, target);
            match (self.pits.get_mut(target), &alone.frequencies) {
                (Some(sums), Some(_)) => sums.add_cases(&spans(marginal, &alone)?, &alone, draws),
                (Some(sums), None) => sums.add(&transform(marginal, &alone, draws)?, &alone),
                (None, _) => {}
            }
            if let Some(sums) = self.far_tails.get_mut(target) {
                sums.add(marginal, &alone)?;
            }
        }
        let (mut ranks, mut least_ranks) = (None, None);
        if dims > 1 && (self.options.pit || !self.options.coverage.is_empty()) {
            // Conformal levels were found among as many draws as this.
            let count = if calibration.rows() > 0 { Draws::default().count } else { DRAWS };
            let spans = rank_spans(predicted, observed, Draws { count, ..draws })?;
            // A conformal region holds all the values that tie at its edge.
            least_ranks = Some(Vec::from_iter(spans.iter().map(|span| span[0])));
            let ranks = ranks.insert(spread_ranks(&spans, Draws { count, ..draws }));
            self.pits.iter_mut().skip(dims).for_each(|sums| sums.add(ranks, observed));
        }
        if self.options.pit && dims == 1 {
            self.events.add(predicted, observed)?;
        }
        if !self.backtests.is_empty() && self.allows(BACKTEST) {
            let pit = transform(predicted, observed, draws)?;
            for backtest in &mut self.backtests {
                backtest.add(predicted, (observed, &forecast.numbers), &pit)?;
            }
        }

        let (own, mut found) = (Calibration::default(), Vec::new());
        for sets in [Some(&own), (calibration.rows() > 0).then_some(calibration)].iter().flatten() {
            for &level in self.options.coverage.iter().filter(|_| is_exact) {
                found.extend(hits(
                    (predicted, marginals),
                    (
                        observed,
                        if sets.rows() > 0 { least_ranks.as_deref() } else { ranks.as_deref() },
                    ),
                    (sets, level),
                )?);
            }
        }
        Ok(found)
    }

    pub fn finish(mut self) -> Result<Evaluation> {
        self.found.add_survival(&self.cohort, &self.options)?;
        let results = |sums: &SliceSums| {
            let mut scores = sums.scores(&self.rules, self.has_baseline);
            scores.retain(|scored| self.allows(&scored.name.to_string()));
            let mut coverage = sums.coverage(&self.targets, self.calibration_rows);
            coverage.retain(|_| self.allows(COVERAGE));
            let balance = if self.allows(BALANCE) { sums.balance(&self.targets) } else { vec![] };
            (scores, coverage, balance)
        };
        let mut slices = Vec::new();
        for (Slicer { column, labels, .. }, all) in &self.slices {
            for (label, sums) in labels.iter().zip(all).filter(|(_, sums)| sums.rows > 0) {
                let (column, label, (scores, coverage, balance)) =
                    (column.clone(), label.clone(), results(sums));
                slices.push(Slice { column, label, rows: sums.rows, scores, coverage, balance });
            }
        }
        let (scores, coverage, balance) = results(&self.overall);
        let pits = self.pits.iter().enumerate();
        let of_pits = self.pits.iter().map(PitSums::effective_rows);
        let effective_rows = of_pits.fold(self.overall.effective_rows(), f64::min);
        let backtests = self.backtests.iter().filter(|_| self.allows(BACKTEST));
        Ok(Evaluation {
            rows: self.overall.rows,
            scores,
            coverage,
            balance,
            far_tails: self
                .far_tails
                .iter()
                .zip(&self.targets)
                .flat_map(|(sums, target)| sums.finish(target))
                .collect(),
            slices,
            pit: pits.map(|(view, sums)| sums.finish(self.targets.get(view).cloned())).collect(),
            backtests: backtests.map(BacktestSums::finish).collect(),
            events: self.events.finish(),
            effective_rows,
            costliest: self.found.costliest.map(|(row, cost)| (row, cost / self.seen.1)),
            impossible: self.likelihood.impossible,
            impossible_rows: self.likelihood.impossible_rows,
            ..self.found
        })
    }
}
