//! An evaluation in plain words.

use serde::Serialize;

use mixden_data::text::{counted, fine_percent, rounded};

use crate::check::{balance::Balance, coverage::Coverage, far_tail::FarTail, pit::Pit};
use crate::evaluation::results::{Evaluation, Scored, Slice};
use crate::score::rule::Rule;

/// The level of a test of one claim.
const CLAIM_LEVEL: f64 = 0.05;
/// The chance of a false alarm in a search for faults, shared among all its tests.
const ALARM_LEVEL: f64 = 0.01;
/// A row is named if it takes this much of the total gain, and this many nats.
const COSTLY_SHARE: f64 = 0.25;
const COSTLY: f64 = 20.0;
/// With fewer rows than this, finding no fault says little.
const FEW_ROWS: f64 = 100.0;
/// The share of rows with unfamiliar inputs that is worth a mention.
const MANY_OUTSIDE: f64 = 0.05;
/// With fewer outcomes than this expected in a tail, even none at all would raise no alarm.
const TESTED_TAIL: f64 = 7.0;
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
        let subject = |target: Option<&String>| match target.filter(|_| self.has_several_targets())
        {
            Some(name) => format!("For {name}, the"),
            None => "The".into(),
        };
        let of_sets =
            |sets: &Coverage| format!("{} {}.", subject(sets.target.as_ref()), sets.record(alarm));
        let of_pit = |pit: &Pit| {
            format!(
                "{} {}.",
                subject(pit.target.as_ref()),
                pit.record(alarm, self.doubt().is_some())
            )
        };
        let total_alarm = ALARM_LEVEL / self.balance.len() as f64;
        let of_total =
            |it: &Balance| format!("{} {}.", subject(Some(&it.target)), it.record(total_alarm));
        // Whether each is a fault, whether it would matter, and its sentence.
        let sets =
            self.coverage.iter().map(|it| (it.p_value < alarm, it.is_serious(), of_sets(it)));
        let pits = self.pit.iter().map(|it| (it.p_value < alarm, it.is_serious(), of_pit(it)));
        let events = self.events.iter();
        let events =
            events.map(|it| (it.p_value < alarm, it.is_serious(), format!("The {}.", it.record())));
        let totals = self.balance.iter().filter(|it| it.p_value < total_alarm);
        let totals = totals.map(|it| (true, it.is_serious(), of_total(it)));
        let tails = self.far_tail_faults().into_iter();
        let tails = tails.map(|it| {
            (true, it.is_serious(), format!("{} {}.", subject(Some(&it.target)), it.record()))
        });
        let (mut faults, mut others): (Vec<_>, Vec<_>) =
            totals.chain(tails).chain(events).chain(sets).chain(pits).partition(|it| it.0);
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
        let total = self.balance.first().map(of_total);
        let usual = headline.map(of_sets).or(self.pit.first().map(of_pit));
        let is_shown = details.is_empty() || headline.is_some_and(|sets| sets.conformal);
        for line in usual.filter(|_| is_shown).into_iter().chain(total) {
            details.extend((!details.contains(&line)).then_some(line));
        }
        if !self.far_tails.is_empty() && self.far_tail_faults().is_empty() {
            let tested = self.far_tails.iter().filter(|it| it.expected >= TESTED_TAIL);
            details.push(match tested.map(|it| it.level).reduce(f64::min) {
                Some(level) => format!(
                    "No fault shows in the far tails, which these rows test out to {}.",
                    fine_percent(level)
                ),
                None => "These rows are too few to test the far tails.".into(),
            });
        }
        (!details.is_empty()).then_some(Finding {
            question: "Is it calibrated?",
            grade,
            answer,
            details,
        })
    }

    /// For each target, tail and direction of error, the level that shows it best.
    fn far_tail_faults(&self) -> Vec<&FarTail> {
        let alarm = ALARM_LEVEL / self.far_tails.len() as f64;
        let sides = self.far_tails.chunk_by(|a, b| (&a.target, a.tail) == (&b.target, b.tail));
        let faults = sides.flat_map(|levels| {
            [true, false].map(|is_too_light| {
                let wrong = levels
                    .iter()
                    .filter(|it| it.p_value < alarm && it.is_too_light() == is_too_light);
                wrong.min_by(|a, b| {
                    b.is_serious().cmp(&a.is_serious()).then(a.p_value.total_cmp(&b.p_value))
                })
            })
        });
        faults.flatten().collect()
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

impl Slice {
    /// A p-value and a sentence, if these rows are poorly covered, miss their total, or do worse
    /// than the baseline.
    fn fault(&self, alarm: f64, against_rival: bool) -> Option<(f64, String)> {
        let place =
            format!("Where {} is {} ({})", self.column, self.label, counted(self.rows, "row"));
        let sets = Coverage::headline(&self.coverage)
            .filter(|sets| sets.p_value < alarm && sets.is_serious());
        if let Some(sets) = sets {
            return Some((sets.p_value, format!("{place}, the {}.", sets.record(alarm))));
        }
        let each = alarm / self.balance.len() as f64;
        if let Some(total) = self.balance.iter().find(|it| it.p_value < each && it.is_serious()) {
            let of = if self.balance.len() > 1 {
                format!(" for {}", total.target)
            } else {
                String::new()
            };
            return Some((total.p_value, format!("{place}{of}, the {}.", total.record(each))));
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
