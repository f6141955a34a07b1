//! All that one network's training is given.

use mixden_data::{Inputs, Split};
use mixden_kernel::Isa;

use crate::likelihood::targets::Targets;
use crate::network::parameters::Network;
use crate::options::config::Settings;
use crate::seed::Seed;
use crate::train::added::Added;

/// What one network is trained on, and how.
#[derive(Clone, Copy)]
pub(crate) struct TrainingJob<'a> {
    pub isa: Isa,
    pub network: &'a Network,
    pub inputs: &'a Inputs,
    pub targets: &'a Targets,
    pub settings: &'a Settings,
    pub split: &'a Split,
    pub seed: Seed,
    /// For each training row, a number that it shares with rows that may share its errors.
    pub clusters: Option<&'a [u32]>,
    pub added: Added<'a>,
}
