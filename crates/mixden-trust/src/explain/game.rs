//! The Shapley values of one game, from all its coalitions or from some orders of its players.
//!
//! Either way they sum to the worth of all the players less that of none.

use rand::Rng;
use rand::seq::SliceRandom;

/// The coalitions to evaluate, which never include the empty and the whole one.
pub(crate) enum Game {
    /// Every coalition of so many players, in the order of their bits.
    Whole(usize),
    /// Every start of each order.
    Orders(Vec<Vec<usize>>),
}

impl Game {
    /// The best game of about `coalitions`. Each order comes with its reverse, which makes the
    /// values exact unless three or more players interact (Mitchell et al. 2022).
    pub fn new(players: usize, coalitions: usize, rng: &mut impl Rng) -> Self {
        if players <= 2 || players <= (coalitions + 2).ilog2() as usize {
            return Self::Whole(players);
        }
        let mut order = Vec::from_iter(0..players);
        let pair = |_| {
            order.shuffle(rng);
            [order.clone(), order.iter().rev().copied().collect()]
        };
        Self::Orders((0..(coalitions / (2 * (players - 1))).max(1)).flat_map(pair).collect())
    }

    pub fn coalitions(&self) -> usize {
        match self {
            Self::Whole(players) => (1_usize << players).saturating_sub(2),
            Self::Orders(orders) => orders.len() * (orders[0].len() - 1),
        }
    }

    /// Visits each player of the coalition with this number.
    pub fn members(&self, coalition: usize, visit: impl FnMut(usize)) {
        match self {
            Self::Whole(players) => {
                (0..*players).filter(|player| (coalition + 1) >> player & 1 == 1).for_each(visit)
            }
            Self::Orders(orders) => {
                let each = orders[0].len() - 1;
                orders[coalition / each][..=coalition % each].iter().copied().for_each(visit)
            }
        }
    }

    /// Each player's value, given the worth of `none`, of the coalitions and of `all`.
    pub fn values(&self, none: f64, between: &[f64], all: f64) -> Vec<f64> {
        match self {
            &Self::Whole(players) => {
                let worths = [&[none], between, &[all]].concat();
                // The chance that a given coalition of each size is what comes before a player.
                let mut chances = vec![1.0 / players as f64];
                for size in 1..players {
                    chances.push(chances[size - 1] * size as f64 / (players - size) as f64);
                }
                let value = |player: usize| {
                    let without = (0..1_usize << players).filter(|set| set >> player & 1 == 0);
                    let gain = |set: usize| worths[set | 1 << player] - worths[set];
                    without.map(|set| chances[set.count_ones() as usize] * gain(set)).sum()
                };
                (0..players).map(value).collect()
            }
            Self::Orders(orders) => {
                let mut values = vec![0.0; orders[0].len()];
                for (order, between) in orders.iter().zip(between.chunks(orders[0].len() - 1)) {
                    let worths = [&[none], between, &[all]].concat();
                    for (&player, pair) in order.iter().zip(worths.windows(2)) {
                        values[player] += (pair[1] - pair[0]) / orders.len() as f64;
                    }
                }
                values
            }
        }
    }
}
