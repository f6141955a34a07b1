//! What one component makes of the values of some targets: their likelihood, and the rest given them.
//!
//! Targets are taken one at a time, by Gram–Schmidt on the rows of the component's factor. An exact
//! value removes its direction from the later rows, and a point mass says nothing of them. A grid's
//! cell is cut into slices, within each of which the later targets are taken as normal, with their
//! exact mean and covariance. That error falls as the fourth power of a slice's width.

use std::ops::Range;

use crate::family::Family;
use crate::mixture::component::Component;
use crate::numeric::{linear::dot, special::ln_sum_exp};
use crate::space::TargetSpace;
use crate::space::kind::{Censoring, LatentOutcome, off_masses};

/// The most pieces into which slicing cuts one component.
pub(crate) const MOST_PIECES: usize = 32;
/// Across a slice, the later targets should move by at most this many of their deviations.
const SLICE_MOVE: f64 = 0.2;
/// Slices cover a cell as far as its density has fallen by this many nats; the outermost go on.
const SLICED_FALL: f64 = 12.0;

/// A component, or a piece of one, given the targets so far.
#[derive(Default)]
pub(crate) struct Piece {
    /// Its weight times the likelihood of those targets.
    pub ln_weight: f64,
    pub dof: f64,
    /// The factor on the scales, by which a Student-t component learns its common scale.
    widening: f64,
    locs: Vec<f64>,
    /// For each target, its row of the factor; for a diagonal component, its scale.
    rows: Vec<f64>,
    width: usize,
}

impl Piece {
    fn row(&self, at: usize) -> &[f64] {
        &self.rows[at * self.width..][..self.width]
    }

    fn scale(&self, at: usize) -> f64 {
        dot(self.row(at), self.row(at)).sqrt().max(f64::MIN_POSITIVE)
    }

    /// The later targets that are correlated with one, each with their scale matrix's entry.
    fn links(&self, at: usize) -> impl Iterator<Item = (usize, f64)> {
        let end = if self.width > 1 { self.locs.len() } else { 0 };
        let products = (at + 1..end).map(move |later| (later, dot(self.row(at), self.row(later))));
        products.filter(|&(_, product)| product != 0.0)
    }

    /// Tells the later targets that this one, standardised, has this mean and standard deviation.
    fn learn(&mut self, at: usize, scale: f64, mean: f64, deviation: f64) {
        if self.width == 1 {
            return;
        }
        let (own, later) = self.rows[at * self.width..].split_at_mut(self.width);
        for (row, loc) in later.chunks_exact_mut(self.width).zip(&mut self.locs[at + 1..]) {
            let share = dot(row, own) / scale;
            let lost = (1.0 - deviation) * share / scale;
            *loc += share * mean;
            row.iter_mut().zip(&*own).for_each(|(entry, own)| *entry -= lost * own);
        }
    }

    fn copy(&mut self, from: &Self) {
        (self.ln_weight, self.dof) = (from.ln_weight, from.dof);
        (self.widening, self.width) = (from.widening, from.width);
        self.locs.clone_from(&from.locs);
        self.rows.clone_from(&from.rows);
    }

    /// Writes the last targets' locations, and their scales or Cholesky factor. It uses the piece up.
    pub fn write(&mut self, locs: &mut [f64], scales: &mut [f64]) {
        let (dims, first) = (locs.len(), self.locs.len() - locs.len());
        locs.copy_from_slice(&self.locs[first..]);
        for axis in 0..dims {
            let scale = self.scale(first + axis);
            scales[if scales.len() > dims { axis * (dims + 1) } else { axis }] =
                self.widening * scale;
            for (later, product) in self.links(first + axis) {
                scales[(later - first) * dims + axis] = self.widening * product / scale;
            }
            self.learn(first + axis, scale, 0.0, 0.0);
        }
    }
}

/// Part of a standard normal variable's probability, with its mean and variance there.
#[derive(Clone, Copy)]
struct Slice {
    ln_probability: f64,
    mean: f64,
    variance: f64,
}

impl Slice {
    fn between(lower: f64, upper: f64) -> Self {
        let (ln_probability, width) =
            (Family::Normal.ln_interval(lower, upper, 0.0), upper - lower);
        // The formulas below would cancel.
        if width < 1e-4 {
            return Self {
                ln_probability,
                mean: lower.midpoint(upper),
                variance: width * width / 12.0,
            };
        }
        let [start, end] = [lower, upper].map(|z| {
            let height = (Family::Normal.ln_pdf(z, 0.0) - ln_probability).exp();
            if z.is_finite() { [height, z * height] } else { [0.0; 2] }
        });
        let mean = (start[0] - end[0]).max(lower).min(upper);
        let variance = (1.0 + start[1] - end[1] - mean * mean).min(width * width / 4.0);
        Self { ln_probability, mean, variance: variance.clamp(0.0, 1.0) }
    }

    fn joined(self, other: Self) -> Self {
        let ln_probability = ln_sum_exp([self.ln_probability, other.ln_probability]);
        let (share, gap) = ((other.ln_probability - ln_probability).exp(), other.mean - self.mean);
        let variance = (1.0 - share) * (self.variance + share * gap * gap) + share * other.variance;
        Self { ln_probability, mean: self.mean + share * gap, variance }
    }
}

/// A grid's cell: its latent ends, and the place of any point mass in it among the chances.
#[derive(Clone)]
struct CellClue {
    ends: [f64; 2],
    mass: Option<usize>,
    masses: Range<usize>,
}

/// The values of some targets, ready to be put to one component after another.
pub(crate) struct Conditioning {
    family: Family,
    /// The targets with exact values, then those in cells, then those that are asked about.
    axes: Vec<usize>,
    /// The latent values, and where the chances of those targets' masses lie.
    points: Vec<(f64, Range<usize>)>,
    cells: Vec<CellClue>,
    /// The places of the point masses that targets lie on.
    masses: Vec<usize>,
    pub ln_jacobian: f64,
    whitened: Vec<f64>,
    /// One for each cell, and one before them.
    pieces: Vec<Piece>,
}

impl Conditioning {
    /// `None` if one of the `given` targets can't take its value.
    pub fn new(
        family: Family,
        space: &TargetSpace,
        given: impl Iterator<Item = (usize, f64)>,
        rest: &[usize],
    ) -> Option<Self> {
        let places = Vec::from_iter(space.mass_places());
        let (mut axes, mut cell_axes, mut ln_jacobian) = (Vec::new(), Vec::new(), 0.0);
        let (mut points, mut cells, mut on_masses) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, y) in given {
            match space.kinds[axis].observe(y, Censoring::None) {
                LatentOutcome::Impossible => return None,
                LatentOutcome::Point { z, ln_jacobian: own } => {
                    ln_jacobian += own;
                    axes.push(axis);
                    points.push((z, places[axis].clone()));
                }
                LatentOutcome::Event { lower, upper, masses } => {
                    let mass = masses.checked_ilog2().map(|bit| places[axis].start + bit as usize);
                    if lower < upper {
                        cell_axes.push(axis);
                        cells.push(CellClue {
                            ends: [lower, upper],
                            mass,
                            masses: places[axis].clone(),
                        });
                    } else {
                        on_masses.extend(mass);
                    }
                }
            }
        }
        axes.extend(cell_axes.iter().chain(rest));
        let pieces = Vec::from_iter((0..=cells.len()).map(|_| Piece::default()));
        let (masses, whitened) = (on_masses, Vec::new());
        Some(Self { family, axes, points, cells, masses, ln_jacobian, whitened, pieces })
    }

    /// Gives `visit` up to `most` pieces of a component that has these `chances` of the point masses,
    /// and returns whether [`MOST_PIECES`] would let it be cut.
    pub fn each_piece(
        &mut self,
        part: &Component,
        chances: &[f64],
        most: usize,
        visit: &mut dyn FnMut(&mut Piece),
    ) -> bool {
        let Self { family, axes, points, cells, whitened, pieces, .. } = self;
        let piece = &mut pieces[0];
        piece.width = if part.is_diagonal() { 1 } else { part.loc.len() };
        piece.locs.clear();
        piece.locs.extend(axes.iter().map(|&axis| part.loc[axis]));
        piece.rows.clear();
        for (at, &axis) in axes.iter().enumerate() {
            let first = if part.is_diagonal() { axis } else { 0 };
            piece.rows.extend((first..=axis).map(|column| part.factor(axis, column)));
            piece.rows.resize((at + 1) * piece.width, 0.0);
        }

        piece.ln_weight =
            self.masses.iter().fold(part.weight.ln(), |sum, &mass| sum + chances[mass].ln());
        whitened.clear();
        for (at, (z, masses)) in points.iter().enumerate() {
            let scale = piece.scale(at);
            whitened.push((z - piece.locs[at]) / scale);
            piece.ln_weight += (off_masses(&chances[masses.clone()]) / scale).ln();
            piece.learn(at, scale, whitened[at], 0.0);
        }
        if !points.is_empty() {
            piece.ln_weight += (family.formulas().ln_joint_peak)(points.len() as f64, part.dof)
                - family.ln_joint_fall(whitened, part.dof);
        }
        (piece.widening, piece.dof) =
            family.conditional(part.dof, points.len(), dot(whitened, whitened));

        let is_linked = |&at: &usize| piece.links(at).next().is_some();
        let linked = (points.len()..points.len() + cells.len()).filter(is_linked).count();
        let fits = |&slices: &usize| slices.saturating_pow(linked as u32) <= most;
        let most = if linked == 0 { 1 } else { (1..).take_while(fits).count() };
        Slicing { family: *family, chances, most, visit }.cut(points.len(), cells, pieces);
        linked > 0 && 2_usize.saturating_pow(linked as u32) <= MOST_PIECES
    }
}

/// One component's way through the cells.
struct Slicing<'a> {
    family: Family,
    chances: &'a [f64],
    /// The most slices of one cell.
    most: usize,
    visit: &'a mut dyn FnMut(&mut Piece),
}

impl Slicing<'_> {
    /// Takes the first of `pieces` through `cells`, which start at its target `at`.
    fn cut(&mut self, at: usize, cells: &[CellClue], pieces: &mut [Piece]) {
        let piece = &mut pieces[0];
        if piece.ln_weight == f64::NEG_INFINITY {
            return;
        }
        let Some((cell, cells)) = cells.split_first() else { return (self.visit)(piece) };
        let scale = piece.scale(at);
        let [lower, upper] = cell.ends.map(|end| (end - piece.locs[at]) / scale);
        let ln_off = off_masses(&self.chances[cell.masses.clone()]).ln();
        let ln_mass = cell.mass.map(|mass| self.chances[mass].ln()).filter(|ln| ln.is_finite());
        let moves = piece.links(at).map(|(later, product)| {
            let explained = (product / (scale * piece.scale(later))).powi(2);
            explained / (1.0 - explained).max(f64::EPSILON)
        });
        let Some(squared_pace) = moves.reduce(|sum, own| sum + own) else {
            let ln_cell = ln_off + self.family.ln_interval(lower, upper, piece.dof);
            piece.ln_weight += ln_mass.map_or(ln_cell, |ln_mass| ln_sum_exp([ln_cell, ln_mass]));
            return self.cut(at + 1, cells, pieces);
        };

        let reach = (0.0_f64.max(lower).min(upper).powi(2) + 2.0 * SLICED_FALL).sqrt();
        let (from, to) = (lower.max(-reach), upper.min(reach));
        let room = self.most - usize::from(ln_mass.is_some());
        let wanted = ((to - from) * squared_pace.sqrt() / SLICE_MOVE).ceil() as usize;
        let count = wanted.min(room).max(1);
        let edge = |index: usize| match index {
            0 => lower,
            _ if index == count => upper,
            _ => from + (to - from) * index as f64 / count as f64,
        };
        let slices = (0..count).map(|index| Slice::between(edge(index), edge(index + 1)));
        let slices = slices.map(|it| Slice { ln_probability: it.ln_probability + ln_off, ..it });
        let mass = ln_mass.map(|ln_probability| Slice { ln_probability, mean: 0.0, variance: 1.0 });
        let mut slices = slices.filter(|it| it.ln_probability > f64::NEG_INFINITY).chain(mass);
        let merged = (room == 0).then(|| slices.by_ref().reduce(Slice::joined)).flatten();
        let (piece, deeper) = pieces.split_first_mut().expect("there is one for each cell");
        for slice in slices.chain(merged) {
            deeper[0].copy(piece);
            deeper[0].ln_weight += slice.ln_probability;
            deeper[0].learn(at, scale, slice.mean, slice.variance.sqrt());
            self.cut(at + 1, cells, deeper);
        }
    }
}
