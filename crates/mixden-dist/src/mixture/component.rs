//! One component of one row, and the algebra of its scale matrix.

use crate::family::{Family, count::CountLaw};
use crate::numeric::linear::{dot, norm};

/// One component of one row.
#[derive(Clone, Copy)]
pub(crate) struct Component<'a> {
    pub weight: f64,
    pub loc: &'a [f64],
    /// Infinite unless the family is Student-t or the negative binomial.
    pub dof: f64,
    /// The diagonal, the whole Cholesky factor, or the scales of the rows and columns of `shared`.
    pub scales: &'a [f64],
    /// Empty, unless the factor is one that all rows share.
    pub shared: &'a [f64],
}

impl Component<'_> {
    pub fn is_diagonal(&self) -> bool {
        self.scales.len() == self.loc.len()
    }

    /// Entry (i, j) of the Cholesky factor, for j ≤ i.
    pub fn factor(&self, i: usize, j: usize) -> f64 {
        let dims = self.loc.len();
        match self.is_diagonal() {
            true if i == j => self.scales[i],
            true => 0.0,
            false if self.shared.is_empty() => self.scales[i * dims + j],
            false => self.scales[i] * self.shared[i * dims + j] * self.scales[dims + j],
        }
    }

    /// The scale of the marginal along an axis.
    pub fn scale(&self, axis: usize) -> f64 {
        if self.is_diagonal() {
            return self.scales[axis];
        }
        norm((0..=axis).map(|j| self.factor(axis, j)))
    }

    /// Entry (i, j) of the scale matrix.
    pub fn scale_product(&self, i: usize, j: usize) -> f64 {
        (0..=i.min(j)).map(|k| self.factor(i, k) * self.factor(j, k)).sum()
    }

    /// The rows of the Cholesky factor of the correlations between `axes`, in that order.
    pub fn correlation_factor(&self, axes: impl IntoIterator<Item = usize>) -> Vec<Vec<f64>> {
        // Gram–Schmidt on the factor's reordered rows avoids squaring its condition number.
        let mut basis: Vec<Vec<f64>> = Vec::new();
        let rows = axes.into_iter().map(|axis| {
            let (mut rest, scale) = (vec![0.0; self.loc.len()], self.scale(axis));
            (0..=axis).for_each(|j| rest[j] = self.factor(axis, j) / scale);
            let mut row = Vec::new();
            for unit in &basis {
                let share = dot(&rest, unit);
                rest.iter_mut().zip(unit).for_each(|(rest, unit)| *rest -= share * unit);
                row.push(share);
            }
            let length = dot(&rest, &rest).sqrt().max(f64::EPSILON);
            basis.push(rest.iter().map(|rest| rest / length).collect());
            row.push(length);
            row
        });
        rows.collect()
    }

    /// The product of `values` with the entries left of the diagonal in row i of the factor.
    #[inline]
    fn left_product(&self, i: usize, values: &[f64]) -> f64 {
        let dims = self.loc.len();
        if self.is_diagonal() {
            0.0
        } else if self.shared.is_empty() {
            dot(&self.scales[i * dims..][..i], values)
        } else {
            let terms = self.shared[i * dims..][..i].iter().zip(&self.scales[dims..]).zip(values);
            self.scales[i] * terms.map(|((entry, scale), value)| entry * scale * value).sum::<f64>()
        }
    }

    /// Solves L·x = `offsets` in place.
    pub fn whiten(&self, offsets: &mut [f64]) {
        for i in 0..offsets.len() {
            offsets[i] = (offsets[i] - self.left_product(i, offsets)) / self.factor(i, i);
        }
    }

    /// Replaces a standardised vector z by location + L·z.
    #[inline]
    pub fn colour(&self, z: &mut [f64]) {
        // From the last axis back, each entry is overwritten only once nothing else needs it.
        for i in (0..z.len()).rev() {
            z[i] = self.loc[i] + (self.left_product(i, z) + self.factor(i, i) * z[i]);
        }
    }

    /// ln(weight × density) at the centre.
    pub fn ln_weighted_peak(&self, family: Family) -> f64 {
        let pivots = (0..self.loc.len()).map(|i| self.factor(i, i));
        // One logarithm serves, unless the product leaves the range of numbers on its way.
        let divide = |ratio: f64, pivot: f64| Some(ratio / pivot).filter(|it| it.is_normal());
        let apart = || self.weight.ln() - pivots.clone().map(f64::ln).sum::<f64>();
        pivots.clone().try_fold(self.weight, divide).map_or_else(apart, f64::ln)
            + (family.formulas().ln_joint_peak)(self.loc.len() as f64, self.dof)
    }
}

/// One component along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub weight: f64,
    pub loc: f64,
    pub scale: f64,
    pub dof: f64,
}

impl Part {
    pub fn along(axis: usize, component: &Component) -> Self {
        let Component { weight, loc, dof, .. } = *component;
        Self { weight, loc: loc[axis], scale: component.scale(axis), dof }
    }

    /// What a part of a count family stands for.
    pub fn count_law(&self) -> CountLaw {
        CountLaw::new(self.loc, self.dof)
    }

    pub fn standardise(&self, z: f64) -> f64 {
        (z - self.loc) / self.scale
    }

    /// ln(weight × density) at `z`.
    pub fn ln_density(&self, family: Family, z: f64) -> f64 {
        self.weight.ln() - self.scale.ln() + family.ln_pdf(self.standardise(z), self.dof)
    }
}
