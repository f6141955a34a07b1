//! Muon (Jordan et al. 2024): momentum whose singular values are evened out before each step.

use mixden_kernel::{AdamStep, Finish, Isa, Left, Matrix, Shape};

const MOMENTUM: f32 = 0.95;
/// Each Newton–Schulz iteration maps a singular value s to as + bs³ + cs⁵.
const QUINTIC: [f32; 3] = [3.4445, -4.775, 2.0315];
/// The usual five cost more here than the batch itself, and fit no better.
const ITERATIONS: usize = 3;

/// Working space for one weight matrix.
pub(super) struct Muon {
    direction: Matrix,
    next: Matrix,
    gram: Matrix,
    factor: Matrix,
    /// Turns the learning rate into the size of an orthogonal step.
    gain: f32,
}

impl Muon {
    pub fn new(shape: Shape, batch_rows: usize) -> Self {
        let (direction, gram) =
            (Matrix::zeros(shape.rows, shape.cols), Matrix::zeros(shape.cols, shape.cols));
        // 0.2 matches the size of Adam's steps. A larger batch's direction deserves more trust.
        let trust = (batch_rows as f32 / 64.0).clamp(1.0, 4.0).sqrt();
        let gain = 0.2 * trust * (shape.rows.max(shape.cols) as f32).sqrt();
        Self { next: direction.clone(), direction, factor: gram.clone(), gram, gain }
    }

    pub fn step(
        &mut self,
        isa: Isa,
        step: AdamStep,
        weights: &mut [f32],
        gradient: &[f32],
        momentum: &mut [f32],
    ) {
        isa.blend(momentum, MOMENTUM, gradient, step.gradient_scale);
        self.direction.data.copy_from_slice(momentum);
        isa.blend(&mut self.direction.data, MOMENTUM, gradient, step.gradient_scale);
        self.orthogonalise(isa);
        isa.blend(weights, step.shrink, &self.direction.data, -step.rate * self.gain);
    }

    fn orthogonalise(&mut self, isa: Isa) {
        let (Self { direction, next, gram, factor, .. }, [a, b, c]) = (self, QUINTIC);
        let norm = isa.squared_norm(&direction.data).sqrt() + 1e-12;
        isa.scale(&mut direction.data, 1.0 / norm);
        for _ in 0..ITERATIONS {
            isa.product(
                Left::Transposed(direction.view()),
                direction.view(),
                gram.view_mut(),
                Finish::Store,
            );
            isa.product(Left::Plain(gram.view()), gram.view(), factor.view_mut(), Finish::Store);
            isa.blend(&mut factor.data, c, &gram.data, b);
            factor.rows_mut().enumerate().for_each(|(index, row)| row[index] += a);
            isa.product(
                Left::Plain(direction.view()),
                factor.view(),
                next.view_mut(),
                Finish::Store,
            );
            std::mem::swap(direction, next);
        }
    }
}
