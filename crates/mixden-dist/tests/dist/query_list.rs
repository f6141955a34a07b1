//! The list of queries: shapes, and the rule for the horizon.

use std::sync::Arc;

use mixden_dist::{Components, Distribution, Draws, Family, Query, QueryInput, Scales, Tail};
use mixden_dist::{TargetSpace, Values};

/// Three rows of normals with scale 1, at 0, 5 and 10 along each axis.
fn three_rows(space: TargetSpace) -> Distribution {
    let dims = space.dims();
    let components = Components {
        family: Family::Normal,
        rows: 3,
        count: 1,
        dims,
        weights: vec![1.0; 3],
        locs: Values::PerRow([0.0, 5.0, 10.0].iter().flat_map(|&loc| vec![loc; dims]).collect()),
        scales: Scales::Diagonal(Values::Shared(vec![1.0; dims])),
        dof: None,
    };
    Distribution::with_space(components, Arc::new(space), Vec::new()).unwrap()
}

#[test]
fn every_answer_fills_its_axes() {
    for dims in [1, 2] {
        let batch = three_rows(TargetSpace::identity(dims));
        let (values, draws) = (&vec![0.25; dims], Draws { count: 4, ..Draws::default() });
        let input = QueryInput { values, thresholds: &[0.5], draws, ..QueryInput::default() };
        let axes = |query: Query| {
            let values = if query == Query::SampleTotal { &[2.0] } else { input.values };
            let input = QueryInput { values, ..input };
            query.answer(&batch, input).map(|answer| {
                let axes = query.axes(&batch, input, &answer);
                assert_eq!(axes.iter().product::<usize>(), answer.len(), "{query:?}");
                assert_eq!(query.beyond_horizon(&batch, input, &answer), Ok(None));
                axes
            })
        };
        for &query in Query::ALL {
            assert_eq!(query.name().replace('_', ""), format!("{query:?}").to_lowercase());
            assert!(axes(query).is_ok() || dims > 1, "{query:?}");
        }
        let found = [Query::Mean, Query::Sample, Query::Cov, Query::CdfWithError, Query::PdfGrid];
        let expected: [&[usize]; 5] = match dims {
            1 => [&[3], &[4, 3], &[3, 1, 1], &[2, 3], &[3, 1]],
            _ => [&[3, 2], &[4, 3, 2], &[3, 2, 2], &[2, 3], &[3, 1]],
        };
        assert_eq!(found.map(|query| axes(query).unwrap()), expected);
    }
}

#[test]
fn answers_that_read_past_the_horizon_are_flagged() {
    let batch = three_rows(TargetSpace { horizon: Some(4.0), ..TargetSpace::identity(1) });
    let cases: [(Query, &[f64], Tail, &str); 18] = [
        (Query::Hazard, &[4.5, 4.0, 3.0], Tail::Lower, "x.."),
        (Query::CumulativeHazard, &[4.5], Tail::Lower, "xxx"),
        (Query::Layer, &[1.0], Tail::Lower, ".xx"),
        (Query::Entropy, &[], Tail::Lower, "xxx"),
        (Query::SampleTotal, &[], Tail::Lower, "xx"),
        (Query::Pdf, &[4.5, 4.0, 3.0], Tail::Lower, "x.."),
        (Query::Sf, &[4.5], Tail::Lower, "xxx"),
        (Query::RestrictedMean, &[4.0], Tail::Lower, "..."),
        (Query::CdfGrid, &[3.0, 6.0], Tail::Lower, ".x.x.x"),
        (Query::CdfWithError, &[3.0, 6.0, 3.0], Tail::Lower, ".x..x."),
        (Query::Median, &[], Tail::Lower, ".xx"),
        (Query::Quantiles, &[0.1, 0.9], Tail::Lower, "...xxx"),
        (Query::ValueAtRisk, &[0.1], Tail::Lower, "..x"),
        (Query::ValueAtRisk, &[0.1], Tail::Upper, ".xx"),
        // The middle row's shortfall is 3.6, but it averages values up to 4.16.
        (Query::ExpectedShortfall, &[0.2], Tail::Lower, ".xx"),
        (Query::ExpectedShortfall, &[0.2], Tail::Upper, "xxx"),
        (Query::Mean, &[], Tail::Lower, "xxx"),
        (Query::LogLikelihood, &[9.0], Tail::Lower, "..."),
    ];
    for (query, values, tail, expected) in cases {
        let (thresholds, draws) =
            (&[4.0, 4.5, f64::INFINITY], Draws { count: 2, ..Draws::default() });
        let input = QueryInput { values, thresholds, tail, draws, ..QueryInput::default() };
        let answer = query.answer(&batch, input).unwrap();
        let flags = query.beyond_horizon(&batch, input, &answer).unwrap().unwrap();
        let found: String = flags.iter().map(|&flag| if flag { 'x' } else { '.' }).collect();
        assert_eq!(found, expected, "{query:?} {tail:?}");
    }
}
