//! The training loss, in f32, against the distribution that the same network returns.

use super::*;
use crate::Distribution;
use crate::likelihood::exact::log_likelihoods;
use crate::stack::ensemble::Ensemble;
use crate::train::objective::LossPass;

impl Case {
    fn predicted(&self) -> Distribution {
        let members = vec![self.parameters.clone()];
        let ensemble = Ensemble::plain(self.network.clone(), members);
        ensemble.predict(&self.problem.space, &self.problem.data.inputs, &self.split.train).unwrap()
    }

    fn log_likelihoods(&self) -> Vec<f64> {
        log_likelihoods(&self.predicted(), &self.problem.data.observed).unwrap()
    }

    fn weighted_mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        let weights = self.problem.data.observed.weights.as_ref().unwrap();
        let sum: f64 = values.zip(weights).map(|(value, weight)| value * weight).sum();
        sum / weights.iter().sum::<f64>()
    }

    fn assert_each_loss_is_the_negative_log_likelihood(&self) {
        let Problem { targets, .. } = &self.problem;
        for isa in Isa::available() {
            let mut evaluator = LossPass::new(self.job(isa));
            for (row, expected) in (0..).zip(self.log_likelihoods()) {
                let loss =
                    evaluator.mean_loss(&self.parameters, &[row]) + targets.loss_offset(&[row]);
                let is_near = (loss + expected).abs() < 1e-4 * expected.abs().max(1.0);
                assert!(is_near, "{} on {}, row {row}: {loss}, {expected}", self.name, isa.name());
            }
        }
    }
}

#[test]
fn each_rows_loss_is_its_negative_log_likelihood() {
    for mut case in Case::of_every_head() {
        case.assert_each_loss_is_the_negative_log_likelihood();
        // Scales are held from above, which leaves most rows far in the tails, and then from below.
        case.network.head.scales = ScaleRange { ln_min: -2.5, ln_max: -2.5 };
        case.assert_each_loss_is_the_negative_log_likelihood();
        case.network.head.scales = ScaleRange { ln_min: 1.0, ln_max: 2.0 };
        case.assert_each_loss_is_the_negative_log_likelihood();
    }
}

#[test]
fn the_loss_of_correlated_cells_is_close_to_their_likelihood() {
    let case = Case::new(TableKind::ThreeRounded, json!({"covariance_type": "full"}));
    assert!(case.network.head.axes.iter().all(|axis| axis.is_rounded && !axis.is_apart));
    case.assert_each_loss_is_the_negative_log_likelihood();
}

#[test]
fn a_cell_too_far_out_for_f32_to_tell_its_edges_apart_is_still_unlikely() {
    let mut case =
        Case::new(TableKind::FineGrid, json!({"family": "student_t", "resolution": 1e-5}));
    let locations = case.network.output_layer().bias.row(0).skip(3).take(3);
    locations.for_each(|place| case.parameters[place] = 3e3);
    case.assert_each_loss_is_the_negative_log_likelihood();
}

#[test]
fn a_batchs_loss_is_the_weighted_mean_plus_the_stated_penalties() {
    let options = json!({"l1_reg": 0.01, "l2_reg": 0.02, "entropy_reg_coef": 0.3});
    let case = Case::with_rows(TableKind::Plain, options, 150);
    let predicted = case.predicted();
    let entropy = |row: &[f64]| -row.iter().map(|weight| weight * weight.ln()).sum::<f64>();
    let places = case.network.layers.iter().flat_map(|layer| layer.weights.places());
    let weights = places.map(|place| f64::from(case.parameters[place]));
    let expected = -case.weighted_mean(case.log_likelihoods().into_iter())
        + 0.3 * case.weighted_mean(predicted.components().weights.chunks(3).map(entropy))
        + weights.map(|weight| 0.01 * weight.abs() + 0.02 * weight * weight).sum::<f64>();
    for isa in Isa::available() {
        let offset = case.problem.targets.loss_offset(&case.split.train);
        let loss = case.evaluate(isa, &case.parameters).0 + offset;
        assert!((loss - expected).abs() < 1e-4, "{}: {loss} for {expected}", isa.name());
    }
}
