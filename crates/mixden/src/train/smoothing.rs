//! Smooth steps for a KMN's output layer.
//!
//! Left alone, each kernel's logit learns only from the few rows near its centre. Adam is run
//! instead on the coefficients of bumps of many widths, so that neighbours move together.

use mixden_kernel::{AdamStep, Finish, Isa, Left, Matrix, Shape};

use crate::likelihood::head::{Head, Kmn};

const MOST_BUMPS: usize = 128;
/// The widest bump, in the targets' standard deviations.
const WIDEST: f32 = 2.0;
/// A bump's height for each unit of its width, so that fine detail is learnt last.
const SLOPE: f32 = 2.0;
/// The line's and the parabola's height, times the training rows. With few rows they must do most
/// of the learning; with many, their long steps would only shake the detail.
const TREND_ROWS: f32 = 200_000.0;
const TREND_HEIGHTS: (f32, f32) = (4.0, 200.0);
/// The standard deviations to which the line and the parabola reach.
const TREND_REACH: f32 = 4.0;
/// Kernels this wide, and this many times the narrowest, serve the tails and follow no trend.
const TAIL_SCALE: f64 = 1.0;
const TAIL_MULTIPLE: f64 = 20.0;
/// A point mass or a far tail has one function where the bulk has many. With steps as short as
/// theirs, its chance would be only part learnt when training stops early.
const LONE_HEIGHT: f32 = 12.0;

pub(super) struct Smoothing {
    /// Functions × logits, and its transpose.
    basis: Matrix,
    columns: Matrix,
    /// Hidden units × functions: the gradient, the step, and Adam's two moments.
    work: [Matrix; 4],
    shape: Shape,
}

impl Smoothing {
    /// `measured` is the share of the targets that lie neither on a point mass nor in a bound's cell.
    pub fn new(
        isa: Isa,
        head: &Head,
        kmn: &Kmn,
        scales: &[f64],
        shape: Shape,
        rows: usize,
        measured: f32,
    ) -> Self {
        let centers: Vec<_> = kmn.centers.chunks_exact(head.dims).collect();
        // With several targets, centres differ in their chances of the point masses too.
        let masses = kmn.mass_logits.len() / centers.len();
        let mut chances = vec![0.0; kmn.mass_logits.len()];
        head.chances(&[], &mut chances);
        let chance = |center: usize, mass: usize| chances[center * masses + mass] as f32;
        let places = Vec::from_iter(centers.iter().enumerate().map(|(at, center)| {
            Vec::from_iter(
                center.iter().copied().chain((0..masses).map(|it| WIDEST * chance(at, it))),
            )
        }));
        let of_mass =
            |mass| Vec::from_iter((0..centers.len()).map(|at| LONE_HEIGHT * chance(at, mass)));
        let own = bumps(&Vec::from_iter(places.iter().map(Vec::as_slice)))
            .into_iter()
            .chain((0..masses).map(of_mass));
        let mut functions = Vec::from_iter(own.map(|function| function.repeat(kmn.scales)));
        let narrowest = scales.iter().copied().fold(f64::MAX, f64::min);
        let is_tail = |scale: usize| scales[scale] >= TAIL_SCALE.max(TAIL_MULTIPLE * narrowest);
        // A line and a parabola move and narrow a bell-shaped density as a whole. Where most rows
        // pile up at one value there is no bell, and their steps would only shake the other values'
        // weights, which then average too low.
        let height = measured * (TREND_ROWS / rows as f32).clamp(TREND_HEIGHTS.0, TREND_HEIGHTS.1);
        for axis in 0..head.dims {
            let mut add = |value: &dyn Fn(f32) -> f32| {
                let at =
                    |scale, center: &[f32]| if is_tail(scale) { 0.0 } else { value(center[axis]) };
                let kernels = (0..kmn.scales)
                    .flat_map(|scale| centers.iter().map(move |center| at(scale, center)));
                functions.push(kernels.collect());
            };
            // They would drive a far tail to nothing, so each of those moves on its own.
            let near = |z: f32| if z.abs() > TREND_REACH { 0.0 } else { z };
            add(&|z| height * near(z));
            add(&|z| height * near(z).powi(2) / 2.0);
            add(&|z| LONE_HEIGHT * f32::from(z < -TREND_REACH));
            add(&|z| LONE_HEIGHT * f32::from(z > TREND_REACH));
        }
        // Each scale, and each point mass, can also move as a whole.
        let group = |logit: usize| {
            (logit / centers.len()).min(kmn.scales) + logit.saturating_sub(head.components())
        };
        functions.extend((0..kmn.scales + head.logits() - head.components()).map(|own| {
            let height = if own < kmn.scales && !is_tail(own) { 1.0 } else { LONE_HEIGHT };
            Vec::from_iter((0..shape.cols).map(|logit| height * f32::from(group(logit) == own)))
        }));
        Self::of(isa, &functions, shape)
    }

    /// Steps along these `functions` of the outputs.
    pub fn of(isa: Isa, functions: &[Vec<f32>], shape: Shape) -> Self {
        let mut basis = Matrix::zeros(functions.len(), shape.cols);
        basis
            .rows_mut()
            .zip(functions)
            .for_each(|(row, values)| row[..values.len()].copy_from_slice(values));
        let mut columns = Matrix::zeros(shape.cols, functions.len());
        isa.transpose(basis.view(), columns.view_mut());
        Self {
            basis,
            columns,
            work: [(); 4].map(|()| Matrix::zeros(shape.rows, functions.len())),
            shape,
        }
    }

    pub fn memory(&mut self) -> [&mut [f32]; 2] {
        let [.., means, squares] = &mut self.work;
        [&mut means.data, &mut squares.data]
    }

    pub fn step(&mut self, isa: Isa, step: AdamStep, weights: &mut [f32], gradient: &[f32]) {
        let [by_function, change, means, squares] = &mut self.work;
        isa.product(
            Left::Plain(self.shape.view(gradient)),
            self.columns.view(),
            by_function.view_mut(),
            Finish::Store,
        );
        isa.adam(
            AdamStep { shrink: 0.0, ..step },
            &mut change.data,
            &by_function.data,
            &mut means.data,
            &mut squares.data,
        );
        isa.scale(weights, step.shrink);
        isa.product(
            Left::Plain(change.view()),
            self.basis.view(),
            self.shape.view_mut(weights),
            Finish::Add,
        );
    }
}

/// Gaussian bumps at the centres, taken farthest first, each as wide as the gap that it fills.
fn bumps(centers: &[&[f32]]) -> Vec<Vec<f32>> {
    let distance =
        |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
    let mut gaps = vec![f32::MAX; centers.len()];
    let bump = |_| {
        let next = (0..centers.len())
            .max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]))
            .expect("there is a centre");
        let gap = gaps[next].clamp(1e-9, WIDEST);
        let values = centers.iter().zip(&mut gaps).map(|(center, nearest)| {
            let away = distance(center, centers[next]);
            *nearest = nearest.min(away);
            let widths = away / gap;
            if widths < 6.0 { SLOPE * gap * (-0.5 * widths * widths).exp() } else { 0.0 }
        });
        values.collect()
    };
    (0..centers.len().min(MOST_BUMPS)).map(bump).collect()
}
