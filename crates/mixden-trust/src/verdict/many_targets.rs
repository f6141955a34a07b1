//! The checks of many targets, with a line for each.

use mixden::Tail;
use mixden_data::text::{fine_percent, p_value, statistic};

use crate::check::{coverage::Coverage, far_tail::FarTail};
use crate::evaluation::results::Evaluation;
use crate::verdict::result_tables::ResultTable;

/// From this many targets, the usual tables would run to pages.
const MANY_TARGETS: usize = 4;

impl Evaluation {
    /// If the targets are many, their table, and these results without what it sums up.
    pub(crate) fn condensed(&self) -> Option<(ResultTable, Self)> {
        let named = self.pit.iter().filter_map(|pit| Some((pit.target.as_ref()?, pit)));
        let named = Vec::from_iter(named);
        if named.len() < MANY_TARGETS {
            return None;
        }
        let sets_of = |name: &String| {
            Vec::from_iter(self.coverage.iter().filter(|sets| sets.target.as_ref() == Some(name)))
        };
        let joined = |cells: &mut dyn Iterator<Item = String>| Vec::from_iter(cells).join(" / ");
        let level = |sets: &&Coverage| {
            fine_percent(sets.level) + if sets.conformal { " conformal" } else { "" }
        };
        let held = format!("held by {}", joined(&mut sets_of(named[0].0).iter().map(level)));
        let rows = named.iter().map(|&(name, pit)| {
            let sets = sets_of(name);
            let total = self.balance.iter().find(|total| total.target == *name);
            let tail = |side: Tail| {
                let is_own = |tail: &&FarTail| tail.target == *name && tail.tail == side;
                let nearest =
                    self.far_tails.iter().filter(is_own).max_by(|a, b| a.level.total_cmp(&b.level));
                nearest
                    .map(|it| format!("{:.0} ({:.1})", it.observed, it.expected))
                    .unwrap_or_default()
            };
            [
                name.clone(),
                joined(&mut sets.iter().map(|it| format!("{:.1}%", 100.0 * it.observed.value))),
                sets.iter().map(|it| it.p_value).reduce(f64::min).map(p_value).unwrap_or_default(),
                p_value(pit.p_value),
                tail(Tail::Lower),
                tail(Tail::Upper),
                total.map(|it| statistic(it.gap.value)).unwrap_or_default(),
                total.map(|it| p_value(it.p_value)).unwrap_or_default(),
            ]
        });
        let header =
            ["target", &held, "least p", "PIT p", "lower tail", "upper tail", "gap a row", "gap p"];
        let title = "Each target, with the outcomes expected in a tail in brackets";
        let mut rest = Self { balance: Vec::new(), far_tails: Vec::new(), ..self.clone() };
        rest.pit.retain(|pit| pit.target.is_none());
        rest.coverage.retain(|sets| sets.target.is_none());
        Some((ResultTable::new(title, header, rows), rest))
    }
}
