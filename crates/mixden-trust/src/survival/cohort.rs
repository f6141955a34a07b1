//! Rows as lives under observation, kept with their predictions until all have been seen.

use mixden::dist::Censoring;
use mixden::{Distribution, Result};
use mixden_data::Observed;
use mixden_data::empirical::spread::{self, Weighted};

use crate::random::RandomUse;
use crate::score::dependence::RowRoles;

/// A table that comes in batches is halved at random whenever more rows than this are kept.
const MOST_ROWS: usize = 20_000;

/// One row, which is under observation from just after its entry to its exit.
#[derive(Clone, Copy)]
pub(crate) struct Life {
    /// −∞ unless it is truncated below.
    pub entry: f64,
    /// The ends of the range in which its target lies; the first is its exit.
    pub range: [f64; 2],
    pub roles: RowRoles,
}

impl Life {
    pub fn exit(&self) -> f64 {
        self.range[0]
    }

    pub fn is_event(&self) -> bool {
        self.range[0] == self.range[1]
    }

    /// The last time that it is known to have outlived.
    pub fn outlived(&self) -> f64 {
        if self.is_event() { self.exit().next_down() } else { self.exit() }
    }
}

struct KeptBatch {
    /// The model's predictions, and any baseline's.
    predicted: Vec<Distribution>,
    observed: Observed,
    numbers: Vec<usize>,
}

impl KeptBatch {
    fn thinned(&self, share: f64) -> Result<Self> {
        let is_kept = |&row: &usize| RandomUse::Rows.uniform(0, self.numbers[row]) < share;
        let rows = Vec::from_iter((0..self.numbers.len()).filter(is_kept));
        let select = |of: &Distribution| of.select(if of.len() == 1 { &[0] } else { &rows });
        Ok(Self {
            predicted: self.predicted.iter().map(select).collect::<Result<_, _>>()?,
            observed: self.observed.select(&rows),
            numbers: rows.iter().map(|&row| self.numbers[row]).collect(),
        })
    }
}

#[derive(Default)]
pub(crate) struct Cohort {
    batches: Vec<KeptBatch>,
    halvings: i32,
    /// Whether the rows have a role that could censor them.
    pub has_censoring: bool,
    /// Whether some row is an interval, or censored on the left.
    pub has_intervals: bool,
    pub is_truncated_above: bool,
}

impl Cohort {
    /// `numbers` are the rows' places in their table.
    pub fn add(
        &mut self,
        predicted: Vec<Distribution>,
        observed: &Observed,
        numbers: &[usize],
    ) -> Result<()> {
        self.has_censoring |= observed.censoring.is_some();
        let mut kinds = observed.censoring.iter().flatten();
        self.has_intervals |= kinds.any(|it| matches!(it, Censoring::Left | Censoring::Until(_)));
        self.is_truncated_above |=
            observed.truncated_above.iter().flatten().any(|it| it.is_finite());
        if self.batches.iter().map(|batch| batch.numbers.len()).sum::<usize>() > MOST_ROWS {
            self.halvings += 1;
            let thinned = self.batches.iter().map(|it| it.thinned(0.5f64.powi(self.halvings)));
            self.batches = thinned.collect::<Result<_>>()?;
        }
        let batch = KeptBatch { predicted, observed: observed.clone(), numbers: numbers.into() };
        self.batches.push(batch.thinned(0.5f64.powi(self.halvings))?);
        self.batches.retain(|batch| !batch.numbers.is_empty());
        Ok(())
    }

    pub fn has_baseline(&self) -> bool {
        self.batches.iter().all(|batch| batch.predicted.len() > 1)
    }

    pub fn lives(&self) -> Vec<Life> {
        let of = |KeptBatch { predicted, observed, .. }: &KeptBatch, row| {
            let ([entry, _], range) =
                (observed.window(predicted[0].space(), row), observed.range(row));
            Life {
                entry: entry.min(range[1].next_down()),
                range,
                roles: RowRoles::of(observed, row),
            }
        };
        self.batches
            .iter()
            .flat_map(|it| (0..it.numbers.len()).map(move |row| of(it, row)))
            .collect()
    }

    /// The answer for each row from the model, which is source 0, or from its baseline.
    fn each(
        &self,
        source: usize,
        query: impl Fn(&Distribution, &Observed) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let mut all = Vec::new();
        for KeptBatch { predicted, observed, numbers } in &self.batches {
            all.extend(query(&predicted[source], observed)?.iter().cycle().take(numbers.len()));
        }
        Ok(all)
    }

    /// Each row's ln P(Y > `time`).
    pub fn ln_survival(&self, source: usize, time: f64) -> Result<Vec<f64>> {
        self.each(source, |predicted, _| Ok(predicted.logsf(&[time])?))
    }

    /// Each row's ln P(Y > its entry).
    pub fn ln_entry(&self, source: usize) -> Result<Vec<f64>> {
        self.each(source, |predicted, observed| {
            let entries =
                (0..observed.rows()).map(|row| observed.window(predicted.space(), row)[0]);
            Ok(predicted.logsf(&Vec::from_iter(entries))?)
        })
    }

    /// Each row's mean life from the first entry to the last exit, given that it reaches the
    /// first. It ranks the rows by nothing on which they are silent.
    pub fn mean_lives(&self, lives: &[Life]) -> Result<Vec<f64>> {
        let first = lives.iter().map(|life| life.entry).fold(f64::INFINITY, f64::min);
        let ends = lives.iter().flat_map(|life| life.range).filter(|end| end.is_finite());
        let last = ends.fold(f64::MIN, f64::max);
        self.each(0, |predicted, _| {
            let mut means = predicted.restricted_mean(&[last])?;
            if first.is_finite() {
                let before = predicted.restricted_mean(&[first])?;
                for ((mean, before), alive) in
                    means.iter_mut().zip(before).zip(predicted.sf(&[first])?)
                {
                    *mean = if alive > 0.0 { (*mean - before) / alive } else { 0.0 };
                }
            }
            Ok(means)
        })
    }
}

/// The values that cut some others into `parts` of about as many cases, without repeats.
pub(crate) fn cuts(values: impl Iterator<Item = Weighted>, parts: usize) -> Vec<f64> {
    let mut sorted = Vec::from_iter(values);
    spread::sort(&mut sorted);
    let total: f64 = sorted.iter().map(|(_, cases)| cases).sum();
    let (mut cuts, mut so_far) = (Vec::new(), 0.0);
    let passed =
        |cases: f64| ((cases * parts as f64 / total) as usize).min(parts.saturating_sub(1));
    for (value, cases) in sorted {
        cuts.extend((passed(so_far + cases) > passed(so_far)).then_some(value));
        so_far += cases;
    }
    cuts.dedup();
    cuts
}
