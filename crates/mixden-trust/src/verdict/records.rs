//! Each check's result in a sentence that names the direction of its error, and whether it matters.

use mixden_data::text::{counted, fine_percent, rounded};

use crate::check::{backtest::Backtest, coverage::Coverage, events::Events, pit::Pit};
use crate::check::{balance::Balance, far_tail::FarTail};
use crate::verdict::phrases::tail_name;

/// An error in a probability that is smaller than this is called slight.
const SLIGHT: f64 = 0.03;
/// So is missing up to this many times as often as promised, or down to the second share of it.
const SLIGHT_RATIO: f64 = 1.5;
const SLIGHT_SHARE: f64 = 1.0 / 3.0;
/// So is a far tail's depth, from this share of its due up to the same ratio.
const SLIGHT_DEPTH: f64 = 0.5;
/// So is a total that is off by less than this share.
const SLIGHT_GAP: f64 = 0.05;
/// An end of the intervals is named if it has this share of the error in their coverage.
const NOTABLE_END: f64 = 0.25;

impl Balance {
    pub(super) fn is_serious(&self) -> bool {
        (self.actual - self.expected).abs() > SLIGHT_GAP * self.size
    }

    pub(super) fn record(&self, alarm: f64) -> String {
        let judgement = match (self.p_value < alarm, self.gap.value > 0.0) {
            (true, true) => ", so the predicted means are too low",
            (true, false) => ", so the predicted means are too high",
            (false, _) => "",
        };
        // A ratio of totals that may be near 0, or below it, would only puzzle.
        match self.ratio.filter(|_| self.expected > 0.0 && self.actual >= self.size / 2.0) {
            Some(ratio) => format!("outcomes sum to {ratio} times the predicted total{judgement}"),
            None => format!("outcomes less their predicted means average {}{judgement}", self.gap),
        }
    }
}

impl FarTail {
    pub(super) fn is_serious(&self) -> bool {
        !(SLIGHT_DEPTH..=SLIGHT_RATIO).contains(&self.depth_ratio)
    }

    pub(super) fn is_too_light(&self) -> bool {
        self.depth_ratio > 1.0
    }

    pub(super) fn record(&self) -> String {
        let way = if self.is_too_light() { "light" } else { "heavy" };
        let (seen, due) = (rounded(self.observed, 2), rounded(self.expected, 2));
        let depth = match self.depth_ratio * self.expected / self.observed {
            each if each > SLIGHT_RATIO => ", and they lie much further out than predicted",
            each if each < 1.0 / SLIGHT_RATIO => ", and they lie less far out than predicted",
            _ => "",
        };
        format!(
            "far {} tail is too {way}: the outermost {} holds {seen} of the outcomes, against \
             {due} expected{depth}",
            tail_name(self.tail),
            fine_percent(self.level),
        )
    }
}

impl Events {
    pub(super) fn is_serious(&self) -> bool {
        !(1.0 / SLIGHT_RATIO..=SLIGHT_RATIO).contains(&(self.observed / self.expected))
    }

    pub(super) fn record(&self) -> String {
        let ratio = rounded(self.observed / self.expected, 2);
        let is_too_high = (self.observed > self.expected) != self.is_left_censored;
        let way = if is_too_high { "high" } else { "low" };
        format!(
            "uncensored outcomes are {ratio} times as many as predicted, as if the predictions were too {way}"
        )
    }
}

impl Coverage {
    pub(super) fn is_serious(&self) -> bool {
        let (missed, promised) = (1.0 - self.observed.value, 1.0 - self.expected);
        (missed - promised).abs() > SLIGHT
            || !(SLIGHT_SHARE..=SLIGHT_RATIO).contains(&(missed / promised))
    }

    pub(super) fn record(&self, alarm: f64) -> String {
        let held = format!(
            "{} hold {} of the outcomes",
            self.describe(),
            fine_percent(self.observed.value)
        );
        let due = match fine_percent(self.expected) {
            due if due == fine_percent(self.level) => String::new(),
            due => format!(" ({due} expected)"),
        };
        let judgement = if self.p_value < alarm { self.judgement() } else { "" };
        format!("{held}{due}{judgement}")
    }

    fn judgement(&self) -> &'static str {
        let Some([below, above]) = self.extra_misses else {
            let is_short = self.observed.value < self.expected;
            return if is_short {
                ", so they are too narrow or misplaced"
            } else {
                ", so they are too wide"
            };
        };
        let is_one_value = self.width.is_some_and(|width| width.value == 0.0);
        let least = NOTABLE_END * (below.abs() + above.abs());
        match [below, above].map(|extra| (extra.abs() >= least).then_some(extra > 0.0)) {
            [None, Some(false)] if is_one_value => ", since outcomes lie too seldom above them",
            [Some(false), None] if is_one_value => ", since outcomes lie too seldom below them",
            [Some(false), Some(false)] if is_one_value => ", so the predictions are too spread out",
            [Some(true), Some(true)] => ", so they are too narrow",
            [Some(false), Some(false)] => ", so they are too wide",
            [Some(true), Some(false)] => ", and they lie too high",
            [Some(false), Some(true)] => ", and they lie too low",
            [Some(true), None] => {
                ", so they are too narrow or misplaced: their lower ends are too high"
            }
            [Some(false), None] => ", since their lower ends are too low",
            [None, Some(true)] => {
                ", so they are too narrow or misplaced: their upper ends are too low"
            }
            [None, _] => ", since their upper ends are too high",
        }
    }
}

impl Pit {
    pub(super) fn is_serious(&self) -> bool {
        self.distance > SLIGHT
    }

    pub(super) fn record(&self, alarm: f64, is_doubted: bool) -> String {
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
    pub(super) fn fault(&self, alarm: f64) -> Option<String> {
        let fault = if self.kupiec_p < alarm {
            format!(
                "is breached {} where {:.1} are expected",
                counted(self.breaches, "time"),
                self.expected
            )
        } else if self.independence_p.is_some_and(|p| p < alarm) {
            let way =
                if self.is_clustered { "come in clusters" } else { "follow each other too seldom" };
            format!("has breaches that {way}")
        } else if self.shortfall_p.min(self.depth_p) < alarm {
            let way = if self.is_too_deep { "deeper" } else { "less deep" };
            format!("has breaches that go {way} than the expected shortfall says")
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
