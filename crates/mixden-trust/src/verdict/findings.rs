//! An evaluation in plain words.

use serde::Serialize;

use mixden_data::text::{counted, fine_percent, rounded};

use crate::check::{backtest::Backtest, coverage::Coverage, events::Events, pit::Pit};
use crate::evaluation::results::{Evaluation, Scored, Slice};
use crate::score::rule::Rule;
use crate::verdict::phrases::tail_name;

/// The level of a test of one claim.
const CLAIM_LEVEL: f64 = 0.05;
/// The chance of a false alarm in a search for faults, shared among all its tests.
const ALARM_LEVEL: f64 = 0.01;
/// An error in a probability that is smaller than this is called slight.
const SLIGHT: f64 = 0.03;
/// So is missing up to this many times as often as promised, or down to the second share of it.
const SLIGHT_RATIO: f64 = 1.5;
const SLIGHT_SHARE: f64 = 1.0 / 3.0;
/// A row is named if it takes this much of the total gain, and this many nats.
const COSTLY_SHARE: f64 = 0.25;
const COSTLY: f64 = 20.0;
/// With fewer rows than this, finding no fault says little.
const FEW_ROWS: f64 = 100.0;
/// The share of rows with unfamiliar inputs that is worth a mention.
const MANY_OUTSIDE: f64 = 0.05;
const MOST_LISTED: usize = 5;

/// How good an answer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// As hoped.
    Good,
    /// Unclear, or slightly wrong.
    Fair,
    /// Wrong by enough to matter.
    Poor,
}

/// A question about a model, with its answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// The question.
    pub question: &'static str,
    /// How good the answer is.
    pub grade: Grade,
    /// The answer, in a few words.
    pub answer: &'static str,
    /// The evidence, a sentence each.
    pub details: Vec<String>,
}

impl Evaluation {
    /// Is the model better than its baseline, is it calibrated, and where does it fail? A question
    /// on which nothing was measured is left out.
    pub fn verdict(&self) -> Vec<Finding> {
        [self.skill(), self.calibration(), self.failures()].into_iter().flatten().collect()
    }

    /// The answer to give if finding no fault says little.
    fn doubt(&self) -> Option<&'static str> {
        if (self.cases.unwrap_or(self.rows as u64) as f64) < FEW_ROWS {
            return Some("Too few rows to tell.");
        }
        (self.effective_rows.round() < FEW_ROWS).then_some("Too few independent rows to tell.")
    }

    fn skill(&self) -> Option<Finding> {
        let judge = Scored::judge(&self.scores)?;
        let (gain, is_clear) = (judge.gain?, judge.is_clear(CLAIM_LEVEL));
        let (grade, answer) = match (is_clear, gain.value > 0.0) {
            (true, true) => (Grade::Good, "Yes."),
            (true, false) => (Grade::Poor, "No, it is worse."),
            (false, _) => (Grade::Fair, "Not clearly."),
        };
        let mut details = vec![match judge.name {
            Rule::Nll => format!(
                "It finds the outcomes {} times as likely, as a geometric mean: a gain of {gain} a \
                 row in log-likelihood.",
                rounded(gain.value.exp(), 3)
            ),
            rule => format!("It gains {gain} a row in {}.", rule.title()),
        }];
        if let Some((row, cost)) = self.costliest.filter(|_| judge.name == Rule::Nll)
            && cost > (COSTLY_SHARE * (gain.value + cost).abs()).max(COSTLY / self.rows as f64)
        {
            details.push(format!("Row {row} alone takes {} from that gain.", rounded(cost, 3)));
        }
        let is_ruled_out =
            |score: &Scored| score.baseline.is_some_and(|it| it.value == f64::INFINITY);
        if self.against_rival && self.score(Rule::Nll).is_some_and(is_ruled_out) {
            details.push("The other model gives some rows zero probability.".into());
        }
        if let Some(score) = self.score(Rule::Crps).or(self.score(Rule::Energy)) {
            let share = score.gain?.value / score.baseline?.value;
            let way = if share >= 0.0 { "lower" } else { "higher" };
            let name = if score.name == Rule::Crps { "CRPS" } else { "energy score" };
            details.extend(
                share
                    .is_finite()
                    .then(|| format!("Its {name} is {} {way}.", fine_percent(share.abs()))),
            );
        }
        let question = match self.against_rival {
            true => "Is it better than the other model?",
            false => "Is it better than ignoring the inputs?",
        };
        Some(Finding { question, grade, answer, details })
    }

    fn calibration(&self) -> Option<Finding> {
        let tests = self.pit.len() + self.coverage.len() + self.events.iter().len();
        let alarm = ALARM_LEVEL / tests as f64;
        let subject = |target: &Option<String>| match self.name_of(target) {
            name if name.is_empty() || target.is_none() => "The".into(),
            name => format!("For {name}, the"),
        };
        let of_sets =
            |sets: &Coverage| format!("{} {}.", subject(&sets.target), sets.record(alarm));
        let of_pit = |pit: &Pit| {
            format!("{} {}.", subject(&pit.target), pit.record(alarm, self.doubt().is_some()))
        };
        let sets =
            self.coverage.iter().map(|sets| (sets.p_value, sets.is_serious(), of_sets(sets)));
        let pits = self.pit.iter().map(|pit| (pit.p_value, pit.distance > SLIGHT, of_pit(pit)));
        let events = self.events.iter().map(|it| (it.p_value, it.is_serious(), it.record()));
        let (mut faults, mut others): (Vec<_>, Vec<_>) =
            events.chain(sets).chain(pits).partition(|&(p, ..)| p < alarm);
        faults.sort_by_key(|&(_, is_serious, _)| !is_serious);
        let (grade, answer) = match (faults.first(), self.doubt()) {
            (Some((_, true, _)), _) => (Grade::Poor, "No."),
            (Some(_), _) => (Grade::Fair, "Nearly."),
            (None, Some(doubt)) => {
                // The errors may be chance, but they are what happened.
                others.retain(|&(_, is_serious, _)| is_serious);
                faults = others;
                (Grade::Fair, doubt)
            }
            (None, None) => (Grade::Good, "Yes, as far as these rows can show."),
        };
        let mut details = Vec::from_iter(faults.into_iter().take(MOST_LISTED).map(|fault| fault.2));
        let headline = Coverage::headline(&self.coverage);
        let usual = headline.map(of_sets).or(self.pit.first().map(of_pit))?;
        if details.is_empty()
            || headline.is_some_and(|sets| sets.conformal) && !details.contains(&usual)
        {
            details.push(usual);
        }
        Some(Finding { question: "Is it calibrated?", grade, answer, details })
    }

    fn failures(&self) -> Option<Finding> {
        let mut details = Vec::new();
        if self.impossible > 0 {
            let rows = Vec::from_iter(self.impossible_rows.iter().map(usize::to_string)).join(", ");
            let more = if self.impossible_rows.len() < self.impossible { ", …" } else { "" };
            let count = counted(self.impossible, "row");
            details.push(format!("It gives {count} zero probability: {rows}{more}."));
        }
        let alarm = CLAIM_LEVEL / (4 * self.backtests.len()) as f64;
        details.extend(self.backtests.iter().filter_map(|test| test.fault(alarm)));
        let alarm = ALARM_LEVEL / self.slices.len() as f64;
        let mut faults = Vec::from_iter(
            self.slices.iter().filter_map(|slice| slice.fault(alarm, self.against_rival)),
        );
        faults.sort_by(|a, b| a.0.total_cmp(&b.0));
        let more = faults.len().saturating_sub(MOST_LISTED);
        details.extend(faults.into_iter().take(MOST_LISTED).map(|(_, fault)| fault));
        details.extend((more > 0).then(|| format!("And in {}.", counted(more, "more slice"))));

        let (grade, answer) = match (details.is_empty(), self.slices.len() + self.backtests.len()) {
            (true, 0) => return None,
            (true, _) => match self.doubt() {
                Some(doubt) => (Grade::Fair, doubt),
                None => (Grade::Good, "Nowhere that was checked."),
            },
            (false, _) => (Grade::Poor, "In these places."),
        };
        if details.is_empty() {
            let checks = [(self.slices.len(), "slice"), (self.backtests.len(), "backtest")];
            let checks =
                checks.iter().filter(|check| check.0 > 0).map(|&(n, noun)| counted(n, noun));
            details
                .push(format!("No fault stands out in {}.", Vec::from_iter(checks).join(" and ")));
        }
        let outside = self.outside as f64 / self.rows as f64;
        if outside > MANY_OUTSIDE {
            details.push(format!(
                "{} of the rows have an input unlike any in training.",
                fine_percent(outside)
            ));
        }
        Some(Finding { question: "Where does it fail?", grade, answer, details })
    }
}

impl Scored {
    /// The NLL decides, unless an impossible row has made it infinite.
    fn judge(scores: &[Self]) -> Option<&Self> {
        let tested = scores.iter().filter(|score| score.p_value.is_some());
        tested.min_by_key(|score| score.name != Rule::Nll)
    }

    /// Whether the gain is no accident.
    ///
    /// Where rare events happen not to occur, all rows gain alike and the t-test sees no noise. But
    /// the true distribution trails another by ln(1/level) in all only with chance `level` (Markov).
    fn is_clear(&self, level: f64) -> bool {
        let total = self.gain.map_or(0.0, |gain| gain.value.abs() * self.effective_rows);
        self.p_value.is_some_and(|p| p < level) && (self.name != Rule::Nll || total > -level.ln())
    }
}

impl Events {
    fn is_serious(&self) -> bool {
        !(1.0 / SLIGHT_RATIO..=SLIGHT_RATIO).contains(&(self.observed / self.expected))
    }

    fn record(&self) -> String {
        let ratio = rounded(self.observed / self.expected, 2);
        format!("Uncensored outcomes are {ratio} times as many as predicted.")
    }
}

impl Coverage {
    fn is_serious(&self) -> bool {
        let (missed, promised) = (1.0 - self.observed.value, 1.0 - self.expected);
        (missed - promised).abs() > SLIGHT
            || !(SLIGHT_SHARE..=SLIGHT_RATIO).contains(&(missed / promised))
    }

    fn record(&self, alarm: f64) -> String {
        let held = format!(
            "{} hold {} of the outcomes",
            self.describe(),
            fine_percent(self.observed.value)
        );
        let due = match fine_percent(self.expected) {
            due if due == fine_percent(self.level) => String::new(),
            due => format!(" ({due} expected)"),
        };
        let judgement = match (self.p_value < alarm, self.observed.value < self.expected) {
            (true, true) => ", so they are too narrow or misplaced",
            (true, false) => ", so they are too wide",
            (false, _) => "",
        };
        format!("{held}{due}{judgement}")
    }
}

impl Pit {
    fn record(&self, alarm: f64, is_doubted: bool) -> String {
        let what = if self.target.is_some() {
            "predicted probabilities"
        } else {
            "joint regions' probabilities"
        };
        let (shift, points) = (self.mean.value - 0.5, rounded(100.0 * self.distance, 2));
        if self.p_value >= alarm && !is_doubted {
            return format!("{what} are within {points} points of the observed shares");
        }
        let is_shifted = self.target.is_some() && shift.abs() > 3.0 * self.mean.standard_error;
        let lean = match (is_shifted, shift > 0.0) {
            (true, true) => ", and outcomes tend to lie above the predictions",
            (true, false) => ", and outcomes tend to lie below the predictions",
            (false, _) => "",
        };
        format!("{what} are off by up to {points} points{lean}")
    }
}

impl Backtest {
    fn fault(&self, alarm: f64) -> Option<String> {
        let fault = if self.kupiec_p < alarm {
            format!(
                "is breached {} where {:.1} are expected",
                counted(self.breaches, "time"),
                self.expected
            )
        } else if self.independence_p.is_some_and(|p| p < alarm) {
            "has breaches that come in clusters".into()
        } else if self.shortfall_p.min(self.depth_p) < alarm {
            "has breaches whose depth doesn't match the expected shortfall".into()
        } else {
            return None;
        };
        Some(format!(
            "The {} {} value at risk {fault}.",
            tail_name(self.tail),
            fine_percent(self.level)
        ))
    }
}

impl Slice {
    /// A p-value and a sentence, if these rows are poorly covered or do worse than the baseline.
    fn fault(&self, alarm: f64, against_rival: bool) -> Option<(f64, String)> {
        let place =
            format!("Where {} is {} ({})", self.column, self.label, counted(self.rows, "row"));
        let sets = Coverage::headline(&self.coverage)
            .filter(|sets| sets.p_value < alarm && sets.is_serious());
        if let Some(sets) = sets {
            return Some((sets.p_value, format!("{place}, the {}.", sets.record(alarm))));
        }
        let score = Scored::judge(&self.scores)?;
        let (gain, p) = (score.gain?, score.p_value?);
        let loss = || {
            format!(
                "{place}, its {} is worse than the {}'s by {}.",
                score.name.title(),
                if against_rival { "other model" } else { "baseline" },
                rounded(-gain.value, 3)
            )
        };
        (gain.value < 0.0 && score.is_clear(alarm)).then(|| (p, loss()))
    }
}
