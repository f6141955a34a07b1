//! How far the members of an ensemble disagree.

use mixden::{Error, Frame, Model, Result};

/// Quantiles rather than means, which heavy tails may lack and which say nothing of width.
const LEVELS: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];

/// For each row and target, the standard deviation of the members' quantiles, in the target's
/// units: the root mean square over the levels 0.1, 0.3, … 0.9.
pub fn member_spread(model: &Model, frame: &Frame) -> Result<Vec<f64>> {
    if model.config().n_members == Some(1) {
        return Err(Error::option("n_members", "is 1, and a spread needs 2 or more; fit again"));
    }
    let members = model.predict_members(&model.schema().encode(frame)?)?;
    let (dims, count) = (model.space().dims(), members.len() as f64);
    let mut variances = vec![0.0; frame.rows() * dims];
    for target in 0..dims {
        let quantiles = members.iter().map(|member| member.marginal(target)?.quantiles(&LEVELS));
        let quantiles = quantiles.collect::<Result<Vec<_>, _>>()?;
        for at in 0..frame.rows() * LEVELS.len() {
            let values = quantiles.iter().map(|member| member[at]);
            let mean = values.clone().sum::<f64>() / count;
            let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
            variances[at / LEVELS.len() * dims + target] += variance / LEVELS.len() as f64;
        }
    }
    Ok(variances.into_iter().map(f64::sqrt).collect())
}
