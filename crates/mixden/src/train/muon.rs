//! Muon.
use mixden_kernel::{AdamStep, Finish, Isa, Left, Matrix, Shape};

pub(super) struct Muon { x: Matrix, y: Matrix, a: Matrix, b: Matrix, n: usize, gain: f32 }

impl Muon {
    pub fn new(shape: Shape) -> Self {
        let (x, a) = (Matrix::zeros(shape.rows, shape.cols), Matrix::zeros(shape.cols, shape.cols));
        Self { y: x.clone(), x, b: a.clone(), a, n: crate::knob("ns", 5.0) as usize, gain: crate::knob("mgain", 0.2) as f32 }
    }

    pub fn step(&mut self, isa: Isa, step: AdamStep, weights: &mut [f32], gradient: &[f32], means: &mut [f32]) {
        isa.blend(means, 0.95, gradient, step.gradient_scale);
        self.x.data.copy_from_slice(means);
        isa.blend(&mut self.x.data, 0.95, gradient, step.gradient_scale);
        let norm = isa.squared_norm(&self.x.data).sqrt() + 1e-12;
        isa.blend(&mut self.x.data, 1.0 / norm, gradient, 0.0);
        for _ in 0..self.n {
            isa.product(Left::Transposed(self.x.view()), self.x.view(), self.a.view_mut(), Finish::Store);
            isa.product(Left::Plain(self.a.view()), self.a.view(), self.b.view_mut(), Finish::Store);
            isa.blend(&mut self.b.data, 2.0315, &self.a.data, -4.775);
            self.b.rows_mut().enumerate().for_each(|(i, row)| row[i] += 3.4445);
            isa.product(Left::Plain(self.x.view()), self.b.view(), self.y.view_mut(), Finish::Store);
            std::mem::swap(&mut self.x, &mut self.y);
        }
        let size = self.x.shape.rows.max(self.x.shape.cols) as f32;
        isa.blend(weights, step.shrink, &self.x.data, -step.rate * self.gain * size.sqrt());
    }
}
