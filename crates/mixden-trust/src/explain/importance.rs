//! Permutation importance, in log-likelihood.

use std::iter::{repeat_n, successors};

use mixden::dist::watch::WorkStage;
use mixden::{Error, Model, Result, Source};
use mixden_data::rows::cases::Parting;
use mixden_data::{Inputs, Observed};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::explain::background::EncodedColumn;
use crate::in_memory;
use crate::random::RandomUse;
use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};

/// A round of screening shuffles this many groups of inputs, and keeps a quarter of the inputs.
const SCREENED_GROUPS: usize = 64;
const SCREENING_FACTOR: usize = 4;

/// How much the model leans on one input.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    /// The input.
    pub name: String,
    /// The log-likelihood that a row loses when this input is shuffled among the rows.
    pub loss: Estimate,
}

/// The effort spent on [`permutation_importance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shuffles {
    /// How often each input is shuffled.
    pub n_repeats: usize,
    /// A larger table is sampled down to about this many rows.
    pub max_rows: usize,
    /// Fixes the sample and the shuffles.
    pub random_state: u64,
}

impl Default for Shuffles {
    fn default() -> Self {
        Self { n_repeats: 3, max_rows: 5000, random_state: 0 }
    }
}

/// Every input's importance, the greatest first. Rows that the model rules out are left out.
pub fn permutation_importance(
    model: &Model,
    source: &dyn Source,
    shuffles: Shuffles,
) -> Result<Vec<Importance>> {
    importances(model, source, shuffles, usize::MAX)
}

/// The numbers of inputs that are left for each round of screening, down to the `most`.
fn rounds(inputs: usize, most: usize) -> impl Iterator<Item = usize> {
    successors(Some(inputs), |left| Some(left / SCREENING_FACTOR))
        .take_while(move |&left| left > most)
}

/// How many times [`importances`] predicts its rows, or a little more.
pub(crate) fn trials(inputs: usize, most: usize, n_repeats: usize) -> usize {
    rounds(inputs, most).count() * SCREENED_GROUPS + inputs.min(most) * n_repeats
}

/// The importance of at most `most` inputs. A prediction reads every input, so to shuffle each alone
/// would take time as their square. Any others are first screened out in groups.
pub(crate) fn importances(
    model: &Model,
    source: &dyn Source,
    Shuffles { n_repeats, max_rows, random_state }: Shuffles,
    most: usize,
) -> Result<Vec<Importance>> {
    for (name, value, least) in [("n_repeats", n_repeats, 1), ("max_rows", max_rows, 20)] {
        if value < least {
            return Err(Error::option(name, format!("must be at least {least}")));
        }
    }
    let (schema, sample) =
        (model.schema(), in_memory::sample(model, source, max_rows, random_state)?);
    let (inputs, observed) = (schema.encode(&sample.frame)?, schema.observed(&sample.frame)?);
    let (inputs, observed) = in_cases(inputs, observed, max_rows);
    let all = schema.inputs();
    let stage = WorkStage::begin("shuffling", trials(all.len(), most, n_repeats));
    let intact = model.log_likelihoods(&inputs, &observed)?;
    let loss = |group: &[usize], n_repeats: usize| -> Result<Estimate> {
        let mut generator = RandomUse::Shuffles.generator(random_state, group[0]);
        let (mut donors, mut losses) = (Vec::from_iter(0..inputs.rows), vec![0.0; inputs.rows]);
        for _ in 0..n_repeats {
            donors.shuffle(&mut generator);
            let mut swapped = inputs.clone();
            for (row, &donor) in donors.iter().enumerate() {
                for &index in group {
                    EncodedColumn::Input(all[index].slots())
                        .copy((&inputs, donor), (&mut swapped, row));
                }
            }
            let shuffled = model.log_likelihoods(&swapped, &observed)?;
            for (row, loss) in losses.iter_mut().enumerate() {
                *loss += (intact[row] - shuffled[row]) / n_repeats as f64;
            }
            stage.advance(1);
        }
        let mut mean = RunningMean::default();
        for row in (0..inputs.rows).filter(|&row| intact[row].is_finite()) {
            mean.add(losses[row], RowRoles::of(&observed, row));
        }
        Ok(mean.estimate())
    };
    let mut left = Vec::from_iter(0..all.len());
    for count in rounds(all.len(), most) {
        let groups =
            left.chunks(count.div_ceil(SCREENED_GROUPS)).map(|it| Ok((loss(it, 1)?.value, it)));
        let mut groups = groups.collect::<Result<Vec<_>>>()?;
        groups.sort_by(|a, b| b.0.total_cmp(&a.0));
        left = groups
            .iter()
            .flat_map(|it| it.1)
            .copied()
            .take(most.max(count / SCREENING_FACTOR))
            .collect();
    }
    let of = |&index: &usize| {
        Ok(Importance { name: all[index].name.clone(), loss: loss(&[index], n_repeats)? })
    };
    let mut found = left.iter().map(of).collect::<Result<Vec<_>>>()?;
    found.sort_by(|a, b| b.loss.value.total_cmp(&a.loss.value));
    Ok(found)
}

/// Rows with frequencies as about `count` weighted copies, since it is cases that are shuffled.
fn in_cases(inputs: Inputs, observed: Observed, count: usize) -> (Inputs, Observed) {
    let Some(frequencies) = &observed.frequencies else { return (inputs, observed) };
    let parting = Parting::into_about(count as f64, frequencies.iter().sum());
    let copies = |row: usize| parting.copies(frequencies[row]);
    let rows = Vec::from_iter((0..inputs.rows).flat_map(|row| repeat_n(row, copies(row))));
    let weights = Some(rows.iter().map(|&row| observed.weight(row) / copies(row) as f64).collect());
    (inputs.select(&rows), Observed { weights, frequencies: None, ..observed.select(&rows) })
}
