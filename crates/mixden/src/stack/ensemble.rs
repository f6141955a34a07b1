//! Networks of one shape, and the mixture of their mixtures.

use std::sync::Arc;

use mixden_data::{Inputs, Observed, Result};
use mixden_dist::{Components, Distribution, Family, Scales, TargetSpace, Values};
use mixden_kernel::{Buffer, Finish, Isa, Left, Matrix};
use rayon::prelude::*;

use crate::likelihood::exact::log_likelihoods;
use crate::likelihood::head::{HeadKind, Kmn};
use crate::likelihood::mdn::Mdn;
use crate::likelihood::tile::TILE_ROWS;
use crate::limits;
use crate::network::parameters::Network;
use crate::network::pass::Workspace;
use crate::stack::finishing::Finishing;

/// Rows that one thread decodes at a time.
const JOB_ROWS: usize = 2 * TILE_ROWS;
/// The parameters that one chunk of predictions should hold.
const CHUNK_VALUES: usize = 1 << 21;
/// Enough to share among threads. Larger chunks leave the cache, and their memory is paged in anew.
const CHUNK_ROWS: usize = 40 * JOB_ROWS;

/// The members, which count equally.
#[derive(Clone, Debug)]
pub(crate) struct Ensemble {
    pub network: Network,
    pub members: Vec<Buffer>,
    pub finishing: Finishing,
}

/// The parameters of some rows' mixtures: weights, point masses, locations and scales.
type Parts<T> = [T; 4];

impl Ensemble {
    pub fn new(network: Network, members: Vec<Buffer>) -> Self {
        Self { network, members, finishing: Finishing::NONE }
    }

    /// One member alone.
    pub fn member(&self, index: usize) -> Self {
        Self { network: self.network.clone(), members: vec![self.members[index].clone()], ..*self }
    }

    /// Whether the members' components are the same kernels, whose weights can be added.
    fn shares_kernels(&self) -> bool {
        let scales = |member| self.network.free_parameters(member);
        matches!(self.network.head.mixture, HeadKind::Kmn(_))
            && self.members.iter().all(|member| scales(member) == scales(&self.members[0]))
    }

    /// The members that have components of their own.
    fn distinct_members(&self) -> &[Buffer] {
        if self.shares_kernels() { &self.members[..1] } else { &self.members }
    }

    /// The values that each part has for each row.
    fn widths(&self) -> Parts<usize> {
        let head = &self.network.head;
        let count = head.components() * self.distinct_members().len();
        match &head.mixture {
            HeadKind::Mdn(mdn) => {
                let locations = count * head.dims;
                [
                    count,
                    head.masses,
                    locations,
                    locations * if mdn.has_factors(head) { head.dims } else { 1 },
                ]
            }
            HeadKind::Kmn(_) => [count, head.masses, 0, 0],
        }
    }

    /// How many rows to predict at a time, for memory to stay small.
    pub fn chunk_rows(&self) -> usize {
        (CHUNK_VALUES / self.widths().iter().sum::<usize>()).clamp(1, CHUNK_ROWS)
    }

    /// The distribution of each of `rows`.
    pub fn predict(
        &self,
        space: &Arc<TargetSpace>,
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Distribution> {
        self.predict_as(&self.finishing, space, inputs, rows)
    }

    /// The same, under another finish.
    pub fn predict_as(
        &self,
        finishing: &Finishing,
        space: &Arc<TargetSpace>,
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Distribution> {
        let widths = self.widths();
        limits::PREDICTED_VALUES.check(rows.len().saturating_mul(widths.iter().sum()))?;
        let mut parts = widths.map(|width| vec![0.0; rows.len() * width]);
        let mut rest = parts.each_mut().map(|part| &mut part[..]);
        let jobs = rows.chunks(JOB_ROWS).map(|rows| {
            let take = |part: usize| {
                rest[part].split_off_mut(..rows.len() * widths[part]).expect("sized above")
            };
            (rows, std::array::from_fn(take))
        });
        let jobs: Vec<_> = jobs.collect();
        let decode = |(rows, parts)| self.decode(finishing, inputs, rows, widths, parts);
        if jobs.len() > 1 {
            jobs.into_par_iter().for_each(decode)
        } else {
            jobs.into_iter().for_each(decode)
        }

        let [weights, masses, locations, scales] = parts;
        let (family, locs, scales, dof) = match &self.network.head.mixture {
            HeadKind::Mdn(mdn) => {
                let dofs = self
                    .members
                    .iter()
                    .flat_map(|member| Mdn::dofs(self.network.free_parameters(member)));
                let dof = (mdn.family == Family::StudentT).then(|| Values::Shared(dofs.collect()));
                let kind = if mdn.has_factors(&self.network.head) {
                    Scales::Cholesky
                } else {
                    Scales::Diagonal
                };
                (mdn.family, Values::PerRow(locations), kind(Values::PerRow(scales)), dof)
            }
            HeadKind::Kmn(kmn) => {
                let (locations, scales) = self.kernels(kmn, finishing);
                (
                    Family::Normal,
                    Values::Shared(locations),
                    Scales::Diagonal(Values::Shared(scales)),
                    None,
                )
            }
        };
        let components = Components {
            family,
            rows: rows.len(),
            count: widths[0],
            dims: space.dims(),
            weights,
            locs,
            scales,
            dof,
        };
        Ok(Distribution::with_space(components, Arc::clone(space), masses)?
            .with_tails(finishing.laws())?)
    }

    /// The log-likelihood of each of `rows`.
    pub fn log_likelihoods(
        &self,
        space: &Arc<TargetSpace>,
        inputs: &Inputs,
        observed: &Observed,
        rows: &[u32],
    ) -> Result<Vec<f64>> {
        let mut values = Vec::with_capacity(rows.len());
        for rows in rows.chunks(self.chunk_rows()) {
            let observed = observed.select(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
            values.extend(log_likelihoods(&self.predict(space, inputs, rows)?, &observed)?);
        }
        Ok(values)
    }

    fn kernels(&self, kmn: &Kmn, finishing: &Finishing) -> (Vec<f64>, Vec<f64>) {
        let (mut locations, mut scales) = (Vec::new(), Vec::new());
        for member in self.distinct_members() {
            kmn.decode(
                &self.network.head,
                self.network.free_parameters(member),
                &mut locations,
                &mut scales,
            );
        }
        finishing.apply(&mut locations, &mut scales);
        (locations, scales)
    }

    fn decode(
        &self,
        finishing: &Finishing,
        inputs: &Inputs,
        rows: &[u32],
        widths: Parts<usize>,
        parts: Parts<&mut [f64]>,
    ) {
        let (isa, head) = (Isa::active(), &self.network.head);
        let [weights, masses, locations, scales] = parts;
        let (distinct, share) = (self.distinct_members().len(), 1.0 / self.members.len() as f64);
        let (layer, tile_rows) = (self.network.output_layer(), rows.len().min(TILE_ROWS));
        let mut workspace = Workspace::new(&self.network, tile_rows);
        let mut outputs = Matrix::zeros(tile_rows, head.outputs());
        let mut scratch = Vec::new();
        // A KMN's spread lies in its weights. As a power of a normal density, this divides it.
        let sharpness =
            if matches!(head.mixture, HeadKind::Kmn(_)) { finishing.spread.powi(-2) } else { 1.0 };
        for (tile, rows) in rows.chunks(TILE_ROWS).enumerate() {
            for (index, member) in self.members.iter().enumerate() {
                let below = workspace.forward(isa, &self.network, member, inputs, rows, None);
                let bias = Finish::Bias(&member[layer.bias.range()]);
                isa.product(
                    Left::Plain(below),
                    layer.weights.view(member),
                    outputs.top_mut(rows.len()),
                    bias,
                );
                for offset in 0..rows.len() {
                    let (row, outputs) = (tile * TILE_ROWS + offset, outputs.view().row(offset));
                    let own = |part: usize| {
                        let each = widths[part] / distinct;
                        let start = row * widths[part] + index % distinct * each;
                        start..start + each
                    };
                    let masses = &mut masses[row * head.masses..][..head.masses];
                    head.add_weights(
                        outputs,
                        share,
                        sharpness,
                        &mut scratch,
                        &mut weights[own(0)],
                        masses,
                    );
                    if let HeadKind::Mdn(mdn) = &head.mixture {
                        mdn.decode(head, outputs, &mut locations[own(2)], &mut scales[own(3)]);
                    }
                }
            }
        }
        finishing.apply(locations, scales);
    }
}
