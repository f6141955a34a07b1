//! The network's shape, its initial weights, and its passes over rows.

pub(crate) mod architecture;
pub(crate) mod features;
pub(crate) mod first_mixture;
pub(crate) mod initial;
pub(crate) mod lookup;
pub(crate) mod output;
pub(crate) mod parameters;
pub(crate) mod pass;
