//! Prints one core's peak rate of fused multiply-adds, in GFLOP/s.

use std::hint::black_box;
use std::time::Instant;

use mixden_kernel::{Isa, Lanes, Simd, vectorized};

const CHAINS: usize = 12;
const ROUNDS: usize = 10_000_000;

#[inline(always)]
fn rate<S: Simd>(simd: S) -> f64 {
    let factor = Lanes::splat(simd, black_box(0.999));
    let term = Lanes::splat(simd, black_box(0.001));
    let start = Instant::now();
    let mut chains = black_box([factor; CHAINS]);
    for _ in 0..ROUNDS {
        for chain in &mut chains {
            *chain = chain.mul_add(factor, term);
        }
    }
    black_box(chains);
    (2 * Lanes::<S>::LEN * CHAINS * ROUNDS) as f64 / start.elapsed().as_secs_f64() / 1e9
}

fn main() {
    // The median, like the rates that are compared with it.
    let mut rates = [(); 9].map(|()| vectorized!(Isa::active(), simd => rate(simd)));
    rates.sort_by(f64::total_cmp);
    println!("{:.1}", rates[rates.len() / 2]);
}
