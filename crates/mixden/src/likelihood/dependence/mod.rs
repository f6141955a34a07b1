//! The correlation between targets that all of a head's components share.

pub(crate) mod estimate;
pub(crate) mod frame;
pub(crate) mod slopes;
pub(crate) mod whitening;
