//! The head that a fit's settings and targets call for.

use mixden_data::Result;
use mixden_data::empirical::spread::extremes;

use crate::fit::centers;
use crate::likelihood::head::{Head, HeadKind, Kmn, ScaleRange};
use crate::likelihood::mdn::Mdn;
use crate::likelihood::targets::Targets;
use crate::options::choices::{CenterSampling, ModelKind};
use crate::options::config::Settings;
use crate::seed::{Seed, Stream};

/// The largest coefficient of variation of a negative binomial's mean: a size of about 0.001.
const WIDEST_MIXING: f64 = 30.0;

impl Head {
    pub fn new(
        settings: &Settings,
        targets: &Targets,
        masses: usize,
        rows: &[u32],
        seed: Seed,
    ) -> Result<Self> {
        let dims = targets.dims;
        let points = targets.points(rows.iter().copied());
        let mixture = match settings.model {
            ModelKind::Mdn => HeadKind::Mdn(Mdn {
                components: settings.n_centers,
                family: settings.family,
                covariance: settings.covariance_type,
                shared_shift: settings.tactics.shares_shift,
            }),
            ModelKind::Kmn => {
                let (method, rng) =
                    (settings.center_sampling_method, &mut seed.stream(Stream::Centers));
                let mut places = targets.kernel_places(rows);
                // A grid's values and censoring's limits are just where kernels belong.
                if settings.tactics.smooths_kernels
                    && settings.early_stopping
                    && method == CenterSampling::KMeans
                    && !targets.has_intervals
                {
                    places = centers::blurred(places, dims, rng);
                }
                let centers = centers::choose(
                    &places,
                    dims,
                    method,
                    settings.n_centers,
                    settings.keep_edges,
                    rng,
                )?;
                let centers = centers.into_iter().map(|center| center as f32).collect();
                HeadKind::Kmn(Kmn {
                    centers,
                    scales: settings.init_scales.len(),
                    train_scales: settings.train_scales,
                })
            }
        };
        // No component needs to be wider than the targets' whole range, and a wild one would
        // ruin the mean of a target with a bound.
        let (least, most) = extremes(&points);
        let asked =
            settings.init_scales.iter().copied().filter(|_| settings.model == ModelKind::Kmn);
        let range =
            targets.rates.as_ref().map_or(most - least, |it| WIDEST_MIXING / f64::from(it.unit));
        let largest = asked.fold(range.max(4.0), f64::max);
        let scales =
            ScaleRange { ln_min: settings.min_scale.ln() as f32, ln_max: largest.ln() as f32 };
        Ok(Self { dims, masses, scales, mixture })
    }
}
