//! The order in which the targets are taken, and working space for one group of rows.

use std::ops::Range;

use mixden_dist::Family;
use mixden_kernel::{Buffer, Simd};

use crate::likelihood::group::{LaneArray, RowGroup, RowLanes, separately};
use crate::likelihood::head::{Head, HeadKind, ScaleForm};
use crate::likelihood::mdn_loss::student_constants;
use crate::likelihood::mixed::axes::{decode_chances, mass_ranges};
use crate::likelihood::tile::MOST_ROWS;

/// A target's place in the order: first those that are correlated, and then each of the rest.
pub(super) struct Place {
    pub axis: usize,
    pub is_rounded: bool,
    pub masses: Range<usize>,
    /// The first place with which it is correlated, and one past the last.
    pub first: usize,
    pub end: usize,
    /// In a triangle, its entry for a place from `first` to its own lies at `row` plus that place.
    pub row: usize,
}

/// What is the same for all the rows of a tile, by place.
pub(super) struct Constants {
    pub places: Vec<Place>,
    pub family: Family,
    /// A triangle: the head's frame, or the identity.
    pub frame: Vec<f32>,
    /// For each Student-t component, [`student_constants`] for none to all of the targets.
    pub students: Vec<[f32; 3]>,
    /// For each of a KMN's centres, its latent values.
    pub centers: Vec<f32>,
    /// For each centre, the log-chance of each mass and then, for each place, of none.
    pub ln_chances: Vec<f32>,
}

/// Declares the arrays of lanes, each with its length.
macro_rules! arrays {
    ($($length:ident: $($(#[$doc:meta])* $name:ident),+;)+) => {
        /// A component at work on a group. Each `by_` is the loss's derivative in what it names.
        pub(super) struct Working<'a, S> {
            pub simd: S,
            pub constants: &'a Constants,
            $($($(#[$doc])* pub $name: LaneArray<'a, S>,)+)+
        }

        pub(crate) struct MixedScratch {
            constants: Constants,
            $($($name: Buffer,)+)+
        }

        impl MixedScratch {
            fn sized(constants: Constants, $($length: usize),+) -> Self {
                Self { constants, $($($name: Buffer::zeros($length * MOST_ROWS),)+)+ }
            }

            #[inline(always)]
            fn working<S: Simd>(&mut self, simd: S) -> Working<'_, S> {
                Working { simd, constants: &self.constants, $($($name: LaneArray::packed(simd, &mut self.$name),)+)+ }
            }
        }
    };
}

arrays! {
    triangle:
        /// The component's Cholesky factor, and that without its scales.
        factor, shape, by_shape,
        /// Each target's covariance with an earlier one, given those before that.
        matrix,
        /// As a symmetric matrix, so the diagonal is doubled.
        by_matrix;
    dims:
        /// 1 unless the row lies on a point mass, and the variance that rounding adds.
        is_off, blurs,
        /// Of each target's deviation given the earlier ones: the inverse and the logarithm.
        precisions, ln_scales,
        /// The inverse of its variance with the blur, or 0 on a mass.
        gains,
        /// Its value less the location, and then less what the earlier ones explain.
        residuals, by_residuals, by_variances,
        /// One value for each earlier target.
        scaled,
        /// The log-chance of lying on no mass.
        ln_offs,
        /// The scales before and after the shape, and the location apart from the shift.
        inner, by_inner, outer, by_outer, offsets, by_centers;
    masses:
        /// 1 where the row lies on the mass.
        members, ln_chances, by_logits;
}

impl MixedScratch {
    pub fn new(head: &Head) -> Self {
        let is_linked =
            |&axis: &usize| !head.axes[axis].is_apart && head.scale_form() != ScaleForm::Vector;
        let (linked, apart): (Vec<_>, Vec<_>) = (0..head.dims).partition(is_linked);
        let (masses, mut size) = (Vec::from_iter(mass_ranges(&head.axes)), 0);
        let places = linked.iter().chain(&apart).enumerate().map(|(at, &axis)| {
            let (first, end) = if at < linked.len() { (0, linked.len()) } else { (at, at + 1) };
            let (row, is_rounded) = (size - first, head.axes[axis].is_rounded);
            size += at + 1 - first;
            Place { axis, is_rounded, masses: masses[axis].clone(), first, end, row }
        });
        let places = Vec::from_iter(places);
        let (family, students) = match &head.mixture {
            HeadKind::Mdn(mdn) => (mdn.family, head.shape_parameters() * (head.dims + 1)),
            HeadKind::Kmn(_) => (Family::Normal, 0),
        };
        let mut constants = Constants {
            places,
            family,
            frame: vec![0.0; size],
            students: vec![[0.0; 3]; students],
            centers: Vec::new(),
            ln_chances: Vec::new(),
        };
        if let HeadKind::Kmn(kmn) = &head.mixture {
            constants.read(head, &[]);
            constants.read_centers(head, &kmn.centers, &kmn.mass_logits);
        }
        Self::sized(constants, size, head.dims, head.masses)
    }

    /// Takes the free parameters of a tile.
    pub fn read(&mut self, head: &Head, free: &[f32]) {
        self.constants.read(head, free);
    }

    /// Reads what the group's rows say of each target.
    #[inline(always)]
    pub(super) fn start<S: Simd>(&mut self, group: &RowGroup<S>) -> Working<'_, S> {
        let mut work = self.working(group.simd);
        separately!(group, {
            for (at, place) in work.constants.places.iter().enumerate() {
                let [lower, upper, width] = group.interval(place.axis);
                work.is_off.set(at, width.abs().above(0.0).select(1.0, 0.0));
                let half = (group.target(place.axis) - lower).min(upper - group.target(place.axis));
                work.blurs.set(at, width.above(0.0).select(half * half * (1.0 / 3.0), 0.0));
                let bits =
                    &group.targets.masses[place.axis * group.targets.capacity + group.first..];
                for (bit, mass) in place.masses.clone().enumerate() {
                    for (member, bits) in work.members.slot(mass).iter_mut().zip(bits) {
                        *member = (bits >> bit & 1) as f32;
                    }
                }
            }
        });
        work
    }
}

impl Constants {
    fn read(&mut self, head: &Head, free: &[f32]) {
        let frame = head.frame(free);
        for (at, place) in self.places.iter().enumerate() {
            for (earlier, other) in self.places.iter().enumerate().take(at).skip(place.first) {
                self.frame[place.row + earlier] =
                    frame.map_or(0.0, |it| it.left(place.axis)[other.axis]);
            }
            self.frame[place.row + at] = frame.map_or(1.0, |it| it.ln_pivot(place.axis).exp());
        }
        for (all, &raw) in self.students.chunks_exact_mut(head.dims + 1).zip(free) {
            all.iter_mut().enumerate().for_each(|(dims, own)| *own = student_constants(raw, dims));
        }
    }

    fn read_centers(&mut self, head: &Head, centers: &[f32], logits: &[f32]) {
        let mut chances = vec![0.0; head.masses];
        for (index, center) in centers.chunks_exact(head.dims).enumerate() {
            for (at, place) in self.places.iter().enumerate() {
                let term = |col: usize| self.frame[place.row + col] * center[self.places[col].axis];
                self.centers.push((place.first..=at).map(term).sum());
            }
            decode_chances(&head.axes, &logits[index * head.masses..][..head.masses], &mut chances);
            let offs =
                self.places.iter().map(|it| 1.0 - chances[it.masses.clone()].iter().sum::<f64>());
            self.ln_chances.extend(chances.iter().copied().chain(offs).map(|it| it.ln() as f32));
        }
    }

    /// Each row's [`student_constants`], for as many targets as it has `exact`.
    #[inline(always)]
    pub fn student<S: Simd>(&self, component: usize, exact: RowLanes<S>) -> [RowLanes<S>; 3] {
        let (mut counts, mut found) = ([0.0; MOST_ROWS], [[0.0; MOST_ROWS]; 3]);
        exact.store(&mut counts);
        let own = &self.students[component * (self.places.len() + 1)..];
        for (lane, count) in counts.into_iter().enumerate() {
            found.iter_mut().zip(own[count as usize]).for_each(|(all, value)| all[lane] = value);
        }
        let simd = exact.simd();
        [
            RowLanes::load(simd, &found[0]),
            RowLanes::load(simd, &found[1]),
            RowLanes::load(simd, &found[2]),
        ]
    }
}
