//! The mixture that ignores the inputs, against which a model's scores are shown.

use mixden_data::{Result, Split};
use mixden_data::{empirical::sample::evenly, split::holdouts};
use mixden_kernel::Isa;
use rayon::prelude::*;

use crate::fit::{fitting::Fitting, problem::Problem};
use crate::likelihood::head::Head;
use crate::network::architecture::Architecture;
use crate::network::parameters::Network;
use crate::options::config::{Config, Settings};
use crate::progress::Task;
use crate::seed::{Seed, Stream};
use crate::stack::ensemble::Ensemble;
use crate::train::{added::Added, job::TrainingJob};

/// The most rows that it is fitted to.
const BASELINE_ROWS: usize = 100_000;
/// The most that a fold's loss counts in a choice, or one with an odd group would decide alone.
const MOST_SAY: f64 = 0.25;
/// A smaller mixture that loses this much on its own rows misses a regime, which one fold may hold.
const MOST_LOST: f64 = 0.25;
const FOLDS: usize = 5;

impl Fitting<'_> {
    /// A mixture that ignores the inputs.
    pub fn baseline(self, config: &Config, task: Task) -> Result<Ensemble> {
        self.blind_fit(&self.baseline_settings(config, task)?, task)
    }

    /// The baseline's settings, were the rows independent.
    pub fn full_baseline(self, config: &Config) -> Settings {
        let facts = self.problem.facts(self.rows.len());
        Settings::baseline(&facts, Settings::new(config, &facts).min_scale)
    }

    fn blind_fit(self, settings: &Settings, task: Task) -> Result<Ensemble> {
        let (Problem { space, data, targets, .. }, seed) =
            (self.problem, Seed(settings.random_state));
        let head = Head::new(settings, targets, space.masses(), self.rows, seed)?;
        let network = Network::new(Architecture::blind(), head)?;
        let split = &Split { train: evenly(self.rows, BASELINE_ROWS), test: Vec::new() };
        let job = TrainingJob {
            isa: Isa::active(),
            network: &network,
            inputs: &data.inputs,
            leading: &[],
            targets,
            settings,
            split,
            seed,
            clusters: None,
            added: Added::Nothing,
            remote: None,
        };
        let parameters = job.train(None, task)?.parameters;
        Ok(Ensemble::plain(network, vec![parameters]))
    }

    /// The baseline's settings. Where rows come in groups or periods their number overstates what
    /// they can teach, so cross-validation says how many components to have.
    fn baseline_settings(self, config: &Config, task: Task) -> Result<Settings> {
        let full = self.full_baseline(config);
        let observed = &self.problem.data.observed;
        if !observed.has_clusters() || full.n_centers == 1 {
            return Ok(full);
        }
        let rows = &evenly(self.rows, BASELINE_ROWS);
        let rng = &mut Seed(full.random_state).stream(Stream::Folds);
        let Ok(splits) = holdouts(observed, rows, FOLDS, 1.0 / FOLDS as f64, rng) else {
            return Ok(full);
        };
        let folds = Vec::from_iter(splits.iter().map(|split| &split.test[..]));
        let sample = Fitting { rows, ..self };
        let seen_loss = |settings: &Settings| {
            sample.blind_fit(settings, task).and_then(|baseline| sample.loss(&baseline, rows))
        };
        let highest = seen_loss(&full)? + MOST_LOST;
        let mut best = (sample.blind_losses(&full, &folds, task)?, full.clone());
        for n_centers in (1..=full.n_centers.ilog2()).map(|halvings| full.n_centers >> halvings) {
            let settings = Settings { n_centers, ..full.clone() };
            if seen_loss(&settings)? > highest {
                break;
            }
            let losses = sample.blind_losses(&settings, &folds, task)?;
            let gain = |(old, new): (&f64, &f64)| (old - new).clamp(-MOST_SAY, MOST_SAY);
            if best.0.iter().zip(&losses).map(gain).sum::<f64>() > 0.0 {
                best = (losses, settings);
            }
        }
        Ok(best.1)
    }

    /// For each of `folds`, a baseline that was fitted without it, as a member is.
    pub fn blind_fits(
        self,
        settings: &Settings,
        folds: &[&[u32]],
        task: Task,
    ) -> Result<Vec<Ensemble>> {
        let without = |fold: &&[u32]| {
            let mut is_held = vec![false; self.problem.training_rows];
            fold.iter().for_each(|&row| is_held[row as usize] = true);
            let rows = self.rows.iter().copied().filter(|&row| !is_held[row as usize]);
            Fitting { rows: &Vec::from_iter(rows), ..self }.blind_fit(settings, task)
        };
        folds.par_iter().map(without).collect()
    }

    fn blind_losses(self, settings: &Settings, folds: &[&[u32]], task: Task) -> Result<Vec<f64>> {
        let baselines = self.blind_fits(settings, folds, task)?;
        baselines.iter().zip(folds).map(|(baseline, fold)| self.loss(baseline, fold)).collect()
    }
}
