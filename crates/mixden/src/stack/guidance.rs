//! How members stand on a guide.

use mixden_data::{InputLayout, Inputs};
use mixden_dist::watch::each_job;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::guide::predictor::Guide;

/// Rows whose guide values one thread finds at a time.
const JOB_ROWS: usize = 256;
/// As an input, the guide's value is held within this many standard deviations of the targets.
const FARTHEST_INPUT: f32 = 5.0;

/// What a kind of network has of the guide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Footing {
    /// Nothing.
    Plain,
    /// Its value, as one more input.
    Beside,
    /// Its value alone, from which it models the residual.
    Upon,
    /// Its value and all the inputs, from which it models the residual.
    Both,
}

impl Footing {
    /// In the order in which more effort adds them.
    pub const ALL: [Self; 4] = [Self::Plain, Self::Beside, Self::Upon, Self::Both];

    pub fn is_residual(self) -> bool {
        matches!(self, Self::Upon | Self::Both)
    }

    /// How many of the guide's values it reads.
    pub fn added_inputs(self, dims: usize) -> usize {
        if self == Self::Plain { 0 } else { dims }
    }

    /// The inputs of such a network. The guide's values come first.
    pub fn layout(self, plain: &InputLayout, dims: usize) -> InputLayout {
        let own = if self == Self::Upon { InputLayout::default() } else { plain.clone() };
        let added = self.added_inputs(dims);
        InputLayout { continuous: own.continuous + added, numeric: own.numeric + added, ..own }
    }
}

/// A guide, and what its members were trained with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Guidance {
    pub guide: Guide,
    /// The typical size of its errors on rows that it hasn't seen: the unit of the residuals.
    pub unit: f64,
    /// The rows that it was fitted to.
    pub rows: usize,
}

/// What a guide says of some rows, each as rows × targets in latent units.
#[derive(Default)]
pub(crate) struct Readings {
    /// Its values at the nearest inputs within the training range.
    pub values: Vec<f32>,
    /// What the trend adds past that range, and the variance that comes with it. Both are empty
    /// if every row is within the range.
    pub trends: Vec<f32>,
    pub doubts: Vec<f32>,
}

impl Guidance {
    /// The guide's values, trends included.
    pub fn values(&self, inputs: &Inputs, rows: &[u32]) -> Vec<f32> {
        self.each(rows, |rows, out| self.guide.predict(inputs, rows, out))
    }

    /// `fence` brings inputs within the training range.
    pub fn read(&self, inputs: &Inputs, rows: &[u32], fence: impl Fn(&mut Inputs)) -> Readings {
        let (mut values, dims) = (self.values(inputs, rows), self.guide.dims());
        let doubts = self.each(rows, |rows, out| self.guide.doubt(inputs, rows, out));
        let outside = Vec::from_iter(
            (0..rows.len()).filter(|at| doubts[at * dims..][..dims].iter().any(|&it| it > 0.0)),
        );
        if outside.is_empty() {
            return Readings { values, ..Readings::default() };
        }
        let mut nearest =
            inputs.select(&Vec::from_iter(outside.iter().map(|&at| rows[at] as usize)));
        fence(&mut nearest);
        let (within, mut trends) = (
            self.values(&nearest, &Vec::from_iter(0..outside.len() as u32)),
            vec![0.0; values.len()],
        );
        for (place, within) in outside.iter().flat_map(|at| at * dims..(at + 1) * dims).zip(within)
        {
            (values[place], trends[place]) = (within, values[place] - within);
        }
        Readings { values, trends, doubts }
    }

    fn each(&self, rows: &[u32], write: impl Fn(&[u32], &mut [f32]) + Sync) -> Vec<f32> {
        let dims = self.guide.dims();
        let mut all = vec![0.0; rows.len() * dims];
        // Even to ask for the thread pool would show in the time of one row.
        if rows.len() > JOB_ROWS {
            let jobs = rows.par_chunks(JOB_ROWS).zip(all.par_chunks_mut(JOB_ROWS * dims));
            each_job("guiding", jobs, || (), |(), (rows, out)| write(rows, out))
        } else {
            write(rows, &mut all)
        }
        all
    }

    /// The inputs of a network that has the guide's `values`, for all the rows of `plain`.
    pub fn inputs(&self, footing: Footing, plain: &Inputs, values: &[f32]) -> Inputs {
        let keeps = usize::from(footing != Footing::Upon);
        let width = keeps * plain.numeric.len() / plain.rows.max(1);
        let mut numeric = Vec::with_capacity(values.len() + plain.rows * width);
        for (row, values) in values.chunks(self.guide.dims()).enumerate() {
            let standardised = values
                .iter()
                .zip(&self.guide.extents)
                .map(|(value, extent)| (value - extent.center) / extent.scale);
            numeric.extend(standardised.map(|value| value.clamp(-FARTHEST_INPUT, FARTHEST_INPUT)));
            numeric.extend_from_slice(&plain.numeric[row * width..][..width]);
        }
        Inputs {
            rows: plain.rows,
            numeric,
            codes: plain.codes[..keeps * plain.codes.len()].to_vec(),
            known: None,
        }
    }
}
