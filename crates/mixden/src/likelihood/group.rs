//! The rows that go through a head together, one in each lane, and their working space.

use std::ops::Range;

use mixden_kernel::{Buffer, Matrix, Simd, Vectors, apart};

use crate::likelihood::dependence::whitening::WHITENING_BLOCKS;
use crate::likelihood::head::{Head, ScaleRange};
use crate::likelihood::tile::{MOST_ROWS, TileTargets, VECTORS};

/// ln √(2π).
pub(super) const LN_NORMAL_CONSTANT: f32 = 0.918_938_5;
/// Stands for ln 0.
pub(super) const IMPOSSIBLE: f32 = -1e30;
/// Residuals are held within this many scales, so that one wild target can't overflow a gradient.
pub(super) const FARTHEST: f32 = 1e4;

/// One value for each row of a group.
pub(super) type RowLanes<S> = Vectors<S, VECTORS>;

/// Working space for one group.
pub(crate) struct GroupScratch {
    buffers: [Buffer; 4],
    /// Values that depend only on the free parameters.
    pub(super) constants: Vec<[f32; 3]>,
}

impl GroupScratch {
    pub fn new(head: &Head) -> Self {
        let spare = head.components() + 2 * head.dims;
        let sizes = [head.outputs(), head.logits(), spare, WHITENING_BLOCKS * head.dims];
        Self {
            buffers: sizes.map(|size| Buffer::zeros(size * MOST_ROWS)),
            constants: vec![[0.0; 3]; head.shape_parameters()],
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
    ) -> RowGroup<'a, S> {
        let packed = |data: &'a mut Buffer| LaneArray::packed(simd, data);
        let [derivatives, components, spare, whitened] = &mut self.buffers;
        RowGroup {
            simd,
            targets,
            first,
            constants: &self.constants,
            outputs: LaneArray {
                simd,
                stride: outputs.shape.stride(),
                data: &mut outputs.data[first..],
            },
            derivatives: packed(derivatives),
            components: packed(components),
            spare: packed(spare),
            whitened: packed(whitened),
            is_whitened: false,
        }
    }
}

/// An array of [`RowLanes`]: the same columns of each row of a matrix.
pub(super) struct LaneArray<'a, S> {
    simd: S,
    data: &'a mut [f32],
    stride: usize,
}

impl<'a, S: Simd> LaneArray<'a, S> {
    #[inline(always)]
    pub fn packed(simd: S, data: &'a mut [f32]) -> Self {
        Self { simd, data, stride: RowLanes::<S>::LEN }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> RowLanes<S> {
        RowLanes::load(self.simd, &self.data[self.place(index)])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: RowLanes<S>) {
        value.store(self.slot(index));
    }

    #[inline(always)]
    pub fn slot(&mut self, index: usize) -> &mut [f32] {
        let place = self.place(index);
        &mut self.data[place]
    }

    /// Replaces each of the first `count` values x by e^(x − top), and returns their sum.
    #[inline(always)]
    pub fn exponentiate(&mut self, count: usize, top: RowLanes<S>) -> RowLanes<S> {
        let (simd, stride) = (self.simd, self.stride);
        let data = &mut self.data[..(count - 1) * stride + RowLanes::<S>::LEN];
        apart(
            simd,
            #[inline(always)]
            move || {
                let mut sum = RowLanes::splat(simd, 0.0);
                for slot in data.chunks_mut(stride) {
                    let term = (RowLanes::load(simd, slot) - top).exp_floored();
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
        start..start + RowLanes::<S>::LEN
    }
}

/// Some rows on their way through a head.
pub(super) struct RowGroup<'a, S> {
    pub simd: S,
    pub targets: &'a TileTargets,
    /// The first row's place in the tile.
    pub first: usize,
    pub constants: &'a [[f32; 3]],
    /// The outputs, and at the end the loss's gradient with respect to them.
    pub outputs: LaneArray<'a, S>,
    /// Derivatives of each component's log-likelihood.
    pub derivatives: LaneArray<'a, S>,
    /// Each component's log-likelihood, and then the loss's derivative with respect to it.
    pub components: LaneArray<'a, S>,
    pub spare: LaneArray<'a, S>,
    /// Starts with the targets that the components see, once a frame has whitened them.
    pub whitened: LaneArray<'a, S>,
    pub is_whitened: bool,
}

impl<S: Simd> RowGroup<'_, S> {
    #[inline(always)]
    pub fn of(&self, values: &[f32]) -> RowLanes<S> {
        RowLanes::load(self.simd, &values[self.first..])
    }

    #[inline(always)]
    pub fn target(&self, axis: usize) -> RowLanes<S> {
        if self.is_whitened {
            return self.whitened.get(axis);
        }
        self.of(&self.targets.values[axis * self.targets.capacity..])
    }

    /// The ends and the width of what each row says of a target.
    #[inline(always)]
    pub fn interval(&self, axis: usize) -> [RowLanes<S>; 3] {
        let (TileTargets { lower, upper, width, .. }, start) =
            (self.targets, axis * self.targets.capacity);
        [self.of(&lower[start..]), self.of(&upper[start..]), self.of(&width[start..])]
    }

    #[inline(always)]
    pub fn splat(&self, value: f32) -> RowLanes<S> {
        RowLanes::splat(self.simd, value)
    }
}

impl ScaleRange {
    #[inline(always)]
    pub(super) fn hold<S: Simd>(self, raw: RowLanes<S>) -> RowLanes<S> {
        raw.max(self.ln_min).min(self.ln_max)
    }

    /// Outside the range, keeps only a gradient that leads back in.
    #[inline(always)]
    pub(super) fn inward<S: Simd>(self, raw: RowLanes<S>, gradient: RowLanes<S>) -> RowLanes<S> {
        let gradient = raw.below(self.ln_min).select(gradient.min(0.0), gradient);
        raw.above(self.ln_max).select(gradient.max(0.0), gradient)
    }
}

/// Runs a step of a group's loss as a function of its own. With all of them inlined into one, that
/// takes minutes to compile.
macro_rules! separately {
    ($group:ident, $step:expr) => {
        mixden_kernel::apart(
            $group.simd,
            #[inline(always)]
            || $step,
        )
    };
}
pub(super) use separately;
