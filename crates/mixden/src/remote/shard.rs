//! Which shard holds each row, and how it lies there.

use mixden_data::{Error, InputLayout, Inputs, Result};
use mixden_dist::split_seed;
use serde::{Deserialize, Serialize};

use crate::fingerprint::row_print;

/// Deals rows as a pack of cards is dealt, but starts each round at a random shard. So every shard
/// is like the whole table, however that is sorted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Deal {
    pub shards: usize,
    pub seed: u64,
}

impl Deal {
    /// A row's place within its shard.
    pub fn place(self, row: u32) -> u32 {
        row / self.shards as u32
    }

    pub fn shard(self, row: u32) -> usize {
        let first = split_seed(self.seed, self.place(row).into()) as u32 as usize;
        (first + row as usize) % self.shards
    }

    /// For each shard, the bytes of its share of `inputs`, which have `first` rows before them.
    pub fn pieces(self, inputs: &Inputs, first: usize) -> Vec<Vec<u8>> {
        let room = inputs.rows / self.shards + 2;
        let size = room * WORD * (inputs.numeric.len() + inputs.codes.len()) / inputs.rows.max(1);
        let mut pieces = Vec::from_iter((0..self.shards).map(|_| Vec::with_capacity(size)));
        for row in 0..inputs.rows {
            let (piece, (numbers, codes)) =
                (&mut pieces[self.shard((first + row) as u32)], inputs.row(row));
            piece.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
            piece.extend(codes.iter().flat_map(|code| code.to_le_bytes()));
        }
        pieces
    }
}

const WORD: usize = size_of::<f32>();

/// The bytes that a row takes in its shard.
pub(crate) fn row_bytes(layout: &InputLayout) -> usize {
    WORD * (layout.numeric + layout.levels.len())
}

/// Some rows of one shard.
#[derive(Serialize, Deserialize)]
pub(crate) struct ShardRows {
    pub layout: InputLayout,
    pub places: Vec<u32>,
    /// Positions among `places`, with the fingerprint that the row had when its target was read. A
    /// lost shard is made again, and its rows must then be the same.
    pub proofs: Vec<(usize, u64)>,
    /// Numeric slots that are to read as 0.
    pub hidden: Vec<usize>,
}

impl ShardRows {
    pub fn read(&self, shard: &[u8]) -> Result<Inputs> {
        let (size, width, rows) = (row_bytes(&self.layout), self.layout.numeric, self.places.len());
        let mut inputs = Inputs { rows, ..Inputs::default() };
        inputs.numeric.reserve_exact(rows * width);
        for &place in &self.places {
            let start = place as usize * size;
            let bytes = shard.get(start..start + size).ok_or_else(Error::changed_table)?;
            let (numbers, codes) = bytes.as_chunks::<WORD>().0.split_at(width);
            inputs.numeric.extend(numbers.iter().map(|&word| f32::from_le_bytes(word)));
            inputs.codes.extend(codes.iter().map(|&word| u32::from_le_bytes(word)));
        }
        if self.proofs.iter().any(|&(row, print)| row_print(&inputs, row) != print) {
            return Err(Error::changed_table());
        }
        inputs.hide(&self.hidden);
        Ok(inputs)
    }
}

#[test]
fn a_shard_has_its_share_of_any_period_and_a_place_for_each_row() {
    let deal = Deal { shards: 4, seed: 1 };
    let own = Vec::from_iter((0..4_000).filter(|&row| deal.shard(row) == 3));
    assert!(own.iter().map(|&row| deal.place(row)).eq(0..1_000));
    let first_phase = own.iter().filter(|&row| row % 4 == 0).count();
    assert!((210..290).contains(&first_phase), "{first_phase}");
}
