//! The running scores, coverage and totals of one set of rows.

use crate::check::balance::{Balance, BalanceSums, Expectation};
use crate::check::coverage::{Coverage, CoverageSums, Hits, SetKind};
use crate::evaluation::results::Scored;
use crate::score::{dependence::RowRoles, estimate::RunningMean, rule::Rule};

/// What was measured for each row of a batch. A refused score has no values.
pub(crate) struct RowMeasures {
    /// For each rule, the model's scores and the baseline's.
    pub scores: Vec<[Vec<f64>; 2]>,
    pub hits: Vec<Hits>,
    /// For each target.
    pub expectations: Vec<Vec<Expectation>>,
}

#[derive(Clone)]
pub(crate) struct SliceSums {
    pub rows: usize,
    lags: usize,
    /// For each rule: the model's score, the baseline's, and the gain.
    scores: Vec<[RunningMean; 3]>,
    coverage: Vec<(SetKind, CoverageSums)>,
    balance: Vec<BalanceSums>,
}

impl SliceSums {
    pub fn new(rules: usize, lags: usize) -> Self {
        let means = [(); 3].map(|()| RunningMean::with_lags(lags));
        Self {
            rows: 0,
            lags,
            scores: vec![means; rules],
            coverage: Vec::new(),
            balance: Vec::new(),
        }
    }

    pub fn add(&mut self, measures: &RowMeasures, at: usize, row: RowRoles) {
        self.rows += 1;
        for (means, [model, baseline]) in self.scores.iter_mut().zip(&measures.scores) {
            let (model, baseline) = (model.get(at).copied(), baseline.get(at).copied());
            let gain = model.zip(baseline).map(|(model, baseline)| baseline - model);
            for (mean, value) in means.iter_mut().zip([model, baseline, gain]) {
                value.into_iter().for_each(|value| mean.add(value, row));
            }
        }
        if self.coverage.is_empty() {
            let empty = CoverageSums::new(self.lags);
            self.coverage.extend(measures.hits.iter().map(|(sets, _)| (*sets, empty.clone())));
        }
        for ((_, sums), (_, hits)) in self.coverage.iter_mut().zip(&measures.hits) {
            sums.add(hits[at], row);
        }
        self.balance.resize_with(measures.expectations.len(), || BalanceSums::new(self.lags));
        for (sums, expectations) in self.balance.iter_mut().zip(&measures.expectations) {
            sums.add(expectations[at], row);
        }
    }

    pub fn balance(&self, targets: &[String]) -> Vec<Balance> {
        self.balance.iter().zip(targets).map(|(sums, target)| sums.finish(target)).collect()
    }

    /// The fewest independent rows behind a test of coverage; infinite if there is none.
    pub fn effective_rows(&self) -> f64 {
        self.coverage.iter().map(|(_, sums)| sums.effective_rows()).fold(f64::INFINITY, f64::min)
    }

    pub fn scores(&self, rules: &[Rule], has_baseline: bool) -> Vec<Scored> {
        let scored = |(&name, [model, baseline, gain]): (&Rule, &[RunningMean; 3])| Scored {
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
        let mut all = Vec::from_iter(&self.coverage);
        all.sort_by_key(|(sets, _)| (sets.conformal, sets.target));
        all.iter().map(|(sets, sums)| sums.finish(*sets, targets, calibration_rows)).collect()
    }
}
