//! Dense linear algebra: large systems in f32, and small ones in f64.

pub(super) mod panels;
pub(super) mod precise;
