//! SOAP (Vyas et al. 2024): Adam in the eigenbases of a weight matrix's gradient covariances.
//!
//! With the bases as the rows of P (inputs) and Q (outputs), Adam sees P·G·Qᵀ, and its step N goes
//! back as Pᵀ·N·Q. Correlated directions are thereby separated, which plain Adam can't do.

use mixden_kernel::{AdamStep, Finish, Isa, Left, Matrix, Shape};

use crate::knob;

/// A side longer than this keeps its own axes, as its basis would cost more than it gives.
const LONGEST_SIDE: usize = 320;

/// The eigenbasis of the gradient's covariance along one side of a matrix.
struct Side {
    covariance: Matrix,
    /// One direction a row.
    basis: Matrix,
    spare: Matrix,
}

impl Side {
    fn new(size: usize) -> Option<Self> {
        (size <= LONGEST_SIDE).then(|| {
            let zeros = Matrix::zeros(size, size);
            let mut basis = zeros.clone();
            basis.rows_mut().enumerate().for_each(|(index, row)| row[index] = 1.0);
            Self { covariance: zeros.clone(), basis, spare: zeros }
        })
    }

    /// Takes in a gradient whose columns run along this side.
    fn observe(&mut self, isa: Isa, gradient: mixden_kernel::View, keep: f32, take: f32) {
        isa.product(Left::Transposed(gradient), gradient, self.spare.view_mut(), Finish::Store);
        isa.blend(&mut self.covariance.data, keep, &self.spare.data, take);
    }

    /// One step of orthogonal iteration toward the covariance's eigenvectors.
    fn refresh(&mut self, isa: Isa) {
        let size = self.basis.shape.rows;
        let trace: f32 = (0..size).map(|index| self.covariance.view().row(index)[index]).sum();
        if trace < 1e-15 {
            return;
        }
        isa.product(Left::Plain(self.basis.view()), self.covariance.view(), self.spare.view_mut(), Finish::Store);
        // The shift keeps the rows independent where the covariance has no rank.
        isa.blend(&mut self.basis.data, 1e-5, &self.spare.data, 1.0 / trace);
        isa.orthonormalise(self.basis.view_mut());
    }
}

/// The bases of one weight matrix.
pub(super) struct Soap {
    inputs: Option<Side>,
    outputs: Option<Side>,
    /// Qᵀ.
    output_columns: Matrix,
    transposed: Matrix,
    work: [Matrix; 2],
    k: [f32; 4],
}

impl Soap {
    pub fn new(shape: Shape) -> Self {
        let outputs = Side::new(shape.cols).filter(|_| knob("oneside", 0.0) == 0.0);
        let output_columns = outputs.as_ref().map_or(Matrix::zeros(0, 0), |side| side.basis.clone());
        let work = [(); 2].map(|()| Matrix::zeros(shape.rows, shape.cols));
        let k = [knob("sfreq", 20.0), knob("sobs", 2.0), knob("sbeta", 0.95), 0.0].map(|k| k as f32);
        Self { inputs: Side::new(shape.rows), outputs, output_columns, transposed: Matrix::zeros(shape.cols, shape.rows), work, k }
    }

    /// `means` and `squares` are Adam's, in the rotated space.
    pub fn step(&mut self, isa: Isa, step: AdamStep, weights: &mut [f32], gradient: &[f32], means: &mut [f32], squares: &mut [f32]) {
        self.work[0].data.copy_from_slice(gradient);
        self.rotate(isa);
        let [rotated, change] = &mut self.work;
        isa.adam(AdamStep { shrink: 0.0, ..step }, &mut change.data, &rotated.data, means, squares);
        self.work.swap(0, 1);
        self.rotate_back(isa);
        isa.blend(weights, step.shrink, &self.work[0].data, 1.0);

        if step.step.is_multiple_of(self.k[1] as usize) || step.step < 8 {
            let gradient = self.work[0].shape.view(gradient);
            let (keep, take) = (self.k[2], step.gradient_scale.powi(2));
            if let Some(side) = &mut self.outputs {
                side.observe(isa, gradient, keep, take);
            }
            if let Some(side) = &mut self.inputs {
                isa.transpose(gradient, self.transposed.view_mut());
                side.observe(isa, self.transposed.view(), keep, take);
            }
        }
        if step.step.is_multiple_of(self.k[0] as usize) || matches!(step.step, 1 | 2 | 4 | 8) {
            self.work[0].data.copy_from_slice(means);
            self.rotate_back(isa);
            self.inputs.iter_mut().chain(&mut self.outputs).for_each(|side| side.refresh(isa));
            if let Some(side) = &self.outputs {
                isa.transpose(side.basis.view(), self.output_columns.view_mut());
            }
            self.rotate(isa);
            means.copy_from_slice(&self.work[0].data);
        }
    }

    /// Replaces the first work matrix X by P·X·Qᵀ.
    fn rotate(&mut self, isa: Isa) {
        let right = self.outputs.as_ref().map(|_| self.output_columns.view());
        sandwich(isa, self.inputs.as_ref().map(|side| Left::Plain(side.basis.view())), &mut self.work, right);
    }

    /// Replaces the first work matrix X by Pᵀ·X·Q.
    fn rotate_back(&mut self, isa: Isa) {
        let right = self.outputs.as_ref().map(|side| side.basis.view());
        sandwich(isa, self.inputs.as_ref().map(|side| Left::Transposed(side.basis.view())), &mut self.work, right);
    }
}

fn sandwich(isa: Isa, left: Option<Left>, work: &mut [Matrix; 2], right: Option<mixden_kernel::View>) {
    if let Some(left) = left {
        let [from, to] = work;
        isa.product(left, from.view(), to.view_mut(), Finish::Store);
        work.swap(0, 1);
    }
    if let Some(right) = right {
        let [from, to] = work;
        isa.product(Left::Plain(from.view()), right, to.view_mut(), Finish::Store);
        work.swap(0, 1);
    }
}
