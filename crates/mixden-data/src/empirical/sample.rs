//! An even subsample of a stream, in bounded memory.

use serde::{Deserialize, Serialize};

/// 2⁶⁴ over the golden ratio. Its multiples spread evenly, and never fall in step with a period.
const GOLDEN_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// Keeps every item until there are too many, and then between half of `most` and `most`.
/// Which ones depends only on their positions in the stream.
#[derive(Serialize, Deserialize)]
pub struct Sample<T> {
    most: usize,
    items: Vec<(u64, T)>,
    next_key: u64,
    largest_key: u64,
}

impl<T> Sample<T> {
    /// An empty sample.
    pub fn new(most: usize) -> Self {
        Self { most, items: Vec::new(), next_key: 0, largest_key: u64::MAX }
    }

    /// Offers the next item.
    pub fn push(&mut self, item: T) {
        if self.next_key <= self.largest_key {
            self.items.push((self.next_key, item));
            if self.items.len() > self.most {
                self.largest_key /= 2;
                self.items.retain(|(key, _)| *key <= self.largest_key);
            }
        }
        self.next_key = self.next_key.wrapping_add(GOLDEN_STEP);
    }

    /// The items kept, in their order.
    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.items.into_iter().map(|(_, item)| item)
    }
}

/// All of `rows`, or a [`Sample`] of them if there are more than `most`.
pub fn evenly(rows: &[u32], most: usize) -> Vec<u32> {
    let mut sample = Sample::new(most);
    rows.iter().for_each(|&row| sample.push(row));
    sample.into_items().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_periodic_stream_is_sampled_evenly() {
        let mut sample = Sample::new(1_000);
        (0..1_000_000).for_each(|index| sample.push(index % 8));
        let mut counts = [0; 8];
        sample.into_items().for_each(|phase| counts[phase] += 1);
        assert!(counts.iter().all(|count| (115..130).contains(count)), "{counts:?}");
    }
}
