//! Tells stray words among numbers or dates from a column of text.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

/// This many cells of text, or this many distinct words, are "a few".
const FEW: usize = 3;
/// This many distinct values are measurements rather than codes.
const MANY: usize = 21;
/// Up to one word for this many values is also stray.
const VALUES_PER_STRAY: usize = 10;

/// How many cells of one sort a column has: numbers, dates or words.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CellCount {
    pub cells: usize,
    /// Hashes of the first distinct cells: just enough to tell few from many.
    pub distinct: HashSet<u64>,
}

impl CellCount {
    /// Adds `cells` cells with this text.
    pub fn add(&mut self, text: &str, cells: usize) {
        self.cells += cells;
        if self.distinct.len() < MANY {
            self.distinct.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(text));
        }
    }

    /// Whether these are measurements rather than codes.
    pub fn are_many(&self) -> bool {
        self.distinct.len() >= MANY
    }

    /// Whether the others are strays among these values: they are rare, or they are a few
    /// stand-ins such as `unknown` among many values.
    pub fn outweighs(&self, others: &[&Self]) -> bool {
        let cells: usize = others.iter().map(|other| other.cells).sum();
        let distinct: usize = others.iter().map(|other| other.distinct.len()).sum();
        let are_rare = cells <= FEW.max(self.cells / VALUES_PER_STRAY) && self.cells >= 2 * cells;
        are_rare || (distinct <= FEW && self.are_many())
    }
}
