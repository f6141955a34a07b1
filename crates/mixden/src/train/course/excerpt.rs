//! Some rows of a job, which are then a job of their own.

use mixden_data::{Inputs, Split};
use mixden_kernel::Isa;
use serde::{Deserialize, Serialize};

use crate::likelihood::targets::Targets;
use crate::network::parameters::Network;
use crate::options::config::Settings;
use crate::remote::rows::{inputs_of, of_rows};
use crate::seed::Seed;
use crate::train::added::{Added, RampedInput, Ramps};
use crate::train::job::TrainingJob;

/// All that a job has of the rows. They are numbered from 0.
#[derive(Serialize, Deserialize)]
pub(crate) struct Excerpt {
    inputs: Inputs,
    leading: Vec<f32>,
    targets: Targets,
    logits: Option<Vec<f32>>,
    ramps: Option<Ramps>,
}

impl Excerpt {
    pub fn of(job: TrainingJob, rows: &[u32]) -> Self {
        let (mut logits, mut ramps) = (None, None);
        match job.added {
            Added::Nothing => {}
            Added::Logits(all) => logits = Some(of_rows(all, job.network.head.masses, rows)),
            Added::Ramps(Ramps { inputs, masses }) => {
                let inputs = inputs.iter().map(|RampedInput { places, means }| RampedInput {
                    places: of_rows(places, 1, rows),
                    means: means.clone(),
                });
                ramps = Some(Ramps { inputs: inputs.collect(), masses: masses.clone() });
            }
        }
        let leading = of_rows(job.leading, job.leading.len() / job.inputs.rows, rows);
        Self {
            inputs: inputs_of(job.inputs, rows),
            leading,
            targets: job.targets.select(rows),
            logits,
            ramps,
        }
    }

    /// With the inputs that the shards have of these rows.
    pub fn completed(self, remote: Inputs) -> Self {
        Self { inputs: self.inputs.followed_by(remote), ..self }
    }

    pub fn job<'a>(
        &'a self,
        network: &'a Network,
        settings: &'a Settings,
        split: &'a Split,
        seed: Seed,
    ) -> TrainingJob<'a> {
        let Self { inputs, leading, targets, logits, ramps } = self;
        let added = logits.as_deref().map(Added::Logits).or(ramps.as_ref().map(Added::Ramps));
        let (isa, added) = (Isa::active(), added.unwrap_or_default());
        let (clusters, remote) = (None, None);
        TrainingJob {
            isa,
            network,
            inputs,
            leading,
            targets,
            settings,
            split,
            seed,
            clusters,
            added,
            remote,
        }
    }
}
