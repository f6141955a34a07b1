//! Compares the products of a layer with the `matrixmultiply` crate's, in GFLOP/s on one core.
#![allow(unsafe_code, reason = "matrixmultiply takes pointers")]

use std::time::Instant;

use mixden_kernel::{Finish, Isa, Left, Matrix};

const ROWS: usize = 128;

fn rate(width: usize, mut product: impl FnMut()) -> f64 {
    let flops = 2 * ROWS * width * width;
    let repeats = 1_000_000_000 / flops;
    let rates = (0..5).map(|_| {
        let start = Instant::now();
        (0..repeats).for_each(|_| product());
        (flops * repeats) as f64 / start.elapsed().as_secs_f64() / 1e9
    });
    rates.fold(0.0, f64::max)
}

fn main() {
    let isa = Isa::active();
    println!("width  forward  gradient  matrixmultiply");
    for width in [16, 64, 128, 256] {
        let (mut inputs, mut outputs) = (Matrix::zeros(ROWS, width), Matrix::zeros(ROWS, width));
        let mut weights = Matrix::zeros(width, width);
        inputs.data.fill(0.3);
        weights.data.fill(0.7);
        let forward = rate(width, || {
            isa.product(
                Left::Plain(inputs.view()),
                weights.view(),
                outputs.view_mut(),
                Finish::Store,
            );
        });
        let gradient = rate(width, || {
            isa.product(
                Left::Transposed(inputs.view()),
                outputs.view(),
                weights.view_mut(),
                Finish::Store,
            );
        });
        let stride = inputs.shape.stride() as isize;
        let (a, b, c) = (inputs.data.as_ptr(), weights.data.as_ptr(), outputs.data.as_mut_ptr());
        // SAFETY: the sizes and the stride are those of the three matrices.
        let peer = rate(width, || unsafe {
            matrixmultiply::sgemm(
                ROWS, width, width, 1.0, a, stride, 1, b, stride, 1, 0.0, c, stride, 1,
            );
        });
        println!("{width:5} {forward:8.0} {gradient:9.0} {peer:15.0}");
    }
}
