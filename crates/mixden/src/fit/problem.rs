//! A table made ready for training: its schema, its target space and its encoded rows.

use std::cell::RefCell;
use std::sync::Arc;

use mixden_data::split::stretches::{clusters, dated_stretches};
use mixden_data::{Dataset, Error, Inputs, Result, Roles, Schema, Source};
use mixden_dist::{Censoring, Family, TargetSpace};

use crate::fingerprint::row_print;
use crate::fit::data::Data;
use crate::likelihood::targets::Targets;
use crate::model::fitted::Model;
use crate::model::summary::Summary;
use crate::options::choices::{AutoOr, PerTarget};
use crate::options::config::{Config, Settings};
use crate::options::recipe::{Facts, dated_share, held_out_share};
use crate::progress::{Observer, Watched};
use crate::remote::{inputs::Remote, rows::first_rows};
use crate::stack::monotone::{EndMasses, MonotoneEffect, MonotoneSlot, lifts};
use crate::target::check::check;
use crate::target::copies::{copies, known_rows};
use crate::target::mandate::{Mandate, check_counts};
use crate::target::{choice, masses};

/// Everything that all the networks of a fit or a search share.
pub(crate) struct Problem {
    pub schema: Schema,
    pub space: Arc<TargetSpace>,
    /// The training rows, and after them any that were given for validation. Without a time or a
    /// group role, the stretches of a date input stand as groups, or else the copies of a row.
    pub data: Dataset,
    /// On a cluster, what stands for the inputs. `data` then has only the exposures or offsets.
    pub remote: Option<Remote>,
    pub targets: Targets,
    pub training_rows: usize,
    /// Rows × point masses: what monotone inputs add to their logits.
    pub mass_logits: Option<Vec<f32>>,
    /// Why the target space is as it is.
    reasons: Vec<String>,
    /// The training rows in a validation table that was set aside for them.
    known_rows: Option<usize>,
}

impl Problem {
    /// Learns the schema and the target space, or takes them from an `earlier` model.
    pub fn read(
        config: &Config,
        data: &Data,
        earlier: Option<&Model>,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let (settings, observer) = (Settings::for_reading(config), &RefCell::new(observer));
        let source = Watched { source: data.source, observer };
        // Options that don't suit the roles are refused before the table is read.
        Mandate::of(config, &data.roles)?;
        let schema = match earlier {
            Some(model) => {
                model.schema().with_roles(&data.roles.or_required_of(model.schema().roles()))?
            }
            None => Schema::learn(&source, &data.roles, settings.scaling())?,
        };
        let dataset = usable_rows(&schema, &source)?;
        let validation =
            data.validation.map(|source| usable_rows(&schema, &Watched { source, observer }));
        let validation = validation.transpose().map_err(Error::in_validation_table)?;
        Self::new(config, schema, (dataset, None), validation, earlier)
    }

    /// The same for rows that have been read.
    pub fn new(
        config: &Config,
        schema: Schema,
        (mut dataset, remote): (Dataset, Option<Remote>),
        validation: Option<Dataset>,
        earlier: Option<&Model>,
    ) -> Result<Self> {
        let (names, training_rows) = (&schema.roles().targets, dataset.inputs.rows);
        let mandate = Mandate::of(config, schema.roles())?;
        let (space, reasons) = match earlier {
            Some(model) => (Arc::clone(model.space()), model.summary().target.clone()),
            None => choose_space(config, mandate, &dataset, validation.as_ref(), schema.roles())?,
        };
        let check = |rows: &Dataset| match space.is_of_counts() {
            true => check_counts(rows, &names[0]).and_then(|()| check(&space, rows, names)),
            false => check(&space, rows, names),
        };
        check(&dataset)?;
        if !dataset.observed.has_clusters() {
            let (remote, share) = (remote.as_ref(), dated_share(training_rows));
            let read = |slots: &[usize]| slots_of(&dataset.inputs, remote, slots);
            let print =
                |row| remote.map_or_else(|| row_print(&dataset.inputs, row), |it| it.prints()[row]);
            dataset.observed.groups = dated_stretches(&schema, &dataset.observed, share, read)?
                .or_else(|| copies(&dataset, &schema.layout(), &space, print));
        }
        validation.iter().try_for_each(check).map_err(Error::in_validation_table)?;
        let known_rows = validation.as_ref().and_then(|it| known_rows(&dataset, it));
        if let (Some(validation), None) = (validation, known_rows) {
            dataset.append(validation);
        }
        let (targets, mass_logits) = (Targets::new(&dataset.observed, &space), None);
        let mut problem = Self {
            schema,
            space,
            data: dataset,
            remote,
            targets,
            training_rows,
            mass_logits,
            reasons,
            known_rows,
        };
        // Each member has a split, and shuffles a copy of it.
        let members = Settings::new(config, &problem.facts(training_rows)).n_members;
        problem.data.check_memory(2 * members)?;
        Ok(problem)
    }

    /// Some numeric slots of every row.
    pub fn slots(&self, slots: &[usize]) -> Result<Inputs> {
        slots_of(&self.data.inputs, self.remote.as_ref(), slots)
    }

    /// Hides some numeric slots: in a copy of the `inputs`, or else in the shards' that it returns.
    pub fn hide(&self, slots: &[usize], inputs: &mut Inputs) -> Option<Remote> {
        inputs.hide(slots);
        self.remote.as_ref().map(|remote| remote.hiding(slots))
    }

    /// What `effects` leave to be learnt, with their inputs hidden.
    pub fn without(&self, effects: &[MonotoneEffect]) -> Result<Self> {
        let (mut data, masses) = (self.data.clone(), EndMasses::of(&self.space));
        let slots = Vec::from_iter(effects.iter().map(|effect| effect.slot.index));
        let in_order = (0..).zip(effects).map(|(index, effect)| MonotoneEffect {
            slot: MonotoneSlot { index, ..effect.slot },
            ..effect.clone()
        });
        let rows = first_rows(data.inputs.rows);
        let lifts = lifts(&Vec::from_iter(in_order), &self.slots(&slots)?, &rows);
        let shifts = Vec::from_iter(lifts.iter().map(|lift| lift[0] as f32));
        let logits = lifts.iter().flat_map(|&lift| masses.logits(lift));
        Ok(Self {
            schema: self.schema.clone(),
            space: self.space.clone(),
            remote: self.hide(&slots, &mut data.inputs),
            data,
            targets: self.targets.residuals(&shifts, 1.0),
            training_rows: self.training_rows,
            mass_logits: Some(logits.map(|logit| logit as f32).collect()),
            reasons: Vec::new(),
            known_rows: None,
        })
    }

    pub fn all_training_rows(&self) -> Vec<u32> {
        (0..self.training_rows as u32).collect()
    }

    pub fn given_validation_rows(&self) -> Vec<u32> {
        (self.training_rows as u32..self.data.inputs.rows as u32).collect()
    }

    /// Each training row's group, or else its stretch of time; `None` if the rows are independent.
    pub fn clusters(&self) -> Option<Vec<u32>> {
        let share = held_out_share(self.training_rows);
        clusters(&self.data.observed, &self.all_training_rows(), share)
    }

    /// The share of so many of the rows that a member holds out.
    pub fn held_out_share(&self, rows: usize) -> f64 {
        let is_dated = self.data.observed.groups.is_some() && self.schema.roles().group.is_none();
        if is_dated { dated_share(rows) } else { held_out_share(rows) }
    }

    /// What a recipe may know, for a fit on this many of the rows.
    pub fn facts(&self, rows: usize) -> Facts {
        Facts {
            rows,
            dims: self.targets.dims,
            inputs: self.schema.layout(),
            has_intervals: self.targets.has_intervals || self.targets.windows.is_some(),
            has_bounds: !self.space.maps().all(|map| map.is_affine()),
            apart: self.targets.axes.iter().filter(|axis| axis.is_apart).count(),
            reach: self.targets.reach(),
            counted_share: self.space.is_of_counts().then(|| self.targets.share_above_zero()),
        }
    }

    /// What can be said of the table before any training.
    pub fn summary(&self) -> Summary {
        let is_censored = |&row: &usize| self.data.observed.censoring_of(row) != Censoring::None;
        let censored = self.data.first_copies().filter(is_censored);
        Summary {
            rows: self.data.first_copies().count(),
            cases: self.data.cases,
            without_target: self.data.without_target,
            without_weight: self.data.without_weight,
            without_exposure: self.data.without_exposure,
            censored: censored.count(),
            target: self.reasons.clone(),
            notes: Vec::from_iter(self.known_rows.map(|rows| {
                format!("the validation table wasn't used, since {rows} of its rows are trained on")
            })),
            ..Summary::default()
        }
    }
}

fn slots_of(inputs: &Inputs, remote: Option<&Remote>, slots: &[usize]) -> Result<Inputs> {
    remote.map_or_else(|| Ok(inputs.slots(slots)), |remote| remote.slots(slots))
}

/// The target space, and the reasons for it.
fn choose_space(
    config: &Config,
    mandate: Option<Mandate>,
    dataset: &Dataset,
    validation: Option<&Dataset>,
    roles: &Roles,
) -> Result<(Arc<TargetSpace>, Vec<String>)> {
    let Settings { support, point_masses, resolution, data_normalization, monotone, .. } =
        Settings::for_reading(config);
    let (validation, names) = (validation.map(|table| &table.observed), &roles.targets);
    let choose = |resolution, point_masses: &AutoOr<Vec<f64>>| {
        choice::choose(
            dataset,
            validation,
            names,
            support.clone(),
            point_masses,
            resolution,
            data_normalization,
        )
    };
    let obey =
        |mandate: Mandate| mandate.choose(dataset, validation, &names[0], data_normalization);
    let mut choice = mandate.map_or_else(|| choose(resolution.clone(), &point_masses), obey)?;
    if mandate.is_none()
        && Mandate::is_open(config, roles)
        && let Some(mandate) = Mandate::inferred(&choice.space, dataset)
    {
        choice = obey(mandate)?;
    }
    if !monotone.is_empty()
        && point_masses == AutoOr::Auto
        && let Some(least) = masses::crowded_start(&choice.space, &dataset.observed)
    {
        choice = choose(resolution.clone(), &AutoOr::Given(vec![least]))?;
        for line in choice.reasons.iter_mut().filter(|line| line.starts_with("point masses")) {
            *line = line.replace("as asked", "so that monotone inputs can move its odds");
        }
    }
    if config.family == Some(Family::StudentT)
        && choice.space.is_mixed()
        && choice.space.has_grids()
    {
        let unrounded = |target: usize| match resolution.of_target(target) {
            AutoOr::Auto => AutoOr::Given(0.0),
            given => given.clone(),
        };
        choice = choose(AutoOr::Each((0..names.len()).map(unrounded).collect()), &point_masses)?;
        let why =
            "resolution: continuous, since with several targets Student-t components take no grid";
        choice.reasons.push(why.into());
    }
    Ok((Arc::new(choice.space), choice.reasons))
}

fn usable_rows(schema: &Schema, source: &dyn Source) -> Result<Dataset> {
    let dataset = schema.dataset(source)?;
    if dataset.inputs.rows == 0 {
        return Err(Error::no_usable_rows());
    }
    Ok(dataset)
}
