//! The inputs of a problem whose shards lie elsewhere.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use mixden_data::empirical::sample::evenly;
use mixden_data::{InputLayout, Inputs, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::progress::{Monitor, Task};
use crate::remote::errand::{Errand, Shards, send};
use crate::remote::rows::first_rows;
use crate::remote::shard::{Deal, ShardRows};

/// The rows of an errand whose fingerprints are checked.
const PROOFS: usize = 32;
/// The table's sample serves for some of its rows if they have this share of its bound.
const LEAST_SAMPLED: usize = 8;

/// Stands for the encoded inputs of every row.
#[derive(Clone)]
pub(crate) struct Remote {
    table: Arc<RemoteTable>,
    /// Numeric slots that read as 0.
    hidden: Vec<usize>,
}

pub(crate) struct RemoteTable {
    pub shards: Arc<dyn Shards>,
    pub deal: Deal,
    pub layout: InputLayout,
    /// Each row's fingerprint.
    pub prints: Vec<u64>,
    /// The most rows in a sample.
    pub sample_rows: usize,
    /// Tells when the fit has been cancelled.
    pub monitor: Arc<Monitor>,
    pub fetched: Mutex<Fetched>,
}

/// The rows that have been brought here.
#[derive(Default)]
pub(crate) struct Fetched {
    places: HashMap<u32, usize>,
    inputs: Inputs,
}

/// Asks for whole rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fetching;

impl Errand for Fetching {
    const NAME: &str = "fetching";
    type Reply = Inputs;

    fn run(self, inputs: Inputs, _: Task) -> Result<Inputs> {
        Ok(inputs)
    }
}

/// Asks for some numeric slots.
#[derive(Serialize, Deserialize)]
pub(crate) struct Picking(Vec<usize>);

impl Errand for Picking {
    const NAME: &str = "picking";
    type Reply = Vec<f32>;

    fn run(self, inputs: Inputs, _: Task) -> Result<Vec<f32>> {
        Ok(inputs.slots(&self.0).numeric)
    }
}

impl Remote {
    pub fn new(table: RemoteTable) -> Self {
        Self { table: Arc::new(table), hidden: Vec::new() }
    }

    pub fn hiding(&self, slots: &[usize]) -> Self {
        Self { table: self.table.clone(), hidden: slots.to_vec() }
    }

    pub fn deal(&self) -> Deal {
        self.table.deal
    }

    pub fn prints(&self) -> &[u64] {
        &self.table.prints
    }

    pub fn sample_rows(&self) -> usize {
        self.table.sample_rows
    }

    /// The positions of a bounded, even sample of `rows`. Samples share their rows where they can.
    pub fn sample_positions(&self, rows: &[u32]) -> Vec<usize> {
        let most = self.sample_rows();
        let shared = evenly(&first_rows(self.prints().len()), most);
        let is_shared = |at: &usize| rows.len() <= most || shared.binary_search(&rows[*at]).is_ok();
        let positions = Vec::from_iter((0..rows.len()).filter(is_shared));
        if positions.len() >= most / LEAST_SAMPLED {
            return positions;
        }
        evenly(&first_rows(rows.len()), most).into_iter().map(|at| at as usize).collect()
    }

    pub fn sample(&self, rows: &[u32]) -> Vec<u32> {
        self.sample_positions(rows).into_iter().map(|at| rows[at]).collect()
    }

    /// Brings here those of `rows` that haven't been yet.
    pub fn bring(&self, rows: impl Iterator<Item = u32>) -> Result<()> {
        // The lock isn't held while waiting, when this thread may take up work that needs it.
        let lock = || self.table.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let mut missing = {
            let fetched = lock();
            Vec::from_iter(rows.filter(|row| !fetched.places.contains_key(row)))
        };
        missing.sort_unstable();
        missing.dedup();
        self.hiding(&[]).each_shard(
            &missing,
            |_| Fetching,
            |positions, reply| {
                let Fetched { places, inputs } = &mut *lock();
                places.extend(positions.iter().map(|&at| missing[at]).zip(inputs.rows..));
                inputs.numeric.extend(reply.numeric);
                inputs.codes.extend(reply.codes);
                inputs.rows += reply.rows;
            },
        )
    }

    /// The inputs of `rows`, which must be a bounded number.
    pub fn fetch(&self, rows: &[u32]) -> Result<Inputs> {
        self.bring(rows.iter().copied())?;
        let fetched = self.table.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let places = Vec::from_iter(rows.iter().map(|row| fetched.places[row]));
        let mut inputs = fetched.inputs.select(&places);
        inputs.hide(&self.hidden);
        Ok(inputs)
    }

    /// Some numeric slots of every row.
    pub fn slots(&self, slots: &[usize]) -> Result<Inputs> {
        let rows = first_rows(self.prints().len());
        let numeric = self.each_row(&rows, |_| Picking(slots.to_vec()))?;
        Ok(Inputs { rows: rows.len(), numeric, ..Inputs::default() })
    }

    /// Runs an errand on `rows`, which all lie in one shard.
    pub fn ask<E: Errand>(&self, rows: &[u32], errand: &E) -> Result<E::Reply> {
        let RemoteTable { shards, deal, layout, prints, monitor, .. } = &*self.table;
        monitor.task().check_cancelled()?;
        let proofs = (0..rows.len()).step_by(rows.len().div_ceil(PROOFS));
        let wanted = ShardRows {
            layout: layout.clone(),
            places: rows.iter().map(|&row| deal.place(row)).collect(),
            proofs: proofs.map(|at| (at, prints[rows[at] as usize])).collect(),
            hidden: self.hidden.clone(),
        };
        send(&**shards, deal.shard(rows[0]), &wanted, errand)
    }

    /// Runs an errand at each shard that has some of `rows`, and takes the replies in the shards'
    /// order. Both functions are given the positions of the shard's rows, in rising order.
    pub fn each_shard<E: Errand>(
        &self,
        rows: &[u32],
        errand: impl Fn(&[usize]) -> E + Sync,
        mut take: impl FnMut(&[usize], E::Reply),
    ) -> Result<()> {
        let mut shares = vec![Vec::new(); self.deal().shards];
        rows.iter().enumerate().for_each(|(at, &row)| shares[self.deal().shard(row)].push(at));
        shares.retain(|positions| !positions.is_empty());
        for wave in shares.chunks(rayon::current_num_threads()) {
            let replies = wave.par_iter().with_max_len(1).map(|positions| {
                self.ask(&Vec::from_iter(positions.iter().map(|&at| rows[at])), &errand(positions))
            });
            let replies = replies.collect::<Result<Vec<_>>>()?;
            wave.iter().zip(replies).for_each(|(positions, reply)| take(positions, reply));
        }
        Ok(())
    }

    /// The same for an errand that gives each row as many values, which come in the order of `rows`.
    pub fn each_row<T: Copy + Default, E: Errand<Reply = Vec<T>>>(
        &self,
        rows: &[u32],
        errand: impl Fn(&[usize]) -> E + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_shard(rows, errand, |positions, values| {
            let each = values.len() / positions.len();
            all.resize(rows.len() * each, T::default());
            for (&at, values) in positions.iter().zip(values.chunks(each.max(1))) {
                all[at * each..][..each].copy_from_slice(values);
            }
        })?;
        Ok(all)
    }
}
