//! The model file.

pub(crate) mod convert;
pub(crate) mod file;
pub(crate) mod tensors;
pub(crate) mod v1;
