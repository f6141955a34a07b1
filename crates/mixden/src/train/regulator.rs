//! Regularisation that follows the gap between the validation and the training loss.
//!
//! No fixed amount suits all tables: what rescues a noisy one blurs a precise one. So the strength
//! starts at 0, rises while the network overfits, and falls again when it stops.

use crate::options::config::Settings;

/// The gap, in nats for each row and target, that is left alone.
const TOLERATED_GAP: f64 = 0.15;
/// The change in strength at a checkpoint for each nat past that gap, and the largest change.
const GAIN: f64 = 0.4;
const LARGEST_CHANGE: f64 = 0.2;

/// The amounts at strength 1.
const X_NOISE: f64 = 0.15;
const DROPOUT: f64 = 0.07;
const INPUT_SHRINKAGE: f64 = 0.1;

pub(super) struct Regulator<'a> {
    settings: &'a Settings,
    strength: f64,
}

impl<'a> Regulator<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, strength: 0.0 }
    }

    pub fn observe(&mut self, gap: f64) {
        let change = (GAIN * (gap - TOLERATED_GAP)).clamp(-LARGEST_CHANGE, LARGEST_CHANGE);
        self.strength =
            (self.strength + change).clamp(0.0, self.settings.tactics.greatest_regulation);
    }

    pub fn x_noise_std(&self) -> f32 {
        let Settings { x_noise_std, tactics, .. } = *self.settings;
        (if tactics.regulates_x_noise { X_NOISE * self.strength } else { x_noise_std }) as f32
    }

    /// Dropout adds variance in proportion to its chance, so this keeps pace with the noise.
    pub fn dropout(&self) -> f32 {
        let Settings { dropout, tactics, .. } = *self.settings;
        (if tactics.regulates_dropout { DROPOUT * self.strength.powi(2) } else { dropout }) as f32
    }

    /// The weight of a group lasso on each feature of the first layer.
    pub fn input_shrinkage(&self) -> f32 {
        (INPUT_SHRINKAGE * self.strength) as f32
    }
}
