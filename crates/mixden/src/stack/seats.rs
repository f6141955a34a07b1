//! The place of each network's components in a row's mixture.

use std::ops::Range;

use crate::likelihood::{head::HeadKind, mdn::Mdn};
use crate::stack::ensemble::{Ensemble, Part};

/// Where one network's components lie among a row's.
pub(super) struct Seat<'a> {
    pub stack: usize,
    pub part: &'a Part,
    pub member: usize,
    pub columns: Range<usize>,
    /// Whether an earlier seat has these columns: a KMN with the same kernels adds its weights.
    pub is_shared: bool,
}

impl Seat<'_> {
    pub fn free_parameters(&self) -> &[f32] {
        self.part.network.free_parameters(&self.part.members[self.member])
    }

    pub fn dofs(&self) -> impl Iterator<Item = f64> {
        Mdn::dofs(&self.free_parameters()[..self.part.network.head.shape_parameters()])
    }
}

impl Ensemble {
    /// Each network's seat, and the number of components.
    pub(super) fn seats(&self) -> (Vec<Seat<'_>>, usize) {
        let (mut seats, mut count) = (Vec::<Seat>::new(), 0);
        for (stack, own) in self.stacks.iter().enumerate() {
            for (part, member) in own
                .parts
                .iter()
                .flat_map(|part| (0..part.members.len()).map(move |member| (part, member)))
            {
                let head = &part.network.head;
                let mut seat = Seat {
                    stack,
                    part,
                    member,
                    columns: count..count + head.components(),
                    is_shared: false,
                };
                let same = seats.last().filter(|last| {
                    matches!(head.mixture, HeadKind::Kmn(_))
                        && (last.stack == stack || own.guidance.is_none())
                        && last.part.footing.is_residual() == part.footing.is_residual()
                        && last.free_parameters() == seat.free_parameters()
                        && (member > 0 || last.part.network.head == *head)
                });
                if let Some(same) = same {
                    (seat.columns, seat.is_shared) = (same.columns.clone(), true);
                }
                count = seat.columns.end;
                seats.push(seat);
            }
        }
        (seats, count)
    }
}
