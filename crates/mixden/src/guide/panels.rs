//! Large f32 matrices as panels of [`SIDE`] columns: their products, factors and solves.
//!
//! Each tile is summed in a fixed order, so threads can't change a result.

use mixden_data::Result;
use mixden_kernel::{Buffer, Finish, Isa, Left, Matrix, SIDE, Shape, View, ViewMut};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::progress::Task;

/// The floats in a tile.
pub(crate) const TILE: usize = SIDE * SIDE;
/// So many products of tiles repay handing them to another thread.
const PIECE_TILES: usize = 6;

pub(crate) fn view(panel: &[f32]) -> View<'_> {
    Shape::new(panel.len() / SIDE, SIDE).view(panel)
}

pub(crate) fn view_mut(panel: &mut [f32]) -> ViewMut<'_> {
    Shape::new(panel.len() / SIDE, SIDE).view_mut(panel)
}

pub(crate) fn tile(panel: &[f32], index: usize) -> &[f32] {
    &panel[index * TILE..][..TILE]
}

pub(crate) fn tile_mut(panel: &mut [f32], index: usize) -> &mut [f32] {
    &mut panel[index * TILE..][..TILE]
}

/// The rows of `matrix` that panel `index` stands for.
pub(crate) fn band(matrix: &Matrix, index: usize) -> View<'_> {
    let Matrix { data, shape } = matrix;
    shape.corner(SIDE, shape.cols).view(&data[index * SIDE * shape.stride()..])
}

/// The transpose of a matrix whose rows fill whole panels.
pub(crate) fn panels_of(matrix: &Matrix) -> Vec<Buffer> {
    let panel = |index| {
        let mut panel = Buffer::zeros(matrix.shape.cols * SIDE);
        Isa::active().transpose(band(matrix, index), view_mut(&mut panel));
        panel
    };
    (0..matrix.shape.rows / SIDE).map(panel).collect()
}

pub(crate) fn row_mut(matrix: &mut Matrix, row: usize) -> &mut [f32] {
    &mut matrix.data[row * matrix.shape.stride()..][..matrix.shape.cols]
}

pub(crate) fn times(left: Left, right: &Matrix) -> Matrix {
    let mut out = Matrix::zeros(left.rows(), right.shape.cols);
    Isa::active().product(left, right.view(), out.view_mut(), Finish::Store);
    out
}

/// Adds `left`ᵀ · `right` to a tile, in pieces that stay in the first-level cache.
pub(crate) fn add_cross(left: &[f32], right: &[f32], out: &mut [f32]) {
    for (left, right) in left.chunks(TILE).zip(right.chunks(TILE)) {
        Isa::active().product(
            Left::Transposed(view(left)),
            view(right),
            view_mut(out),
            Finish::Add,
        );
    }
}

/// [`add_cross`], in pieces that several threads can take.
fn add_cross_in_pieces(left: &[f32], right: &[f32], out: &mut [f32]) {
    if left.len() <= PIECE_TILES * TILE {
        return add_cross(left, right, out);
    }
    let (middle, mut rest) = (left.len() / TILE / 2 * TILE, Buffer::zeros(TILE));
    rayon::join(
        || add_cross_in_pieces(&left[..middle], &right[..middle], out),
        || add_cross_in_pieces(&left[middle..], &right[middle..], &mut rest),
    );
    Isa::active().blend(out, 1.0, &rest, 1.0);
}

/// The tiles on and above the diagonal of a square matrix: panel j has j + 1 of them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Upper(pub Vec<Buffer>);

impl Upper {
    /// `fill` is given each panel's number and its zeros.
    pub fn new(panels: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let panel = |index| {
            let mut panel = Buffer::zeros((index + 1) * TILE);
            fill(index, &mut panel);
            panel
        };
        Self((0..panels).into_par_iter().with_max_len(1).map(panel).collect())
    }

    /// The products of the columns of all these panels.
    pub fn products(panels: &[&[f32]]) -> Self {
        Self::new(panels.len(), |index, panel| {
            for (other, out) in panels.iter().zip(panel.chunks_mut(TILE)) {
                add_cross(other, panels[index], out);
            }
        })
    }

    /// The value in a `row` that isn't past `col`.
    pub fn at(&self, row: usize, col: usize) -> f32 {
        self.0[col / SIDE][row * SIDE + col % SIDE]
    }

    pub fn diagonal(&self) -> impl Iterator<Item = f32> {
        self.0
            .iter()
            .flat_map(|panel| panel[panel.len() - TILE..].iter().step_by(SIDE + 1).copied())
    }

    pub fn diagonal_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        let panels = self.0.iter_mut().enumerate();
        panels.flat_map(|(index, panel)| tile_mut(panel, index).iter_mut().step_by(SIDE + 1))
    }

    /// The Cholesky factor after `added(place)` joins the diagonal, and ten times more for as long
    /// as rounding spoils it. Also the multiple that served.
    pub fn factor(&self, added: impl Fn(usize) -> f32, task: Task) -> Result<(Self, f32)> {
        for multiple in (0..8).map(|power| 10f32.powi(power)) {
            let mut factor = Self(self.0.par_iter().cloned().collect());
            factor
                .diagonal_mut()
                .enumerate()
                .for_each(|(at, value)| *value += multiple * added(at));
            if factor.factor_in_place(task)? {
                return Ok((factor, multiple));
            }
        }
        Err(mixden_data::Error::Diverged)
    }

    fn factor_in_place(&mut self, task: Task) -> Result<bool> {
        let isa = Isa::active();
        for index in 0..self.0.len() {
            task.check_cancelled()?;
            let (own, later) = self.0[index..].split_first_mut().expect("the index is in range");
            if !isa.factor_tile(tile_mut(own, index)) {
                return Ok(false);
            }
            later.par_iter_mut().for_each(|panel| {
                let mut taken = Buffer::zeros(TILE);
                forward_tile(own, panel, 0, &mut taken, add_cross_in_pieces);
                // Each corner is brought up to date now, so that no other tile has to wait for it.
                let solved = view(tile(panel, index));
                isa.product(Left::Transposed(solved), solved, view_mut(&mut taken), Finish::Store);
                let corner = panel.len() - TILE;
                isa.blend(&mut panel[corner..], 1.0, &taken, -1.0);
            });
        }
        Ok(true)
    }

    /// Overwrites `panel` with R⁻ᵀ · `panel`. Its tiles before `first` must be zero.
    pub fn forward(&self, panel: &mut [f32], first: usize) {
        self.forward_by(panel, first, add_cross);
    }

    fn forward_by(&self, panel: &mut [f32], first: usize, cross: Cross) {
        let mut taken = Buffer::zeros(TILE);
        self.0[first..].iter().for_each(|own| forward_tile(own, panel, first, &mut taken, cross));
    }

    /// Overwrites `panel` with R⁻¹ · `panel`.
    pub fn backward(&self, panel: &mut [f32]) {
        let (isa, mut solved) = (Isa::active(), Buffer::zeros(TILE));
        for (index, own) in self.0.iter().enumerate().rev() {
            isa.solve_backward(tile(own, index), tile_mut(panel, index));
            isa.blend(&mut solved, 0.0, tile(panel, index), -1.0);
            let above = Left::Plain(view(&own[..index * TILE]));
            isa.product(above, view(&solved), view_mut(&mut panel[..index * TILE]), Finish::Add);
        }
    }

    /// Whole panels of (RᵀR)⁻¹.
    pub fn inverse(&self) -> Vec<Buffer> {
        let count = self.0.len();
        let each = || (0..count).into_par_iter().with_max_len(1);
        let root = |index| {
            let mut panel = Buffer::zeros(count * TILE);
            tile_mut(&mut panel, index).iter_mut().step_by(SIDE + 1).for_each(|one| *one = 1.0);
            self.forward_by(&mut panel, index, add_cross_in_pieces);
            panel
        };
        let roots: Vec<Buffer> = each().map(root).collect();
        let upper = |index: usize| {
            let (mut panel, start) = (Buffer::zeros(count * TILE), index * TILE);
            let tiles = roots[..=index].par_iter().zip(panel.par_chunks_mut(TILE));
            tiles.for_each(|(other, out)| add_cross(&other[start..], &roots[index][start..], out));
            panel
        };
        let mut panels: Vec<Buffer> = each().map(upper).collect();
        let halves =
            panels.iter_mut().zip(1..).map(|(panel, above)| panel.split_at_mut(above * TILE));
        let (uppers, lowers): (Vec<_>, Vec<_>) = halves.unzip();
        lowers.into_par_iter().enumerate().for_each(|(index, lower)| {
            for (later, out) in uppers[index + 1..].iter().zip(lower.chunks_mut(TILE)) {
                Isa::active().transpose(view(tile(later, index)), view_mut(out));
            }
        });
        panels
    }
}

type Cross = fn(&[f32], &[f32], &mut [f32]);

/// Solves for the tile of `panel` that lies level with the last of the factor's panel `own`.
fn forward_tile(own: &[f32], panel: &mut [f32], first: usize, taken: &mut [f32], cross: Cross) {
    let (isa, start) = (Isa::active(), own.len() - TILE);
    let (above, rest) = panel.split_at_mut(start);
    if start > first * TILE {
        taken.fill(0.0);
        cross(&own[first * TILE..start], &above[first * TILE..], taken);
        isa.blend(&mut rest[..TILE], 1.0, taken, -1.0);
    }
    isa.solve_forward(&own[start..], &mut rest[..TILE]);
}
