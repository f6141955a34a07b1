//! The names and phrases that the findings, the tables and the report share.

use mixden::Tail;
use mixden_data::text::{counted, fine_percent};

use crate::check::coverage::Coverage;
use crate::evaluation::results::{Evaluation, Refusal};
use crate::score::rule::Rule;

/// The level whose coverage stands for a slice's, or the nearest to it.
const HEADLINE_LEVEL: f64 = 0.9;

impl Rule {
    pub(crate) fn title(self) -> String {
        match self {
            Self::Nll => "NLL".into(),
            Self::Crps => "CRPS".into(),
            Self::Pinball(level) => format!("pinball at {level}"),
            Self::Interval(coverage) => format!("{} interval", fine_percent(coverage)),
            Self::PoissonDeviance => "Poisson deviance".into(),
            Self::CdeLoss => "CDE loss".into(),
            Self::Energy => "energy".into(),
        }
    }
}

impl Coverage {
    /// The sets that users get: conformal if there are any, and joint for several targets.
    pub(crate) fn headline(all: &[Self]) -> Option<&Self> {
        let distance = |sets: &Self| ((sets.level - HEADLINE_LEVEL).abs() * 1e9) as u64;
        all.iter().min_by_key(|sets| (!sets.conformal, sets.target.is_some(), distance(sets)))
    }

    /// Such as `conformal 90% intervals`.
    pub(crate) fn describe(&self) -> String {
        let kind = if self.target.is_some() { "intervals" } else { "joint regions" };
        format!(
            "{}{} {kind}",
            if self.conformal { "conformal " } else { "" },
            fine_percent(self.level)
        )
    }

    /// What to expect, where that isn't the level.
    pub(crate) fn surprise(&self) -> String {
        let differs = (self.expected - self.level).abs() > 5e-4;
        if differs { fine_percent(self.expected) } else { String::new() }
    }
}

impl Evaluation {
    pub(crate) fn describe_rows(&self) -> String {
        let others = [
            (self.censored, "of them censored"),
            (self.truncated, "of them truncated"),
            (self.without_target, "left out for having no target"),
        ];
        let others = others.iter().filter(|(count, _)| *count > 0);
        let others: String = others.map(|(count, what)| format!(", {count} {what}")).collect();
        let cases = self.cases.map(|it| format!(", for {it} cases")).unwrap_or_default();
        format!("{} scored{cases}{others}", counted(self.rows, "row"))
    }

    pub(crate) fn describe_refusals(&self) -> Vec<String> {
        let alike = self.refused.chunk_by(|a, b| a.reason == b.reason);
        let line = |alike: &[Refusal]| {
            let names = Vec::from_iter(alike.iter().map(|refusal| &*refusal.name));
            format!("Not measured: {}, since {}.", names.join(", "), alike[0].reason)
        };
        alike.map(line).collect()
    }

    pub(crate) fn has_several_targets(&self) -> bool {
        let of_sets = self.coverage.iter().map(|sets| &sets.target);
        self.pit.iter().map(|pit| &pit.target).chain(of_sets).any(Option::is_none)
            || self.balance.len() > 1
            || self.far_tails.windows(2).any(|pair| pair[0].target != pair[1].target)
    }

    /// A target's name, where there is a choice.
    pub(crate) fn name_of(&self, target: Option<&String>) -> String {
        match target {
            Some(name) if self.has_several_targets() => name.clone(),
            Some(_) => String::new(),
            None => "all targets".into(),
        }
    }
}

pub(crate) fn tail_name(tail: Tail) -> &'static str {
    if tail == Tail::Lower { "lower" } else { "upper" }
}
