//! A schema for a table whose partitions lie on several machines.
//!
//! The tallies go from each partition to the next, and no row moves. Tallies that were made apart
//! couldn't be joined into just what one scan would learn, since samples go by a row's position.

use serde::{Deserialize, Serialize};

use super::Schema;
use super::learn::Learner;
use super::numeric::Scaling;
use super::observed::ObservedColumns;
use crate::error::{Error, Result};
use crate::frame::{Frame, Source};
use crate::roles::Roles;
use crate::rows::cases::Parting;
use crate::rows::inputs::Inputs;

/// What the partitions so far have shown. Its size doesn't grow with the rows.
#[derive(Serialize, Deserialize)]
pub struct Relay {
    roles: Roles,
    /// The rows with frequencies, and the sum of those.
    cases: (usize, f64),
    /// The rows that have been counted.
    counted: usize,
    learner: Option<Learner>,
    starts: Vec<PartitionStart>,
}

/// What comes before a partition.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct PartitionStart {
    rows: usize,
    /// Those that are usable, with each copy of a row.
    usable: usize,
}

/// A schema, and how the partitions that it was learnt from make up their table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partitioned {
    /// As [`Schema::learn`] would give it for the whole table.
    pub schema: Schema,
    parting: Parting,
    /// Of each partition, and then of the table's end.
    starts: Vec<PartitionStart>,
}

/// A partition whose rows are numbered as in the whole table, so that errors name the right one.
struct Numbered<'a> {
    partition: &'a dyn Source,
    first_row: usize,
    end: std::cell::Cell<usize>,
}

impl<'a> Numbered<'a> {
    fn new(partition: &'a dyn Source, first_row: usize) -> Self {
        Self { partition, first_row, end: first_row.into() }
    }
}

impl Source for Numbered<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        self.end.set(self.first_row);
        self.partition.scan(&mut |frame| {
            let start = self.end.replace(self.end.get() + frame.rows());
            visit(&frame.clone().starting_at(start))
        })
    }
}

impl Relay {
    /// Before the first partition.
    pub fn new(roles: Roles) -> Self {
        let starts = vec![PartitionStart::default()];
        Self { roles, cases: (0, 0.0), counted: 0, learner: None, starts }
    }

    /// Sums the next partition's frequencies. If there are any, every partition must be counted
    /// before the first is learnt.
    pub fn count(&mut self, partition: &dyn Source) -> Result<()> {
        let source = Numbered::new(partition, self.counted);
        let (rows, cases) = ObservedColumns::cases(&source, &self.roles)?;
        (self.cases, self.counted) =
            ((self.cases.0 + rows, self.cases.1 + cases), source.end.get());
        Ok(())
    }

    /// Takes in the next partition.
    pub fn learn(&mut self, partition: &dyn Source) -> Result<()> {
        let source = Numbered::new(partition, self.starts[self.starts.len() - 1].rows);
        let parting = self.parting();
        Learner::scan(&mut self.learner, &source, &self.roles, parting)?;
        let usable = self.learner.as_ref().map_or(0, |learner| learner.data.inputs.rows);
        self.starts.push(PartitionStart { rows: source.end.get(), usable });
        Ok(())
    }

    /// After the last partition.
    pub fn finish(self, scaling: Scaling) -> Result<Partitioned> {
        let parting = self.parting();
        Ok(Partitioned {
            schema: Schema::learnt(self.learner, scaling)?,
            parting,
            starts: self.starts,
        })
    }

    fn parting(&self) -> Parting {
        Parting::new(self.cases.0, self.cases.1)
    }
}

impl Partitioned {
    /// The rows of the table's [`Dataset`](crate::Dataset).
    pub fn usable_rows(&self) -> usize {
        self.starts[self.starts.len() - 1].usable
    }

    /// The inputs of one partition's usable rows, and the number of those in earlier partitions.
    pub fn encode(&self, index: usize, partition: &dyn Source) -> Result<(Inputs, usize)> {
        let Some(&[start, end]) = self.starts.get(index..index.saturating_add(2)) else {
            return Err(Error::changed_table());
        };
        let source = Numbered::new(partition, start.rows);
        let inputs = self.schema.parted_dataset(&source, self.parting)?.inputs;
        if start.usable + inputs.rows != end.usable {
            return Err(Error::changed_table());
        }
        Ok((inputs, start.usable))
    }
}
