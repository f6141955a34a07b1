//! The one scan of a table from which a schema is learnt.

use std::collections::HashSet;

use super::categorical::LevelTally;
use super::date::Date;
use super::input::Encoding;
use super::left_out::INDEX;
use super::numeric::{NumericTally, Scaling};
use super::observed::{Groups, ObservedColumns};
use super::stray::Strays;
use crate::cells::date::parse_iso_date;
use crate::cells::level::{PerLevel, gap_or};
use crate::cells::view::ColumnView;
use crate::column::Column;
use crate::error::{Error, Result};
use crate::frame::{Frame, Source};
use crate::limits;
use crate::roles::Roles;
use crate::rows::cases::Parting;
use crate::rows::dataset::Dataset;

/// What a scan has seen of a table.
pub(super) struct Learner {
    /// With each name as the table spells it.
    pub roles: Roles,
    pub names: Vec<String>,
    /// For each column with no role, by its position.
    pub tallies: Vec<(usize, ColumnTally)>,
    /// Counts the rows; it holds all but their inputs if that was asked for.
    pub data: Dataset,
    groups: Groups,
    parting: Parting,
}

impl Learner {
    /// Scans a table, and refuses one with no usable row.
    pub fn scan(source: &dyn Source, roles: &Roles, keeps_targets: bool) -> Result<Self> {
        let (mut learner, parting) = (None, ObservedColumns::parting(source, roles)?);
        source.scan(&mut |frame| match &mut learner {
            Some(learner) => Self::add(learner, frame, keeps_targets),
            None => learner.insert(Self::new(frame, roles, parting)?).add(frame, keeps_targets),
        })?;
        let no_rows = || Error::BadTable("the table has no rows".into());
        let mut learner = learner.ok_or_else(no_rows)?;
        parting.share_out(&mut learner.data);
        let Self { roles, data, .. } = &learner;
        match (data.inputs.rows, data.without_target, data.without_weight) {
            (0, 0, 0) => Err(no_rows()),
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
            .map(|position| (position, ColumnTally::new(frame.view(position), &roles)))
            .collect();
        Ok(Self {
            roles,
            names,
            tallies,
            data: Dataset::default(),
            groups: Groups::default(),
            parting,
        })
    }

    fn add(&mut self, frame: &Frame, keeps_targets: bool) -> Result<()> {
        if frame.names() != self.names {
            return Err(Error::BadTable("the table's chunks have different columns".into()));
        }
        limits::ROWS.check(frame.first_row().saturating_add(frame.rows()))?;
        let find = |name: &str| Ok(frame.view(frame.position(name)?));
        let columns = ObservedColumns::read(&self.roles, find)?;
        let rows = columns.usable_rows(self.parting, &mut self.data)?;
        self.data.inputs.rows += rows.len();
        self.tallies.iter_mut().try_for_each(|(at, tally)| tally.add(frame.view(*at), &rows))?;
        if !keeps_targets {
            return Ok(());
        }
        columns.append(&rows, &mut self.groups, &mut self.data.observed);
        self.data.source_rows.extend(rows.iter().map(|row| frame.first_row() as u32 + row));
        self.data.check_memory(0)
    }
}

/// What a scan has seen of one column.
pub(super) enum ColumnTally {
    Index,
    Numeric(NumericTally),
    Date(NumericTally),
    /// Named as categorical.
    Levels(LevelTally),
    /// `dates` lasts for as long as every cell is one.
    Text {
        levels: LevelTally,
        strays: Box<Strays>,
        dates: Option<NumericTally>,
    },
}

impl ColumnTally {
    fn new(cells: ColumnView, roles: &Roles) -> Self {
        match cells.column {
            _ if roles.categorical.iter().any(|name| name == cells.name) => {
                Self::Levels(LevelTally::default())
            }
            _ if is_unnamed_index(cells.name) => Self::Index,
            Column::Numeric(_) => Self::Numeric(NumericTally::new()),
            Column::Date(_) => Self::Date(NumericTally::new()),
            Column::Categorical { .. } => Self::Text {
                levels: LevelTally::default(),
                strays: Box::default(),
                dates: Some(NumericTally::new()),
            },
        }
    }

    fn add(&mut self, cells: ColumnView, rows: &[u32]) -> Result<()> {
        let push = |tally: &mut NumericTally, values: &[f64]| {
            rows.iter().for_each(|&row| tally.push(values[row as usize]));
        };
        match self {
            Self::Index => {}
            Self::Numeric(tally) => push(tally, &cells.numbers()?),
            Self::Date(tally) => push(tally, &cells.dates()?),
            Self::Levels(levels) => levels.add(cells.column, rows),
            Self::Text { levels, strays, dates } => {
                levels.add(cells.column, rows);
                // A word in a row that is left out has still made the whole column text.
                strays.add(cells);
                let mut read = PerLevel::new(cells.column);
                let mut date = |row| read.get(row as usize, |level| gap_or(level, parse_iso_date));
                *dates = dates.take().and_then(|mut tally| {
                    rows.iter().try_for_each(|&row| date(row).map(|date| tally.push(date)))?;
                    Some(tally)
                });
            }
        }
        Ok(())
    }

    /// The encoding, or the reason for leaving the column out.
    pub fn finish(self, name: &str, scaling: Scaling) -> Result<Result<Encoding, &'static str>> {
        Ok(match self {
            Self::Index => Err(INDEX),
            Self::Numeric(tally) => tally.finish(scaling).map(|(n, _)| Encoding::Numeric(n)),
            Self::Date(tally) | Self::Text { dates: Some(tally), .. } => {
                Date::learn(tally).map(Encoding::Date)
            }
            Self::Levels(levels) => levels.finish().map(Encoding::Categorical),
            Self::Text { levels, strays, dates: None } => {
                strays.check(name)?;
                levels.finish().map(Encoding::Categorical)
            }
        })
    }
}

/// Whether this is the header of a saved row index, as written or as pandas, Arrow or R read it.
fn is_unnamed_index(name: &str) -> bool {
    matches!(name.trim(), "" | "Unnamed: 0" | "...1")
        || name.starts_with("Unnamed: 0.")
        || name.starts_with("__index_level_")
}
