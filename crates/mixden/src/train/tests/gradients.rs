//! Gradients against finite differences, on every instruction set that this processor has.

use super::*;
use crate::fit::fitting::Fitting;
use crate::likelihood::tile::TILE_ROWS;
use crate::network::lookup::Lookup;
use crate::stack::monotone::MonotoneSlot;
use crate::train::weight_norm::WeightNorm;

/// Whether `slope` is the derivative at 0 of `loss`.
///
/// No one difference suits every parameter: in f32 a short step is noisy, and a long one may cross
/// a kink, which a one-sided difference avoids.
fn is_derivative(slope: f32, loss: impl Fn(f32) -> f64) -> bool {
    let slope = f64::from(slope);
    let agrees = |estimate: f64| (estimate - slope).abs() < 3e-4 + 3e-3 * slope.abs();
    [1e-2, 3e-3, 1e-3].into_iter().any(|step| {
        let one_sided = |step: f32| {
            (4.0 * loss(step) - loss(2.0 * step) - 3.0 * loss(0.0)) / f64::from(2.0 * step)
        };
        agrees((loss(step) - loss(-step)) / f64::from(2.0 * step))
            || agrees(one_sided(step))
            || agrees(one_sided(-step))
    })
}

fn moved(values: &Buffer, place: usize, step: f32) -> Buffer {
    let mut values = values.clone();
    values[place] += step;
    values
}

/// Checks every bias, embedding, wave and free parameter, and a sample of the weights.
fn check(case: &Case) {
    for isa in Isa::available() {
        let (_, mut gradient) = case.evaluate(isa, &case.parameters);
        for (name, block) in case.network.blocks() {
            let context = format!("{} on {}, {name}", case.name, isa.name());
            let stride = if name.starts_with("weights") { 11 } else { 1 };
            let is_frame = |at: &usize| {
                name == "slopes" || name == "head" && case.network.head.own_frame().contains(at)
            };
            let (fixed, learnt): (Vec<_>, Vec<_>) =
                block.places().partition(|place| is_frame(&(place - block.range().start)));
            assert!(
                fixed.iter().all(|&place| gradient[place] == 0.0),
                "{context}: the frame moves"
            );
            for &place in learnt.iter().step_by(stride) {
                let loss = |step| case.evaluate(isa, &moved(&case.parameters, place, step)).0;
                let (slope, estimate) = (gradient[place], || (loss(1e-2) - loss(-1e-2)) / 2e-2);
                assert!(is_derivative(slope, loss), "{context}: {slope} for {}", estimate());
            }
            let largest = learnt.iter().map(|&place| gradient[place].abs()).reduce(f32::max);
            assert!(largest.is_none_or(|slope| slope > 1e-3), "{context}: too flat to judge");
            block.places().for_each(|place| gradient[place] = 0.0);
        }
        case.network.rises.places().for_each(|place| gradient[place] = 0.0);
        assert!(gradient.iter().all(|&slope| slope == 0.0), "{}: in the padding", case.name);
    }
}

#[test]
fn of_every_head_and_kind_of_target() {
    Case::of_every_head().iter().for_each(check);
}

#[test]
fn of_correlated_cells_under_noise() {
    check(&Case::new(
        TableKind::ThreeRounded,
        json!({"covariance_type": "full", "y_noise_std": 0.2}),
    ));
}

#[test]
fn of_every_activation_and_of_no_hidden_layer() {
    for activation in ["tanh", "relu", "elu", "silu", "identity"] {
        check(&Case::new(TableKind::Plain, json!({"hidden_nonlinearity": activation})));
    }
    check(&Case::new(TableKind::Levels, json!({"hidden_sizes": [], "n_frequencies": 2})));
}

#[test]
fn of_embeddings_and_periodic_features() {
    for (table, frequencies) in
        [(TableKind::Levels, 0), (TableKind::Plain, 9), (TableKind::Levels, 3)]
    {
        check(&Case::new(table, json!({"n_frequencies": frequencies})));
    }
}

#[test]
fn of_lookups() {
    let mut case = Case::new(TableKind::Levels, json!({"n_frequencies": 2}));
    let lookups = Vec::from([1, 0].map(|slot| Lookup { slot, values: vec![-1.0, -0.2, 0.1, 1.5] }));
    let architecture = Architecture { lookups, ..case.network.architecture };
    case.network = Network::new(architecture, case.network.head).unwrap();
    case.parameters = random_parameters(&case.network);
    check(&case);
}

#[test]
fn of_every_regulariser() {
    let plain = Case::new(TableKind::Censored, json!({}));
    let (plain_loss, _) = plain.evaluate(Isa::active(), &plain.parameters);
    let names = ["x_noise_std", "y_noise_std", "dropout", "l1_reg", "l2_reg", "entropy_reg_coef"];
    for name in names {
        let case = Case::new(
            TableKind::Censored,
            json!({name: if name.ends_with("_reg") { 0.05 } else { 0.3 }}),
        );
        assert_ne!(case.evaluate(Isa::active(), &case.parameters).0, plain_loss, "{name}");
        check(&case);
    }
}

#[test]
fn of_everything_at_once_over_two_tiles() {
    let options = json!({
        "n_frequencies": 2, "x_noise_std": 0.2, "y_noise_std": 0.2, "dropout": 0.2,
        "l2_reg": 0.01, "entropy_reg_coef": -0.2, "model": "kmn",
    });
    check(&Case::with_rows(TableKind::Levels, options, TILE_ROWS + 5));
}

#[test]
fn of_weight_normalisation() {
    let case = Case::new(TableKind::Plain, json!({}));
    let (network, directions) = (&case.network, &case.parameters);
    for isa in Isa::available() {
        let mut norm = WeightNorm::new(isa, network, directions);
        // Lengths that equal the norms would hide a missing factor.
        norm.lengths.iter_mut().for_each(|length| *length *= 1.4);
        let lengths = norm.lengths.clone();
        let loss = |directions: &Buffer, lengths: Buffer| {
            let mut norm = WeightNorm::new(isa, network, directions);
            norm.lengths = lengths;
            norm.refresh(isa, network, directions);
            case.evaluate(isa, &norm.effective).0
        };
        norm.refresh(isa, network, directions);
        let (_, mut gradient) = case.evaluate(isa, &norm.effective);
        norm.pull_back(isa, network, directions, &mut gradient);
        for layer in &network.layers {
            for place in layer.weights.places().step_by(2) {
                assert!((norm.effective[place] - 1.4 * directions[place]).abs() < 1e-5);
                let along = |step| loss(&moved(directions, place, step), lengths.clone());
                assert!(is_derivative(gradient[place], along), "direction {place}");
            }
            for unit in layer.bias.places().map(|place| place - network.biases().start) {
                let along = |step| loss(directions, moved(&lengths, unit, step));
                assert!(is_derivative(norm.by_length[unit], along), "length {unit}");
            }
        }
    }
}

#[test]
fn of_the_rises_of_monotone_effects() {
    for (table, family) in [
        (TableKind::Plain, "student_t"),
        (TableKind::Counts, "normal"),
        (TableKind::Censored, "laplace"),
    ] {
        let mut options = json!({"recipe": "auto", "family": family});
        if table == TableKind::Censored {
            options["support"] = json!([0, 3]);
        }
        let mut case = Case::new(table, options);
        let fitting = Fitting { problem: &case.problem, rows: &case.split.train, validation: &[] };
        let slots =
            [0, 1].map(|index| MonotoneSlot { index, is_squashed: false, is_falling: index > 0 });
        let (_, ramps) = fitting.ramps(&slots).unwrap();
        case.network = case.network.with_rises(ramps.pieces());
        let mut parameters = case.network.zeros();
        parameters[..case.parameters.len()].copy_from_slice(&case.parameters);
        let rises = case.network.rises;
        rises.places().for_each(|place| parameters[place] = 0.02 * (place % 7) as f32);
        (case.parameters, case.ramps) = (parameters, Some(ramps));
        check(&case);

        let (_, gradient) = case.evaluate(Isa::active(), &case.parameters);
        for place in rises.places() {
            let loss = |step| case.evaluate(Isa::active(), &moved(&case.parameters, place, step)).0;
            assert!(is_derivative(gradient[place], loss), "{}, rise {place}", case.name);
        }
        let moving =
            (0..3).filter(|&part| gradient[rises.row(part)].iter().any(|it| it.abs() > 1e-3));
        assert_eq!(moving.count(), if table == TableKind::Censored { 3 } else { 1 });
    }
}

#[test]
fn fixed_kernel_scales_have_none() {
    let case = Case::new(TableKind::Plain, json!({"model": "kmn", "train_scales": false}));
    let (_, gradient) = case.evaluate(Isa::active(), &case.parameters);
    assert_eq!(case.network.free_parameters(&gradient), [0.0, 0.0]);
}

#[test]
fn shards_add_up_to_the_whole_and_keep_nothing_of_the_batch_before() {
    let case = Case::with_rows(TableKind::Plain, json!({"hidden_sizes": [256, 256]}), 600);
    let (monitor, rows) = (Monitor::default(), &case.split.train);
    // Five rows leave all but one shard idle.
    for batch in [&rows[7..], &rows[..5]] {
        let mut whole = Objective::new(case.job(Isa::active()), 1);
        let mut sharded = Objective::new(case.job(Isa::active()), rows.len());
        sharded.evaluate(&case.parameters, rows, monitor.task()).unwrap();
        let [expected, found] = [&mut whole, &mut sharded]
            .map(|objective| objective.evaluate(&case.parameters, batch, monitor.task()).unwrap());
        assert!((found - expected).abs() < 1e-5);
        assert!(
            sharded.gradient().iter().zip(whole.gradient()).all(|(a, b)| (a - *b).abs() < 1e-5)
        );
    }
}
