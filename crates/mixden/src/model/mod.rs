//! A fitted model: its predictions, scores, conformal sets and summary.

pub(crate) mod batch;
pub(crate) mod calibration;
pub(crate) mod conformal;
pub(crate) mod description;
pub(crate) mod fitted;
pub(crate) mod score;
pub(crate) mod summary;
