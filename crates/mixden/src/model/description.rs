//! A model in words.

use std::fmt;

use mixden_data::text::{counted, number, percent};
use serde::Serialize;

use crate::likelihood::head::HeadKind;
use crate::model::fitted::Model;
use crate::options::{choices::GuideChoice, config::Config};
use crate::stack::ensemble::Part;
use crate::stack::{guidance::Footing, monotone::MonotoneEffect};
use crate::{
    finish::validation::Validation, model::summary::Summary, stack::finishing::FittedTail,
};

/// Lists in the text stop after this many items.
const MOST_LISTED: usize = 12;

impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (schema, summary) = (&self.schema, &self.summary);
        let inputs =
            schema.inputs().iter().map(|input| format!("{}: {}", input.name, input.describe()));
        let left_out = schema.left_out().iter().map(|(name, reason)| {
            format!("{}: {reason}", if name.trim().is_empty() { "(no name)" } else { name })
        });
        let sections = [
            ("Rows", vec![self.describe_rows()]),
            ("Target", [vec![schema.roles().targets.join(", ")], summary.target.clone()].concat()),
            ("Inputs", if inputs.len() == 0 { vec!["none".into()] } else { shortened(inputs) }),
            ("Left out", shortened(left_out)),
            ("Roles", self.describe_roles()),
            ("Monotone", self.describe_effects()),
            (
                "Model",
                [self.describe_mixture(), self.describe_network()]
                    .into_iter()
                    .chain(self.describe_lookups())
                    .collect(),
            ),
            ("Guide", self.describe_guide()),
            ("Training", self.describe_training()),
            ("Validation", summary.validation.iter().flat_map(Validation::describe).collect()),
            ("Tails", self.describe_tails()),
            ("Conformal", self.describe_calibration()),
            ("Note", summary.notes.clone()),
        ];
        for (heading, lines) in sections {
            for (index, line) in lines.iter().enumerate() {
                // Names come from the user's table, and must not steer a terminal.
                writeln!(
                    out,
                    "{:<12}{}",
                    if index == 0 { heading } else { "" },
                    line.replace(char::is_control, " ")
                )?;
            }
        }
        Ok(())
    }
}

fn shortened(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = lines.len().saturating_sub(MOST_LISTED);
    let shown = if more > 1 { MOST_LISTED } else { usize::MAX };
    lines.take(shown).chain((more > 1).then(|| format!("and {more} more"))).collect()
}

/// A choice, as an option spells it.
fn spelt(value: impl Serialize) -> String {
    serde_json::json!(value).to_string().replace('"', "")
}

impl Validation {
    fn describe(&self) -> [String; 2] {
        let gain = self.baseline_nll - self.nll;
        let give_or_take =
            |error: Option<f64>| error.map_or(String::new(), |error| format!(" ± {error:.3}"));
        let size =
            format!("{:.3}{} a row", gain.abs(), give_or_take(self.errors.map(|it| it.gain_error)));
        let verdict = match (self.errors.is_some(), self.is_clear(), gain > 0.0) {
            (false, ..) => String::new(),
            (_, false, _) => ", so the inputs gain little or nothing".into(),
            (.., true) => format!(", so the inputs gain {size}"),
            (.., false) => format!(", so this one is worse, by {size}"),
        };
        [
            format!(
                "negative log-likelihood {:.3}{} on {}; lower is better",
                self.nll,
                give_or_take(self.errors.map(|it| it.standard_error)),
                counted(self.rows, "held-out row")
            ),
            format!("a model that ignores the inputs has {:.3}{verdict}", self.baseline_nll),
        ]
    }
}

impl FittedTail {
    fn describe(&self, side: &str) -> Vec<String> {
        let (shape, error) = (self.law.shape, self.shape_error);
        let kind = match shape {
            _ if shape > 2.0 * error => format!("a power law of index {:.1}", 1.0 / shape),
            _ if shape < -2.0 * error => "lighter than exponential".into(),
            _ => "not clearly other than exponential".into(),
        };
        let evidence = format!(
            "from {} in the outer {}",
            counted(self.rows, "row"),
            percent(self.law.probability)
        );
        let doubt = match shape {
            _ if shape + error >= 1.0 || shape > Self::HEAVIEST - 0.01 => Some(
                "it may be so heavy that no mean exists; means and shortfalls take a finite one",
            ),
            0.5.. => Some("it is so heavy that the variance is infinite"),
            _ => None,
        };
        let line = format!("{side}: shape {shape:.2} ± {error:.2}, {kind}, {evidence}");
        [line].into_iter().chain(doubt.map(String::from)).collect()
    }
}

impl Model {
    fn describe_rows(&self) -> String {
        let Summary { rows, censored, without_target, without_weight, .. } = self.summary;
        let others = [
            (censored, "of them censored"),
            (without_target, "left out for having no target"),
            (without_weight, "left out for having weight 0"),
            (self.summary.without_exposure, "left out for having no exposure"),
        ];
        let others = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"));
        let cases = self.summary.cases.map(|it| format!(", for {it} cases")).unwrap_or_default();
        format!("{rows} used{}{cases}", others.collect::<String>())
    }

    fn describe_roles(&self) -> Vec<String> {
        let roles = self.schema.roles();
        shortened(
            Vec::from_iter(
                roles
                    .reserved()
                    .skip(roles.targets.len())
                    .map(|(name, role)| format!("{name} is {role}")),
            )
            .into_iter(),
        )
    }

    fn describe_effects(&self) -> Vec<String> {
        let line = |MonotoneEffect { slot, heights, .. }: &MonotoneEffect| {
            let mut inputs = self.schema.inputs().iter();
            let input = inputs.find(|it| it.slots().continuous == Some(slot.index));
            let (name, way) =
                (input.map_or("", |it| &it.name), if slot.is_falling { "falls" } else { "rises" });
            match heights.first() == heights.last() {
                true => format!(
                    "{name}: the rows show no sign that the target {way} with it, so it has no effect"
                ),
                false => format!("{name}: the target only {way} with it"),
            }
        };
        shortened(self.ensemble.effects.iter().map(line))
    }

    fn describe_guide(&self) -> Vec<String> {
        let stacks = &self.ensemble.stacks;
        let Some(guidance) = &stacks[0].guidance else { return Vec::new() };
        let kind = match (&guidance.guide.expansion, self.config.guide) {
            (None, _) => "linear".into(),
            (Some(it), Some(GuideChoice::Exact)) => format!(
                "kernels at {}, which the model holds",
                counted(it.centers.shape.rows, "training row")
            ),
            (Some(it), _) => {
                format!("kernels at {}", counted(it.centers.shape.rows, "blended centre"))
            }
        };
        let gain = self
            .summary
            .guide_gain
            .map(|gain| format!("; it adds {:.3} a held-out row", gain.max(0.0)));
        let shares = ["without it", "with it as an input", "on its residuals", "with both"]
            .into_iter()
            .zip(Footing::ALL)
            .filter_map(|(name, footing)| {
                let parts = self.ensemble.parts().filter(|part| part.footing == footing);
                let share = parts.map(|part| part.share).reduce(|sum, share| sum + share)?;
                Some(format!("{:.0}% {name}", 100.0 * share / stacks.len() as f64))
            });
        vec![
            format!("{kind}{}", gain.unwrap_or_default()),
            format!("shares of the networks: {}", Vec::from_iter(shares).join(", ")),
        ]
    }

    fn describe_tails(&self) -> Vec<String> {
        let sides = self.tails().into_iter().zip(["lower", "upper"]);
        sides.flat_map(|(tail, side)| tail.map_or(Vec::new(), |tail| tail.describe(side))).collect()
    }

    fn describe_calibration(&self) -> Vec<String> {
        let rows = self.calibration.rows();
        let line = || format!("intervals and regions are calibrated on {}", counted(rows, "row"));
        Vec::from_iter((rows > 0).then(line))
    }

    fn describe_mixture(&self) -> String {
        let head = self.ensemble.head();
        match &head.mixture {
            HeadKind::Mdn(mdn) => {
                let components =
                    counted(mdn.components, &format!("{} component", spelt(mdn.family)));
                let covariance =
                    (head.dims > 1).then(|| format!(" and {} covariance", spelt(mdn.covariance)));
                format!(
                    "mixture density network with {components}{}",
                    covariance.unwrap_or_default()
                )
            }
            HeadKind::Kmn(kmn) => {
                let (centers, method) = (
                    counted(kmn.centers.len() / head.dims, "centre"),
                    spelt(self.config.center_sampling_method),
                );
                format!(
                    "kernel mixture network with {centers} ({method}) and {}",
                    counted(kmn.scales, "scale")
                )
            }
        }
    }

    fn describe_lookups(&self) -> Option<String> {
        let Part { footing, network, .. } =
            self.ensemble.parts().find(|part| part.footing != Footing::Upon)?;
        let added = footing.added_inputs(self.space.dims());
        let has_lookup =
            |slot: usize| network.architecture.lookups.iter().any(|it| it.slot == slot + added);
        let inputs =
            self.schema.inputs().iter().filter(|it| it.slots().continuous.is_some_and(has_lookup));
        let names = Vec::from_iter(inputs.map(|input| &*input.name));
        (!names.is_empty()).then(|| format!("also learnt value by value: {}", names.join(", ")))
    }

    fn describe_network(&self) -> String {
        // On a very large table the plain networks may have grown past the options.
        let plain = self.ensemble.parts().find(|part| part.footing == Footing::Plain);
        let sizes = plain.map(|part| &part.network.architecture.hidden_sizes[..]);
        let layers = match sizes.or(self.config.hidden_sizes.as_deref()).unwrap_or_default() {
            [] => "no hidden layers".into(),
            sizes => format!(
                "hidden layers {} ({})",
                Vec::from_iter(sizes.iter().map(usize::to_string)).join(" × "),
                spelt(self.config.hidden_nonlinearity)
            ),
        };
        format!(
            "{} with {layers}; {} in all",
            counted(self.ensemble.members(), "member"),
            counted(self.summary.weights, "weight")
        )
    }

    fn describe_training(&self) -> Vec<String> {
        let config = &self.config;
        let kept = self.curves.iter().map(|curve| curve.best_epoch).sum::<f64>()
            / self.curves.len().max(1) as f64;
        let longest =
            self.curves.iter().filter_map(|curve| curve.epochs.last()).map(|&it| it as usize);
        let epochs =
            counted(longest.fold(config.n_training_epochs.unwrap_or(0), usize::max), "epoch");
        let length = match config.early_stopping {
            Some(true) => format!(
                "up to {epochs}, the best on average at {}",
                number((kept * 10.0).round() / 10.0)
            ),
            _ => epochs,
        };
        let options = config.to_map();
        let regularisers = Config::OPTIONS.iter().filter(|option| option.group == "Regularisers");
        let used = regularisers.filter_map(|option| {
            let value = options.get(option.name)?.as_f64().filter(|&value| value != 0.0)?;
            Some(format!("{} {}", option.name, number(value)))
        });
        let regulated = ["x_noise_std", "dropout"]
            .into_iter()
            .filter(|name| !options.contains_key(*name) && self.summary.validation.is_some());
        let used =
            Vec::from_iter(used.chain(regulated.map(|name| format!("{name} set by validation"))))
                .join(", ");
        [format!("{} recipe; {length}", spelt(config.recipe)), used]
            .into_iter()
            .filter(|line| !line.is_empty())
            .collect()
    }
}
