//! The model file.

pub(crate) mod alike;
pub(crate) mod convert;
pub(crate) mod file;
pub(crate) mod guide;
pub(crate) mod tensors;
pub(crate) mod upgrade;
pub(crate) mod v1;
pub(crate) mod v2;
