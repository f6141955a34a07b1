//! The one list of queries that give numbers, each with its shape and its rule for the horizon.

use crate::query::sample::Draws;
use crate::space::kind::Censoring;
use crate::{distribution::Distribution, error::Error, tail::Tail};

/// What a [`Query`] is asked with. Each reads only the fields that its method takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueryInput<'a> {
    /// The first argument: values of the targets, levels, coverages, horizons or frequencies.
    pub values: &'a [f64],
    /// The second argument: the thresholds of `region_contains`, or the upper ends of `layer`.
    pub thresholds: &'a [f64],
    /// For `log_likelihood`.
    pub censoring: Option<&'a [Censoring]>,
    /// For the risk measures.
    pub tail: Tail,
    /// For `sample`, and for what is estimated from draws.
    pub draws: Draws,
}

/// The axes of a query's answer. There is one result for each row, or, from a batch of one, for
/// each argument.
#[derive(Clone, Copy)]
enum QueryShape {
    /// Results.
    Results,
    /// Results × 2: the lower and the upper end.
    Ends,
    /// 2 × results: the values, then their errors.
    WithErrors,
    /// Rows × arguments.
    Crossed,
    /// Rows × point masses.
    Masses,
    /// Rows × targets.
    Targets,
    /// Rows × targets × targets, even for one target.
    Matrices,
    /// Draws × rows × targets.
    Drawn,
    /// Draws × targets.
    Totals,
}

/// How far out a query reads the distribution, and so whether it passes the horizon or the
/// outermost truncation limit.
#[derive(Clone, Copy)]
enum HorizonRule {
    /// Never flagged: scores, regions and point masses.
    Exempt,
    UpToArgument,
    BetweenArguments,
    UpToAnswer,
    WholeTail,
    /// One whole tail, and up to its value at risk.
    Shortfall,
}

macro_rules! queries {
    ($d:ident, $input:ident; $($query:ident $name:literal $shape:ident $rule:ident $answer:expr;)*) => {
        /// A method of [`Distribution`] that gives numbers, as a value that a front can pass around.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Query {
            $(#[doc = concat!("[`Distribution::", $name, "`].")] $query,)*
        }

        impl Query {
            /// Every query, with `query` at position `query as usize`.
            pub const ALL: &[Self] = &[$(Self::$query),*];

            /// The name of the method.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            fn shape(self) -> QueryShape {
                [$(QueryShape::$shape),*][self as usize]
            }

            fn rule(self) -> HorizonRule {
                [$(HorizonRule::$rule),*][self as usize]
            }

            /// The answer, flat and row-major. True and false are 1 and 0.
            pub fn answer(self, $d: &Distribution, $input: QueryInput) -> Result<Vec<f64>, Error> {
                match self {
                    $(Self::$query => $answer,)*
                }
            }
        }
    };
}

queries! { d, at;
    Pdf "pdf" Results UpToArgument d.pdf(at.values);
    Logpdf "logpdf" Results UpToArgument d.logpdf(at.values);
    PdfGrid "pdf_grid" Crossed UpToArgument d.pdf_grid(at.values);
    LogLikelihood "log_likelihood" Results Exempt d.log_likelihood(at.values, at.censoring);
    MassProbabilities "mass_probabilities" Masses Exempt d.mass_probabilities();
    Cdf "cdf" Results UpToArgument d.cdf(at.values);
    CdfLeft "cdf_left" Results UpToArgument d.cdf_left(at.values);
    CdfWithError "cdf_with_error" WithErrors UpToArgument
        d.cdf_with_error(at.values).map(|(cdf, error)| [cdf, error].concat());
    CdfGrid "cdf_grid" Crossed UpToArgument d.cdf_grid(at.values);
    Logcdf "logcdf" Results UpToArgument d.logcdf(at.values);
    Sf "sf" Results UpToArgument d.sf(at.values);
    Logsf "logsf" Results UpToArgument d.logsf(at.values);
    Hazard "hazard" Results UpToArgument d.hazard(at.values);
    CumulativeHazard "cumulative_hazard" Results UpToArgument d.cumulative_hazard(at.values);
    Ppf "ppf" Results UpToAnswer d.ppf(at.values);
    Isf "isf" Results UpToAnswer d.isf(at.values);
    Interval "interval" Ends UpToAnswer d.interval(at.values);
    Quantiles "quantiles" Crossed UpToAnswer d.quantiles(at.values);
    Median "median" Targets UpToAnswer d.median();
    Mode "mode" Targets UpToAnswer d.mode();
    Mean "mean" Targets WholeTail d.mean();
    Var "var" Targets WholeTail d.var();
    Std "std" Targets WholeTail d.std();
    Skewness "skewness" Targets WholeTail d.skewness();
    Kurtosis "kurtosis" Targets WholeTail d.kurtosis();
    Cov "cov" Matrices WholeTail d.cov();
    Entropy "entropy" Results WholeTail d.entropy(at.draws);
    RestrictedMean "restricted_mean" Results UpToArgument d.restricted_mean(at.values);
    ValueAtRisk "value_at_risk" Results UpToAnswer d.value_at_risk(at.values, at.tail);
    ExpectedShortfall "expected_shortfall" Results Shortfall d.expected_shortfall(at.values, at.tail);
    Layer "layer" Results BetweenArguments d.layer(at.values, at.thresholds);
    Crps "crps" Results Exempt d.crps(at.values);
    EnergyScore "energy_score" Results Exempt d.energy_score(at.values, at.draws);
    SquaredPdfIntegral "squared_pdf_integral" Results Exempt d.squared_pdf_integral(at.draws);
    DensityThreshold "density_threshold" Results Exempt d.density_threshold(at.values, at.draws);
    DensityRank "density_rank" Results Exempt d.density_rank(at.values, at.draws);
    RegionContains "region_contains" Results Exempt
        d.region_contains(at.values, at.thresholds).map(|all| all.into_iter().map(f64::from).collect());
    Sample "sample" Drawn UpToAnswer d.sample(at.draws.count, at.draws.seed, at.draws.first_row);
    SampleTotal "sample_total" Totals WholeTail d.sample_total_of_cases(at.values, at.draws);
}

impl Query {
    /// The lengths of the axes of `answer`, which [`Self::answer`] gave for `of` and `input`.
    /// An axis of targets is left out when there is one, except from `cov`.
    pub fn axes(self, of: &Distribution, input: QueryInput, answer: &[f64]) -> Vec<usize> {
        let (rows, dims) = (of.len(), of.dims());
        let targets: &[usize] = if dims > 1 { &[dims] } else { &[] };
        match self.shape() {
            QueryShape::Results => vec![answer.len()],
            QueryShape::Ends => vec![answer.len() / 2, 2],
            QueryShape::WithErrors => vec![2, answer.len() / 2],
            QueryShape::Crossed => vec![rows, input.values.len() / dims],
            QueryShape::Masses => vec![rows, of.space().masses()],
            QueryShape::Targets => [&[rows], targets].concat(),
            QueryShape::Matrices => vec![rows, dims, dims],
            QueryShape::Drawn => [&[input.draws.count, rows], targets].concat(),
            QueryShape::Totals => [&[input.draws.count], targets].concat(),
        }
    }

    /// Whether every answer depends on the whole upper tail, and so on what lies past any horizon.
    pub fn reads_upper_tail(self, tail: Tail) -> bool {
        matches!(
            (self.rule(), tail),
            (HorizonRule::WholeTail, _) | (HorizonRule::Shortfall, Tail::Upper)
        )
    }

    /// For each value of `answer`, whether it reads the distribution where censored or truncated
    /// data say nothing; `None` if the space has no [`known_range`](crate::TargetSpace::known_range).
    pub fn beyond_horizon(
        self,
        of: &Distribution,
        input: QueryInput,
        answer: &[f64],
    ) -> Result<Option<Vec<bool>>, Error> {
        let Some([least, most]) = of.space().known_range() else { return Ok(None) };
        // Arguments repeat along the answer: one for all rows, or the same points in each row.
        let past = |values: &[f64], width| {
            let points =
                values.chunks(width).map(|point| point.iter().any(|&y| y < least || y > most));
            points.cycle().take(answer.len()).collect()
        };
        Ok(Some(match self.rule() {
            HorizonRule::UpToArgument => past(input.values, of.dims()),
            HorizonRule::BetweenArguments => {
                let [lower, upper]: [Vec<bool>; 2] =
                    [input.values, input.thresholds].map(|it| past(it, 1));
                lower.into_iter().zip(upper).map(|(lower, upper)| lower || upper).collect()
            }
            HorizonRule::UpToAnswer => past(answer, 1),
            HorizonRule::Shortfall if input.tail.pick(least, most).is_infinite() => {
                past(&of.value_at_risk(input.values, input.tail)?, 1)
            }
            rule => vec![!matches!(rule, HorizonRule::Exempt); answer.len()],
        }))
    }
}
