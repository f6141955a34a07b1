//! The networks of a model, and the share that each has in its mixture.

use std::sync::Arc;

use mixden_data::Inputs;
use mixden_kernel::Buffer;
use serde::{Deserialize, Serialize};

use crate::likelihood::head::Head;
use crate::network::parameters::Network;
use crate::stack::finishing::Finishing;
use crate::stack::guidance::{Footing, Guidance};
use crate::stack::monotone::MonotoneEffect;

/// Networks of one kind: one for each member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    pub footing: Footing,
    /// Above 0. The shares of a stack's parts sum to 1.
    pub share: f64,
    pub network: Network,
    pub members: Vec<Buffer>,
}

/// The members that stand on one guide, or on none. Each has a network in every part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stack {
    pub guidance: Option<Arc<Guidance>>,
    /// From [`Schema::fences`](mixden_data::Schema::fences).
    pub fences: Arc<[(usize, [f32; 2])]>,
    pub parts: Vec<Part>,
}

impl Stack {
    pub fn members(&self) -> usize {
        self.parts[0].members.len()
    }

    /// Holds inputs where the networks saw them. Past there, only the guide's trend goes on.
    pub fn fence(&self, inputs: &mut Inputs) {
        let width = inputs.numeric.len() / inputs.rows.max(1);
        for row in inputs.numeric.chunks_exact_mut(width.max(1)) {
            self.fences
                .iter()
                .for_each(|&(slot, [least, most])| row[slot] = row[slot].max(least).min(most));
        }
    }
}

/// All the members, which count equally.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ensemble {
    pub stacks: Vec<Stack>,
    pub finishing: Finishing,
    /// Of the monotone inputs, which the stacks don't see.
    pub effects: Vec<MonotoneEffect>,
}

impl Ensemble {
    pub fn of(stack: Stack) -> Self {
        Self { stacks: vec![stack], finishing: Finishing::NONE, effects: Vec::new() }
    }

    /// Networks of one shape, with no guide and no fences.
    pub fn plain(network: Network, members: Vec<Buffer>) -> Self {
        let parts = vec![Part { footing: Footing::Plain, share: 1.0, network, members }];
        Self::of(Stack { guidance: None, fences: Arc::default(), parts })
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.stacks.iter().flat_map(|stack| &stack.parts)
    }

    /// The first network's. All have its model, family and covariance.
    pub fn head(&self) -> &Head {
        &self.stacks[0].parts[0].network.head
    }

    pub fn members(&self) -> usize {
        self.stacks.iter().map(Stack::members).sum()
    }

    pub fn weights(&self) -> usize {
        self.parts().map(|part| part.network.parameter_count() * part.members.len()).sum()
    }

    /// Each member alone.
    pub fn each_member(&self) -> impl Iterator<Item = Self> {
        self.stacks.iter().flat_map(move |stack| {
            (0..stack.members()).map(move |index| {
                let own = |part: &Part| Part {
                    network: part.network.clone(),
                    members: vec![part.members[index].clone()],
                    ..*part
                };
                let (guidance, fences) = (stack.guidance.clone(), stack.fences.clone());
                Self {
                    stacks: vec![Stack {
                        guidance,
                        fences,
                        parts: stack.parts.iter().map(own).collect(),
                    }],
                    effects: self.effects.clone(),
                    ..*self
                }
            })
        })
    }
}
