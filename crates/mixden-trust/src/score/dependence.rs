//! Rows that share a time or a group, and so may share their errors.

use std::hash::{DefaultHasher, Hash, Hasher};

use mixden::Column;
use mixden_data::Observed;

/// Past this many, clusters are hashed into as many bins, for constant memory. Unions of independent clusters
/// are independent too.
const BINS: usize = 128;

/// A row's whole weight, the independent cases that share it, and the keys of its time and its group.
#[derive(Clone, Copy)]
pub(crate) struct RowRoles {
    pub weight: f64,
    pub cases: f64,
    pub keys: [Option<u64>; 2],
}

impl RowRoles {
    pub const PLAIN: Self = Self { weight: 1.0, cases: 1.0, keys: [None; 2] };

    pub fn of(observed: &Observed, row: usize) -> Self {
        let time = observed.times.as_ref().map(|times| times[row]).filter(|time| !time.is_nan());
        let group = observed.groups.as_ref().map(|groups| groups[row]);
        let keys = [time.map(|time| key(time.to_bits())), group.map(key)];
        Self { weight: observed.weight(row), cases: observed.frequency(row), keys }
    }
}

fn key(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Numbers for a chunk's groups that hold across chunks. A row with a gap is a group of its own.
pub(crate) fn lasting_groups(column: &Column, row_numbers: &[usize]) -> Vec<u32> {
    let named = |row: usize| match column {
        Column::Categorical { levels, codes } => levels.get(codes[row] as usize).map(key),
        Column::Numeric(values) | Column::Date(values) => {
            (!values[row].is_nan()).then(|| key(values[row].to_bits()))
        }
    };
    let rows = row_numbers.iter().enumerate();
    rows.map(|(row, number)| named(row).unwrap_or_else(|| key(number)) as u32).collect()
}

/// Sums of the products of two rows' terms, which are w·x and w.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TermProducts(pub [f64; 3]);

impl TermProducts {
    pub fn add(&mut self, [x, w]: [f64; 2], [other_x, other_w]: [f64; 2]) {
        let [xx, xw, ww] = self.0;
        self.0 = [xx + x * other_x, xw + x * other_w + w * other_x, ww + w * other_w];
    }

    /// The variance of Σ w·(x − mean), from this many independent units.
    pub fn variance(self, mean: f64, units: f64) -> f64 {
        let [xx, xw, ww] = self.0;
        (xx - mean * xw + mean * mean * ww).max(0.0) * units / (units - 1.0)
    }
}

/// The terms of a mean, summed within clusters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clusters {
    bins: Vec<Option<ClusterBin>>,
    is_hashed: bool,
    has_repeats: bool,
}

#[derive(Clone, Copy, Debug)]
struct ClusterBin {
    /// Two keys in which to notice a repeat: the least, whatever the rows' order, and the last.
    keys: [u64; 2],
    sums: [f64; 2],
}

impl Clusters {
    pub fn add(&mut self, key: u64, [x, w]: [f64; 2], cases: f64) {
        self.has_repeats |= cases > 1.0;
        self.bins.resize(BINS, None);
        let home = (key % BINS as u64) as usize;
        let is_free =
            |&at: &usize| self.is_hashed || self.bins[at].is_none_or(|it| it.keys[0] == key);
        match (home..BINS).chain(0..home).find(is_free).map(|at| &mut self.bins[at]) {
            Some(Some(ClusterBin { keys, sums })) => {
                self.has_repeats |= keys.contains(&key);
                (*keys, *sums) = ([keys[0].min(key), key], [sums[0] + x, sums[1] + w]);
            }
            Some(empty) => *empty = Some(ClusterBin { keys: [key; 2], sums: [x, w] }),
            None => {
                self.is_hashed = true;
                for bin in std::mem::take(&mut self.bins).into_iter().flatten() {
                    self.add(bin.keys[0], bin.sums, 1.0);
                }
                self.add(key, [x, w], cases);
            }
        }
    }

    /// The products of the bins' sums, and their number; `None` unless rows share several clusters.
    pub fn products(&self) -> Option<(TermProducts, f64)> {
        let (mut products, mut count) = (TermProducts::default(), 0.0);
        for &ClusterBin { sums, .. } in self.bins.iter().flatten() {
            products.add(sums, sums);
            count += 1.0;
        }
        (self.has_repeats && count > 1.0).then_some((products, count))
    }
}
