//! What was learnt about a table's columns, and the encoding of rows that follows from it.

mod categorical;
mod cells;
mod date;
mod encode;
mod input;
mod learn;
mod numeric;
mod observed;
mod stray;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::{Dataset, InputLayout, Inputs, Observed, Roles};
use crate::{Error, Frame, Result, Source, limits};
pub use categorical::{Categorical, LEAST_ROWS};
use cells::Cells;
pub use cells::show_date;
pub use date::{Cycle, Date};
pub use input::{ColumnKind, Encoding, Input, Slots};
pub use numeric::{Numeric, Scaling};
use observed::{Groups, ObservedColumns};
pub use stray::CellCount;

/// The reasons for leaving out a column with one value, and with none.
const CONSTANT: &str = "it is constant";
const EMPTY: &str = "it is empty";

/// The columns of a training table, and how each is encoded. It is saved with the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    roles: Roles,
    inputs: Vec<Input>,
    left_out: Vec<(String, String)>,
    /// Empty unless these are more than the inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    offered: Vec<String>,
}

impl Schema {
    /// A schema from its saved parts, checked so that using it can't panic.
    pub fn from_parts(
        roles: Roles,
        mut inputs: Vec<Input>,
        left_out: Vec<(String, String)>,
        offered: Vec<String>,
    ) -> Result<Self> {
        roles.check().map_err(|error| Error::BadModelFile(error.to_string()))?;
        limits::COLUMNS.check(inputs.len())?;
        if let Some(input) = inputs.iter().find(|input| !input.is_valid()) {
            return Err(Error::BadModelFile(format!(
                "the encoding of `{}` is invalid",
                input.name
            )));
        }
        Input::assign_slots(&mut inputs);
        Ok(Self { roles, inputs, left_out, offered })
    }

    /// The roles, with each name as the training table spelt it.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// This schema, for a table in which other columns give the weights, times, groups or censoring.
    pub fn with_roles(&self, roles: &Roles) -> Result<Self> {
        let schema = self.with_any_roles(roles)?;
        let is_input = |name: &str| self.inputs.iter().any(|input| input.name == name);
        if let Some((name, role)) = schema.roles.reserved().find(|(name, _)| is_input(name)) {
            let problem = format!("is an input of the model, and can't be {role}");
            return Err(Error::column(name, problem));
        }
        Ok(schema)
    }

    /// The same, but an input may have a role too.
    pub fn with_any_roles(&self, roles: &Roles) -> Result<Self> {
        let Roles { targets, mut ignore, mut categorical, .. } = self.roles.clone();
        if roles.targets != targets {
            let problem = format!(
                "the model predicts `{}`, and can't go on with other targets",
                targets.join("`, `")
            );
            return Err(Error::BadTable(problem));
        }
        let roles = Roles { ignore: Vec::new(), ..roles.clone() };
        let has_no_role = |name: &String| roles.reserved().all(|(other, _)| other != name);
        ignore.retain(has_no_role);
        categorical.retain(|name| has_no_role(name) || roles.group.as_ref() == Some(name));
        let roles = Roles { ignore, categorical, ..roles };
        roles.check()?;
        Ok(Self { roles, ..self.clone() })
    }

    /// The columns that the model reads, in the training table's order.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The columns that were of no use as inputs, each with the reason.
    pub fn left_out(&self) -> &[(String, String)] {
        &self.left_out
    }

    /// The inputs, the columns left out and the time column, in the training table's order.
    pub fn offered(&self) -> Vec<&str> {
        match &self.offered[..] {
            [] => self.inputs.iter().map(|input| &*input.name).collect(),
            names => names.iter().map(String::as_str).collect(),
        }
    }

    /// The shape of an encoded row.
    pub fn layout(&self) -> InputLayout {
        let embedded = self.inputs.iter().filter(|input| input.slots().code.is_some());
        InputLayout {
            continuous: self.inputs.iter().filter_map(|input| input.slots().continuous).count(),
            numeric: self.inputs.last().map_or(0, |input| input.slots().other.end),
            levels: embedded.map(|input| input.levels().len() + 1).collect(),
        }
    }

    /// Encodes the inputs of every row. Other columns may be absent.
    pub fn encode(&self, frame: &Frame) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        self.append_inputs(frame, &all_rows(frame)?, &mut inputs)?;
        Ok(inputs)
    }

    /// The targets of every row, with whichever of the other roles' columns the frame has.
    pub fn observed(&self, frame: &Frame) -> Result<Observed> {
        let columns = ObservedColumns::read(self, frame)?;
        (0..frame.rows()).try_for_each(|row| columns.check(row).map(drop))?;
        let mut observed = self.no_rows();
        columns.append(&all_rows(frame)?, &mut Groups::default(), &mut observed);
        Ok(observed)
    }

    /// Encodes a table in one scan, leaving out and counting rows with no target or no weight.
    pub fn dataset(&self, source: &dyn Source) -> Result<Dataset> {
        let mut data = Dataset { observed: self.no_rows(), ..Dataset::default() };
        let mut groups = Groups::default();
        let mut seen = 0;
        source.scan(&mut |frame| {
            limits::ROWS.check(seen + frame.rows())?;
            let columns = ObservedColumns::read(self, frame)?;
            let rows = columns.usable_rows(&mut data)?;
            self.append_inputs(frame, &rows, &mut data.inputs)?;
            columns.append(&rows, &mut groups, &mut data.observed);
            data.source_rows.extend(rows.iter().map(|row| seen as u32 + row));
            seen += frame.rows();
            data.check_memory(0)
        })?;
        Ok(data)
    }

    fn no_rows(&self) -> Observed {
        Observed { dims: self.roles.targets.len(), ..Observed::default() }
    }

    /// Finds a column, but never takes the training table's `R` for an absent `r`.
    fn cells<'a>(&self, frame: &'a Frame, name: &str) -> Result<Cells<'a>> {
        let cells = Cells::new(frame, frame.position(name)?);
        let mut known = (self.inputs.iter().map(|input| &*input.name))
            .chain(self.left_out.iter().map(|(name, _)| &**name))
            .chain(self.roles.reserved().map(|(name, _)| name));
        if cells.name != name && known.any(|other| other == cells.name) {
            return Err(Error::missing_column(frame.names(), name));
        }
        Ok(cells)
    }
}

fn all_rows(frame: &Frame) -> Result<Vec<u32>> {
    limits::ROWS.check(frame.rows())?;
    Ok((0..frame.rows() as u32).collect())
}
