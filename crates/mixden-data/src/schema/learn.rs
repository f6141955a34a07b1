//! Learns a schema in one scan of a table.

use std::collections::{BTreeSet, HashSet};

use super::categorical::LevelTally;
use super::cells::{Cells, GAP, Levels, parse_date};
use super::date::Date;
use super::input::{Encoding, Input};
use super::numeric::NumericTally;
use super::observed::ObservedColumns;
use super::stray::Strays;
use super::{Scaling, Schema};
use crate::{Column, Error, Frame, Result, Source, limits};
use crate::{Dataset, Roles};

impl Schema {
    /// Learns how to encode a table, in one scan and in bounded memory.
    ///
    /// The result doesn't depend on how the table is cut into chunks, nor on rows that have no
    /// target or a weight of 0.
    pub fn learn(source: &dyn Source, roles: &Roles, scaling: Scaling) -> Result<Self> {
        let mut learner = None;
        source.scan(&mut |frame| match &mut learner {
            Some(learner) => Learner::add(learner, frame),
            None => learner.insert(Learner::new(frame, roles)?).add(frame),
        })?;
        learner.ok_or_else(no_rows)?.finish(scaling)
    }

    /// [`Self::learn`], which also keeps the usable rows' targets, weights and censoring.
    pub fn learn_with_targets(
        source: &dyn Source,
        roles: &Roles,
        scaling: Scaling,
    ) -> Result<(Self, Dataset)> {
        let (mut learner, mut data) = (None, Dataset::default());
        source.scan(&mut |frame| {
            let learner = match &mut learner {
                Some(learner) => learner,
                None => learner.insert(Learner::new(frame, roles)?),
            };
            learner.add(frame)?;
            data.append_targets(learner.schema.dataset(frame)?, frame.first_row() as u32);
            data.check_memory(0)
        })?;
        Ok((learner.ok_or_else(no_rows)?.finish(scaling)?, data))
    }
}

impl Dataset {
    fn append_targets(&mut self, chunk: Self, first_row: u32) {
        let (all, added) = (&mut self.observed, chunk.observed);
        all.dims = added.dims;
        all.targets.extend(added.targets);
        if let Some(weights) = added.weights {
            all.weights.get_or_insert_default().extend(weights);
        }
        if let Some(censoring) = added.censoring {
            all.censoring.get_or_insert_default().extend(censoring);
        }
        self.source_rows.extend(chunk.source_rows.iter().map(|row| first_row + row));
        self.inputs.rows += chunk.inputs.rows;
        self.without_target += chunk.without_target;
        self.without_weight += chunk.without_weight;
    }
}

fn no_rows() -> Error {
    Error::BadTable("the table has no rows".into())
}

struct Learner {
    /// Has the roles, and no inputs yet.
    schema: Schema,
    names: Vec<String>,
    tallies: Vec<(usize, Tally)>,
    kept: usize,
    /// Counts the rows left out, and holds none.
    dropped: Dataset,
}

impl Learner {
    fn new(frame: &Frame, roles: &Roles) -> Result<Self> {
        let names = frame.names().to_vec();
        let roles = roles.resolve(&names)?;
        let reserved: HashSet<&str> = roles.reserved().map(|(name, _)| name).collect();
        let tallies = (0..names.len())
            .filter(|&position| !reserved.contains(&*names[position]))
            .map(|position| (position, Tally::new(Cells::new(frame, position), &roles)))
            .collect();
        let schema =
            Schema { roles, inputs: Vec::new(), left_out: Vec::new(), offered: Vec::new() };
        Ok(Self { schema, names, tallies, kept: 0, dropped: Dataset::default() })
    }

    fn add(&mut self, frame: &Frame) -> Result<()> {
        if frame.names() != self.names {
            return Err(Error::BadTable("the table's chunks have different columns".into()));
        }
        limits::ROWS.check(frame.first_row().saturating_add(frame.rows()))?;
        let rows = ObservedColumns::read(&self.schema, frame)?.usable_rows(&mut self.dropped)?;
        self.kept += rows.len();
        let mut tallies = self.tallies.iter_mut();
        tallies.try_for_each(|(position, tally)| tally.add(Cells::new(frame, *position), &rows))
    }

    fn finish(self, scaling: Scaling) -> Result<Schema> {
        let Self { mut schema, names, tallies, kept, dropped } = self;
        match (kept, dropped.without_target, dropped.without_weight) {
            (0, 0, 0) => return Err(no_rows()),
            (0, _, 0) => {
                let targets = schema.roles.targets.join("` and `");
                return Err(Error::BadTable(format!("no row has a value for `{targets}`")));
            }
            (0, ..) => {
                let weight = schema.roles.weight.unwrap_or_default();
                return Err(Error::column(&weight, "every row with a target has a weight of zero"));
            }
            _ => {}
        }
        let time = names.iter().position(|name| Some(name) == schema.roles.time.as_ref());
        let offered = BTreeSet::from_iter(tallies.iter().map(|(at, _)| *at).chain(time));
        for (position, tally) in tallies {
            let name = names[position].clone();
            match tally.finish(&name, scaling)? {
                Ok(encoding) => schema.inputs.push(Input::new(name, encoding)),
                Err(reason) => schema.left_out.push((name, reason.into())),
            }
        }
        if offered.len() > schema.inputs.len() {
            schema.offered = offered.into_iter().map(|position| names[position].clone()).collect();
        }
        // The levels go into the model's header, and a fit that can't be saved shouldn't start.
        let levels = schema.inputs.iter().flat_map(Input::levels);
        limits::HEADER_BYTES.check(levels.map(String::len).sum())?;
        Input::assign_slots(&mut schema.inputs);
        Ok(schema)
    }
}

/// What a scan has seen of one column.
enum Tally {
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

impl Tally {
    fn new(cells: Cells, roles: &Roles) -> Self {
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

    fn add(&mut self, cells: Cells, rows: &[u32]) -> Result<()> {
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
                *dates = dates.take().and_then(|tally| add_dates(tally, cells.column, rows));
            }
        }
        Ok(())
    }

    /// The encoding, or the reason for leaving the column out.
    fn finish(self, name: &str, scaling: Scaling) -> Result<Result<Encoding, &'static str>> {
        Ok(match self {
            Self::Index => Err("it is an unnamed index, which only identifies rows"),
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

fn add_dates(mut tally: NumericTally, column: &Column, rows: &[u32]) -> Option<NumericTally> {
    let mut levels = Levels::new(column);
    let parse = |level: &str| if level == GAP { Some(f64::NAN) } else { parse_date(level) };
    for &row in rows {
        tally.push(levels.get(row as usize, parse)?);
    }
    Some(tally)
}

/// Whether this is the header of a saved row index, as written or as pandas, Arrow or R read it.
fn is_unnamed_index(name: &str) -> bool {
    matches!(name.trim(), "" | "Unnamed: 0" | "...1")
        || name.starts_with("Unnamed: 0.")
        || name.starts_with("__index_level_")
}
