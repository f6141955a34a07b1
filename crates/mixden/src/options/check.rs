//! Checks on options, alone and together, that need no data.

use mixden_data::{Error, Result};
use mixden_dist::Family;

use crate::limits;
use crate::options::choices::{
    AutoOr, CenterSampling, CovarianceType, ModelKind, PerTarget, Support,
};
use crate::options::config::Config;

/// Far past any useful rate, penalty or standardised scale, and still safe to square in f32.
const LARGEST: f64 = 1e6;
const SMALLEST_SCALE: f64 = 1e-9;

impl Config {
    /// Refuses values out of range, and options that don't go together.
    pub fn check(&self) -> Result<()> {
        self.check_counts()?;
        self.check_numbers()?;
        self.check_target()?;
        self.check_directions()?;
        self.check_combinations()
    }

    fn check_counts(&self) -> Result<()> {
        let counts = [
            ("n_centers", self.n_centers, Some(limits::CENTERS)),
            ("n_members", self.n_members, Some(limits::MEMBERS)),
            ("n_training_epochs", self.n_training_epochs, Some(limits::EPOCHS)),
            ("batch_size", self.batch_size, None),
            ("init_scales", self.init_scales.as_ref().map(Vec::len), Some(limits::SCALES)),
        ];
        let sizes = self.hidden_sizes.as_deref().unwrap_or_default();
        let widths =
            sizes.iter().map(|&size| ("hidden_sizes", Some(size), Some(limits::LAYER_SIZE)));
        for (name, count, limit) in counts.into_iter().chain(widths) {
            match (count, limit) {
                (Some(0), _) => return Err(Error::option(name, "needs at least 1")),
                (Some(count), Some(limit)) => limit.check(count)?,
                _ => {}
            }
        }
        limits::LAYERS.check(sizes.len())?;
        limits::FREQUENCIES.check(self.n_frequencies.unwrap_or(0))?;
        match self.n_jobs {
            Some(0) => Err(Error::option("n_jobs", "can't be 0; use -1 for all cores")),
            jobs => limits::JOBS.check(jobs.unwrap_or(1).max(1) as usize),
        }
    }

    fn check_numbers(&self) -> Result<()> {
        let numbers = [
            ("learning_rate", self.learning_rate, 1e-12, LARGEST),
            ("min_scale", self.min_scale, SMALLEST_SCALE, 1.0),
            ("dropout", self.dropout, 0.0, 0.99),
            ("x_noise_std", self.x_noise_std, 0.0, LARGEST),
            ("y_noise_std", self.y_noise_std, 0.0, LARGEST),
            ("weight_decay", self.weight_decay, 0.0, LARGEST),
            ("l1_reg", self.l1_reg, 0.0, LARGEST),
            ("l2_reg", self.l2_reg, 0.0, LARGEST),
            ("entropy_reg_coef", self.entropy_reg_coef, -LARGEST, LARGEST),
        ];
        let scales = self.init_scales.iter().flatten();
        let scales = scales.map(|&scale| ("init_scales", Some(scale), SMALLEST_SCALE, LARGEST));
        for (name, value, least, most) in numbers.into_iter().chain(scales) {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                return Err(Error::option(
                    name,
                    format!("is {value:?}, but must be from {least:?} to {most:?}"),
                ));
            }
        }
        Ok(())
    }

    fn check_target(&self) -> Result<()> {
        for support in entries("support", &self.support)? {
            if let Support::Between(lower, upper) = *support
                && (lower.iter().chain(&upper).any(|bound| !bound.is_finite())
                    || lower.zip(upper).is_some_and(|(lower, upper)| lower >= upper))
            {
                return Err(Error::option("support", "needs finite bounds, the lower one first"));
            }
        }
        for masses in entries("point_masses", &self.point_masses)? {
            if matches!(masses, AutoOr::Given(masses) if masses.iter().any(|it| !it.is_finite())) {
                return Err(Error::option("point_masses", "must be finite"));
            }
        }
        for step in entries("resolution", &self.resolution)? {
            if matches!(*step, AutoOr::Given(step) if !(step.is_finite() && step >= 0.0)) {
                return Err(Error::option("resolution", "must be `auto`, a positive step, or 0"));
            }
        }
        Ok(())
    }

    fn check_directions(&self) -> Result<()> {
        match self.monotone.iter().flatten().find(|(_, direction)| !(-1..=1).contains(*direction)) {
            Some((name, direction)) => Err(Error::option(
                "monotone",
                format!("gives `{name}` {direction}, but a direction is 1 or -1"),
            )),
            None => Ok(()),
        }
    }

    fn check_combinations(&self) -> Result<()> {
        let given = self.to_map();
        let kind = self.model_kind();
        let foreign = Self::OPTIONS.iter().find(|option| {
            option.only_for.is_some_and(|only| only != kind) && given.contains_key(option.name)
        });
        if let Some(option) = foreign {
            let (model, owner) = match kind {
                ModelKind::Mdn => ("model = mdn", "only the KMN takes it"),
                ModelKind::Kmn => ("model = kmn", "only the MDN takes it"),
            };
            return Err(Error::conflict(option.name, model, owner));
        }
        if self.family == Some(Family::Laplace)
            && let Some(covariance @ (CovarianceType::Shared | CovarianceType::Full)) =
                self.covariance_type
        {
            let reason = "Laplace components are independent along each axis";
            let asked = match covariance {
                CovarianceType::Full => "covariance_type = full",
                _ => "covariance_type = shared",
            };
            return Err(Error::conflict("family = laplace", asked, reason));
        }
        if self.init_scales.iter().flatten().any(|&scale| Some(scale) < self.min_scale) {
            return Err(Error::conflict(
                "init_scales",
                "min_scale",
                "a scale is below the smallest",
            ));
        }
        if self.center_sampling_method == Some(CenterSampling::All) && self.n_centers.is_some() {
            let reason = "every distinct target is a centre, so leave `n_centers` unset";
            return Err(Error::conflict("center_sampling_method = all", "n_centers", reason));
        }
        Ok(())
    }
}

/// What an option says of each target, or of all.
fn entries<'a, T: PerTarget>(name: &str, value: &'a Option<T>) -> Result<&'a [T]> {
    let entries = value.as_ref().map_or(&[][..], T::entries);
    if entries.iter().any(|entry| entry.list().is_some()) {
        return Err(Error::option(name, "has a list where one target's entry should be"));
    }
    Ok(entries)
}
