//! The rows of a problem that one model is fitted on.

use mixden_data::{InputLayout, Result};

use crate::finish::held_out::{Fold, HeldOut};
use crate::fit::problem::Problem;
use crate::likelihood::{head::Head, targets::Targets};
use crate::network::{architecture::Architecture, parameters::Network};
use crate::options::config::Settings;
use crate::seed::Seed;
use crate::stack::ensemble::Ensemble;

/// Rows of a problem to fit on.
#[derive(Clone, Copy)]
pub(crate) struct Fitting<'a> {
    pub problem: &'a Problem,
    pub rows: &'a [u32],
    /// Rows to validate on; if there are none, each member holds out its own.
    pub validation: &'a [u32],
}

impl<'a> Fitting<'a> {
    pub fn judged(self, folds: Vec<Fold>) -> HeldOut<'a> {
        let Problem { space, data, remote, .. } = self.problem;
        HeldOut { space, data, remote: remote.as_ref(), folds }
    }

    /// A network for these inputs and targets.
    pub fn network(
        self,
        settings: &Settings,
        layout: &InputLayout,
        targets: &Targets,
    ) -> Result<Network> {
        let Settings { n_frequencies, ref hidden_sizes, hidden_nonlinearity, random_state, .. } =
            *settings;
        let architecture =
            Architecture::new(layout, n_frequencies, hidden_sizes, hidden_nonlinearity);
        let masses = self.problem.space.masses();
        Network::new(
            architecture,
            Head::new(settings, targets, masses, self.rows, Seed(random_state))?,
        )
    }

    /// The network that has no guide.
    pub fn plain_network(self, settings: &Settings) -> Result<Network> {
        self.network(settings, &self.problem.schema.layout(), &self.problem.targets)
    }

    /// A baseline's mean loss on `rows`, in the targets' own units.
    pub fn loss(self, baseline: &Ensemble, rows: &[u32]) -> Result<f64> {
        let Problem { space, data, targets, .. } = self.problem;
        let values = baseline.log_likelihoods(space, &data.inputs, &data.observed, rows)?;
        Ok(-targets.mean(rows, |place, _| values[place]))
    }
}
