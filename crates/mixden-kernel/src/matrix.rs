//! Aligned storage, and padded row-major matrices within it.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize, Serializer};

/// The widest vector of any instruction set. Rows are padded to a multiple of it.
pub const MAX_LANES: usize = 16;

/// Floats that start on a cache line.
#[derive(Debug, Deserialize)]
#[serde(from = "Vec<f32>")]
pub struct Buffer {
    storage: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    /// `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let storage = vec![0.0; len + MAX_LANES];
        let start = storage.as_ptr().align_offset(MAX_LANES * size_of::<f32>()).min(MAX_LANES);
        Self { storage, start, len }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len);
        copy.copy_from_slice(self);
        copy
    }
}

impl From<Vec<f32>> for Buffer {
    fn from(values: Vec<f32>) -> Self {
        let mut buffer = Self::zeros(values.len());
        buffer.copy_from_slice(&values);
        buffer
    }
}

impl Serialize for Buffer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.len]
    }
}

/// The size of a matrix, and the distance between its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[usize; 2]", into = "[usize; 2]")]
pub struct Shape {
    /// Rows.
    pub rows: usize,
    /// Columns, without the padding.
    pub cols: usize,
    stride: usize,
}

impl Shape {
    /// A padded shape.
    #[inline(always)]
    pub fn new(rows: usize, cols: usize) -> Self {
        let padded = cols.max(1).next_multiple_of(MAX_LANES);
        // Rows a multiple of 512 bytes apart would compete for a few cache sets.
        let stride = if padded.is_multiple_of(128) { padded + MAX_LANES } else { padded };
        Self { rows, cols, stride }
    }

    /// Floats from the start of one row to the start of the next.
    #[inline(always)]
    pub fn stride(self) -> usize {
        self.stride
    }

    /// The columns, rounded up to whole vectors. Kernels work on all of these.
    #[inline(always)]
    pub fn padded_cols(self) -> usize {
        self.cols.next_multiple_of(MAX_LANES)
    }

    /// Floats in all.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.rows * self.stride
    }

    /// The top left corner.
    #[inline(always)]
    pub fn corner(self, rows: usize, cols: usize) -> Self {
        assert!(rows <= self.rows && cols <= self.cols);
        Self { rows, cols, ..self }
    }

    /// The matrix of this shape at the start of `data`.
    #[inline(always)]
    pub fn view(self, data: &[f32]) -> View<'_> {
        View { data: &data[..self.size()], shape: self }
    }

    /// The matrix of this shape at the start of `data`, for writing.
    #[inline(always)]
    pub fn view_mut(self, data: &mut [f32]) -> ViewMut<'_> {
        ViewMut { data: &mut data[..self.size()], shape: self }
    }
}

// The stride is never read from outside, since the products rely on it.
impl From<[usize; 2]> for Shape {
    fn from([rows, cols]: [usize; 2]) -> Self {
        Self::new(rows, cols)
    }
}

impl From<Shape> for [usize; 2] {
    fn from(shape: Shape) -> Self {
        [shape.rows, shape.cols]
    }
}

/// A matrix to read. Its data always covers its shape, which the products rely on.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub(crate) data: &'a [f32],
    pub(crate) shape: Shape,
}

impl<'a> View<'a> {
    /// The number of rows.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.shape.rows
    }

    /// One row, without its padding.
    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        &self.data[row * self.shape.stride..][..self.shape.cols]
    }

    /// The top left corner.
    #[inline(always)]
    pub fn corner(self, rows: usize, cols: usize) -> Self {
        self.shape.corner(rows, cols).view(self.data)
    }
}

/// A matrix to write. Its data always covers its shape, which the products rely on.
#[derive(Debug)]
pub struct ViewMut<'a> {
    pub(crate) data: &'a mut [f32],
    pub(crate) shape: Shape,
}

/// A matrix that owns its storage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matrix {
    /// The rows, one stride apart.
    pub data: Buffer,
    /// The size.
    pub shape: Shape,
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, cols: usize) -> Self {
        let shape = Shape::new(rows, cols);
        Self { data: Buffer::zeros(shape.size()), shape }
    }

    /// The first rows.
    #[inline(always)]
    pub fn top(&self, rows: usize) -> View<'_> {
        self.shape.corner(rows, self.shape.cols).view(&self.data)
    }

    /// The first rows, for writing.
    #[inline(always)]
    pub fn top_mut(&mut self, rows: usize) -> ViewMut<'_> {
        self.shape.corner(rows, self.shape.cols).view_mut(&mut self.data)
    }

    /// The first columns.
    #[inline(always)]
    pub fn left(&self, cols: usize) -> View<'_> {
        self.view().corner(self.shape.rows, cols)
    }

    /// The first columns, for writing.
    #[inline(always)]
    pub fn left_mut(&mut self, cols: usize) -> ViewMut<'_> {
        self.shape.corner(self.shape.rows, cols).view_mut(&mut self.data)
    }

    /// The whole matrix.
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        self.top(self.shape.rows)
    }

    /// The whole matrix, for writing.
    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        self.top_mut(self.shape.rows)
    }

    /// Each row, with its padding.
    #[inline(always)]
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.data.chunks_exact_mut(self.shape.stride)
    }
}
