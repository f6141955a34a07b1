//! The share of each kind of network, from held-out rows (Yao, Vehtari, Simpson and Gelman 2018).

use mixden_dist::special::ln_sum_exp;

/// Each kind starts with this many rows to its credit, which pulls the shares toward equal.
const PRIOR_ROWS: f64 = 3.0;
pub(crate) const MOST_ROWS: usize = 8_000;
const ROUNDS: usize = 200;
/// A kind with a smaller share than this isn't worth running.
const LEAST_SHARE: f64 = 0.05;

/// The shares whose mixture is likeliest, by EM, and its mean gain on the first kind alone.
/// `likelihoods` has each kind's log-likelihood of every row.
pub(crate) fn settle(likelihoods: &[Vec<f64>], weights: &[f64]) -> (Vec<f64>, f64) {
    let kinds = likelihoods.len();
    let of_row = |row: usize| likelihoods.iter().map(move |kind| kind[row]);
    let rows = Vec::from_iter((0..weights.len()).filter(|&row| of_row(row).all(f64::is_finite)));
    let relative = Vec::from_iter(rows.iter().flat_map(|&row| {
        let total = ln_sum_exp(of_row(row));
        of_row(row).map(move |value| (value - total).exp())
    }));
    let mut shares = vec![1.0 / kinds as f64; kinds];
    let mixed = |shares: &[f64], row: &[f64]| {
        shares.iter().zip(row).map(|(share, it)| share * it).sum::<f64>()
    };
    let normalised =
        |all: Vec<f64>| Vec::from_iter(all.iter().map(|it| it / all.iter().sum::<f64>()));
    for _ in 0..ROUNDS {
        let mut credits = vec![PRIOR_ROWS; kinds];
        for (own, &row) in relative.chunks(kinds).zip(&rows) {
            let factor = weights[row] / mixed(&shares, own);
            (0..kinds).for_each(|kind| credits[kind] += factor * shares[kind] * own[kind]);
        }
        shares = normalised(credits);
    }
    let shares = normalised(
        shares.into_iter().map(|share| if share < LEAST_SHARE { 0.0 } else { share }).collect(),
    );
    let gain = |&row: &usize| {
        weights[row]
            * (ln_sum_exp(of_row(row).zip(&shares).map(|(it, share)| it + share.ln()))
                - likelihoods[0][row])
    };
    let gain = rows.iter().map(gain).sum::<f64>() / weights.iter().sum::<f64>();
    (shares, gain)
}
