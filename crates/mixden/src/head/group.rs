//! The rows that go through a head together, one in each lane, and their working space.

use std::ops::Range;

use mixden_kernel::{Buffer, MAX_LANES, Matrix, Simd, Vectors, apart};

use super::{Head, TileTargets};

const VECTORS: usize = 2;
/// The rows in a group, on the widest instruction set.
pub(super) const MOST_ROWS: usize = VECTORS * MAX_LANES;

/// One value for each row of a group.
pub(super) type Lanes<S> = Vectors<S, VECTORS>;

/// Working space for one group.
pub(crate) struct HeadScratch {
    buffers: [Buffer; 3],
    /// Values that depend only on the free parameters.
    pub(super) constants: Vec<[f32; 3]>,
}

impl HeadScratch {
    pub fn new(head: &Head) -> Self {
        let spare = head.components() + 2 * head.dims;
        let sizes = [head.outputs(), head.logits(), spare];
        Self {
            buffers: sizes.map(|size| Buffer::zeros(size * MOST_ROWS)),
            constants: vec![[0.0; 3]; head.free_parameters()],
        }
    }

    /// The group that starts at the tile's row `first`.
    #[inline(always)]
    pub(super) fn group<'a, S: Simd>(
        &'a mut self,
        simd: S,
        outputs: &'a mut Matrix,
        targets: &'a TileTargets,
        first: usize,
    ) -> Group<'a, S> {
        let packed = |data: &'a mut Buffer| Slots { simd, data, stride: Lanes::<S>::LEN };
        let [derivatives, components, spare] = &mut self.buffers;
        Group {
            simd,
            targets,
            first,
            constants: &self.constants,
            outputs: Slots {
                simd,
                stride: outputs.shape.stride(),
                data: &mut outputs.data[first..],
            },
            derivatives: packed(derivatives),
            components: packed(components),
            spare: packed(spare),
        }
    }
}

/// An array of [`Lanes`]: the same columns of each row of a matrix.
pub(super) struct Slots<'a, S> {
    simd: S,
    data: &'a mut [f32],
    stride: usize,
}

impl<S: Simd> Slots<'_, S> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Lanes<S> {
        Lanes::load(self.simd, &self.data[self.place(index)])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Lanes<S>) {
        value.store(self.slot(index));
    }

    #[inline(always)]
    pub fn slot(&mut self, index: usize) -> &mut [f32] {
        let place = self.place(index);
        &mut self.data[place]
    }

    /// Replaces each of the first `count` values x by e^(x − top), and returns their sum.
    #[inline(always)]
    pub fn exponentiate(&mut self, count: usize, top: Lanes<S>) -> Lanes<S> {
        let (simd, stride) = (self.simd, self.stride);
        let data = &mut self.data[..(count - 1) * stride + Lanes::<S>::LEN];
        apart(
            simd,
            #[inline(always)]
            move || {
                let mut sum = Lanes::splat(simd, 0.0);
                for slot in data.chunks_mut(stride) {
                    let term = (Lanes::load(simd, slot) - top).exp_floored();
                    term.store(slot);
                    sum += term;
                }
                sum
            },
        )
    }

    #[inline(always)]
    fn place(&self, index: usize) -> Range<usize> {
        // In 32 bits the sum can't overflow, which leaves one check of the bounds.
        let start = (index * self.stride) as u32 as usize;
        start..start + Lanes::<S>::LEN
    }
}

/// Some rows on their way through a head.
pub(super) struct Group<'a, S> {
    pub simd: S,
    pub targets: &'a TileTargets,
    /// The first row's place in the tile.
    pub first: usize,
    pub constants: &'a [[f32; 3]],
    /// The outputs, and at the end the loss's gradient with respect to them.
    pub outputs: Slots<'a, S>,
    /// Derivatives of each component's log-likelihood.
    pub derivatives: Slots<'a, S>,
    /// Each component's log-likelihood, and then the loss's derivative with respect to it.
    pub components: Slots<'a, S>,
    pub spare: Slots<'a, S>,
}

impl<S: Simd> Group<'_, S> {
    #[inline(always)]
    pub fn of(&self, values: &[f32]) -> Lanes<S> {
        Lanes::load(self.simd, &values[self.first..])
    }

    #[inline(always)]
    pub fn target(&self, axis: usize) -> Lanes<S> {
        self.of(&self.targets.values[axis * self.targets.capacity..])
    }

    #[inline(always)]
    pub fn splat(&self, value: f32) -> Lanes<S> {
        Lanes::splat(self.simd, value)
    }
}
