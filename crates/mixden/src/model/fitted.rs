//! A fitted model, which turns rows into distributions.

use std::sync::Arc;

use mixden_data::{Error, Frame, Inputs, Observed, Result, RoleKind, Roles, Schema};
use mixden_dist::{Distribution, Memory, TargetSpace};

use crate::limits;
use crate::model::calibration::Calibration;
use crate::model::summary::Summary;
use crate::options::config::Config;
use crate::stack::{ensemble::Ensemble, finishing::FittedTail};
use crate::train::curve::Curve;

/// A fitted model. It never changes, so any number of threads can share it.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) config: Config,
    pub(crate) schema: Schema,
    pub(crate) space: Arc<TargetSpace>,
    pub(crate) ensemble: Ensemble,
    pub(crate) baseline: Ensemble,
    pub(crate) summary: Summary,
    pub(crate) curves: Vec<Curve>,
    pub(crate) calibration: Calibration,
}

impl Model {
    /// The distribution of the targets for each row. Columns are matched by name.
    pub fn predict(&self, frame: &Frame) -> Result<Distribution> {
        self.predict_encoded(&self.schema.encode(frame)?)
    }

    /// [`Self::predict`], for rows that [`Schema::encode`] has encoded.
    pub fn predict_encoded(&self, inputs: &Inputs) -> Result<Distribution> {
        self.predict_with(&self.ensemble, inputs)
    }

    /// What each member of the ensemble predicts alone.
    pub fn predict_members(&self, inputs: &Inputs) -> Result<Vec<Distribution>> {
        self.ensemble.each_member().map(|member| self.predict_with(&member, inputs)).collect()
    }

    pub(super) fn check_encoding(&self, inputs: &Inputs) -> Result<()> {
        let is_own = self.schema.layout().admits(inputs)
            && inputs.known.is_some() == self.schema.roles().known().is_some();
        if is_own {
            Ok(())
        } else {
            Err(Error::BadTable("the rows were encoded for another model".into()))
        }
    }

    fn predict_with(&self, ensemble: &Ensemble, inputs: &Inputs) -> Result<Distribution> {
        self.check_encoding(inputs)?;
        if inputs.rows > 1 && inputs.rows > ensemble.chunk_rows() {
            let row_size = ensemble.row_size();
            limits::PREDICTED_VALUES.check(inputs.rows.saturating_mul(row_size))?;
            Memory::query("predicting").check::<f64>(inputs.rows * (row_size + 1))?;
        }
        ensemble.predict(&self.space, inputs, &Vec::from_iter(0..inputs.rows as u32))
    }

    /// One distribution, fitted to the training targets without their inputs. It is for an exposure
    /// of 1, or an offset of 0.
    pub fn baseline(&self) -> Result<Distribution> {
        self.baseline.predict(&self.space, &Inputs::default(), &[0])
    }

    /// That at each row's exposure or offset; if they have none, one for them all.
    pub fn baseline_for(&self, rows: &Observed) -> Result<Distribution> {
        let count = rows.known().map_or(1, |known| known.len());
        let inputs = Inputs { rows: count, known: rows.known(), ..Inputs::default() };
        self.baseline.predict(&self.space, &inputs, &Vec::from_iter(0..count as u32))
    }

    /// How many rows to predict at a time, for memory to stay at a few tens of megabytes.
    pub fn chunk_rows(&self) -> usize {
        self.ensemble.chunk_rows()
    }

    /// The options, as the recipe filled them in.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What was learnt about the columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// This model, for tables in which other columns have the roles.
    /// [`Roles::uncensored`] states that a table has no censored rows, and so needs no flags;
    /// [`Roles::untruncated`] does the same for limits.
    pub fn with_roles(&self, roles: &Roles) -> Result<Self> {
        Ok(Self { schema: self.schema.with_roles(roles)?, ..self.clone() })
    }

    /// This model, with the columns of other roles that only `other` has, so that the
    /// two are judged on the same terms whichever comes first.
    pub fn with_roles_of(&self, other: &Self) -> Result<Self> {
        let (own, theirs) = (self.schema.roles(), other.schema.roles());
        let is_free = |name: &String| ![&own.time, &own.group].contains(&&Some(name.clone()));
        let roles = Roles {
            time: own.time.clone().or(theirs.time.clone().filter(is_free)),
            group: own.group.clone().or(theirs.group.clone().filter(is_free)),
            ..own.or_outcomes_of(&theirs.without(|role| role.kind() == RoleKind::Known))
        };
        self.with_any_roles(&roles)
    }

    /// [`Self::with_roles`], but an input may have a role too.
    pub fn with_any_roles(&self, roles: &Roles) -> Result<Self> {
        Ok(Self { schema: self.schema.with_any_roles(roles)?, ..self.clone() })
    }

    /// The targets' bounds, point masses and grid.
    pub fn space(&self) -> &Arc<TargetSpace> {
        &self.space
    }

    /// What the fit found and chose. The model's `Display` puts it into words.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The lower and the upper tail, where held-out rows settled one.
    pub fn tails(&self) -> [Option<FittedTail>; 2] {
        self.ensemble.finishing.tails
    }

    /// Each member's learning curve.
    pub fn curves(&self) -> &[Curve] {
        &self.curves
    }
}
