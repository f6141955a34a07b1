//! The spaces that a count family, an exposure or an offset calls for, and what they rule out.

use mixden_data::text::number;
use mixden_data::{Dataset, Error, Observed, Result, Roles};
use mixden_dist::{Censoring, Family, TargetKind, TargetSpace};
use serde_json::json;

use crate::options::choices::{AutoOr, ModelKind, Recipe, Support};
use crate::options::config::Config;
use crate::target::choice::{TargetChoice, choose};
use crate::target::{hidden_zeros, map};

/// Past this, the cells of a grid can hardly be told apart.
const LARGEST_COUNT: f64 = 1e12;

/// What settles the kind of target, in place of the usual inference.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mandate {
    Exposure,
    CountFamily(Family),
    /// No row could have shown the lowest counts.
    HiddenZeros,
    Offset,
}

fn spelt(family: Family) -> String {
    format!("family = {}", json!(family).as_str().unwrap_or_default())
}

impl Mandate {
    /// That of a fit, if it has one. Options that go against it are refused.
    pub fn of(config: &Config, roles: &Roles) -> Result<Option<Self>> {
        let family = config.family.filter(|family| family.is_count());
        let mandate = match (&roles.exposure, family, &roles.offset) {
            (Some(_), ..) => Self::Exposure,
            (_, Some(family), _) => Self::CountFamily(family),
            (.., Some(_)) => Self::Offset,
            _ => return Ok(None),
        };
        match mandate.first_conflict(config, roles) {
            Some((option, reason)) => Err(Error::conflict(&mandate.name(), &option, reason)),
            None => Ok(Some(mandate)),
        }
    }

    /// Whether these options leave [`Self::inferred`] free to choose a count family.
    pub fn is_open(config: &Config, roles: &Roles) -> bool {
        roles.truncated_below.is_some()
            && config.family.is_none()
            && config.recipe != Some(Recipe::Classic)
            && Self::HiddenZeros.first_conflict(config, roles).is_none()
    }

    /// That of the rows themselves, given the `space` that was inferred from them.
    pub fn inferred(space: &TargetSpace, data: &Dataset) -> Option<Self> {
        (hidden_zeros::are_hidden(space, &data.observed) && check_counts(data, "").is_ok())
            .then_some(Self::HiddenZeros)
    }

    fn name(self) -> String {
        match self {
            Self::Exposure => "exposure".into(),
            Self::CountFamily(family) => spelt(family),
            Self::HiddenZeros => "truncated_below".into(),
            Self::Offset => "offset".into(),
        }
    }

    pub fn is_of_counts(self) -> bool {
        self != Self::Offset
    }

    /// The support and the resolution that it stands for.
    fn kind(self) -> (Support, f64) {
        if self.is_of_counts() { (Support::Positive, 1.0) } else { (Support::Real, 0.0) }
    }

    fn first_conflict(self, config: &Config, roles: &Roles) -> Option<(String, &'static str)> {
        let ((support, step), is_count) = (self.kind(), self.is_of_counts());
        let fixed = match is_count {
            true => "a count family takes every whole number from 0 up, and no other value",
            false => {
                "an offset shifts a continuous target on the whole real line; for counts, use `exposure`"
            }
        };
        let supports = [
            Support::Auto,
            support,
            if is_count { Support::Between(Some(0.0), None) } else { Support::Between(None, None) },
        ];
        let is_set = |value: Option<f64>| value.is_some_and(|value| value > 0.0);
        let conflicts = [
            (config.support.as_ref().is_some_and(|it| !supports.contains(it)), "support", fixed),
            (
                config
                    .resolution
                    .as_ref()
                    .is_some_and(|it| ![AutoOr::Auto, AutoOr::Given(step)].contains(it)),
                "resolution",
                fixed,
            ),
            (
                config
                    .point_masses
                    .as_ref()
                    .is_some_and(|it| ![AutoOr::Auto, AutoOr::Given(Vec::new())].contains(it)),
                "point_masses",
                if is_count {
                    "components with tiny means already allow for extra zeros"
                } else {
                    fixed
                },
            ),
            (
                is_count && roles.offset.is_some(),
                "offset",
                "give the exponential of the offset as `exposure`",
            ),
            (
                is_count && roles.targets.len() > 1,
                "several targets",
                "fit a model for each, or leave `family` unset",
            ),
            (
                is_count && config.model_kind() == ModelKind::Kmn,
                "model = kmn",
                "only the MDN has count families",
            ),
            (
                is_count && is_set(config.y_noise_std),
                "y_noise_std",
                "a count with noise added is no count",
            ),
        ];
        let found = conflicts.into_iter().find(|conflict| conflict.0);
        found.map(|(_, option, reason)| (option.into(), reason)).or_else(|| {
            let other = config.family.filter(|family| is_count && !family.is_count())?;
            Some((spelt(other), "only poisson and negative_binomial scale with an exposure"))
        })
    }

    /// The space of the target `name`. Its horizon and truncation are found as for any other.
    pub fn choose(
        self,
        data: &Dataset,
        validation: Option<&Observed>,
        name: &str,
        normalize: bool,
    ) -> Result<TargetChoice> {
        if self.is_of_counts() {
            check_counts(data, name)?;
        }
        let ((support, step), names) = (self.kind(), [name.into()]);
        let (masses, resolution) = (AutoOr::Given(Vec::new()), AutoOr::Given(step));
        let validation = validation.filter(|_| !self.is_of_counts());
        let mut choice = choose(data, validation, &names, support, &masses, resolution, normalize)?;
        let (kind, reason) = match self {
            Self::Offset => {
                let (line, rest) = (TargetSpace::identity(1), data.observed.less_offsets());
                let map = map::fit(&line, &rest, 0, false, normalize);
                (
                    TargetKind { map, ..choice.space.first().clone() },
                    "continuous on the real line, and shifted by the offset",
                )
            }
            Self::Exposure => (
                TargetSpace::counts().first().clone(),
                "counts, whose mean is proportional to the exposure",
            ),
            Self::HiddenZeros => (
                TargetSpace::counts().first().clone(),
                "counts, with a count family to say how many lie below the limit",
            ),
            Self::CountFamily(_) => {
                (TargetSpace::counts().first().clone(), "counts, as the family takes them")
            }
        };
        choice.space.kinds = vec![kind];
        let settled = ["support", "point masses", "resolution"];
        choice.reasons.retain(|line| !settled.iter().any(|option| line.starts_with(option)));
        choice.reasons.insert(0, reason.into());
        Ok(choice)
    }
}

/// Fails on the first target that a count family can't take.
pub(crate) fn check_counts(data: &Dataset, name: &str) -> Result<()> {
    let (observed, space) = (&data.observed, TargetSpace::counts());
    let is_count = |y: f64| y >= 0.0 && space.first().grid.is_some_and(|it| it.cell(y).is_some());
    for (row, &y) in observed.targets.iter().enumerate() {
        if y > LARGEST_COUNT || observed.censoring_of(row) == Censoring::None && !is_count(y) {
            let problem = format!(
                "{} isn't a whole number from 0 to 1e12, as `exposure` and the count families need; \
                 give the count itself, not a rate or an amount",
                number(y)
            );
            return Err(Error::cell(data.source_rows[row] as usize, name, problem));
        }
    }
    Ok(())
}
