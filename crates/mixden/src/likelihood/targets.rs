//! The targets as a head reads them: latent, and in f32.

use mixden_data::empirical::sample::evenly;
use mixden_data::empirical::spread::{Sorted, extremes};
use mixden_data::{Observed, rows::windows::Windowed};
use mixden_dist::{LatentOutcome, TargetSpace};
use serde::{Deserialize, Serialize};

use crate::likelihood::counts::rates::RateFrame;
use crate::likelihood::mixed::axes::HeadAxis;
use crate::remote::rows::of_rows;

/// Stands for infinity; its square is still finite.
const FAR: f64 = 1e15;
/// How far past an open interval's edge a kernel stands for it.
const BEYOND: f64 = 0.5;
/// A standardised target past this is wild.
const WILD: f32 = 1e3;

/// What a row says of one target, when some rows say less than its exact value.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct RowEvent {
    pub lower: f32,
    pub upper: f32,
    /// Negative for an exact value, and 0 for point masses alone.
    pub width: f32,
    pub masses: u32,
}

pub(super) const EXACT: RowEvent = RowEvent { lower: 0.0, upper: 1.0, width: -1.0, masses: 0 };

/// The targets of all rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Targets {
    pub dims: usize,
    /// Rows × targets. For an interval, a value within it.
    pub(super) values: Vec<f32>,
    /// Rows × targets.
    pub(super) events: Option<Vec<RowEvent>>,
    /// Empty unless some of several targets have point masses or grids.
    pub axes: Vec<HeadAxis>,
    pub has_intervals: bool,
    /// With a mean of 1.
    pub weights: Option<Vec<f32>>,
    pub(super) ln_jacobians: Vec<f32>,
    /// For truncated rows, the values with which each would have been recorded.
    pub windows: Option<Box<Targets>>,
    /// For a count family, whose values are the counts themselves.
    pub rates: Option<RateFrame>,
}

impl Targets {
    /// Every row must be possible under `space`.
    pub fn new(observed: &Observed, space: &TargetSpace) -> Self {
        let observed = &*observed.less_offsets();
        if let Some(Windowed { outcomes, windows }) = observed.windowed(space) {
            let windows = Some(Box::new(Self::new(&windows, space)));
            return Self { windows, ..Self::new(&outcomes, space) };
        }
        let narrow = |value: f64| value.clamp(-FAR, FAR) as f32;
        let rows = observed.targets.len() / observed.dims;
        let mut values = Vec::with_capacity(observed.targets.len());
        let mut ln_jacobians = Vec::with_capacity(rows);
        // Even if no row lies on a point mass, every row must count against it.
        let exact = || vec![EXACT; observed.targets.len()];
        let mut events = (space.masses() > 0).then(exact);
        for (row, y) in observed.targets.chunks_exact(observed.dims).enumerate() {
            let (censoring, mut ln_jacobian) = (observed.censoring_of(row), 0.0);
            for (kind, &y) in space.kinds.iter().zip(y) {
                let LatentOutcome::Event { lower, upper, masses } = kind.observe(y, censoring)
                else {
                    let y = kind.map.reading(y).unwrap_or(y);
                    values.push(narrow(kind.map.to_latent(y)));
                    ln_jacobian += kind.map.ln_jacobian(y);
                    continue;
                };
                let width = narrow(upper - lower);
                events.get_or_insert_with(exact)[values.len()] =
                    RowEvent { lower: narrow(lower), upper: narrow(upper), width, masses };
                values.push(narrow(match (lower.is_finite(), upper.is_finite()) {
                    (true, true) => 0.5 * (lower + upper),
                    // The other targets learn from this value, and an edge would mislead them.
                    _ if observed.dims > 1 => kind.map.to_latent(y),
                    (true, false) => lower,
                    (false, true) => upper,
                    (false, false) => 0.0,
                }));
            }
            ln_jacobians.push(ln_jacobian as f32);
        }
        let weights = observed.weights.as_ref().map(|weights| {
            let mean: f64 = weights.iter().map(|weight| weight / rows as f64).sum();
            weights.iter().map(|weight| (weight / mean).max(1e-20) as f32).collect()
        });
        let has_intervals = events.iter().flatten().any(|event: &RowEvent| event.width > 0.0);
        let targets = Self {
            dims: observed.dims,
            values,
            events,
            axes: HeadAxis::all(space),
            has_intervals,
            weights,
            ln_jacobians,
            rates: None,
            windows: None,
        };
        if space.is_of_counts() { targets.into_counts(observed) } else { targets }
    }

    /// Those of the given rows, in the given order. Their weights stay as they are.
    pub fn select(&self, rows: &[u32]) -> Self {
        let rate_frame =
            |it: &RateFrame| RateFrame { shifts: of_rows(&it.shifts, 1, rows), unit: it.unit };
        Self {
            values: of_rows(&self.values, self.dims, rows),
            events: self.events.as_ref().map(|all| of_rows(all, self.dims, rows)),
            axes: self.axes.clone(),
            weights: self.weights.as_ref().map(|all| of_rows(all, 1, rows)),
            ln_jacobians: of_rows(&self.ln_jacobians, 1, rows),
            windows: self.windows.as_ref().map(|it| Box::new(it.select(rows))),
            rates: self.rates.as_ref().map(rate_frame),
            ..*self
        }
    }

    /// These targets less `values`, in a new `unit`.
    pub fn residuals(&self, values: &[f32], unit: f64) -> Self {
        let (mut own, factor) = (self.clone(), unit.recip() as f32);
        own.windows = self.windows.as_ref().map(|it| Box::new(it.residuals(values, unit)));
        if let Some(rates) = &mut own.rates {
            rates
                .shifts
                .iter_mut()
                .zip(values)
                .for_each(|(shift, value)| *shift += rates.unit * value);
            rates.unit *= unit as f32;
            return own;
        }
        let moved =
            |value: f32, origin: f32| ((value - origin) * factor).clamp(-FAR as f32, FAR as f32);
        own.values
            .iter_mut()
            .zip(values)
            .for_each(|(value, &origin)| *value = moved(*value, origin));
        for (event, &origin) in
            own.events.iter_mut().flatten().zip(values).filter(|(event, _)| event.width > 0.0)
        {
            let edge = |edge: f32| if edge.abs() < FAR as f32 { moved(edge, origin) } else { edge };
            (event.lower, event.upper, event.width) =
                (edge(event.lower), edge(event.upper), moved(event.width, 0.0));
        }
        for (row, ln_jacobian) in (0..).zip(&mut own.ln_jacobians) {
            let exact = (0..self.dims).filter(|&axis| self.event_of(row, axis).width < 0.0);
            *ln_jacobian += exact.count() as f32 * factor.ln();
        }
        own
    }

    /// A number for each row and target. A point mass stands at the nearest of the other values.
    pub fn stand_ins(&self, space: &TargetSpace) -> Vec<f32> {
        if let Some(rates) = &self.rates {
            return rates.working_responses(self).0;
        }
        let mut values = self.values.clone();
        let rows = Vec::from_iter(0..self.ln_jacobians.len() as u32);
        let kinds = space.kinds.iter().enumerate();
        for (axis, kind) in kinds.filter(|(_, kind)| !kind.point_masses.is_empty()) {
            let place = |row: u32| row as usize * self.dims + axis;
            let off = evenly(&rows, 10_000).into_iter().filter(|&row| !self.is_on_mass(row, axis));
            let off = Vec::from_iter(off.map(|row| f64::from(self.values[place(row)])));
            let others = Sorted::of(if off.is_empty() { vec![0.0] } else { off });
            for &row in rows.iter().filter(|&&row| self.is_on_mass(row, axis)) {
                let z = kind.map.to_latent(kind.point_masses[self.mass_of(row, axis).unwrap_or(0)]);
                values[place(row)] = z.max(others.quantile(0.01)).min(others.quantile(0.99)) as f32;
            }
        }
        values
    }

    pub fn weight(&self, row: u32) -> f32 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row as usize])
    }

    /// The weighted mean of `value(position, row)` over `rows`.
    pub fn mean(&self, rows: &[u32], value: impl Fn(usize, u32) -> f64) -> f64 {
        let terms = rows
            .iter()
            .enumerate()
            .map(|(position, &row)| f64::from(self.weight(row)) * value(position, row));
        terms.sum::<f64>() / self.total_weight(rows)
    }

    /// How far the farthest latent value lies from the origin.
    pub fn reach(&self) -> f64 {
        self.values.iter().fold(0.0, |reach: f32, value| reach.max(value.abs())).into()
    }

    pub fn total_weight(&self, rows: &[u32]) -> f64 {
        rows.iter().map(|&row| f64::from(self.weight(row))).sum()
    }

    /// What turns the mean latent loss of `rows` into their loss in the targets' own units.
    pub fn loss_offset(&self, rows: &[u32]) -> f64 {
        -self.mean(rows, |_, row| self.ln_jacobians[row as usize].into())
    }

    /// The latent values of the rows. A lone target's leave out those on a point mass, and are the
    /// origin if all are.
    pub fn points(&self, rows: impl Iterator<Item = u32>) -> Vec<f64> {
        let points: Vec<f64> = rows
            .filter(|&row| self.event(row).width != 0.0)
            .flat_map(|row| &self.values[row as usize * self.dims..][..self.dims])
            .map(|&value| value.into())
            .collect();
        if points.is_empty() { vec![0.0; self.dims] } else { points }
    }

    /// `rows`, or if they have weights, `count` of them that occur in proportion to those.
    pub fn in_proportion(&self, rows: &[u32], count: usize) -> Vec<u32> {
        if self.weights.is_none() {
            return rows.to_vec();
        }
        let (unit, mut sum) = (self.total_weight(rows) / count as f64, 0.0);
        let mut picked = Vec::with_capacity(count);
        for &row in rows {
            sum += f64::from(self.weight(row));
            picked.resize((sum / unit).round() as usize, row);
        }
        picked
    }

    /// Like [`Self::points`], but the outermost intervals that are open outward stand well inside
    /// themselves: a kernel on the edge of one would give it only half its weight.
    pub fn kernel_places(&self, rows: &[u32]) -> Vec<f64> {
        let mut points = self.points(rows.iter().copied());
        let (least, most) = extremes(&points);
        let events = rows.iter().map(|&row| self.event(row)).filter(|event| event.width != 0.0);
        for (point, event) in points.iter_mut().zip(events) {
            if *point == most && event.upper >= FAR as f32 {
                *point += BEYOND;
            } else if *point == least && event.lower <= -FAR as f32 {
                *point -= BEYOND;
            }
        }
        points
    }

    /// Whether a row lies so far out that its loss alone would outweigh many others'.
    pub fn is_wild(&self, row: u32) -> bool {
        let values = &self.values[row as usize * self.dims..][..self.dims];
        self.rates.is_none() && values.iter().any(|value| value.abs() > WILD)
    }

    /// The share of `rows` that lie on one of a target's point masses.
    pub fn mass_share(&self, rows: &[u32], axis: usize, mass: usize) -> f64 {
        self.mean(rows, |_, row| f64::from(self.event_of(row, axis).masses == 1 << mass))
    }

    /// How many targets a row measures on average. One of several that lies on a mass, or in a grid's
    /// open cell at a bound, gains little from a narrower prediction.
    pub fn measured(&self, rows: &[u32]) -> f64 {
        if self.axes.is_empty() {
            return self.dims as f64;
        }
        let is_measured = |event: &RowEvent| event.width != 0.0 && event.width < FAR as f32;
        self.mean(rows, |_, row| {
            (0..self.dims).map(|axis| self.event_of(row, axis)).filter(is_measured).count() as f64
        })
    }

    /// Whether a row's target lies on a point mass, and so has no latent value.
    pub fn is_on_mass(&self, row: u32, axis: usize) -> bool {
        self.event_of(row, axis).width == 0.0
    }

    /// The first of a target's point masses that a row may lie on.
    pub fn mass_of(&self, row: u32, axis: usize) -> Option<usize> {
        let masses = self.event_of(row, axis).masses;
        (masses != 0).then(|| masses.trailing_zeros() as usize)
    }

    /// What a row says of a lone target.
    fn event(&self, row: u32) -> RowEvent {
        if self.dims == 1 { self.event_of(row, 0) } else { EXACT }
    }

    fn event_of(&self, row: u32, axis: usize) -> RowEvent {
        self.events.as_ref().map_or(EXACT, |events| events[row as usize * self.dims + axis])
    }
}
