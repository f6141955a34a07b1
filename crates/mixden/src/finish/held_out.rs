//! Rows, each with members that neither trained on it nor were stopped by it.

use std::sync::Arc;

use mixden_data::empirical::sample::evenly;
use mixden_data::{Dataset, Observed, Result};
use mixden_dist::{Distribution, TargetSpace};
use rayon::prelude::*;

use crate::likelihood::exact::log_likelihoods;
use crate::stack::{ensemble::Ensemble, finishing::Finishing};

/// Some rows, and the members that predict them.
#[derive(Clone)]
pub(crate) struct Fold {
    pub team: Arc<Ensemble>,
    pub rows: Vec<u32>,
    /// The factor by which these members need more spread than the whole model.
    pub widening: f64,
    /// For every row of the table, the value of the team's guide with that row left out.
    pub left_out: Option<Arc<[f32]>>,
}

impl Fold {
    pub fn new(team: Arc<Ensemble>, rows: Vec<u32>) -> Self {
        Self { team, rows, widening: 1.0, left_out: None }
    }
}

/// Folds of one table. Results are in the order of the folds and their rows.
#[derive(Clone)]
pub(crate) struct HeldOut<'a> {
    pub space: &'a Arc<TargetSpace>,
    pub data: &'a Dataset,
    pub folds: Vec<Fold>,
}

impl HeldOut<'_> {
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        self.folds.iter().flat_map(|fold| fold.rows.iter().copied())
    }

    pub fn count(&self) -> usize {
        self.folds.iter().map(|fold| fold.rows.len()).sum()
    }

    /// Each row's weight, in units such that the weights sum to the rows' effective number.
    pub fn weights(&self) -> Vec<f64> {
        let weights =
            Vec::from_iter(self.rows().map(|row| self.data.observed.weight(row as usize)));
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let sum = |power| weights.iter().map(|weight| (weight / largest).powi(power)).sum::<f64>();
        let factor = sum(1) / sum(2);
        weights.iter().map(|weight| weight / largest * factor).collect()
    }

    /// An even sample of up to `most` rows.
    pub fn thinned(&self, most: usize) -> Self {
        self.with_rows(|fold| {
            evenly(&fold.rows, (most * fold.rows.len()).div_ceil(self.count().max(1)))
        })
    }

    /// The rows that are marked.
    pub fn only(&self, marks: impl IntoIterator<Item = bool>) -> Self {
        let mut marks = marks.into_iter();
        self.with_rows(|fold| {
            fold.rows.iter().copied().filter(|_| marks.next() == Some(true)).collect()
        })
    }

    fn with_rows(&self, mut rows: impl FnMut(&Fold) -> Vec<u32>) -> Self {
        let folds = self.folds.iter().map(|fold| Fold {
            team: fold.team.clone(),
            rows: rows(fold),
            left_out: fold.left_out.clone(),
            ..*fold
        });
        Self { folds: folds.collect(), ..*self }
    }

    /// A value for each row, from its prediction under this finish and what it observed.
    pub fn map<T: Send>(
        &self,
        finishing: &Finishing,
        of: impl Fn(Distribution, &Observed) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let chunks = self.folds.iter().flat_map(|fold| {
            fold.rows.chunks(fold.team.chunk_rows()).map(move |rows| (fold, rows))
        });
        let found = Vec::from_iter(chunks).into_par_iter().map(|(fold, rows)| {
            let finishing = &Finishing { spread: finishing.spread * fold.widening, ..*finishing };
            let observed =
                self.data.observed.outcomes(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
            of(
                fold.team.predict_as(
                    finishing,
                    fold.left_out.as_deref(),
                    self.space,
                    &self.data.inputs,
                    rows,
                )?,
                &observed,
            )
        });
        Ok(found.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn log_likelihoods(&self, finishing: &Finishing) -> Result<Vec<f64>> {
        self.map(finishing, |predicted, observed| log_likelihoods(&predicted, observed))
    }
}
