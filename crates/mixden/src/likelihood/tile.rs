//! The targets of the rows that go through a network together.

use mixden_kernel::{Buffer, Isa, MAX_LANES, Noise};

use crate::likelihood::targets::Targets;

/// Rows that go through the layers together: few enough for the activations to stay in cache.
pub(crate) const TILE_ROWS: usize = 128;
pub(super) const VECTORS: usize = 2;
/// The rows in a group, on the widest instruction set.
pub(super) const MOST_ROWS: usize = VECTORS * MAX_LANES;

/// The targets of one tile of rows, laid out so that a vector spans rows.
pub(crate) struct TileTargets {
    /// The distance between one target's values and the next's.
    pub(super) capacity: usize,
    pub(super) values: Buffer,
    pub(super) weights: Buffer,
    pub(super) has_events: bool,
    pub(super) has_intervals: bool,
    pub(super) lower: Buffer,
    pub(super) upper: Buffer,
    pub(super) width: Buffer,
    pub(super) masses: Vec<u32>,
    /// For a count family, as in a [`RateFrame`](crate::likelihood::counts::rates::RateFrame).
    pub(super) shifts: Buffer,
    pub(super) unit: f32,
    noise: Buffer,
    pub(super) windows: Option<Box<TileTargets>>,
}

impl TileTargets {
    pub fn new(rows: usize, targets: &Targets) -> Self {
        let capacity = rows.next_multiple_of(MOST_ROWS);
        Self {
            capacity,
            values: Buffer::zeros(capacity * targets.dims),
            weights: Buffer::zeros(capacity),
            has_events: targets.events.is_some(),
            has_intervals: targets.has_intervals,
            lower: Buffer::zeros(capacity * targets.dims),
            upper: Buffer::zeros(capacity * targets.dims),
            width: Buffer::zeros(capacity * targets.dims),
            masses: vec![0; capacity * targets.dims],
            shifts: Buffer::zeros(capacity),
            unit: targets.rates.as_ref().map_or(1.0, |rates| rates.unit),
            noise: Buffer::zeros(capacity),
            windows: targets.windows.as_ref().map(|windows| Box::new(Self::new(rows, windows))),
        }
    }

    /// Takes `rows`, with their weights multiplied by `scale`. The lanes left over get weight 0.
    pub fn gather(&mut self, targets: &Targets, rows: &[u32], scale: f32) {
        if let Some((tile, windows)) = self.windows.as_mut().zip(targets.windows.as_ref()) {
            tile.gather(windows, rows, scale);
        }
        for (axis, values) in self.values.chunks_exact_mut(self.capacity).enumerate() {
            for (value, &row) in values.iter_mut().zip(rows) {
                *value = targets.values[row as usize * targets.dims + axis];
            }
        }
        let (used, spare) = self.weights.split_at_mut(rows.len());
        spare.fill(0.0);
        for (weight, &row) in used.iter_mut().zip(rows) {
            *weight = scale * targets.weight(row);
        }
        if let Some(rates) = &targets.rates {
            self.shifts
                .iter_mut()
                .zip(rows)
                .for_each(|(shift, &row)| *shift = rates.shifts[row as usize]);
        }
        if let Some(events) = &targets.events {
            let (lower, upper, width) = (&mut *self.lower, &mut *self.upper, &mut *self.width);
            for axis in 0..targets.dims {
                for (lane, &row) in (axis * self.capacity..).zip(rows) {
                    let event = events[row as usize * targets.dims + axis];
                    (lower[lane], upper[lane]) = (event.lower, event.upper);
                    (width[lane], self.masses[lane]) = (event.width, event.masses);
                }
            }
        }
    }

    /// Moves every value, and its interval and window with it, by Gaussian noise.
    pub fn jitter(&mut self, isa: Isa, noise: &mut Noise, std: f32) {
        for start in (0..self.values.len()).step_by(self.capacity) {
            isa.fill_normal(noise, &mut self.noise, std);
            let moved = [&mut self.values, &mut self.lower, &mut self.upper];
            for all in moved.into_iter().take(if self.has_intervals { 3 } else { 1 }) {
                isa.blend(&mut all[start..][..self.capacity], 1.0, &self.noise, 1.0);
            }
        }
        if let Some(TileTargets { values, lower, upper, .. }) = self.windows.as_deref_mut() {
            [values, lower, upper].into_iter().for_each(|it| isa.blend(it, 1.0, &self.noise, 1.0));
        }
    }
}
