//! The one scan of a table from which a schema is learnt.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::categorical::LevelTally;
use super::date::Date;
use super::input::Encoding;
use super::left_out::{EMPTY, INDEX, LeftOut};
use super::numeric::{NumericTally, Scaling};
use super::observed::ObservedColumns;
use super::text::TextTally;
use crate::cells::evidence::Want;
use crate::cells::kind::Spelling;
use crate::cells::level::level;
use crate::cells::view::ColumnView;
use crate::column::{Column, MISSING_CODE};
use crate::error::{Error, Result};
use crate::frame::{Declared, Frame, Source};
use crate::limits;
use crate::roles::Roles;
use crate::rows::cases::Parting;
use crate::rows::dataset::Dataset;

/// What a scan has seen of a table.
#[derive(Serialize, Deserialize)]
pub(super) struct Learner {
    /// With each name as the table spells it.
    pub roles: Roles,
    pub names: Vec<String>,
    /// For each column with no role, by its position.
    pub tallies: Vec<(usize, ColumnTally)>,
    /// The level of each column in the first usable row.
    pub first_levels: Vec<String>,
    /// Only counts the rows.
    pub data: Dataset,
    parting: Parting,
}

impl Learner {
    /// Scans a table, or the part of one that follows what `learner` has seen.
    pub fn scan(
        learner: &mut Option<Self>,
        source: &dyn Source,
        roles: &Roles,
        parting: Parting,
    ) -> Result<()> {
        source.scan(&mut |frame| match learner {
            Some(learner) => Self::add(learner, frame),
            None => learner.insert(Self::new(frame, roles, parting)?).add(frame),
        })
    }

    /// Refuses a table with no usable row.
    pub fn checked(learner: Option<Self>) -> Result<Self> {
        let no_rows = || Error::BadTable("the table has no rows".into());
        let learner = learner.ok_or_else(no_rows)?;
        let Self { roles, data, .. } = &learner;
        match (data.inputs.rows, data.without_target, data.without_weight) {
            (0, 0, 0) if data.without_exposure == 0 => Err(no_rows()),
            (0, ..) if data.without_exposure > 0 => {
                let name = roles.exposure.as_deref().unwrap_or_default();
                Err(Error::column(name, "no row with a target has any exposure"))
            }
            (0, _, 0) => {
                let targets = roles.targets.join("` and `");
                Err(Error::BadTable(format!("no row has a value for `{targets}`")))
            }
            (0, ..) => {
                let names = Vec::from_iter(roles.weight.iter().chain(&roles.frequency).cloned());
                Err(Error::column(
                    &names.join("` × `"),
                    "every row with a target has a weight of zero",
                ))
            }
            _ => Ok(learner),
        }
    }

    fn new(frame: &Frame, roles: &Roles, parting: Parting) -> Result<Self> {
        let names = frame.names().to_vec();
        let roles = roles.resolve(&names)?;
        let reserved: HashSet<&str> = roles.reserved().map(|(name, _)| name).collect();
        let tallies = (0..names.len())
            .filter(|&position| !reserved.contains(&*names[position]))
            .map(|position| (position, ColumnTally::new(frame, position, &roles)))
            .collect();
        Ok(Self {
            roles,
            names,
            tallies,
            first_levels: Vec::new(),
            data: Dataset::default(),
            parting,
        })
    }

    fn add(&mut self, frame: &Frame) -> Result<()> {
        if frame.names() != self.names {
            return Err(Error::BadTable("the table's chunks have different columns".into()));
        }
        limits::ROWS.check(frame.first_row().saturating_add(frame.rows()))?;
        let find = |name: &str| Ok(frame.view(frame.position(name)?));
        let columns = ObservedColumns::read(&self.roles, find)?;
        let rows = columns.usable_rows(self.parting, &mut self.data)?;
        if let (0, Some(&row)) = (self.data.inputs.rows, rows.first()) {
            let levels = frame.columns().iter().map(|column| level(column, row as usize).into());
            self.first_levels = levels.collect();
        }
        self.data.inputs.rows += rows.len();
        self.tallies.iter_mut().try_for_each(|(at, tally)| tally.add(frame.view(*at), &rows))
    }
}

/// What a scan has seen of one column.
#[derive(Serialize, Deserialize)]
pub(super) enum ColumnTally {
    Index,
    /// Nothing but this many gaps so far, whose type says nothing of the cells to come.
    Blank(usize),
    Numeric(NumericTally),
    Date(NumericTally),
    /// Named or declared as categorical.
    Levels(LevelTally),
    Text(Box<TextTally>),
}

impl ColumnTally {
    fn new(frame: &Frame, position: usize, roles: &Roles) -> Self {
        let name = &frame.names()[position];
        match frame.declared(name) {
            _ if roles.categorical.contains(name) => Self::Levels(LevelTally::default()),
            _ if is_unnamed_index(frame.names(), position) => Self::Index,
            Some(Declared::Index) => Self::Index,
            Some(Declared::Categories) => Self::Levels(LevelTally::default()),
            None => Self::Blank(0),
        }
    }

    fn add(&mut self, cells: ColumnView, rows: &[u32]) -> Result<()> {
        match self {
            Self::Index => {}
            Self::Blank(gaps) if is_blank(cells.column) => *gaps += rows.len(),
            &mut Self::Blank(gaps) => {
                *self = match cells.column {
                    Column::Numeric(_) => Self::Numeric(NumericTally::new()),
                    Column::Date(_) => Self::Date(NumericTally::new()),
                    Column::Categorical { .. } => Self::Text(Box::new(TextTally::new())),
                };
                let column = &Column::Numeric(vec![f64::NAN]);
                self.add(ColumnView { column, ..cells }, &vec![0; gaps])?;
                self.add(cells, rows)?;
            }
            Self::Numeric(tally) => tally.add(&cells.numbers()?, rows),
            Self::Date(tally) => tally.add(&cells.values(Want::Date, Spelling::default())?, rows),
            Self::Levels(levels) => levels.add(cells.column, rows),
            Self::Text(text) => text.add(cells, rows)?,
        }
        Ok(())
    }

    /// The encoding, or the reason for leaving the column out.
    pub fn finish(self, name: &str, scaling: Scaling) -> Result<Result<Encoding, LeftOut>> {
        Ok(match self {
            Self::Index => Err(INDEX),
            Self::Blank(_) => Err(EMPTY),
            Self::Numeric(tally) => tally.finish(scaling).map(|(n, _)| Encoding::Numeric(n)),
            Self::Date(tally) => Date::learn(tally).map(Encoding::Date),
            Self::Levels(levels) => levels.finish().map(Encoding::Categorical),
            Self::Text(text) => text.finish(name, scaling)?,
        })
    }
}

fn is_blank(column: &Column) -> bool {
    match column {
        Column::Numeric(values) | Column::Date(values) => values.iter().all(|it| it.is_nan()),
        Column::Categorical { codes, .. } => codes.iter().all(|&code| code == MISSING_CODE),
    }
}

/// Whether a column is a saved row index, as written or as pandas, Dask, Arrow or R name it.
fn is_unnamed_index(names: &[String], position: usize) -> bool {
    let name = names[position].trim();
    matches!(name, "" | "Unnamed: 0" | "...1" | "__null_dask_index__")
        || name.starts_with("Unnamed: 0.")
        || name.starts_with("__index_level_")
        // An index of several levels.
        || names[..=position].iter().all(|name| name.starts_with("Unnamed: "))
}
