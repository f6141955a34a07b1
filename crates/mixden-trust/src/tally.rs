//! The running scores and coverage of one set of rows.

use crate::clusters::Row;
use crate::coverage::{CoverageTally, Hits, Sets};
use crate::mean::Mean;
use crate::{Coverage, Rule, Scored};

/// What was measured for each row of a batch. A refused score has no values.
#[derive(Default)]
pub(crate) struct Measures {
    /// For each rule, the model's scores and the baseline's.
    pub scores: Vec<[Vec<f64>; 2]>,
    pub hits: Vec<Hits>,
}

#[derive(Clone)]
pub(crate) struct Tally {
    /// The table's rows, however often each was repeated.
    pub rows: usize,
    lags: usize,
    /// For each rule: the model's score, the baseline's, and the gain.
    scores: Vec<[Mean; 3]>,
    coverage: Vec<(Sets, CoverageTally)>,
}

impl Tally {
    pub fn new(rules: usize, lags: usize) -> Self {
        let means = [(); 3].map(|()| Mean::with_lags(lags));
        Self { rows: 0, lags, scores: vec![means; rules], coverage: Vec::new() }
    }

    pub fn add(&mut self, measures: &Measures, at: usize, row: Row, is_repeat: bool) {
        self.rows += usize::from(!is_repeat);
        for (means, [model, baseline]) in self.scores.iter_mut().zip(&measures.scores) {
            let (model, baseline) = (model.get(at).copied(), baseline.get(at).copied());
            let gain = model.zip(baseline).map(|(model, baseline)| baseline - model);
            for (mean, value) in means.iter_mut().zip([model, baseline, gain]) {
                value.into_iter().for_each(|value| mean.add(value, row));
            }
        }
        if self.coverage.is_empty() {
            let empty = CoverageTally::new(self.lags);
            self.coverage.extend(measures.hits.iter().map(|(sets, _)| (*sets, empty.clone())));
        }
        for ((_, tally), (_, hits)) in self.coverage.iter_mut().zip(&measures.hits) {
            tally.add(hits[at], row);
        }
    }

    /// The fewest independent rows behind a test of coverage; infinite if there is none.
    pub fn effective_rows(&self) -> f64 {
        self.coverage.iter().map(|(_, tally)| tally.effective_rows()).fold(f64::INFINITY, f64::min)
    }

    pub fn scores(&self, rules: &[Rule], has_baseline: bool) -> Vec<Scored> {
        let scored = |(&name, [model, baseline, gain]): (&Rule, &[Mean; 3])| Scored {
            name,
            model: model.estimate(),
            baseline: has_baseline.then(|| baseline.estimate()),
            gain: has_baseline.then(|| gain.estimate()),
            p_value: gain.p_value(),
            effective_rows: gain.effective_rows(),
        };
        rules.iter().zip(&self.scores).map(scored).collect()
    }

    pub fn coverage(&self, targets: &[String], calibration_rows: usize) -> Vec<Coverage> {
        let mut tallies = Vec::from_iter(&self.coverage);
        tallies.sort_by_key(|(sets, _)| (sets.conformal, sets.target));
        tallies.iter().map(|(sets, tally)| tally.finish(*sets, targets, calibration_rows)).collect()
    }
}
