//! The candidates of a search.

use mixden_data::{Error, Result, Roles};
use serde_json::{Map, Value, json};

use crate::limits;
use crate::options::choices::{Effort, GuideChoice, ModelKind};
use crate::options::config::{Config, Settings};
use crate::target::mandate::Mandate;

/// Every combination of the values that `grid` lists for each option.
pub fn expand_grid(grid: &Map<String, Value>) -> Result<Vec<Config>> {
    let mut candidates = vec![Config::default()];
    for (name, values) in grid {
        let values = values.as_array().filter(|values| !values.is_empty());
        let values =
            values.ok_or_else(|| Error::option(name, "needs a list of values to try in a grid"))?;
        limits::CANDIDATES.check(candidates.len().saturating_mul(values.len()))?;
        let pairs = candidates
            .iter()
            .flat_map(|candidate| values.iter().map(move |value| (candidate, value)));
        let extended = pairs.map(|(candidate, value)| {
            let mut candidate = candidate.clone();
            candidate.set(name, value.clone()).map(|()| candidate)
        });
        candidates = extended.collect::<Result<_>>()?;
    }
    Ok(candidates)
}

/// The recipe as it is, then changes to the options that matter most, the likeliest first.
/// Options that `base` sets are left alone.
pub(super) fn default_candidates(base: &Config, roles: &Roles) -> Result<Vec<Config>> {
    // Held-out rows already weigh a guided fit's kinds of network, so only more work is left to try.
    let settings = Settings::for_reading(base);
    if settings.guide != GuideChoice::None && base.effort.is_none() {
        let thorough = Config { effort: Some(Effort::Thorough), ..Config::default() };
        return Ok(vec![Config::default(), thorough]);
    }
    let own = match base.model_kind() {
        ModelKind::Mdn => {
            [json!({"family": "student_t"}), json!({"n_centers": 2}), json!({"n_centers": 16})]
        }
        ModelKind::Kmn => {
            [json!({"train_scales": true}), json!({"n_centers": 20}), json!({"n_centers": 150})]
        }
    };
    let shared = [
        json!({}),
        json!({"n_frequencies": 0}),
        json!({"x_noise_std": 0.1, "dropout": 0.05}),
        json!({"hidden_sizes": [96, 96, 96]}),
        json!({"weight_decay": 0.2}),
        json!({"n_frequencies": 12}),
    ];
    let given = base.to_map();
    let changes = shared.into_iter().chain(own).filter_map(|change| change.as_object().cloned());
    let free = changes.filter(|change| change.keys().all(|name| !given.contains_key(name)));
    let candidates = free.map(Config::from_map).collect::<Result<Vec<_>>>()?;
    let is_allowed = |config: Config| config.check().and(Mandate::of(&config, roles)).is_ok();
    Ok(candidates.into_iter().filter(|candidate| is_allowed(candidate.or(base))).collect())
}
