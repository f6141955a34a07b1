//! What was learnt about a table's columns, and the encoding of rows that follows from it.

mod categorical;
mod date;
mod encode;
mod input;
pub mod later;
mod learn;
mod left_out;
mod numeric;
mod observed;
pub mod relay;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use categorical::Categorical;
pub use date::{Cycle, Date};
pub use input::{ColumnKind, Encoding, Input, Slots};
pub use left_out::may_be_informative;
pub use numeric::{Numeric, Scaling};

use self::encode::InputReader;
use self::learn::Learner;
use self::observed::{Groups, ObservedColumns, known_values};
use crate::cells::view::ColumnView;
use crate::error::{Error, Result};
use crate::frame::{Frame, Source};
use crate::limits::{self, ROW_MEMORY};
use crate::roles::{RoleKind, Roles};
use crate::rows::cases::Parting;
use crate::rows::dataset::Dataset;
use crate::rows::inputs::{InputLayout, Inputs};
use crate::rows::observed::Observed;

/// Rows filled in together, column by column; few enough to stay in the cache.
const BLOCK_ROWS: usize = 512;

/// The columns of a training table, and how each is encoded. It is saved with the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    roles: Roles,
    inputs: Vec<Input>,
    left_out: Vec<(String, String)>,
    constants: Vec<(String, String)>,
    /// Empty unless these are more than the inputs.
    offered: Vec<String>,
}

impl Schema {
    /// Learns how to encode a table, in one scan and in bounded memory.
    ///
    /// The result doesn't depend on how the table is cut into chunks, nor on rows that have no
    /// target or a weight of 0. Frequencies take one more scan, to sum them.
    pub fn learn(source: &dyn Source, roles: &Roles, scaling: Scaling) -> Result<Self> {
        let mut learner = None;
        Learner::scan(&mut learner, source, roles, ObservedColumns::parting(source, roles)?)?;
        Self::learnt(learner, scaling)
    }

    fn learnt(learner: Option<Learner>, scaling: Scaling) -> Result<Self> {
        let Learner { roles, names, tallies, first_levels, .. } = Learner::checked(learner)?;
        let time = names.iter().position(|name| Some(name) == roles.time.as_ref());
        let offered = BTreeSet::from_iter(tallies.iter().map(|(at, _)| *at).chain(time));
        let (mut inputs, mut left_out, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (position, tally) in tallies {
            let name = names[position].clone();
            match tally.finish(&name, scaling)? {
                Ok(encoding) => inputs.push(Input::new(name, encoding)),
                Err(reason) => {
                    if left_out::is_for_sameness(&reason) {
                        constants.push((name.clone(), first_levels[position].clone()));
                    }
                    left_out.push((name, reason.into_owned()));
                }
            }
        }
        let offered = offered.iter().filter(|_| offered.len() > inputs.len());
        let offered = offered.map(|&position| names[position].clone()).collect();
        // The levels go into the model's header, and a fit that can't be saved shouldn't start.
        let levels = inputs.iter().flat_map(Input::levels).chain(constants.iter().map(|it| &it.1));
        limits::HEADER_BYTES.check(levels.map(String::len).sum())?;
        Input::assign_slots(&mut inputs);
        Ok(Self { roles, inputs, left_out, constants, offered })
    }

    /// A schema from its saved parts, checked so that using it can't panic.
    pub fn from_parts(
        roles: Roles,
        mut inputs: Vec<Input>,
        left_out: Vec<(String, String)>,
        constants: Vec<(String, String)>,
        offered: Vec<String>,
    ) -> Result<Self> {
        roles.check().map_err(|error| Error::BadModelFile(error.to_string()))?;
        limits::COLUMNS.check(inputs.len())?;
        if let Some(input) = inputs.iter().find(|input| !input.is_valid()) {
            let problem = format!("the encoding of `{}` is invalid", input.name);
            return Err(Error::BadModelFile(problem));
        }
        Input::assign_slots(&mut inputs);
        Ok(Self { roles, inputs, left_out, constants, offered })
    }

    /// The roles, with each name as the training table spelt it.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// This schema, for a table in which other columns have the roles.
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
            let targets = targets.join("`, `");
            let problem =
                format!("the model predicts `{targets}`, and can't go on with other targets");
            return Err(Error::BadTable(problem));
        }
        let mut known = roles.named().filter(|(_, role)| role.kind() == RoleKind::Known);
        if let Some((_, role)) = known.find(|&(_, role)| self.roles[role].is_none()) {
            return Err(Error::option(role.name(), "the model was fitted without one"));
        }
        let mut known = self.roles.named().filter(|(_, role)| role.kind() == RoleKind::Known);
        if let Some((_, role)) = known.find(|&(_, role)| roles[role].is_none()) {
            return Err(Error::option(role.name(), "the model was fitted with one, and needs it"));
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

    /// Those of them that had one value or none, each with that level.
    pub fn constants(&self) -> &[(String, String)] {
        &self.constants
    }

    /// The inputs, the columns left out and the time column, in the training table's order.
    pub fn offered(&self) -> Vec<&str> {
        match &self.offered[..] {
            [] => self.inputs.iter().map(|input| &*input.name).collect(),
            names => names.iter().map(String::as_str).collect(),
        }
    }

    /// The slot of each date's trend, and `with_numbers` of each number, with its training range.
    pub fn fences(&self, with_numbers: bool) -> Vec<(usize, [f32; 2])> {
        let fence = |input: &Input| {
            let numeric = match &input.encoding {
                Encoding::Numeric(numeric) if with_numbers => numeric,
                Encoding::Date(date) => &date.trend,
                _ => return None,
            };
            Some((
                input.slots().continuous?,
                [numeric.least, numeric.most].map(|end| numeric.encode(end)),
            ))
        };
        self.inputs.iter().filter_map(fence).collect()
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

    /// Encodes the inputs of every row, with any exposure or offset. Other columns may be absent.
    pub fn encode(&self, frame: &Frame) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        self.append_inputs(frame, &all_rows(frame)?, &mut inputs)?;
        Ok(inputs)
    }

    /// [`Self::encode`] for some of the rows, by their positions.
    pub fn encode_rows(&self, frame: &Frame, rows: &[usize]) -> Result<Inputs> {
        let (all, mut inputs) = (all_rows(frame)?, Inputs::default());
        self.append_inputs(frame, &Vec::from_iter(rows.iter().map(|&row| all[row])), &mut inputs)?;
        Ok(inputs)
    }

    /// The targets of every row, and its required roles, with whichever of the other roles'
    /// columns the frame has.
    pub fn observed(&self, frame: &Frame) -> Result<Observed> {
        let columns = ObservedColumns::read(&self.roles, |name| self.cells(frame, name))?;
        (0..frame.rows()).try_for_each(|row| columns.check(row).map(drop))?;
        let mut observed = Observed::default();
        columns.append(&all_rows(frame)?, &mut Groups::default(), &mut observed);
        Ok(observed)
    }

    /// Encodes a table in one scan, leaving out and counting rows with no target or no weight.
    pub fn dataset(&self, source: &dyn Source) -> Result<Dataset> {
        self.parted_dataset(source, ObservedColumns::parting(source, &self.roles)?)
    }

    /// The same but for the inputs, whose columns the table needn't have.
    pub fn dataset_without_inputs(&self, source: &dyn Source) -> Result<Dataset> {
        Self { inputs: Vec::new(), ..self.clone() }.dataset(source)
    }

    fn parted_dataset(&self, source: &dyn Source, parting: Parting) -> Result<Dataset> {
        let (mut data, mut groups, mut seen) = (Dataset::default(), Groups::default(), 0);
        data.observed.dims = self.roles.targets.len();
        source.scan(&mut |frame| {
            limits::ROWS.check(seen + frame.rows())?;
            let columns = ObservedColumns::read(&self.roles, |name| self.cells(frame, name))?;
            let rows = columns.usable_rows(parting, &mut data)?;
            self.append_inputs(frame, &rows, &mut data.inputs)?;
            columns.append(&rows, &mut groups, &mut data.observed);
            data.source_rows.extend(rows.iter().map(|row| seen as u32 + row));
            seen += frame.rows();
            data.check_memory(0)
        })?;
        parting.share_out(&mut data);
        Ok(data)
    }

    /// For each row, the position in [`Self::inputs`] of the first input that lies outside what
    /// training saw: past its range, at a level with no code, or a gap where there was none.
    pub fn outside(&self, frame: &Frame) -> Result<Vec<Option<usize>>> {
        let mut found = vec![None; frame.rows()];
        for (position, input) in self.inputs.iter().enumerate() {
            let mut reader = InputReader::new(input, self.cells(frame, &input.name)?)?;
            for (row, first) in found.iter_mut().enumerate() {
                *first = first.or_else(|| reader.is_outside(row).then_some(position));
            }
        }
        Ok(found)
    }

    /// Encodes the given rows of a chunk on to the end of `to`.
    fn append_inputs(&self, frame: &Frame, rows: &[u32], to: &mut Inputs) -> Result<()> {
        let readers = self.inputs.iter().map(|input| {
            Ok((input.slots(), InputReader::new(input, self.cells(frame, &input.name)?)?))
        });
        let (mut readers, layout) = (readers.collect::<Result<Vec<_>>>()?, self.layout());
        let (width, code_width) = (layout.numeric, layout.levels.len());
        if let Some(known) = self.roles.known() {
            let values = known_values(known, self.cells(frame, known.0), rows)?;
            to.known.get_or_insert_default().extend(values);
        }
        ROW_MEMORY.reserve(&mut to.numeric, rows.len() * width)?;
        ROW_MEMORY.reserve(&mut to.codes, rows.len() * code_width)?;
        for rows in rows.chunks(BLOCK_ROWS) {
            let first = to.rows;
            to.rows += rows.len();
            to.numeric.resize(to.rows * width, 0.0);
            to.codes.resize(to.rows * code_width, 0);
            for (slots, reader) in &mut readers {
                for (index, &row) in (first..).zip(rows) {
                    let numeric = &mut to.numeric[index * width..];
                    let codes = &mut to.codes[index * code_width..];
                    reader.write(row as usize, slots, numeric, codes);
                }
            }
        }
        Ok(())
    }

    /// Finds a column, but never takes the training table's `R` for an absent `r`.
    fn cells<'a>(&self, frame: &'a Frame, name: &str) -> Result<ColumnView<'a>> {
        let cells = frame.view(frame.position(name)?);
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
