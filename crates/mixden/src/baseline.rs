//! The mixture that ignores the inputs, against which a model's scores are shown.

use rayon::prelude::*;

use crate::config::Settings;
use crate::data::sample::evenly;
use crate::ensemble::Ensemble;
use crate::head::Head;
use crate::members::{Fitting, Lineup};
use crate::network::{Architecture, Network};
use crate::progress::Task;
use crate::seed::Seed;
use crate::{Result, Split};

/// The most rows that it is fitted to.
const BASELINE_ROWS: usize = 100_000;

impl Fitting<'_> {
    /// A mixture that ignores the inputs.
    pub fn baseline(self, settings: &Settings, task: Task) -> Result<Ensemble> {
        let seed = Seed(settings.random_state);
        let network = Network::new(
            Architecture::blind(),
            Head::new(settings, self.problem, self.rows, seed)?,
        )?;
        let train = evenly(self.rows, BASELINE_ROWS);
        let trained =
            self.train(&network, settings, &Split { train, test: Vec::new() }, seed, None, task)?;
        Ok(Ensemble { network, members: vec![trained.parameters] })
    }

    /// The baseline's settings. Where rows come in groups or periods their number overstates what
    /// they can teach, so the members' held-out rows say how many components to have.
    pub fn baseline_settings(self, lineup: &Lineup, task: Task) -> Result<Settings> {
        let facts = self.problem.facts(self.rows.len());
        let full = Settings::baseline(&facts, lineup.settings.min_scale);
        let folds = lineup.held_out();
        if !self.problem.data.observed.has_clusters()
            || folds.is_empty()
            || !self.validation.is_empty()
        {
            return Ok(full);
        }
        let mut best = (self.blind_losses(&full, &folds, task)?, full.clone());
        for n_centers in (1..=full.n_centers.ilog2()).map(|halvings| full.n_centers >> halvings) {
            let settings = Settings { n_centers, ..full.clone() };
            let losses = self.blind_losses(&settings, &folds, task)?;
            // A vote, since one fold with a group unlike all others would decide a mean.
            if 2 * losses.iter().zip(&best.0).filter(|(new, old)| new < old).count() > folds.len() {
                best = (losses, settings);
            }
        }
        Ok(best.1)
    }

    /// The mean loss of `folds`, each under a baseline that was fitted without it, as a member is.
    pub fn blind_loss(self, settings: &Settings, folds: &[&[u32]], task: Task) -> Result<f64> {
        let weights = folds.iter().map(|fold| self.problem.targets.total_weight(fold));
        let (total, losses) =
            (weights.clone().sum::<f64>(), self.blind_losses(settings, folds, task)?);
        Ok(weights.zip(losses).map(|(weight, loss)| weight / total * loss).sum())
    }

    fn blind_losses(self, settings: &Settings, folds: &[&[u32]], task: Task) -> Result<Vec<f64>> {
        let loss = |fold: &&[u32]| {
            let mut is_held = vec![false; self.problem.training_rows];
            fold.iter().for_each(|&row| is_held[row as usize] = true);
            let rows = self.rows.iter().copied().filter(|&row| !is_held[row as usize]);
            let rows = Vec::from_iter(rows);
            Ok(self.loss(&Fitting { rows: &rows, ..self }.baseline(settings, task)?, fold))
        };
        folds.par_iter().map(loss).collect()
    }
}
