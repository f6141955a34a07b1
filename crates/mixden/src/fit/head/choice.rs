//! The head that a fit's settings and targets call for.

use mixden_data::empirical::spread::{Sorted, extremes};
use mixden_data::{Error, Result, Scaling};
use mixden_dist::Family;

use crate::fit::head::{centers, mass_centers::with_masses};
use crate::likelihood::dependence::{estimate::FrameEstimate, frame::PackedFrame};
use crate::likelihood::head::{Head, HeadKind, Kmn, ScaleRange};
use crate::likelihood::mdn::Mdn;
use crate::likelihood::targets::Targets;
use crate::options::choices::{CenterSampling, CovarianceType, ModelKind};
use crate::options::config::Settings;
use crate::seed::{Seed, Stream};

/// The largest coefficient of variation of a negative binomial's mean: a size of about 0.001.
const WIDEST_MIXING: f64 = 30.0;
/// With fewer targets a network soon learns their means, and would have to unlearn a poor line.
const FEWEST_SLOPED_TARGETS: usize = 5;

impl Head {
    pub fn new(
        settings: &Settings,
        targets: &Targets,
        masses: usize,
        rows: &[u32],
        seed: Seed,
    ) -> Result<Self> {
        let dims = targets.dims;
        if settings.family == Family::StudentT && targets.axes.iter().any(|axis| axis.is_rounded) {
            let reason = "with several targets, Student-t components take no grid";
            return Err(Error::conflict("family = student_t", "resolution", reason));
        }
        let points = targets.points(rows.iter().copied());
        let covariance = match settings.covariance_type {
            CovarianceType::Shared if dims == 1 => CovarianceType::Full,
            asked => asked,
        };
        let is_shared = settings.model == ModelKind::Mdn && covariance == CovarianceType::Shared;
        let whitens = settings.tactics.whitens;
        let is_whitened = is_shared || whitens && covariance == CovarianceType::Full;
        let mixture = match settings.model {
            ModelKind::Mdn => HeadKind::Mdn(Mdn {
                components: settings.n_centers,
                family: settings.family,
                covariance,
                shared_shift: settings.tactics.shares_shift || is_shared,
                is_whitened,
                has_slopes: is_whitened
                    && dims >= FEWEST_SLOPED_TARGETS
                    && settings.scaling() == Scaling::Robust,
            }),
            ModelKind::Kmn => {
                let (method, rng) =
                    (settings.center_sampling_method, &mut seed.stream(Stream::Centers));
                let mut places = match dims {
                    1 => targets.kernel_places(rows),
                    _ => targets.filled_points(rows, false),
                };
                let mut frame = Vec::new();
                if whitens {
                    let (_, points, weights) = FrameEstimate::sample(targets, rows);
                    let factor = FrameEstimate::of(points, &weights, &targets.axes).factor;
                    places.chunks_exact_mut(dims).for_each(|place| factor.forward(place));
                    frame = PackedFrame::pack(&factor);
                }
                // A grid's values and censoring's limits are just where kernels belong.
                let is_blurred = settings.tactics.smooths_kernels
                    && settings.early_stopping
                    && method == CenterSampling::KMeans
                    && !targets.has_intervals;
                // Among many targets, every cluster's mean is far from most rows, and the middle isn't.
                let has_middle = settings.tactics.centers_middle
                    && method != CenterSampling::All
                    && settings.n_centers > 1;
                let choose = |places: &[f64], dims: usize| {
                    let blurred = is_blurred.then(|| centers::blurred(places.to_vec(), dims, rng));
                    let places = blurred.as_deref().unwrap_or(places);
                    let mut centers = centers::choose(
                        places,
                        dims,
                        method,
                        settings.n_centers - usize::from(has_middle),
                        settings.keep_edges,
                        rng,
                    )?;
                    let median = |axis| {
                        Sorted::of(places.iter().skip(axis).step_by(dims).copied()).quantile(0.5)
                    };
                    centers.extend((0..dims).filter(|_| has_middle).map(median));
                    Ok(centers)
                };
                let (centers, mass_logits) = with_masses(targets, rows, &places, choose)?;
                let centers = centers.into_iter().map(|center| center as f32).collect();
                HeadKind::Kmn(Kmn {
                    centers,
                    scales: settings.init_scales.len(),
                    train_scales: settings.train_scales,
                    mass_logits,
                    frame,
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
        // With shared covariance a scale is the product of two.
        let smallest = if is_shared { settings.min_scale.sqrt() } else { settings.min_scale };
        let scales = ScaleRange { ln_min: smallest.ln() as f32, ln_max: largest.ln() as f32 };
        Ok(Self { dims, masses, axes: targets.axes.clone(), scales, mixture })
    }
}
