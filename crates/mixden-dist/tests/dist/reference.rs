//! Every family and kind of target, against mpmath.

use mixden_dist::{Distribution, Draws, Error, Tail};

use crate::support::{cases, is_close};

fn ask(batch: &Distribution, query: &str, at: &[f64]) -> Result<Vec<f64>, Error> {
    match query {
        "ppf" => batch.ppf(at),
        "isf" => batch.isf(at),
        "logpdf" => batch.logpdf(at),
        "cdf" => batch.cdf(at),
        "sf" => batch.sf(at),
        "logcdf" => batch.logcdf(at),
        "logsf" => batch.logsf(at),
        "mean" => batch.mean(),
        "var" => batch.var(),
        "skewness" => batch.skewness(),
        "kurtosis" => batch.kurtosis(),
        "lower_shortfall" => batch.expected_shortfall(at, Tail::Lower),
        "upper_shortfall" => batch.expected_shortfall(at, Tail::Upper),
        "crps" => batch.crps(at),
        "restricted_mean" => batch.restricted_mean(at),
        "hazard" => batch.hazard(at),
        "cumulative_hazard" => batch.cumulative_hazard(at),
        "entropy" => batch.entropy(Draws::default()),
        "layer" => batch.layer(at, &[at[0] + at[0].abs() / 4.0]),
        "open_layer" => batch.layer(at, &[f64::INFINITY]),
        "squared_pdf_integral" => batch.squared_pdf_integral(Draws::default()),
        _ => panic!("unknown query {query}"),
    }
}

#[test]
fn every_query_agrees_to_ten_digits() {
    let (mut asked, mut misses) = (0, Vec::new());
    for case in cases() {
        for (query, at, expected) in &case.answers {
            let found = ask(&case.batch, query, &[*at]).unwrap()[0];
            asked += 1;
            if !is_close(found, expected.parse().unwrap(), 1e-10) {
                misses.push(format!("{} {query}({at:e}): {found:e} for {expected}", case.name));
            }
        }
    }
    assert!(asked > 1000 && misses.is_empty(), "{}", misses.join("\n"));
}
