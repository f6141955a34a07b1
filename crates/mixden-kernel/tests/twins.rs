//! Every kernel, on every instruction set at hand, against its scalar twin in f64.

use std::f64::consts::{SQRT_2, TAU};

use mixden_kernel::{Activation, AdamStep, Finish, Isa, Lanes, Left, Matrix, Noise, vectorized};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn random(rows: usize, cols: usize, seed: u64) -> Matrix {
    let mut matrix = Matrix::zeros(rows, cols);
    Isa::active().fill_normal(&mut Noise::new(seed), &mut matrix.data, 1.0);
    matrix
}

fn at(matrix: &Matrix, row: usize, col: usize) -> f64 {
    matrix.view().row(row)[col].into()
}

fn cells(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..cols).map(move |col| (row, col)))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

fn activate(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::Tanh => x.tanh(),
        Activation::Relu => x.max(0.0),
        Activation::Elu if x < 0.0 => x.exp_m1(),
        Activation::Silu => x / (1.0 + (-x).exp()),
        Activation::Elu | Activation::Identity => x,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn products(rows in 1..60usize, depth in prop_oneof![0..17usize, 0..90usize], cols in prop_oneof![1..17usize, 1..140usize], seed: u64) {
        let (left, right) = (random(rows, depth, seed), random(depth, cols, !seed));
        let (before, bias) = (random(rows, cols, seed / 2), random(1, cols, seed / 3));
        let row_bias = random(1, rows, seed / 4);
        for (isa, mode) in Isa::available().into_iter().flat_map(|isa| (0..6).map(move |mode| (isa, mode))) {
            let (mut out, mut slopes) = (before.clone(), before.clone());
            let mut transposed = Matrix::zeros(depth, rows);
            isa.transpose(left.view(), transposed.view_mut());
            let finish = match mode {
                0 => Finish::Store,
                1 => Finish::Add,
                2 => Finish::Multiply,
                3 => Finish::Bias(&bias.data),
                5 => Finish::RowBias(&row_bias.data),
                _ => Finish::Activate(&bias.data, Activation::Tanh, slopes.view_mut()),
            };
            let factor = if seed % 2 == 0 { Left::Plain(left.view()) } else { Left::Transposed(transposed.view()) };
            isa.product(factor, right.view(), out.view_mut(), finish);
            for (row, col) in cells(rows, cols) {
                let sum: f64 = (0..depth).map(|k| at(&left, row, k) * at(&right, k, col)).sum();
                let (old, biased) = (at(&before, row, col), sum + at(&bias, 0, col));
                let expected = [sum, old + sum, old * sum, biased, biased.tanh(), sum + at(&row_bias, 0, row)];
                assert_near(at(&out, row, col), expected[mode], 1e-4);
                if mode == 4 {
                    assert_near(at(&slopes, row, col), biased.cosh().powi(-2), 1e-4);
                }
            }
        }
    }

    #[test]
    fn symmetric_products(side in 1..70usize, depth in 1..40usize, seed: u64) {
        let factor = random(depth, side, seed);
        for isa in Isa::available() {
            let mut gram = random(side, side, !seed);
            isa.symmetric_product(Left::Transposed(factor.view()), factor.view(), gram.view_mut());
            for (row, col) in cells(side, side) {
                let sum: f64 = (0..depth).map(|k| at(&factor, k, row) * at(&factor, k, col)).sum();
                assert_near(at(&gram, row, col), sum, 1e-4);
            }
        }
    }

    #[test]
    fn sums_and_periodic_features(rows in 1..30usize, cols in 1..70usize, seed: u64) {
        let (a, b, waves) = (random(rows, cols, seed), random(rows, cols, !seed), random(2, cols, seed / 2));
        for isa in Isa::available() {
            let (mut sums, mut products) = (waves.clone(), waves.clone());
            isa.add_rows(a.view(), &mut sums.data);
            isa.add_row_products(a.view(), b.view(), &mut products.data);
            for col in 0..cols {
                let total = |term: &dyn Fn(usize) -> f64| at(&waves, 0, col) + (0..rows).map(term).sum::<f64>();
                assert_near(at(&sums, 0, col), total(&|row| at(&a, row, col)), 1e-5);
                assert_near(at(&products, 0, col), total(&|row| at(&a, row, col) * at(&b, row, col)), 1e-5);
            }
            let mut totals = vec![1.0; rows];
            isa.add_row_totals(a.view(), &mut totals);
            for (row, &total) in totals.iter().enumerate() {
                let expected = 1.0 + (0..cols).map(|col| at(&a, row, col)).sum::<f64>();
                assert_near(total.into(), expected, 1e-5);
            }
            let squares: f64 = a.data.iter().map(|&value| f64::from(value).powi(2)).sum();
            assert_near(isa.squared_norm(&a.data).into(), squares, 1e-5 * squares);

            let (mut blended, mut values, mut slopes) = (a.clone(), a.clone(), a.clone());
            isa.blend(&mut blended.data, 0.25, &b.data, -2.0);
            isa.periodic(a.view(), waves.view(), values.view_mut(), slopes.view_mut());
            for (row, col) in cells(rows, cols) {
                assert_near(at(&blended, row, col), 0.25 * at(&a, row, col) - 2.0 * at(&b, row, col), 1e-6);
                let angle = TAU * (at(&a, row, col) * at(&waves, 0, col) + at(&waves, 1, col));
                assert_near(at(&values, row, col), angle.cos(), 1e-5);
                assert_near(at(&slopes, row, col), -TAU * angle.sin(), 1e-4);
            }
        }
    }
}

macro_rules! on_lanes {
    ($isa:expr, $x:expr, |$lanes:ident| $body:expr) => {{
        let mut out = [0.0; 16];
        vectorized!($isa, simd => { let $lanes = Lanes::splat(simd, $x as f32); $body.store(&mut out) });
        f64::from(out[0])
    }};
}

#[test]
fn elementary_functions() {
    for isa in Isa::available() {
        for x in (-640..640).map(|step| f64::from(step) / 16.0) {
            assert_near(on_lanes!(isa, x, |v| v.exp()) / x.exp(), 1.0, 4e-6);
            assert_near(on_lanes!(isa, x, |v| v.exp_floored()) / x.exp(), 1.0, 5e-6);
            assert_near(on_lanes!(isa, x.exp(), |v| v.ln()), x, 3e-7 * (1.0 + x.abs()));
            let tail = 0.5 * libm::erfc(x.abs() / 2.0 / SQRT_2) * (x * x / 8.0).exp();
            assert_near(
                on_lanes!(isa, x.abs() / 2.0, |v| v.scaled_normal_tail()) / tail,
                1.0,
                1e-6,
            );
        }
        assert_eq!(on_lanes!(isa, -1e30, |v| v.exp()), 0.0);
        assert_near(on_lanes!(isa, -1e30, |v| v.exp_floored()), 1e-20, 1e-21);
    }
}

#[test]
fn activations_and_their_slopes() {
    use Activation::{Elu, Identity, Relu, Silu, Tanh};
    for isa in Isa::available() {
        for activation in [Tanh, Relu, Elu, Silu, Identity] {
            assert_eq!(on_lanes!(isa, 0.0, |v| activation.evaluate(v).0), 0.0);
            for x in (-400..400).map(|step| (f64::from(step) + 0.5) / 16.0).chain([-500.0, 500.0]) {
                let slope =
                    (activate(activation, x + 1e-5) - activate(activation, x - 1e-5)) / 2e-5;
                assert_near(
                    on_lanes!(isa, x, |v| activation.evaluate(v).0),
                    activate(activation, x),
                    5e-6,
                );
                assert_near(on_lanes!(isa, x, |v| activation.evaluate(v).1), slope, 5e-6);
            }
        }
    }
}

#[test]
fn adam_follows_the_paper() {
    for isa in Isa::available() {
        let mut weights = random(1, 16, 1);
        let (mut means, mut squares) = ([0.0; 16], [0.0; 16]);
        let (mut weight, mut mean, mut square) = (at(&weights, 0, 5), 0.0, 0.0);
        for step in 1..30 {
            let gradient = random(1, 16, 100 * step as u64);
            let constants = AdamStep {
                gradient_scale: 0.5,
                shrink: 0.98,
                ..AdamStep::new(0.1, [0.9, 0.99], step)
            };
            isa.adam(constants, &mut weights.data, &gradient.data, &mut means, &mut squares);
            let slope = 0.5 * at(&gradient, 0, 5);
            mean = 0.9 * mean + 0.1 * slope;
            square = 0.99 * square + 0.01 * slope * slope;
            let unbiased = |value: f64, beta: f64| value / (1.0 - beta.powi(step as i32));
            weight =
                0.98 * weight - 0.1 * unbiased(mean, 0.9) / (unbiased(square, 0.99).sqrt() + 1e-8);
            assert_near(at(&weights, 0, 5), weight, 1e-5);
        }
    }
}

#[test]
fn noise_is_normal_and_uncorrelated_and_dropout_keeps_the_mean() {
    const COUNT: usize = 1 << 18;
    let mean =
        |terms: &mut dyn Iterator<Item = f32>| terms.map(f64::from).sum::<f64>() / COUNT as f64;
    let reference = random(1, COUNT, 7 << 32);
    let mut masks = Vec::new();
    for isa in Isa::available() {
        let mut draws = vec![0.0; COUNT];
        isa.fill_normal(&mut Noise::new(7 << 32), &mut draws, 1.0);
        assert!(draws.iter().zip(reference.data.iter()).all(|(a, b)| (a - b).abs() < 1e-3));
        for (power, moment, tolerance) in [(1, 0.0, 0.008), (2, 1.0, 0.012), (4, 3.0, 0.08)] {
            assert_near(mean(&mut draws.iter().map(|x| x.powi(power))), moment, tolerance);
        }
        assert_near(mean(&mut draws.windows(2).map(|pair| pair[0] * pair[1])), 0.0, 0.008);

        let (mut values, mut slopes) = (vec![1.0; COUNT], vec![2.0; COUNT]);
        isa.drop_out(&mut Noise::new(3), &mut values, &mut slopes, 0.2);
        assert!(
            values
                .iter()
                .zip(&slopes)
                .all(|(value, slope)| [0.0, 1.25].contains(value) && *slope == 2.0 * value)
        );
        assert_near(mean(&mut values.iter().copied()), 1.0, 0.004);
        for lag in [1, 16] {
            let products =
                &mut values.iter().zip(&values[lag..]).map(|(a, b)| (a - 1.0) * (b - 1.0));
            assert_near(mean(products), 0.0, 0.002);
        }
        masks.push(values);
    }
    assert!(masks.iter().all(|mask| *mask == masks[0]));
}

#[test]
fn decaying_values_never_become_subnormal() {
    for isa in Isa::available() {
        let (mut values, zeros) = (random(1, 16, 1), [0.0; 16]);
        let (mut means, mut squares, mut blended) = ([1.0; 16], [1.0; 16], [-1.0; 16]);
        for step in 1..400 {
            let constants = AdamStep {
                gradient_scale: 1.0,
                shrink: 0.5,
                ..AdamStep::new(0.1, [0.5, 0.5], step)
            };
            isa.adam(constants, &mut values.data, &zeros, &mut means, &mut squares);
            isa.blend(&mut blended, 0.5, &zeros, 1.0);
            let all = [&values.data[..], &means, &squares, &blended].concat();
            assert!(!all.iter().any(|value| value.is_subnormal()), "at step {step}");
        }
        assert!(blended[0].abs() < 1e-19 && means[0].abs() < 1e-19);
    }
}
