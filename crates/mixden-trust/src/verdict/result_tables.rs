//! An evaluation as tables, which the terminal and the report both show.

use std::fmt;

use mixden_data::text::{fine_percent, p_value, rounded, statistic};

use crate::check::coverage::Coverage;
use crate::evaluation::results::{Evaluation, Slice};
use crate::explain::importance::Importance;
use crate::plain_text::aligned;
use crate::score::estimate::Estimate;
use crate::verdict::phrases::tail_name;

/// Results for people to read. Its `Display` aligns the columns.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultTable {
    /// What it shows.
    pub title: String,
    /// The header, and then the rows.
    pub rows: Vec<Vec<String>>,
}

impl ResultTable {
    /// Leaves out the columns that are blank in every row.
    pub(crate) fn new<const N: usize>(
        title: impl Into<String>,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows = Vec::from_iter([header.map(String::from)].into_iter().chain(rows));
        let used =
            Vec::from_iter((0..N).filter(|&at| rows[1..].iter().any(|row| !row[at].is_empty())));
        let cells = |row: &[String; N]| used.iter().map(|&at| one_line(&row[at])).collect();
        Self { title: one_line(&title.into()), rows: rows.iter().map(cells).collect() }
    }

    /// The table of permutation importances.
    pub fn of_importance(importances: &[Importance]) -> Self {
        let rows = importances.iter().map(|input| [input.name.clone(), input.loss.to_string()]);
        Self::new("Importance", ["input", "log-likelihood lost by shuffling it"], rows)
    }

    /// Whether there is nothing below the header.
    pub fn is_empty(&self) -> bool {
        self.rows.len() < 2
    }
}

/// Names come from the user's table, and must not steer a terminal.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl fmt::Display for ResultTable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}\n{}", self.title, aligned(&self.rows, 0))
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.describe_rows())?;
        for finding in self.verdict() {
            writeln!(out, "\n{} {}", finding.question, finding.answer)?;
            finding.details.iter().try_for_each(|line| writeln!(out, "  {}", one_line(line)))?;
        }
        let (each, rest) = self.condensed().unzip();
        let rest = rest.as_ref().unwrap_or(self);
        let overall =
            [self.scores_table(), self.survival_table(), rest.coverage_table(), rest.pit_table()];
        let tables = overall
            .into_iter()
            .chain(each)
            .chain([rest.balance_table(), rest.far_tail_table(), self.backtest_table()])
            .chain(self.slice_tables());
        tables.filter(|table| !table.is_empty()).try_for_each(|table| write!(out, "\n{table}"))?;
        self.describe_refusals().iter().try_for_each(|line| writeln!(out, "\n{line}"))
    }
}

fn mean_width(sets: &Coverage) -> String {
    sets.width.map(|width| statistic(width.value)).unwrap_or_default()
}

fn shown(estimate: Option<Estimate>) -> String {
    let known = estimate.filter(|estimate| !estimate.value.is_nan());
    known.map_or(String::new(), |estimate| estimate.to_string())
}

impl Evaluation {
    pub(crate) fn scores_table(&self) -> ResultTable {
        let baseline = self.baseline_name();
        let rows = self.scores.iter().map(|score| {
            let (name, p) = (score.name.title(), score.p_value.map(p_value).unwrap_or_default());
            [name, score.model.to_string(), shown(score.baseline), shown(score.gain), p]
        });
        let title = "Scores, ± one standard error; lower is better";
        ResultTable::new(title, ["score", "model", baseline, "gain", "p"], rows)
    }

    pub(crate) fn survival_table(&self) -> ResultTable {
        let ranks =
            self.concordance.map(|it| ["concordance".into(), it.to_string(), String::new()]);
        let rows = self.brier.iter().map(|it| {
            [format!("Brier at {}", statistic(it.at)), it.model.to_string(), shown(it.baseline)]
        });
        let title = "Survival; a concordance of 0.5 is chance, and a lower Brier score is better";
        ResultTable::new(
            title,
            ["score", "model", self.baseline_name()],
            ranks.into_iter().chain(rows),
        )
    }

    fn baseline_name(&self) -> &'static str {
        if self.against_rival { "other model" } else { "ignoring the inputs" }
    }

    pub(crate) fn coverage_table(&self) -> ResultTable {
        let rows = self.coverage.iter().map(|sets| {
            let held = match 100.0 * sets.observed.standard_error {
                error if error > 0.0 => {
                    format!("{} ± {error:.1}", fine_percent(sets.observed.value))
                }
                _ => fine_percent(sets.observed.value),
            };
            let (target, p) = (self.name_of(sets.target.as_ref()), p_value(sets.p_value));
            [target, sets.describe(), held, sets.surprise(), p, mean_width(sets)]
        });
        ResultTable::new(
            "Coverage",
            ["target", "sets", "held", "expected", "p", "mean width"],
            rows,
        )
    }

    pub(crate) fn pit_table(&self) -> ResultTable {
        let rows = self.pit.iter().map(|pit| {
            let distance = format!("{:.4}", pit.distance);
            [
                self.name_of(pit.target.as_ref()),
                pit.mean.to_string(),
                distance,
                p_value(pit.p_value),
            ]
        });
        ResultTable::new(
            "PIT values, ideally uniform",
            ["target", "mean", "KS distance", "p"],
            rows,
        )
    }

    pub(crate) fn balance_table(&self) -> ResultTable {
        let rows = self.balance.iter().map(|it| {
            let (target, p) = (self.name_of(Some(&it.target)), p_value(it.p_value));
            [
                target,
                statistic(it.actual),
                statistic(it.expected),
                shown(it.ratio),
                it.gap.to_string(),
                p,
            ]
        });
        ResultTable::new(
            "Totals",
            ["target", "actual", "expected", "ratio", "gap a row", "p"],
            rows,
        )
    }

    pub(crate) fn far_tail_table(&self) -> ResultTable {
        let rows = self.far_tails.iter().map(|it| {
            [
                self.name_of(Some(&it.target)),
                format!("{} {}", tail_name(it.tail), fine_percent(it.level)),
                format!("{:.1}", it.observed),
                format!("{:.1}", it.expected),
                format!("{:.2}", it.depth_ratio),
                p_value(it.p_value),
            ]
        });
        let title = "Far tails; a depth over 1 says too light, and under 1 too heavy";
        ResultTable::new(title, ["target", "tail", "outcomes", "expected", "depth", "p"], rows)
    }

    pub(crate) fn backtest_table(&self) -> ResultTable {
        let rows = self.backtests.iter().map(|test| {
            let mean = |of: Estimate| {
                if test.breaches > 0 { rounded(of.value, 3) } else { "-".into() }
            };
            [
                format!("{} {}", tail_name(test.tail), fine_percent(test.level)),
                format!("{} ({:.1})", test.breaches, test.expected),
                p_value(test.kupiec_p),
                test.independence_p.map(p_value).unwrap_or_default(),
                test.conditional_coverage_p.map(p_value).unwrap_or_default(),
                format!("{} ({})", mean(test.observed_shortfall), mean(test.expected_shortfall)),
                p_value(test.shortfall_p),
                p_value(test.depth_p),
            ]
        });
        let header = [
            "tail",
            "breaches",
            "Kupiec p",
            "independence p",
            "both p",
            "mean breach",
            "shortfall p",
            "depth p",
        ];
        ResultTable::new("Backtests, with what the model expected in brackets", header, rows)
    }

    pub(crate) fn slice_tables(&self) -> Vec<ResultTable> {
        let has_ratios = self.balance.iter().all(|it| it.ratio.is_some());
        let table = |slices: &[Slice]| {
            let rows = slices.iter().map(|slice| {
                let (score, sets) = (slice.scores.first(), Coverage::headline(&slice.coverage));
                let total = slice.balance.first().filter(|_| slice.balance.len() == 1);
                let of_sets = |show: fn(&Coverage) -> String| sets.map(show).unwrap_or_default();
                [
                    slice.label.clone(),
                    slice.rows.to_string(),
                    shown(score.map(|score| score.model)),
                    shown(score.and_then(|score| score.gain)),
                    of_sets(|sets| fine_percent(sets.observed.value)),
                    of_sets(Coverage::surprise),
                    of_sets(|sets| p_value(sets.p_value)),
                    of_sets(mean_width),
                    shown(total.and_then(|it| it.ratio).filter(|_| has_ratios)),
                    shown(total.map(|it| it.gap).filter(|_| !has_ratios)),
                ]
            });
            let first = &slices[0];
            let score = first.scores.first().map(|score| score.name.title()).unwrap_or_default();
            let sets = Coverage::headline(&first.coverage)
                .map(|sets| format!(", with the {}", sets.describe()));
            let header = [
                &*first.column,
                "rows",
                &score,
                "gain",
                "held",
                "expected",
                "p",
                "mean width",
                "actual / expected",
                "actual − expected",
            ];
            ResultTable::new(
                format!("By {}{}", first.column, sets.unwrap_or_default()),
                header,
                rows,
            )
        };
        self.slices.chunk_by(|a, b| a.column == b.column).map(table).collect()
    }
}
