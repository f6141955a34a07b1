//! Muon (Jordan et al. 2024): momentum whose singular values are evened out before each step.

use mixden_kernel::{AdamStep, Finish, Isa, Left, Matrix, Shape};

const MOMENTUM: f32 = 0.95;
/// Each Newton–Schulz iteration maps a singular value s to as + bs³ + cs⁵.
const QUINTIC: [f32; 3] = [3.4445, -4.775, 2.0315];
/// The usual five cost more, and fit no better.
const ITERATIONS: usize = 3;
/// The iterations cost more than a batch, and momentum turns slowly, so one result serves this
/// many steps.
const REFRESH_INTERVAL: usize = 4;

/// Working space for one weight matrix.
pub(super) struct Muon {
    direction: Matrix,
    next: Matrix,
    /// Kept for a matrix with far fewer rows than columns, which is whitened from the left: that
    /// is cheaper, and its Gram matrix then has full rank.
    transposed: Option<Matrix>,
    /// The product of the last iterations' factors, and the length that it gave the direction then.
    whitener: Matrix,
    length: f32,
    squares: [Matrix; 3],
    /// Turns the learning rate into the size of an orthogonal step.
    gain: f32,
}

impl Muon {
    pub fn new(shape: Shape, batch_rows: usize) -> Self {
        let is_flat = 4 * shape.rows <= 3 * shape.cols;
        let side = if is_flat { shape.rows } else { shape.cols };
        let transposed = is_flat.then(|| Matrix::zeros(shape.cols, shape.rows));
        let (direction, square) =
            (Matrix::zeros(shape.rows, shape.cols), Matrix::zeros(side, side));
        // 0.2 matches the size of Adam's steps. A larger batch's direction deserves more trust.
        let trust = (batch_rows as f32 / 64.0).clamp(1.0, 4.0).sqrt();
        let gain = 0.2 * trust * (shape.rows.max(shape.cols) as f32).sqrt();
        let squares = std::array::from_fn(|_| square.clone());
        Self {
            transposed,
            next: direction.clone(),
            direction,
            whitener: square,
            squares,
            length: 0.0,
            gain,
        }
    }

    pub fn memory(&mut self) -> [&mut [f32]; 2] {
        [&mut self.whitener.data, std::slice::from_mut(&mut self.length)]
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
        let is_fresh = (step.step - 1).is_multiple_of(REFRESH_INTERVAL);
        if is_fresh {
            self.find_whitener(isa);
        }
        let (left, right) = match self.transposed {
            Some(_) => (&self.whitener, &self.direction),
            None => (&self.direction, &self.whitener),
        };
        isa.product(Left::Plain(left.view()), right.view(), self.next.view_mut(), Finish::Store);
        let length = isa.squared_norm(&self.next.data).sqrt() + 1e-20;
        if is_fresh {
            self.length = length;
        }
        isa.blend(
            weights,
            step.shrink,
            &self.next.data,
            -step.rate * self.gain * self.length / length,
        );
    }

    /// Runs the iterations on the direction's Gram matrix, and gathers their factors.
    fn find_whitener(&mut self, isa: Isa) {
        let (
            Self { direction, transposed, whitener, squares: [gram, factor, spare], .. },
            [a, b, c],
        ) = (self, QUINTIC);
        let norm = isa.squared_norm(&direction.data).sqrt() + 1e-12;
        isa.scale(&mut direction.data, 1.0 / norm);
        let columns = match transposed {
            Some(transposed) => {
                isa.transpose(direction.view(), transposed.view_mut());
                transposed.view()
            }
            None => direction.view(),
        };
        isa.symmetric_product(Left::Transposed(columns), columns, gram.view_mut());
        for iteration in 0..ITERATIONS {
            if iteration > 0 {
                multiply(isa, gram, factor, spare);
                multiply(isa, factor, spare, gram);
            }
            multiply(isa, gram, gram, factor);
            isa.blend(&mut factor.data, c, &gram.data, b);
            factor.rows_mut().enumerate().for_each(|(index, row)| row[index] += a);
            if iteration == 0 {
                whitener.data.copy_from_slice(&factor.data);
            } else {
                multiply(isa, whitener, factor, spare);
                std::mem::swap(whitener, spare);
            }
        }
    }
}

/// All the factors are polynomials in one symmetric matrix, so their products are symmetric too.
fn multiply(isa: Isa, left: &Matrix, right: &Matrix, out: &mut Matrix) {
    isa.symmetric_product(Left::Plain(left.view()), right.view(), out.view_mut());
}
