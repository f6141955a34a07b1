//! Rows, each with members that neither trained on it nor were stopped by it.

use std::sync::Arc;

use mixden_data::empirical::sample::evenly;
use mixden_data::{Dataset, Inputs, Observed, Result};
use mixden_dist::{Distribution, TargetSpace};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::likelihood::exact::log_likelihoods;
use crate::progress::Task;
use crate::remote::rows::{first_rows, inputs_of, of_rows};
use crate::remote::{errand::Errand, inputs::Remote};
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

    fn widened(&self, finishing: &Finishing) -> Finishing {
        Finishing { spread: finishing.spread * self.widening, ..*finishing }
    }
}

/// Folds of one table. Results are in the order of the folds and their rows.
#[derive(Clone)]
pub(crate) struct HeldOut<'a> {
    pub space: &'a Arc<TargetSpace>,
    pub data: &'a Dataset,
    /// On a cluster, what stands for the inputs of `data`.
    pub remote: Option<&'a Remote>,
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
        self.remote.map_or(Ok(()), |remote| remote.bring(self.rows()))?;
        let chunks = self.folds.iter().flat_map(|fold| {
            fold.rows.chunks(fold.team.chunk_rows()).map(move |rows| (fold, rows))
        });
        let found = Vec::from_iter(chunks).into_par_iter().map(|(fold, rows)| {
            let finishing = &fold.widened(finishing);
            let observed =
                self.data.observed.outcomes(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
            let predict = |left_out: Option<&[f32]>, inputs: &Inputs, rows: &[u32]| {
                fold.team.predict_as(finishing, left_out, self.space, inputs, rows)
            };
            let predicted = match self.remote {
                None => predict(fold.left_out.as_deref(), &self.data.inputs, rows),
                Some(remote) => {
                    let left_out =
                        fold.left_out.as_ref().map(|all| of_rows(all, self.space.dims(), rows));
                    let inputs =
                        inputs_of(&self.data.inputs, rows).followed_by(remote.fetch(rows)?);
                    predict(left_out.as_deref(), &inputs, &first_rows(rows.len()))
                }
            };
            of(predicted?, &observed)
        });
        Ok(found.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The predicted means. On a cluster, those of many rows are found at their shards.
    pub fn means(&self, finishing: &Finishing) -> Result<Vec<f64>> {
        let (Some(remote), [fold @ Fold { left_out: None, .. }]) =
            (self.remote.filter(|it| self.count() > it.sample_rows()), &self.folds[..])
        else {
            return self.map(finishing, |predicted, _| Ok(predicted.mean()?));
        };
        remote.each_row(&fold.rows, |own| Averaging {
            team: fold.team.clone(),
            finishing: fold.widened(finishing),
            space: self.space.clone(),
            known: inputs_of(
                &self.data.inputs,
                &Vec::from_iter(own.iter().map(|&at| fold.rows[at])),
            ),
        })
    }

    pub fn log_likelihoods(&self, finishing: &Finishing) -> Result<Vec<f64>> {
        self.map(finishing, |predicted, observed| log_likelihoods(&predicted, observed))
    }
}

/// Asks for each row's predicted means.
#[derive(Serialize, Deserialize)]
pub(crate) struct Averaging {
    team: Arc<Ensemble>,
    finishing: Finishing,
    space: Arc<TargetSpace>,
    /// The rows' exposures or offsets.
    known: Inputs,
}

impl Errand for Averaging {
    const NAME: &str = "averaging";
    type Reply = Vec<f64>;

    fn run(self, inputs: Inputs, _: Task) -> Result<Vec<f64>> {
        let Self { team, finishing, space, known } = self;
        let (inputs, mut means) = (known.followed_by(inputs), Vec::new());
        for rows in first_rows(inputs.rows).chunks(team.chunk_rows()) {
            means.extend(team.predict_as(&finishing, None, &space, &inputs, rows)?.mean()?);
        }
        Ok(means)
    }
}
